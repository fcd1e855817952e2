#include "app/warm/runner.h"

#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

static void drop_streams(const warm_runner *runner)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(runner->null, fd);
}

void warm_runner_mute(warm_runner *runner)
{
    tp_lock(&runner->monitor);
    runner->is_muted = true;
    drop_streams(runner);
    tp_unlock(&runner->monitor);
}

/* A driver may keep what getenv gave it, so a variable that this process has had from its start
 * keeps its string, which is never freed. */
static void take_environment(const warm_runner *runner, char **environment)
{
    for (char **entry = environment; *entry; entry++) {
        for (char **own = runner->own_environment; *own; own++) {
            if (strcmp(*own, *entry) == 0) {
                *entry = *own;
                break;
            }
        }
    }
    environ = environment;
}

static bool take_streams(warm_runner *runner)
{
    static char buffer[4096]; /* what the C library would choose for a file or a pipe */
    bool ok = true;
    tp_lock(&runner->monitor);
    for (int fd = STDIN_FILENO; ok && fd <= STDERR_FILENO; fd++)
        ok = !runner->is_muted && dup2(runner->request.files[fd], fd) == fd;
    tp_unlock(&runner->monitor);
    return ok &&
           setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof buffer) == 0;
}

/* What could not be written must not reach the next caller. */
static void finish_stream(FILE *stream)
{
    fflush(stream);
    __fpurge(stream);
    clearerr(stream);
}

static void run(warm_runner *runner)
{
    warm_request *request = &runner->request;
    runner->ok = fchdir(request->files[WARM_FOLDER_FILE]) == 0 && take_streams(runner);
    if (runner->ok) {
        umask(request->umask);
        take_environment(runner, request->environment);
        runner->status = runner->worker->run(runner->worker->user, request->argc, request->argv);
        environ = runner->own_environment;
    }
    finish_stream(stdout);
    finish_stream(stderr);
    drop_streams(runner);
    (void)!chdir("/"); /* so that the caller's folder can be unmounted */
    warm_request_free(request);
}

void warm_runner_serve(warm_runner *runner)
{
    const warm_worker *worker = runner->worker;
    for (;;) {
        tp_lock(&runner->monitor);
        while (runner->order == WARM_WAIT)
            tp_wait(&runner->monitor);
        warm_order order = runner->order;
        tp_unlock(&runner->monitor);
        if (order == WARM_QUIT)
            return;
        if (order == WARM_RUN)
            run(runner);
        else if (order == WARM_RENEW)
            runner->ok = worker->renew(worker->user);
        else
            worker->rest(worker->user);
        tp_lock(&runner->monitor);
        runner->order = WARM_WAIT;
        tp_unlock(&runner->monitor);
        eventfd_write(runner->finished, 1);
    }
}

void warm_runner_order(warm_runner *runner, warm_order order)
{
    tp_lock(&runner->monitor);
    runner->order = order;
    runner->is_muted = false;
    tp_wake_and_unlock(&runner->monitor);
}
