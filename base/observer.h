/* Hands warnings, progress and spans from any thread to the caller, one at a time. */
#ifndef TP_BASE_OBSERVER_H
#define TP_BASE_OBSERVER_H

#include "base/threads.h"

typedef struct tp_observer {
    const tp_options *options;

    double epoch; /* tp_now() when the run began */
    tp_monitor monitor;
    uint64_t done, total; /* pixels */

    /* A long sequence would give the same warning for each frame. */
    struct tp_repeated {
        char cause[160];    /* what follows the name */
        uint32_t last_name; /* hashed */
        uint64_t count;
    } warned[16];
    int warned_count;
} tp_observer;

void tp_observer_init(tp_observer *observer, const tp_options *options);

/* Of warnings that differ only in the name before their first colon, the first few are given. */
void tp_warn(tp_observer *observer, const char *format, ...) TP_PRINTF(2);

/* At the end of a run: says how many were held back. */
void tp_warn_of_the_rest(tp_observer *observer);

/* Progress, in pixels: the total as far as it is known, and some more done. */
void tp_expect(tp_observer *observer, uint64_t total);
void tp_advance(tp_observer *observer, uint64_t pixels);

/* Makes one of the options' other calls, if it is set. */
#define TP_NOTIFY(observer, call, argument)                                                        \
    do {                                                                                           \
        if ((observer)->options->call) {                                                           \
            tp_lock(&(observer)->monitor);                                                         \
            (observer)->options->call((observer)->options->user, argument);                        \
            tp_unlock(&(observer)->monitor);                                                       \
        }                                                                                          \
    } while (0)

/* Takes the span's times on tp_now()'s clock. */
void tp_record(tp_observer *observer, tp_span span);

/* Records host work that began at `start` and ends now. */
void tp_record_since(tp_observer *observer, double start, tp_lane lane, int track, int64_t item,
                     const char *label);

#endif
