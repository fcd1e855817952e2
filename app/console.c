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
    return (app_console){.wants_bar = capable && !quiet, .start = tp_now()};
}

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

void app_console_progress(app_console *console, uint64_t done, uint64_t total)
{
    const double redraw_seconds = 0.1;
    double now = tp_now();
    if (!console->wants_bar || (now - console->last_drawn < redraw_seconds && done != total))
        return;
    double rate = (double)(done - console->first_done) /
                  (now - (console->first_done ? console->first_time : console->start));
    if (!console->first_done) {
        console->first_time = now;
        console->first_done = done;
    }
    console->last_drawn = now;
    console->shows_bar = true;
    if (total == 0) {
        fprintf(stderr, CLEAR_LINE "%.0f MP so far, %.0f MP/s", (double)done / 1e6, rate / 1e6);
        fflush(stderr);
        return;
    }
    double part = (double)done / (double)total, left = (double)(total - done) / TP_MAX(rate, 1);
    char figures[64];
    int length = snprintf(figures, sizeof figures, "%3.0f%% %6.0f MP/s %3ld:%02ld left", 100 * part,
                          rate / 1e6, (long)(left + 0.5) / 60, (long)(left + 0.5) % 60);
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
