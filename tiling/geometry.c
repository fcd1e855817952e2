/* The rectangles of one tile. */
#include "tiling/groups.h"
#include "tiling/plan.h"

#include <string.h>

/* Where part number `index` of `count` equal ones starts. */
static int part_start(int length, int index, int count)
{
    return (int)((int64_t)index * length / count);
}

void tp_plan_tile(const tp_plan *plan, const tp_sweep *sweep, int column, int row, tp_rect *rects)
{
    const tp_graph *graph = plan->graph;
    memset(rects, 0, (size_t)graph->node_count * sizeof *rects);
    tp_rect all = graph->nodes[sweep->target].needed;
    int x = part_start(all.width, column, sweep->grid[0]);
    int y = part_start(all.height, row, sweep->grid[1]);
    rects[sweep->target] =
        (tp_rect){all.x + x, all.y + y, part_start(all.width, column + 1, sweep->grid[0]) - x,
                  part_start(all.height, row + 1, sweep->grid[1]) - y};
    if (graph->band_output >= 0 && graph->nodes[sweep->target].is_output)
        rects[graph->band_output] = rects[sweep->target];

    for (int p = graph->pass_count - 1; p >= 0; p--) {
        const tp_pass *pass = &graph->passes[p];
        tp_rect area = rects[pass->output];
        if (area.width == 0 || tp_is_fetched(plan, pass->output, sweep->target))
            continue;
        for (int i = 0; i < pass->need_count; i++) {
            int input = pass->needs[i].node;
            bool is_fetched = tp_is_fetched(plan, input, sweep->target);
            if (is_fetched && pass->needs[i].whole)
                rects[input] = graph->nodes[input].needed;
            else if (is_fetched || !plan->places[input].resident)
                tp_include_need(&rects[input], &pass->needs[i], area, &graph->nodes[input].layout);
        }
    }
}

/* On a CPU each group counts on its own. A copy must be cleared and read, so it needs some work. */
int tp_plan_copies(const tp_plan *plan, const tp_node *tally)
{
    const tp_limits *limits = &plan->limits;
    if (limits->variant != TP_VARIANT_CPU || tally->tally.method == TP_TALLY_LOW)
        return 1;
    uint64_t counters = (uint64_t)tally->tally.counters;
    uint64_t room = TP_MIN(64 * TP_MIB, TP_MIN(limits->host_bytes, limits->device_bytes) / 8);
    uint64_t fitting =
        room / sizeof(uint64_t) / counters / (uint64_t)(tp_runs_of(tally) * tp_layers_of(tally));
    uint64_t useful = tp_image_pixels(&tally->layout) / TP_MAX(counters, 1U << 14);
    return (int)TP_CLAMP(TP_MIN(fitting, useful), 1, (uint64_t)limits->groups);
}

size_t tp_plan_groups(const tp_plan *plan, const tp_pass *pass, tp_rect area)
{
    const tp_node *core = &plan->graph->nodes[pass->core];
    const tp_shape *shape = &core->shapes[plan->limits.variant];
    size_t blocks = tp_block_count(shape, area);
    bool shares = plan->limits.variant != TP_VARIANT_CPU || core->tally.method == TP_TALLY_LOW;
    if (core->tally.method)
        return TP_MIN(blocks,
                      (size_t)(shares ? 2 * plan->limits.groups : tp_plan_copies(plan, core)));
    return shape->workspace ? TP_MIN(blocks, (size_t)plan->limits.groups) : blocks;
}
