/* A context: what outlasts a run, which is the devices, their buffers and the threads. */
#ifndef TP_PIPELINE_CORE_CONTEXT_H
#define TP_PIPELINE_CORE_CONTEXT_H

#include "base/output.h"
#include "pipeline/core/compiled.h"
#include "pipeline/preview/hooks.h"
#include "tiling/engine.h"

typedef struct tp_open_device {
    tp_device *device;
    tp_engine *engine; /* the last run's, with its buffers; changed under the context's monitor */
} tp_open_device;

struct tp_context {
    char *choice;
    tp_thread_pool threads;
    tp_pending_files pending;
    atomic_bool is_running;  /* a run has claimed it */
    tp_chain_cache compiled; /* between runs on arrays */
    int cores;               /* that the process may use, and likewise bytes; 0 until a run asks */
    uint64_t memory;
    const tp_preview_hooks *hooks; /* or NULL */

    tp_monitor opening; /* held while the devices are opened */
    tp_open_device devices[TP_MOST_DEVICES];
    atomic_int device_count; /* 0 until something needs a device */
    const char *advice;      /* a way to a better device, or NULL */

    /* Under `monitor`: how tp_context_cancel reaches the run in progress. */
    tp_monitor monitor;
    void (*stop)(void *user, const tp_error *cause);
    void *user;
};

/* Never NULL, though `context` may be. */
static inline const tp_preview_hooks *tp_hooks_of(const tp_context *context)
{
    static const tp_preview_hooks none;
    return context && context->hooks ? context->hooks : &none;
}

/* Has `stop` called on a cancel, also on one that came before. NULL ends that. */
void tp_context_watch(tp_context *context, void (*stop)(void *user, const tp_error *cause),
                      void *user);

#endif
