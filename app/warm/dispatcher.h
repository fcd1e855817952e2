/* The background process's second thread, which talks to callers and gives the runner its orders.
 * It never waits for a job, so it can cancel one that is stuck. */
#ifndef TP_APP_WARM_DISPATCHER_H
#define TP_APP_WARM_DISPATCHER_H

#include "app/warm/runner.h"
#include "base/text.h"

enum {
    WARM_MOST_WAITING = 32
};

typedef struct warm_dispatcher {
    warm_runner runner;
    int folder, listener; /* the second is -1 once the process takes no more jobs */
    tp_short_text name;   /* of the socket */
    ino_t inode;          /* likewise */
    int signals;          /* a signalfd for those that end the process */
    double seconds;       /* that it waits for a job */
    atomic_int caller;    /* the connection of the job in hand, or -1 */

    /* The rest starts as zero. Times are by tp_now. */
    warm_order order; /* that the runner is carrying out */
    double busy_since, idle_since;
    double cancelled_at; /* 0 unless the job in hand has been cancelled */
    bool has_rested;
    bool is_ending; /* by a signal, so the caller gets no status */
    struct warm_waiting {
        int connection;
        double since;
        bool has_job; /* else it has not said yet what it wants */
    } waiting[WARM_MOST_WAITING];
    int waiting_count;
} warm_dispatcher;

/* A thread's function. It orders WARM_QUIT and returns, or exits if a cancelled job does not stop.
 */
void *warm_dispatch(void *dispatcher);

/* Removes the socket's name, unless a later process has taken it. Safe in a signal handler. */
void warm_remove_socket(const warm_dispatcher *dispatcher);

#endif
