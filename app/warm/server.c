#include "app/warm/server.h"

#include "app/warm/dispatcher.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static warm_dispatcher dispatcher; /* a signal handler needs it */

/* A script may be waiting for any of the first caller's descriptors to close: a pipe, or a lock. */
static bool close_inherited(const warm_dispatcher *d)
{
    DIR *open_files = opendir("/proc/self/fd");
    if (!open_files)
        return false;
    for (const struct dirent *entry; (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != d->folder && fd != d->listener && fd != dirfd(open_files))
            close(fd);
    }
    closedir(open_files);
    return true;
}

/* Otherwise ps would show the first job for ever, and a search for that job would find this. */
static void set_title(const warm_job *first)
{
    char *end = first->argv[0];
    for (int i = 0; i < first->argc && first->argv[i] == end; i++)
        end += strlen(end) + 1;
    size_t room = (size_t)(end - first->argv[0]);
    memset(first->argv[0], 0, room);
    snprintf(first->argv[0], room, "tilepipe --keep-warm");
}

/* The job has printed into a closed pipe. Without --keep-warm it would have got no further. */
static void end_as_command_would(int number)
{
    warm_remove_socket(&dispatcher);
    warm_say(dispatcher.caller, WARM_SAYS_DONE, -number);
    _exit(EXIT_FAILURE);
}

/* Blocked, a limit on file size is an error from write. */
static int watch_signals(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t watched;
    sigemptyset(&watched);
    for (int i = 0; i < TP_COUNT(endings); i++)
        sigaddset(&watched, endings[i]);
    sigset_t blocked = watched;
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    struct sigaction action;
    if (sigaction(SIGPIPE, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        sigaction(SIGPIPE, &(struct sigaction){.sa_handler = end_as_command_would}, NULL);
    return signalfd(-1, &watched, SFD_CLOEXEC);
}

/* A copy, as setenv may move the array that `environ` points to. */
static char **copy_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **copy = tp_alloc(count + 1, sizeof *copy, NULL);
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = environ[i];
    return copy;
}

static bool detach(warm_dispatcher *d)
{
    warm_runner *runner = &d->runner;
    if (!close_inherited(d) || (runner->null = open("/dev/null", O_RDWR | O_CLOEXEC)) < 0)
        return false;
    warm_runner_mute(runner);
    runner->finished = eventfd(0, EFD_CLOEXEC);
    runner->own_environment = copy_environment();
    d->signals = watch_signals();
    /* Listening again makes this process the peer that callers are told of. */
    return runner->finished >= 0 && runner->own_environment && d->signals >= 0 && chdir("/") == 0 &&
           listen(d->listener, SOMAXCONN) == 0;
}

static _Noreturn void serve(warm_dispatcher *d, const warm_job *first)
{
    const warm_worker *worker = d->runner.worker;
    pthread_t thread;
    bool ok = detach(d) && worker->open(worker->user);
    set_title(first);
    if (!ok || pthread_create(&thread, NULL, warm_dispatch, d) != 0) {
        warm_remove_socket(d);
        _exit(EXIT_FAILURE);
    }
    warm_runner_serve(&d->runner);
    pthread_join(thread, NULL);
    worker->close(worker->user);
    exit(EXIT_SUCCESS);
}

bool warm_server_start(const warm_folder *folder, const char *name, int listener,
                       const warm_job *first, const warm_worker *worker, tp_error *error)
{
    struct stat status = {0};
    fstatat(folder->fd, name, &status, 0);
    warm_dispatcher *d = &dispatcher;
    *d = (warm_dispatcher){.runner = {.worker = worker, .monitor = TP_MONITOR},
                           .folder = folder->fd,
                           .listener = listener,
                           .inode = status.st_ino,
                           .seconds = TP_MAX(first->seconds, 1), /* for the first job to arrive */
                           .caller = -1};
    snprintf(d->name.text, sizeof d->name.text, "%s", name);
    pid_t child = fork();
    if (child < 0) {
        int cause = errno;
        warm_remove_socket(d);
        return tp_fail(error, "cannot start a process: %s", strerror(cause));
    }
    /* In a session of its own no terminal's signal reaches it, and after the second fork it is not
     * that session's leader, so it can never get a terminal. */
    if (child == 0 && setsid() > 0 && fork() == 0)
        serve(d, first);
    if (child == 0)
        _exit(EXIT_SUCCESS);
    waitpid(child, NULL, 0);
    return true;
}
