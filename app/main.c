#include "app/driver.h"
#include "app/info.h"
#include "app/job.h"
#include "app/lists.h"
#include "base/pipes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool act(app_job *a, tp_error *error)
{
    switch (a->command.action) {
    case APP_HELP:
        app_print_help(stdout);
        return true;
    case APP_VERSION:
        puts("tilepipe " TP_VERSION);
        return true;
    case APP_INFO:
        return app_print_info(&a->command, &a->console, error);
    case APP_LIST_DEVICES:
        return app_list_devices(a->command.json, error);
    case APP_LIST_FILTERS:
        return app_list_filters(a->command.json, error);
    default:
        return app_job_run(a, error);
    }
}

int main(int argc, char **argv)
{
    static app_job a; /* the signal thread outlives main */
    static char error_buffer[BUFSIZ];
    setvbuf(stderr, error_buffer, _IOLBF, sizeof error_buffer);
    tp_error error = {0};
    bool ok = app_parse(&a.command, argc, argv, &error);
    app_ask_for_quick_start(a.command.action == APP_LIST_DEVICES ? NULL : a.command.device);
    a.console = app_console_open(a.command.quiet);
    ok = ok && act(&a, &error) &&
         (fflush(stdout) == 0 || tp_fail(&error, "standard output: %s", strerror(errno)));

    app_reports_close(&a.reports);
    app_signals_release(&a.signals);
    if (!ok && tp_is_closed_pipe(&error))
        raise(SIGPIPE); /* as any filter would end, unless the signal is ignored */
    if (!ok)
        app_console_say(&a.console, error.message);
    app_job_close(&a);
    return ok ? EXIT_SUCCESS : error.status == TP_USAGE ? 2 : EXIT_FAILURE;
}
