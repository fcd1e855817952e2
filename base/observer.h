/* Hands warnings, progress and spans from any thread to the caller, one at a time. */
#ifndef TP_BASE_OBSERVER_H
#define TP_BASE_OBSERVER_H

#include "base/threads.h"

typedef struct tp_observer {
    const tp_options *options;
    double epoch; /* tp_now() when the run began */
    tp_monitor monitor;
} tp_observer;

void tp_observer_init(tp_observer *observer, const tp_options *options);

void tp_warn(tp_observer *observer, const char *format, ...) TP_PRINTF(2);
void tp_progress(tp_observer *observer, uint64_t done, uint64_t total);

/* Takes the span's times on tp_now()'s clock. */
void tp_record(tp_observer *observer, tp_span span);

/* Records host work that began at `start` and ends now. */
void tp_record_since(tp_observer *observer, double start, tp_lane lane, int track, int64_t item,
                     const char *label);

#endif
