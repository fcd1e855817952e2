/* Which nodes stay on the device, and which take turns in one buffer. */
#include "tiling/plan.h"

#include <stdlib.h>

static bool is_read_twice(const tp_plan *plan, int source, tp_rect *rects)
{
    const tp_graph *graph = plan->graph;
    int readers = 0;
    for (int n = graph->source_count; n < graph->node_count; n++) {
        if ((!plan->places[n].resident || graph->nodes[n].on_device) && n < graph->node_count - 1)
            continue;
        tp_plan_tile(plan, &(tp_sweep){n, {1, 1}}, 0, 0, rects);
        readers += rects[source].width > 0;
    }
    return readers > 1;
}

/* A source that is not revisited streams past once, so one that two sweeps read must be resident
 * too. Of a stack the combined image will do, unless it has bands, which are combined in sweeps of
 * their own. */
static void keep_sources_read_twice(tp_plan *plan, tp_rect *rects)
{
    const tp_graph *graph = plan->graph;
    if (graph->spec.layers && !graph->bands && !graph->nodes->is_revisited &&
        is_read_twice(plan, 0, rects)) {
        const tp_pass *combining = graph->passes;
        while (graph->nodes[combining->output].layers || !graph->nodes[combining->leaves[0]].layers)
            combining++;
        plan->places[combining->output].resident = true;
    }
    for (int source = 0; source < graph->source_count; source++)
        plan->places[source].resident |=
            !graph->nodes[source].is_revisited && is_read_twice(plan, source, rects);
}

/* Keeps what the tallies read, in up to half of the memory. A source can only be kept in whole
 * rows, and where memory is shared its store is as near as a copy would be. */
static void keep_what_is_measured(tp_plan *plan)
{
    const tp_graph *graph = plan->graph;
    const tp_limits *limits = &plan->limits;
    uint64_t room =
        TP_MIN(limits->device_bytes, limits->shares_memory ? limits->host_bytes : UINT64_MAX) / 2;
    for (const tp_pass *pass = graph->passes; pass < graph->passes + graph->pass_count; pass++) {
        const tp_node *tally = &graph->nodes[pass->output];
        for (int i = 0; tally->tally.method && tally->is_revisited && i < pass->leaf_count; i++) {
            const tp_node *node = &graph->nodes[pass->leaves[i]];
            tp_place *place = &plan->places[pass->leaves[i]];
            uint64_t bytes =
                tp_image_bytes(&node->layout) * (uint64_t)(tp_runs_of(node) * tp_layers_of(node));
            if (place->resident || node->on_device ||
                bytes > TP_MIN(room, limits->buffer_bytes / 2) ||
                (!node->stage &&
                 (limits->shares_memory || node->needed.width < node->layout.width)))
                continue;
            room -= bytes;
            place->resident = plan->keeps_extra = true;
        }
    }
}

/* A tile of a strong shrink reads so many rows of the input that it is better to keep the whole of
 * what the first of its two passes makes, provided that the input still streams past just once. */
static void split_strong_shrinks(tp_plan *plan, tp_rect *rects)
{
    const size_t least_input_bytes = 16 * TP_MIB, halos_a_tile = 4;
    const tp_graph *graph = plan->graph;
    const tp_node *input = graph->nodes;
    size_t row_bytes = tp_pixel_bytes(&input->layout) * (size_t)input->needed.width;
    if (tp_graph_reads_anywhere(graph) || graph->source_count > 1 || graph->spec.has_neighbours ||
        graph->chain->before_count || input->on_device || tp_graph_output(graph)->on_device ||
        row_bytes * (size_t)input->needed.height < least_input_bytes)
        return;
    for (const tp_pass *pass = graph->passes; pass < graph->passes + graph->pass_count; pass++) {
        const tp_need *need = pass->needs;
        tp_reach down = need->reach[1];
        tp_place *place = &plan->places[need->node];
        if (need->node == 0 || place->resident || down.scale <= down.divisor)
            continue;
        size_t halo_bytes = (size_t)((down.before + down.after) / down.divisor) * row_bytes;
        place->resident =
            tp_image_bytes(&graph->nodes[need->node].layout) <= halos_a_tile * halo_bytes;
        plan->keeps_extra |= place->resident;
    }
    if (plan->keeps_extra && is_read_twice(plan, 0, rects)) {
        memset(plan->places, 0, (size_t)graph->node_count * sizeof *plan->places);
        plan->keeps_extra = false;
    }
}

