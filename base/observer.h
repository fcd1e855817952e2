/* Hands warnings, progress and spans from any thread to the caller, one at a time. */
#ifndef TP_BASE_OBSERVER_H
#define TP_BASE_OBSERVER_H

#include "base/threads.h"

/* What some frames of a job are known to hold. Sums that only serve an estimate are doubles, so
 * that no header can make them overflow. */
typedef struct tp_workload {
    double made, taken; /* pixels of the results and of the inputs */
    double deferred;    /* input pixels of files that get a job of their own later */
    double opened;      /* bytes of the files that those three come from */
    double unopened;    /* bytes of the files that are still to be opened */
} tp_workload;

typedef struct tp_observer {
    const tp_options *options;

    double epoch; /* tp_now() when the run began */
    tp_monitor monitor;
    uint64_t done, total; /* pixels */
    tp_workload known;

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

/* In place of tp_expect: adds `change` to what is known, and estimates the total from that. `rest`
 * is how many pixels the file in hand will still make, or negative if nothing tells. */
void tp_revise_total(tp_observer *observer, tp_workload change, double rest);

/* Takes the pixels of a frame that has failed out of the total. */
void tp_withdraw(tp_observer *observer, uint64_t pixels);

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
