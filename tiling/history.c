#include "tiling/history.h"

bool tp_history_prepare(tp_history *history, tp_device *device, const tp_graph *graph, int frame,
                        tp_error *error)
{
    tp_layout seen = tp_seen(graph->spec.sources);
    seen.bands = graph->bands;
    if (history->first.width == 0)
        history->first = seen;
    const tp_layout *first = &history->first;
    if (seen.width != first->width || seen.height != first->height)
        return tp_fail(error,
                       "frame %d is %dx%d, but the frames before it are %dx%d, and the chain "
                       "remembers the previous frame",
                       frame, seen.width, seen.height, first->width, first->height);
    if (seen.bands != first->bands)
        return tp_fail(error,
                       "frame %d has %d further bands, but the frames before it have %d, and the "
                       "chain remembers the previous frame",
                       frame, seen.bands, first->bands);
    for (int n = 0; n < graph->node_count; n++) {
        const tp_node *node = &graph->nodes[n];
        for (int turn = 0; turn < 2 && tp_node_remembers(node); turn++) {
            cl_mem *result = &history->results[node->stage->number - 1][node->in_band][turn];
            if (!*result)
                *result = tp_device_buffer(device, CL_MEM_READ_WRITE, tp_history_bytes(graph, n),
                                           NULL, error);
            if (!*result)
                return tp_fail_in(error, "%s", device->info.name);
        }
    }
    return true;
}

static cl_mem result_of(const tp_history *history, const tp_node *node, int frames_back)
{
    if (!history || !tp_node_remembers(node) || history->frames < frames_back)
        return NULL;
    int turn = (int)((history->frames - frames_back) % 2);
    return history->results[node->stage->number - 1][node->in_band][turn];
}

cl_mem tp_history_previous(const tp_history *history, const tp_node *node)
{
    return result_of(history, node, 1);
}

cl_mem tp_history_present(const tp_history *history, const tp_node *node)
{
    return result_of(history, node, 0);
}

void tp_history_clear(tp_history *history)
{
    for (int stage = 0; stage < TP_MAX_STAGES; stage++) {
        for (int i = 0; i < 4; i++)
            tp_release_buffer(&history->results[stage][i / 2][i % 2]);
    }
    *history = (tp_history){0};
}