static bool is_read_from(const tp_graph *graph, int node, int first_pass)
{
    for (int p = first_pass; p < graph->pass_count; p++) {
        for (int i = 0; i < graph->passes[p].leaf_count; i++) {
            if (graph->passes[p].leaves[i] == node)
                return true;
        }
    }
    return false;
}

/* The passes for bands run again for each band, and then read again what came before them. */
static bool is_in_use(const tp_plan *plan, int holder, int pass)
{
    const tp_graph *graph = plan->graph;
    const tp_node *node = &graph->nodes[holder];
    while (pass > 0 && (!node->in_band || node->holds_bands) && tp_runs_with_next(graph, pass - 1))
        pass--;
    return plan->places[holder].resident || is_read_from(graph, holder, pass);
}

/* `holders` has the node that each buffer was last given to. */
static void give_buffer(tp_plan *plan, int node, int pass, int *holders)
{
    if (plan->graph->nodes[node].kept_planes && !plan->limits.history_on_host)
        return;
    bool has_own = plan->places[node].resident || plan->graph->nodes[node].holds_bands;
    int buffer = has_own ? plan->buffer_count : 0;
    while (buffer < plan->buffer_count && is_in_use(plan, holders[buffer], pass))
        buffer++;
    plan->buffer_count += buffer == plan->buffer_count;
    plan->places[node].buffer = buffer;
    holders[buffer] = node;
}

static void place_nodes(tp_plan *plan, bool may_keep_extra, tp_rect *rects, int *holders)
{
    const tp_graph *graph = plan->graph;
    if (may_keep_extra)
        split_strong_shrinks(plan, rects);
    for (int p = 0; p < graph->pass_count; p++) {
        for (int i = 0; i < graph->passes[p].need_count; i++)
            plan->places[graph->passes[p].needs[i].node].resident |=
                graph->passes[p].needs[i].whole;
    }
    for (int n = 0; n < graph->node_count; n++)
        plan->places[n].resident |= graph->nodes[n].on_device || graph->nodes[n].tally.method ||
                                    graph->nodes[n].kept_planes;
    if (may_keep_extra && graph->spec.round == 0)
        keep_what_is_measured(plan);
    keep_sources_read_twice(plan, rects);
    for (int n = 0; n < graph->node_count; n++) {
        plan->places[n].buffer = -1;
        if (graph->nodes[n].on_device && n < graph->node_count - 1)
            continue;
        if (plan->places[n].resident && n < graph->source_count)
            give_buffer(plan, n, 0, holders);
        if (plan->places[n].resident || n == graph->node_count - 1)
            plan->sweeps[plan->sweep_count++].target = n;
    }
    for (int p = 0; p < graph->pass_count; p++) {
        if (!graph->nodes[graph->passes[p].output].is_output)
            give_buffer(plan, graph->passes[p].output, p, holders);
    }
}

bool tp_plan_place(tp_plan *plan, bool may_keep_extra, tp_error *error)
{
    size_t nodes = (size_t)plan->graph->node_count;
    plan->sweeps = tp_alloc(nodes, sizeof *plan->sweeps, error);
    plan->places = tp_alloc(nodes, sizeof *plan->places, error);
    plan->buffer_bytes = tp_alloc(nodes, sizeof *plan->buffer_bytes, error);
    tp_rect *rects = tp_alloc(nodes, sizeof *rects, error);
    int *holders = tp_alloc(nodes, sizeof *holders, error);
    bool ok = plan->sweeps && plan->places && plan->buffer_bytes && rects && holders;
    if (ok)
        place_nodes(plan, may_keep_extra, rects, holders);
    free(rects);
    free(holders);
    return ok;
}
