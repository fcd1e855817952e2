/* Standard error: messages, and the progress bar under them. */
#ifndef TP_APP_CONSOLE_H
#define TP_APP_CONSOLE_H

#include "base/common.h"

typedef struct app_console {
    bool wants_bar, shows_bar;
    double start, last_drawn;
    double first_time; /* of the first progress, so that the rate leaves start-up out */
    uint64_t first_done;
} app_console;

app_console app_console_open(bool quiet);

void app_console_progress(app_console *console, uint64_t done, uint64_t total);

/* Prints "tilepipe: <message>" in the bar's place. */
void app_console_say(app_console *console, const char *message);

#endif
