/* --keep-warm: a background process that does the command's jobs, one at a time.
 *
 * For each job it takes on the caller's standard streams, working folder, umask and environment.
 * What a process cannot take on is part of its socket's name (identity.h), so callers that differ
 * in that have separate processes. This folder knows nothing of what a job does. */
#ifndef TP_APP_WARM_WARM_H
#define TP_APP_WARM_WARM_H

#include "base/common.h"

#include <signal.h>

/* What the background process does with its jobs. A status is an exit status, or the negative
 * number of the signal that the command is to die of. */
typedef struct warm_worker {
    void *user;

    /* These are called on one thread. After each job, `renew` gets ready for the next, or returns
     * false to end the process. `rest` follows once there has been no job for a while. */
    bool (*open)(void *user);
    int (*run)(void *user, int argc, char **argv);
    bool (*renew)(void *user);
    void (*rest)(void *user);
    void (*close)(void *user);

    /* These are called on another, at any time from just before `run` until just before `renew`.
     * When `cancel` returns, no unfinished file remains. */
    void (*cancel)(void *user);
    void (*pause)(void *user, bool is_paused);
} warm_worker;

typedef struct warm_job {
    int argc;
    char **argv; /* main's own: a new background process writes its title over it */
    const char *device;
    double seconds;   /* for which the process waits for another job */
    sigset_t signals; /* SIGTSTP pauses the job, and the others cancel it */
} warm_job;

typedef enum warm_outcome {
    WARM_DONE,
    WARM_NOT_TAKEN,   /* the caller is to do the job */
    WARM_UNAVAILABLE, /* likewise, and the error says what the user could mend */
    WARM_LOST         /* the process ended in mid-job, as the error says */
} warm_outcome;

/* Hands the job to the background process, which it starts if there is none, and waits for its
 * status. Call it before any thread starts. */
warm_outcome warm_submit(const warm_job *job, const warm_worker *worker, int *status,
                         tp_error *error);

/* Ends all of this user's background processes. One that has a job finishes it first. False if
 * their folder is there, but cannot be used. */
bool warm_end_all(tp_error *error);

/* True if another process would find something else there, as with /dev/fd/3 or a link to it. */
bool warm_is_own_path(const char *path);

#endif
