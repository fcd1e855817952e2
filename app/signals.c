#include "app/signals.h"

#include <string.h>

static void *watch(void *argument)
{
    app_signals *signals = argument;
    int number;
    if (sigwait(&signals->watched, &number) != 0)
        return NULL;
    tp_lock(&signals->monitor);
    if (signals->guarded)
        tp_context_cancel(signals->guarded);
    if (signals->context) {
        tp_context_cancel(signals->context);
        tp_pending_files_abandon(signals->pending);
    }
    signal(number, SIG_DFL); /* a driver's compiler may have installed a handler */
    pthread_sigmask(SIG_UNBLOCK, &signals->watched, NULL);
    raise(number);
    return NULL;
}

sigset_t app_ending_signals(int also)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, also};
    sigset_t set;
    sigemptyset(&set);
    for (int i = 0; i < TP_COUNT(numbers) && numbers[i]; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, numbers[i]);
    }
    return set;
}

bool app_signals_watch(app_signals *signals, tp_context *context, tp_pending_files *pending,
                       tp_error *error)
{
    *signals = (app_signals){.context = context,
                             .pending = pending,
                             .watched = app_ending_signals(0),
                             .monitor = TP_MONITOR};
    /* Blocked, a limit on file size is an error from write. */
    sigset_t blocked = signals->watched;
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    int code = pthread_create(&signals->thread, NULL, watch, signals);
    if (code != 0)
        return tp_fail(error, "cannot start a thread: %s", strerror(code));
    pthread_detach(signals->thread);
    return true;
}

void app_signals_guard(app_signals *signals, tp_context *context)
{
    tp_lock(&signals->monitor);
    signals->guarded = context;
    tp_unlock(&signals->monitor);
}

void app_signals_release(app_signals *signals)
{
    if (!signals->pending)
        return;
    tp_lock(&signals->monitor);
    signals->context = NULL;
    tp_unlock(&signals->monitor);
}
