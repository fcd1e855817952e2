#include "pipeline/context.h"

#include <stdlib.h>
#include <string.h>

tp_context *tp_context_create(const char *device, tp_error *error)
{
    tp_context *context = tp_alloc(1, sizeof *context, error);
    if (!context)
        return NULL;
    context->choice = strdup(device && *device ? device : "auto");
    context->monitor = context->threads.monitor = TP_MONITOR;
    context->pending.monitor = TP_MONITOR;
    if (context->choice)
        return context;
    tp_no_memory(error);
    free(context);
    return NULL;
}

const char *tp_version(void)
{
    return TP_VERSION;
}

static void close_units(tp_context *context)
{
    for (tp_unit *unit = context->units; unit < context->units + TP_MOST_DEVICES; unit++) {
        tp_engine_close(unit->engine);
        tp_device_close(unit->device);
        unit->device = NULL;
    }
}

void tp_context_destroy(tp_context *context)
{
    if (!context)
        return;
    tp_thread_pool_close(&context->threads);
    close_units(context);
    free(context->choice);
    free(context);
}

const tp_device_info *tp_context_device(tp_context *context, tp_error *error)
{
    if (context->unit_count > 0)
        return &context->units->device->info;
    int count = 0, opened = 0;
    tp_found_device *found = tp_choose_devices(context->choice, &count, &context->advice, error);
    while (found && opened < count &&
           (context->units[opened].device = tp_device_create(&found[opened], error)))
        opened++;
    if (found && opened == count)
        context->unit_count = count;
    else
        close_units(context);
    free(found);
    return tp_context_device_at(context, 0);
}

const tp_device_info *tp_context_device_at(const tp_context *context, int index)
{
    return index >= 0 && index < context->unit_count ? &context->units[index].device->info : NULL;
}

int tp_context_tiles(tp_context *context, tp_tile_state *states, int most)
{
    int count = 0;
    tp_lock(&context->monitor);
    for (int i = 0; i < context->unit_count; i++) {
        if (context->units[i].engine)
            count += tp_engine_tiles(context->units[i].engine, states + count, most - count);
    }
    tp_unlock(&context->monitor);
    return count;
}

static void stop_if_cancelled(tp_context *context)
{
    if (context->stop && context->pending.abandoned)
        context->stop(context->job, &(tp_error){TP_CANCELLED, "cancelled"});
}

void tp_context_cancel(tp_context *context)
{
    tp_pending_files_abandon(&context->pending);
    tp_lock(&context->monitor);
    stop_if_cancelled(context);
    tp_unlock(&context->monitor);
}

void tp_context_reset(tp_context *context)
{
    context->pending.abandoned = false;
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
    if (!tp_context_device(context, error))
        return NULL;
    return tp_device_pin(context->units->device, TP_MAX(bytes, 1), error);
}

void tp_pinned_free(tp_context *context, void *memory)
{
    if (context->unit_count > 0)
        tp_device_unpin(context->units->device, memory);
}
