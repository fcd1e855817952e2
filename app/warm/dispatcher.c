#include "app/warm/dispatcher.h"

#include "app/warm/place.h"
#include "base/host.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* A caller would have started a driver of its own in this time, so none waits longer for its turn,
 * and none waits at all behind a job that has taken longer. */
#define TURN_SECONDS 0.3

/* For a caller to say what it wants. */
#define GRACE_SECONDS 1.0

/* For a cancelled job to stop, while a user who has typed Ctrl-C waits. */
#define STOP_SECONDS 0.5

/* Without a job for so long, the worker gives back its spare memory. */
#define REST_SECONDS 2.0

void warm_remove_socket(const warm_dispatcher *d)
{
    struct stat status;
    if (fstatat(d->folder, d->name.text, &status, 0) == 0 && status.st_ino == d->inode)
        unlinkat(d->folder, d->name.text, 0);
}

static void stop_listening(warm_dispatcher *d)
{
    if (d->listener < 0)
        return;
    warm_remove_socket(d);
    close(d->listener);
    d->listener = -1;
}

static void order(warm_dispatcher *d, warm_order what)
{
    d->order = what;
    warm_runner_order(&d->runner, what);
}

static int take_waiting(warm_dispatcher *d, int index)
{
    int connection = d->waiting[index].connection;
    memmove(&d->waiting[index], &d->waiting[index + 1],
            (size_t)(--d->waiting_count - index) * sizeof d->waiting[0]);
    return connection;
}

static void admit(warm_dispatcher *d)
{
    int connection = accept4(d->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection < 0) {
        stop_listening(d); /* out of descriptors, it would be woken again at once */
    } else if (d->waiting_count < WARM_MOST_WAITING && warm_is_own_peer(connection)) {
        d->waiting[d->waiting_count++] = (struct warm_waiting){connection, tp_now(), false};
    } else {
        close(connection);
    }
}

static void hear_waiting(warm_dispatcher *d, int index)
{
    struct warm_waiting *waiting = &d->waiting[index];
    warm_word word = warm_hear(waiting->connection, 0, NULL);
    if (word == WARM_SAYS_JOB && !waiting->has_job) {
        waiting->has_job = true;
        return;
    }
    int connection = take_waiting(d, index);
    if (word == WARM_SAYS_END)
        stop_listening(d);
    /* Left open, it tells the command when this process has gone. */
    if (word != WARM_SAYS_END || d->order == WARM_RUN)
        close(connection);
}

static double turn_deadline(const warm_dispatcher *d, const struct warm_waiting *waiting)
{
    if (!waiting->has_job || d->order != WARM_RUN)
        return waiting->since + GRACE_SECONDS;
    return TP_MIN(waiting->since, d->busy_since) + TURN_SECONDS;
}

static void turn_away_late(warm_dispatcher *d)
{
    double now = tp_now();
    for (int i = d->waiting_count - 1; i >= 0; i--) {
        if (now >= turn_deadline(d, &d->waiting[i]))
            close(take_waiting(d, i));
    }
}

static void start_job(warm_dispatcher *d, int connection)
{
    warm_request *request = &d->runner.request;
    if (!warm_say(connection, WARM_SAYS_READY, 0)) {
        close(connection);
        return;
    }
    if (!warm_request_receive(connection, request, tp_now() + GRACE_SECONDS)) {
        warm_request_free(request);
        warm_say(connection, WARM_SAYS_DECLINED, 0);
        close(connection);
        return;
    }
    d->caller = connection;
    d->seconds = request->seconds;
    d->busy_since = tp_now();
    d->has_rested = false;
    order(d, WARM_RUN);
}

static void start_next_job(warm_dispatcher *d)
{
    for (int i = 0; i < d->waiting_count && d->order == WARM_WAIT;) {
        if (d->waiting[i].has_job)
            start_job(d, take_waiting(d, i));
        else
            i++;
    }
}

static void cancel_job(warm_dispatcher *d)
{
    const warm_worker *worker = d->runner.worker;
    if (d->order != WARM_RUN || d->cancelled_at > 0)
        return;
    d->cancelled_at = tp_now();
    warm_runner_mute(&d->runner);
    worker->pause(worker->user, false);
    worker->cancel(worker->user);
}

