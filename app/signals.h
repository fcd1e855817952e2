/* Ctrl-C and its like: unfinished files go, then the process ends as that signal. */
#ifndef TP_APP_SIGNALS_H
#define TP_APP_SIGNALS_H

#include "base/output.h"

#include <signal.h>

typedef struct app_signals {
    tp_context *context, *guarded;
    tp_pending_files *pending;
    sigset_t watched;
    tp_monitor monitor; /* the thread holds it from a signal on, until the process ends */
    pthread_t thread;
} app_signals;

/* Call it before any other thread starts, so that they all leave these signals to this one.
 * `signals` must last as long as the process. */
bool app_signals_watch(app_signals *signals, tp_context *context, tp_pending_files *pending,
                       tp_error *error);

/* Has a signal cancel a second context as well, or with NULL no longer. */
void app_signals_guard(app_signals *signals, tp_context *context);

/* Lets go of the context and the drafts. Does not return if a signal has come. */
void app_signals_release(app_signals *signals);

#endif
