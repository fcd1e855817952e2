/* The rectangles of one tile. */
#include "kernels/groups.h"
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
        for (int i = 0; i < pass->need_count && area.width > 0; i++) {
            int input = pass->needs[i].node;
            if (!plan->places[input].resident)
                tp_include_need(&rects[input], &pass->needs[i], area, &graph->nodes[input].layout);
        }
    }
}

size_t tp_plan_groups(const tp_plan *plan, const tp_pass *pass, tp_rect area)
{
    const tp_shape *shape = &plan->graph->nodes[pass->core].shapes[plan->limits.variant];
    size_t blocks = tp_block_count(shape, area);
    return shape->workspace ? TP_MIN(blocks, (size_t)plan->limits.groups) : blocks;
}
