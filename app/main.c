#include "app/action.h"
#include "app/driver.h"
#include "app/keep_warm.h"

int main(int argc, char **argv)
{
    static app_job job; /* the signal thread outlives main */
    static char error_buffer[BUFSIZ];
    setvbuf(stderr, error_buffer, _IOLBF, sizeof error_buffer);
    tp_error error = {0};
    app_job_init(&job);
    bool is_parsed = app_parse(&job.command, argc, argv, &error);
    app_ask_for_quick_start(job.command.action == APP_LIST_DEVICES ? NULL : job.command.device);
    int status;
    if (!is_parsed || !app_run_warm(&job.command, argc, argv, &status))
        status = app_act(&job, is_parsed, &error);
    if (status < 0) {
        raise(-status);
        status = 128 - status; /* as a shell would tell it, if the signal is blocked */
    }
    app_job_close(&job);
    return status;
}
