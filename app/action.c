#include "app/action.h"

#include "app/help.h"
#include "app/info.h"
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
    case APP_HELP_ALL:
        app_print_all_help(stdout);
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
    case APP_END_WARM:
        return true;
    default:
        return app_job_run(a, error);
    }
}

static bool closed_pipe_is_fatal(void)
{
    struct sigaction action;
    sigset_t blocked;
    return sigaction(SIGPIPE, NULL, &action) == 0 && action.sa_handler != SIG_IGN &&
           pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, SIGPIPE);
}

int app_act(app_job *job, bool is_parsed, tp_error *error)
{
    job->console = app_console_open(job->command.quiet);
    bool ok = is_parsed && act(job, error) &&
              (fflush(stdout) == 0 || tp_fail(error, "standard output: %s", strerror(errno)));
    app_reports_close(&job->reports);
    app_signals_release(&job->signals);
    if (ok)
        return EXIT_SUCCESS;
    if (tp_is_closed_pipe(error) && closed_pipe_is_fatal())
        return -SIGPIPE; /* as any filter would end */
    app_console_say(&job->console, error->message);
    return error->status == TP_USAGE ? 2 : EXIT_FAILURE;
}
