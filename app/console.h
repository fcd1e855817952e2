/* Standard error: messages, and the progress bar under them. */
#ifndef TP_APP_CONSOLE_H
#define TP_APP_CONSOLE_H

#include "app/pace.h"

typedef struct app_console {
    bool wants_bar, shows_bar;
    double last_drawn;
    app_pace pace;
} app_console;

app_console app_console_open(bool quiet);

void app_console_progress(app_console *console, uint64_t done, uint64_t total);

/* Prints "tilepipe: <message>" in the bar's place. */
void app_console_say(app_console *console, const char *message);

#endif
