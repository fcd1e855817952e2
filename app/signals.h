/* On Ctrl-C and similar signals, removes unfinished files and then dies of that signal. */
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

/* The signals that end a run, and `also` unless that is 0. What nohup ignores is left out. */
sigset_t app_ending_signals(int also);

/* Call it before any other thread starts, so that they all leave these signals to this one.
 * `signals` must last as long as the process. */
bool app_signals_watch(app_signals *signals, tp_context *context, tp_pending_files *pending,
                       tp_error *error);

/* Makes a signal cancel a second context as well. NULL undoes that. */
void app_signals_guard(app_signals *signals, tp_context *context);

/* Afterwards a signal leaves the context and the files alone. Never returns if one has come. */
void app_signals_release(app_signals *signals);

#endif
