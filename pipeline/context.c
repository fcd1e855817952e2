#include "pipeline/context.h"

#include <stdlib.h>
#include <string.h>

tp_context *tp_context_create(const char *device, tp_error *error)
{
    tp_context *context = tp_alloc(1, sizeof *context, error);
    if (!context)
        return NULL;
    context->choice = strdup(device && *device ? device : "auto");
    context->monitor = TP_MONITOR;
    context->drafts.monitor = TP_MONITOR;
    if (context->choice)
        return context;
    tp_no_memory(error);
    free(context);
    return NULL;
}

void tp_context_destroy(tp_context *context)
{
    if (!context)
        return;
    tp_engine_close(context->engine);
    tp_device_close(context->device);
    free(context->choice);
    free(context);
}

const tp_device_info *tp_context_device(tp_context *context, tp_error *error)
{
    if (!context->device)
        context->device = tp_device_open(context->choice, error);
    return context->device ? &context->device->info : NULL;
}

static void stop_if_cancelled(tp_context *context)
{
    if (context->stop && context->drafts.abandoned)
        context->stop(context->job, &(tp_error){TP_CANCELLED, "cancelled"});
}

void tp_context_cancel(tp_context *context)
{
    tp_drafts_abandon(&context->drafts);
    tp_lock(&context->monitor);
    stop_if_cancelled(context);
    tp_unlock(&context->monitor);
}

void tp_context_watch(tp_context *context, void (*stop)(void *job, const tp_error *cause),
                      void *job)
{
    tp_lock(&context->monitor);
    context->stop = stop;
    context->job = job;
    stop_if_cancelled(context);
    tp_unlock(&context->monitor);
}

void *tp_pinned_alloc(tp_context *context, size_t bytes, tp_error *error)
{
    return tp_context_device(context, error) ? tp_device_pin(context->device, bytes, error) : NULL;
}

void tp_pinned_free(tp_context *context, void *memory)
{
    if (context->device)
        tp_device_unpin(context->device, memory);
}
