#include "tiling/kept.h"

#include <stdlib.h>

tp_image_view tp_kept_view(const tp_ring *ring, const tp_slot *slot, int node, tp_rect tile,
                           int plane)
{
    const tp_plan *plan = slot->frame->plan;
    const tp_node *keeper = &plan->graph->nodes[node];
    if (plan->limits.history_on_host) {
        tile.y -= plane % keeper->kept_planes * tp_runs_of(keeper) * tile.height;
        return (tp_image_view){ring->buffers[plan->places[node].buffer], tile};
    }
    tp_store store = tp_kept_plane(slot->frame->history, plan->graph, node, plane, 0);
    tp_image_view view = {store.storage->buffer, keeper->needed};
    view.rect.y -= (int)(store.offset / store.stride);
    return view;
}

bool tp_move_remembered(tp_slot *slot, const tp_store *store, tp_image_view view, tp_rect area,
                        bool inbound, tp_stats *stats, tp_error *error)
{
    const size_t row_bytes = tp_pixel_bytes(&store->layout) * (size_t)area.width,
                 bytes = row_bytes * (size_t)area.height,
                 offset = row_bytes * (size_t)(area.y - view.rect.y);
    const tp_command command = {.lane = TP_LANE_COMPUTE};
    uint8_t *block = tp_alloc(bytes, 1, error);
    bool ok = block != NULL;
    if (inbound)
        ok = ok && tp_store_read(store, area, block, error) &&
             TP_ENQUEUE(&slot->list, command, error, clEnqueueWriteBuffer, view.buffer, CL_TRUE,
                        offset, bytes, block);
    else
        ok = ok &&
             TP_ENQUEUE(&slot->list, command, error, clEnqueueReadBuffer, view.buffer, CL_TRUE,
                        offset, bytes, block) &&
             tp_store_write(store, area, block, error);
    free(block);
    *(inbound ? &stats->writes : &stats->reads) += 1;
    *(inbound ? &stats->bytes_to_device : &stats->bytes_from_device) += bytes;
    return ok;
}

static bool move_plane(const tp_ring *ring, tp_slot *slot, int node, tp_rect tile, int plane,
                       tp_stats *stats, tp_error *error)
{
    const tp_frame *frame = slot->frame;
    const tp_graph *graph = frame->plan->graph;
    tp_image_view view = tp_kept_view(ring, slot, node, tile, plane);
    bool ok = true;
    for (int band = 0; ok && band < tp_runs_of(&graph->nodes[node]); band++) {
        tp_store store = tp_kept_plane(frame->history, graph, node, plane, band);
        ok = tp_move_remembered(slot, &store, view, tile, node != slot->place.target, stats, error);
        view.rect.y -= tile.height;
    }
    return ok;
}

/* The passes of one tile all make the same plane. Returns how far to each side of that they read a
 * node. */
static int reach_into(const tp_plan *plan, const tp_rect *rects, int target, int node)
{
    const tp_graph *graph = plan->graph;
    int reach = 0;
    for (const tp_pass *pass = graph->passes; pass < graph->passes + graph->pass_count; pass++) {
        if (rects[pass->output].width > 0 && !tp_is_fetched(plan, pass->output, target))
            reach = TP_MAX(reach, tp_reach_into(graph, &graph->nodes[pass->core], node));
    }
    return reach;
}

bool tp_fetch_kept(const tp_ring *ring, tp_slot *slot, const tp_rect *rects, tp_stats *stats,
                   tp_error *error)
{
    const tp_plan *plan = slot->frame->plan;
    const tp_z_step *step = &slot->frame->step;
    const int target = slot->place.target, own = step->at - plan->graph->nodes[target].delay;
    bool ok = true;
    for (int n = 0; plan->limits.history_on_host && ok && n < plan->graph->node_count; n++) {
        if (rects[n].width == 0 || !tp_is_fetched(plan, n, target))
            continue;
        const int reach = reach_into(plan, rects, target, n);
        for (int z = TP_MAX(own - reach, 0); ok && z <= TP_MIN(own + reach, step->planes - 1); z++)
            ok = move_plane(ring, slot, n, rects[n], z, stats, error);
    }
    return ok;
}

bool tp_save_kept(const tp_ring *ring, tp_slot *slot, const tp_rect *rects, tp_stats *stats,
                  tp_error *error)
{
    const tp_frame *frame = slot->frame;
    const int node = slot->place.target;
    return !tp_is_fetched(frame->plan, node, -1) ||
           move_plane(ring, slot, node, rects[node],
                      frame->step.at - frame->plan->graph->nodes[node].delay, stats, error);
}
