/* The command's side: it finds or starts the background process, and stands in for the job. */
#include "app/warm/warm.h"

#include "app/warm/identity.h"
#include "app/warm/protocol.h"
#include "app/warm/server.h"
#include "base/host.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* For a job to be accepted, for a cancelled one to stop, and for an idle process to end. */
#define PATIENCE_SECONDS 2.0

static bool is_absent(int connection)
{
    return connection < 0 && (errno == ENOENT || errno == ECONNREFUSED);
}

/* The socket listens before the process exists, so callers never have to wait for it to appear. */
static int connect_or_start(const warm_folder *folder, const warm_job *job,
                            const warm_worker *worker, double deadline, tp_error *error)
{
    tp_short_text name = warm_identity(job->device);
    int connection = warm_connect(folder, name.text);
    if (!is_absent(connection) || !warm_folder_lock(folder, deadline))
        return connection;
    connection = warm_connect(folder, name.text);
    bool starts = is_absent(connection);
    int listener = starts ? warm_listen(folder, name.text) : -1;
    if (starts && listener < 0)
        tp_error_set(error, TP_FAILED, "%s: cannot make a socket: %s", folder->path,
                     strerror(errno));
    warm_folder_unlock(folder);
    if (listener < 0)
        return connection;
    bool is_started = warm_server_start(folder, name.text, listener, job, worker, error);
    close(listener);
    return is_started ? warm_connect(folder, name.text) : -1;
}

static void suspend_with_job(int connection)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    warm_say(connection, WARM_SAYS_PAUSE, 0);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL); /* it returns once the command is continued */
    sigprocmask(SIG_BLOCK, &stop, NULL);
    warm_say(connection, WARM_SAYS_RESUME, 0);
}

/* After a signal it waits for the job to stop, so that a script which sees the command end finds no
 * unfinished file. */
static warm_outcome await_status(int connection, int signals, int *status, tp_error *error)
{
    for (;;) {
        struct pollfd ready[] = {{connection, POLLIN, 0}, {signals, POLLIN, 0}};
        struct signalfd_siginfo caught;
        if (poll(ready, TP_COUNT(ready), -1) < 0)
            continue;
        if (!ready[1].revents || read(signals, &caught, sizeof caught) != sizeof caught)
            break;
        if (caught.ssi_signo == SIGTSTP) {
            suspend_with_job(connection);
            continue;
        }
        warm_say(connection, WARM_SAYS_CANCEL, 0);
        warm_hear(connection, tp_now() + PATIENCE_SECONDS, NULL);
        *status = -(int)caught.ssi_signo;
        return WARM_DONE;
    }
    warm_word word = warm_hear(connection, tp_now() + PATIENCE_SECONDS, status);
    if (word == WARM_SAYS_DONE || word == WARM_SAYS_DECLINED)
        return word == WARM_SAYS_DONE ? WARM_DONE : WARM_NOT_TAKEN;
    tp_error_set(error, TP_FAILED,
                 "the background process of --keep-warm ended before the job was done; run the "
                 "command again, and without that option if this recurs");
    return WARM_LOST;
}

static warm_outcome hand_over(int connection, const warm_job *job, double deadline, int *status,
                              tp_error *error)
{
    if (!warm_say(connection, WARM_SAYS_JOB, 0) ||
        warm_hear(connection, deadline, NULL) != WARM_SAYS_READY)
        return WARM_NOT_TAKEN;
    sigset_t before;
    int signals = signalfd(-1, &job->signals, SFD_CLOEXEC);
    if (signals < 0)
        return WARM_NOT_TAKEN;
    sigprocmask(SIG_BLOCK, &job->signals, &before);
    warm_outcome outcome = warm_request_send(connection, job, deadline)
                               ? await_status(connection, signals, status, error)
                               : WARM_NOT_TAKEN;
    close(signals);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return outcome;
}

warm_outcome warm_submit(const warm_job *job, const warm_worker *worker, int *status,
                         tp_error *error)
{
    const double deadline = tp_now() + PATIENCE_SECONDS;
    warm_folder folder;
    if (!warm_can_delegate())
        return WARM_NOT_TAKEN;
    if (!warm_folder_open(&folder, true, error))
        return WARM_UNAVAILABLE;
    error->status = TP_OK;
    int connection = connect_or_start(&folder, job, worker, deadline, error);
    close(folder.fd);
    if (connection < 0)
        return error->status == TP_OK ? WARM_NOT_TAKEN : WARM_UNAVAILABLE;
    warm_outcome outcome = WARM_UNAVAILABLE;
    if (warm_is_own_peer(connection))
        outcome = hand_over(connection, job, deadline, status, error);
    else
        tp_error_set(error, TP_FAILED, "%s: another user's process listens there", folder.path);
    close(connection);
    return outcome;
}

/* An idle process hangs up only by exiting, so its device is free by the time this returns. */
static void end_one(const warm_folder *folder, const char *name)
{
    const double deadline = tp_now() + PATIENCE_SECONDS;
    if (!warm_folder_lock(folder, deadline))
        return;
    int connection = warm_connect(folder, name);
    if (connection >= 0 || errno == ECONNREFUSED)
        unlinkat(folder->fd, name, 0);
    warm_folder_unlock(folder);
    if (connection < 0)
        return;
    if (warm_is_own_peer(connection) && warm_say(connection, WARM_SAYS_END, 0))
        warm_hear(connection, deadline, NULL);
    close(connection);
}

static int is_socket(const struct dirent *entry)
{
    return entry->d_type == DT_SOCK || entry->d_type == DT_UNKNOWN;
}

bool warm_end_all(tp_error *error)
{
    warm_folder folder;
    if (!warm_folder_open(&folder, false, error))
        return access(folder.path, F_OK) != 0;
    struct dirent **entries = NULL;
    int count = scandirat(folder.fd, ".", &entries, is_socket, NULL);
    for (int i = 0; i < count; i++) {
        end_one(&folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    close(folder.fd);
    return true;
}
