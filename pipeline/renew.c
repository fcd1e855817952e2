#include "pipeline/renew.h"

#include "base/host.h"
#include "pipeline/core/context.h"
#include "tiling/collector.h"

bool tp_context_renew(tp_context *context)
{
    tp_context_reset(context);
    context->pending.folders = (tp_draft_folders){0};
    context->device_count = 0;
    context->cores = tp_host_cores(); /* a control group's limits can change */
    context->memory = tp_host_memory();
    for (int i = 0; i < TP_MOST_DEVICES; i++) {
        if (context->devices[i].engine && context->devices[i].engine->error.failed)
            return false;
    }
    return true;
}

void tp_context_trim(tp_context *context)
{
    tp_thread_pool_close(&context->threads);
    for (int i = 0; i < TP_MOST_DEVICES; i++) {
        if (context->devices[i].engine)
            tp_engine_free_ring(context->devices[i].engine);
    }
}

bool tp_context_is_warm(const tp_context *context)
{
    return context->devices->device != NULL;
}
