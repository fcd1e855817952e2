#include "pipeline/core/context.h"

#include <stdlib.h>
#include <string.h>

tp_context *tp_context_create(const char *device, tp_error *error)
{
    tp_context *context = tp_alloc(1, sizeof *context, error);
    if (!context)
        return NULL;
    context->choice = strdup(device && *device ? device : "auto");
    context->monitor = context->opening = context->threads.monitor = TP_MONITOR;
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

static void close_devices(tp_context *context)
{
    for (tp_open_device *open = context->devices; open < context->devices + TP_MOST_DEVICES;
         open++) {
        tp_engine_close(open->engine);
        tp_device_close(open->device);
        open->device = NULL;
    }
}

void tp_context_destroy(tp_context *context)
{
    if (!context)
        return;
    tp_thread_pool_close(&context->threads);
    tp_chain_cache_free(&context->compiled);
    close_devices(context);
    free(context->choice);
    free(context);
}

static void open_devices(tp_context *context, tp_error *error)
{
    int count = 0, opened = 0;
    tp_found_device *found = tp_choose_devices(context->choice, &count, &context->advice, error);
    while (found && opened < count &&
           (context->devices[opened].device = tp_device_create(&found[opened], error)))
        opened++;
    if (found && opened == count)
        context->device_count = count;
    else
        close_devices(context);
    free(found);
}

const tp_device_info *tp_context_device(tp_context *context, tp_error *error)
{
    tp_lock(&context->opening);
    while (context->device_count < TP_MOST_DEVICES &&
           context->devices[context->device_count].device)
        context->device_count++; /* they are still open after tp_context_renew */
    if (context->device_count == 0)
        open_devices(context, error);
    tp_unlock(&context->opening);
    return tp_context_device_at(context, 0);
}

const tp_device_info *tp_context_device_at(const tp_context *context, int index)
{
    return index >= 0 && index < context->device_count ? &context->devices[index].device->info
                                                       : NULL;
}

int tp_context_tiles(tp_context *context, tp_tile_state *states, int most)
{
    int count = 0;
    tp_lock(&context->monitor);
    for (int i = 0; i < context->device_count; i++) {
        if (context->devices[i].engine)
            count += tp_engine_tiles(context->devices[i].engine, states + count, most - count);
    }
    tp_unlock(&context->monitor);
    return count;
}

static void stop_if_cancelled(tp_context *context)
{
    if (context->stop && context->pending.abandoned)
        context->stop(context->user, &(tp_error){TP_CANCELLED, "cancelled"});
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

void tp_context_watch(tp_context *context, void (*stop)(void *user, const tp_error *cause),
                      void *user)
{
    tp_lock(&context->monitor);
    context->stop = stop;
    context->user = user;
    stop_if_cancelled(context);
    tp_unlock(&context->monitor);
}

void *tp_pinned_alloc(tp_context *context, size_t bytes, tp_error *error)
{
    if (!tp_context_device(context, error))
        return NULL;
    return tp_device_pin(context->devices->device, TP_MAX(bytes, 1), error);
}

void tp_pinned_free(tp_context *context, void *memory)
{
    if (context->device_count > 0)
        tp_device_unpin(context->devices->device, memory);
}
