/* The background process's main thread, which does each job in its caller's place. */
#ifndef TP_APP_WARM_RUNNER_H
#define TP_APP_WARM_RUNNER_H

#include "app/warm/protocol.h"
#include "base/threads.h"

typedef enum warm_order {
    WARM_WAIT,
    WARM_RUN,
    WARM_RENEW,
    WARM_REST,
    WARM_QUIT
} warm_order;

typedef struct warm_runner {
    const warm_worker *worker;
    int null;     /* /dev/null, which the standard streams are between jobs */
    int finished; /* an eventfd, which is written when an order has been carried out */
    char **own_environment;
    warm_request request; /* WARM_RUN frees it */

    tp_monitor monitor;
    warm_order order;
    bool is_muted; /* the job in hand has lost its caller */
    int status;    /* of WARM_RUN */
    bool ok;       /* WARM_RUN could take the caller's place; WARM_RENEW left the worker usable */
} warm_runner;

/* Carries out orders until WARM_QUIT. */
void warm_runner_serve(warm_runner *runner);

/* For the other thread. The order before must have been carried out. */
void warm_runner_order(warm_runner *runner, warm_order order);

/* Takes the caller's streams from the job in hand, so that it prints nothing more. */
void warm_runner_mute(warm_runner *runner);

#endif
