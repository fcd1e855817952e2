#include "tiling/history.h"

#include "kernels/codegen.h"

#include <stdlib.h>

bool tp_history_select(tp_history *history, int count, int track, int64_t sequence, tp_error *error)
{
    if (!history->tracks &&
        !(history->tracks = tp_alloc((size_t)count, sizeof *history->tracks, error)))
        return false;
    history->is_used |= history->frames > 0;
    history->tracks[history->track].frames = history->frames;
    history->track_count = count;
    history->track = track;
    struct tp_track *next = &history->tracks[track];
    history->frames = next->sequence == sequence ? next->frames : 0;
    next->sequence = sequence;
    return true;
}

bool tp_history_check(tp_history *history, const tp_graph *graph, int frame, tp_error *error)
{
    tp_layout seen = tp_seen(graph->spec.sources);
    seen.bands = 0;
    for (const tp_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        seen.bands = TP_MAX(seen.bands, tp_node_remembers(node) ? node->bands : 0);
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
    return true;
}

static bool allocate_kept(tp_history *history, tp_device *device, const tp_graph *graph,
                          tp_error *error)
{
    if (!history->kept) {
        history->kept = tp_alloc((size_t)graph->node_count, sizeof(tp_storage *), error);
        history->node_count = history->kept ? graph->node_count : 0;
    }
    bool ok = history->kept != NULL;
    for (int n = 0; ok && n < graph->node_count; n++) {
        size_t bytes = tp_kept_bytes(&graph->nodes[n]) * (size_t)history->track_count;
        if (bytes && !history->kept[n])
            ok = (history->kept[n] = tp_device_storage(device, history->location,
                                                       bytes + TP_BUFFER_SLACK, error)) != NULL;
    }
    return ok;
}

bool tp_history_allocate(tp_history *history, tp_device *device, const tp_graph *graph,
                         tp_error *error)
{
    for (int n = 0; n < graph->node_count; n++) {
        const tp_node *node = &graph->nodes[n];
        for (int turn = 0; turn < 2 && tp_node_remembers(node); turn++) {
            tp_storage **result = &history->results[node->stage->number - 1][node->in_band][turn];
            if (!*result)
                *result = tp_device_storage(
                    device, history->location,
                    tp_history_bytes(graph, n) * (size_t)history->track_count, error);
            if (!*result)
                return false;
        }
    }
    return !graph->spec.has_neighbours || allocate_kept(history, device, graph, error);
}

tp_store tp_kept_plane(const tp_history *history, const tp_graph *graph, int node, int plane,
                       int band)
{
    const tp_node *keeper = &graph->nodes[node];
    tp_layout layout = keeper->layout;
    layout.width = keeper->needed.width;
    layout.height = keeper->needed.height;
    int64_t place = (int64_t)history->track * keeper->kept_planes + plane % keeper->kept_planes;
    uint64_t image = (uint64_t)(place * tp_runs_of(keeper) + band);
    tp_store store = tp_store_in(history->kept[node], image * tp_image_bytes(&layout), &layout);
    store.x = keeper->needed.x;
    store.y = keeper->needed.y;
    return store;
}

tp_store tp_history_store(const tp_history *history, const tp_node *node, int band, int frames_ago)
{
    if (!history || !tp_node_remembers(node) || history->frames - node->delay < frames_ago)
        return (tp_store){0};
    int turn = (int)((history->frames - frames_ago) % 2);
    tp_layout layout = {node->layout.width, node->layout.height, 4, TP_DEPTH_F32, 0};
    tp_storage *storage = history->results[node->stage->number - 1][node->in_band][turn];
    uint64_t image = node->in_band
                         ? (uint64_t)history->track * (uint64_t)node->bands + (uint64_t)band
                         : (uint64_t)history->track;
    return tp_store_in(storage, image * tp_image_bytes(&layout), &layout);
}

void tp_history_move(tp_history *history, tp_location location)
{
    for (int stage = 0; stage < TP_MAX_STAGES; stage++) {
        for (int i = 0; i < 4; i++)
            tp_storage_destroy(&history->results[stage][i / 2][i % 2]);
    }
    for (int n = 0; n < history->node_count; n++)
        tp_storage_destroy(&history->kept[n]);
    history->location = location;
}

void tp_history_clear(tp_history *history)
{
    tp_history_move(history, TP_IN_MEMORY);
    free(history->tracks);
    free((void *)history->kept);
    *history = (tp_history){0};
}
