#ifndef TP_PIPELINE_CONTEXT_H
#define TP_PIPELINE_CONTEXT_H

#include "base/output.h"
#include "tiling/engine.h"

typedef struct tp_unit {
    tp_device *device;
    tp_engine *engine; /* the last run's, with its buffers; changed under the context's monitor */
} tp_unit;

struct tp_context {
    char *choice;
    tp_unit units[TP_MOST_DEVICES];
    atomic_int unit_count; /* 0 until something needs a device */
    const char *advice;    /* a way to a better device, or NULL */
    tp_pending_files pending;
    tp_thread_pool threads;

    /* Under `monitor`: how tp_context_cancel reaches the run in progress. */
    tp_monitor monitor;
    void (*stop)(void *job, const tp_error *cause);
    void *job;
};

/* Has `stop` called on a cancel, also on one that came before. NULL ends that. */
void tp_context_watch(tp_context *context, void (*stop)(void *job, const tp_error *cause),
                      void *job);

#endif