static void hear_caller(warm_dispatcher *d)
{
    const warm_worker *worker = d->runner.worker;
    warm_word word = warm_hear(d->caller, 0, NULL);
    if (word == WARM_SAYS_PAUSE || word == WARM_SAYS_RESUME)
        worker->pause(worker->user, word == WARM_SAYS_PAUSE);
    else
        cancel_job(d);
}

static void finish_order(warm_dispatcher *d)
{
    warm_runner *runner = &d->runner;
    eventfd_read(runner->finished, &(eventfd_t){0});
    tp_lock(&runner->monitor);
    bool ok = runner->ok;
    int status = runner->status;
    tp_unlock(&runner->monitor);
    if (d->order == WARM_RENEW && !ok)
        stop_listening(d);
    if (d->order != WARM_RUN) {
        d->order = WARM_WAIT;
        return;
    }
    int caller = atomic_exchange(&d->caller, -1);
    if (!d->is_ending || !ok || status == 0)
        warm_say(caller, ok ? WARM_SAYS_DONE : WARM_SAYS_DECLINED, status);
    close(caller);
    d->cancelled_at = 0;
    d->idle_since = tp_now();
    order(d, WARM_RENEW);
}

/* The time at which something is due without any event. */
static double next_deadline(const warm_dispatcher *d)
{
    double next = tp_now() + 3600;
    if (d->cancelled_at > 0)
        next = d->cancelled_at + STOP_SECONDS;
    else if (d->order == WARM_WAIT && d->waiting_count == 0)
        next = d->idle_since + (d->has_rested ? d->seconds : TP_MIN(d->seconds, REST_SECONDS));
    for (int i = 0; i < d->waiting_count; i++)
        next = TP_MIN(next, turn_deadline(d, &d->waiting[i]));
    return next;
}

/* False if there was no event. */
static bool handle_events(warm_dispatcher *d)
{
    enum {
        SIGNALS,
        CALLER,
        FINISHED,
        LISTENER,
        WAITING
    };
    struct pollfd ready[WAITING + WARM_MOST_WAITING] = {
        [SIGNALS] = {d->signals, POLLIN, 0},
        [CALLER] = {d->cancelled_at > 0 ? -1 : d->caller, POLLIN, 0},
        [FINISHED] = {d->runner.finished, POLLIN, 0},
        [LISTENER] = {d->listener, POLLIN, 0},
    };
    const int count = d->waiting_count;
    for (int i = 0; i < count; i++)
        ready[WAITING + i] = (struct pollfd){d->waiting[i].connection, POLLIN, 0};
    if (poll(ready, (nfds_t)WAITING + (nfds_t)count, warm_milliseconds_until(next_deadline(d))) <=
        0)
        return false;
    struct signalfd_siginfo caught;
    if (ready[SIGNALS].revents && read(d->signals, &caught, sizeof caught) > 0) {
        d->is_ending = true;
        stop_listening(d);
        cancel_job(d);
    }
    if (ready[CALLER].revents)
        hear_caller(d);
    if (ready[FINISHED].revents)
        finish_order(d);
    for (int i = count - 1; i >= 0; i--) {
        if (ready[WAITING + i].revents)
            hear_waiting(d, i);
    }
    if (ready[LISTENER].revents && d->listener >= 0)
        admit(d);
    return true;
}

void *warm_dispatch(void *dispatcher)
{
    warm_dispatcher *d = dispatcher;
    d->idle_since = tp_now();
    while (d->listener >= 0 || d->order != WARM_WAIT) {
        bool is_quiet = !handle_events(d) && d->order == WARM_WAIT && d->waiting_count == 0;
        double now = tp_now();
        /* Nothing else stops a compiler, an endless kernel, or a wait for a pipe's first bytes. */
        if (d->cancelled_at > 0 && now >= d->cancelled_at + STOP_SECONDS) {
            stop_listening(d);
            _exit(EXIT_FAILURE);
        }
        if (is_quiet && now >= d->idle_since + d->seconds) {
            stop_listening(d);
        } else if (is_quiet && !d->has_rested && now >= d->idle_since + REST_SECONDS) {
            d->has_rested = true;
            order(d, WARM_REST);
        }
        if (d->listener >= 0)
            start_next_job(d);
        turn_away_late(d);
    }
    while (d->waiting_count > 0)
        close(take_waiting(d, 0));
    order(d, WARM_QUIT);
    return NULL;
}
