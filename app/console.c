#include "app/console.h"

#include "app/escape.h"
#include "base/host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CLEAR_LINE "\r\x1b[K"

app_console app_console_open(bool quiet)
{
    const char *terminal = getenv("TERM");
    bool capable = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    return (app_console){.wants_bar = capable && !quiet, .pace.start = tp_now()};
}

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

void app_console_progress(app_console *console, uint64_t done, uint64_t total)
{
    const double redraw_seconds = 0.1;
    if (!console->wants_bar)
        return;
    double now = tp_now();
    if (now - console->last_drawn < redraw_seconds && done != total)
        return;
    app_pace_update(&console->pace, now, done, total);
    double part = console->pace.part, rate = console->pace.rate;
    console->last_drawn = now;
    console->shows_bar = true;
    if (total == 0) {
        fprintf(stderr, CLEAR_LINE "%.0f MP so far, %.0f MP/s", (double)done / 1e6, rate / 1e6);
        fflush(stderr);
        return;
    }
    char figures[96];
    int length = snprintf(figures, sizeof figures, "%3d%% %6.0f MP/s %7s left", (int)(100 * part),
                          rate / 1e6, app_time_text(console->pace.left).text);
    int columns = terminal_columns(), width = TP_MIN(columns - length - 4, 50);
    fputs(CLEAR_LINE, stderr);
    if (width >= 5) {
        fputc('[', stderr);
        for (int i = 0; i < width; i++)
            fputc(i < part * width ? '#' : '-', stderr);
        fputs("] ", stderr);
    }
    fprintf(stderr, "%.*s", columns - 1, figures);
    fflush(stderr);
}

void app_console_say(app_console *console, const char *message)
{
    fputs(console->shows_bar ? CLEAR_LINE "tilepipe: " : "tilepipe: ", stderr);
    app_put_plain(stderr, message);
    fputc('\n', stderr);
    fflush(stderr);
    console->shows_bar = false;
}
