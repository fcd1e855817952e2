/* The rectangles of one tile. */
#include "tiling/plan.h"

#include <string.h>

/* From `first` to `last`, both included. */
typedef struct range {
    int64_t first, last;
} range;

static int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

/* Every border rule maps what lies outside into the part that lies inside: a reach extends at
 * least as far inwards as it does outwards. */
static range reached(tp_reach reach, int start, int length, int size)
{
    int64_t first = floor_div(start * reach.scale - reach.before, reach.divisor);
    int64_t last = floor_div((start + length - 1) * reach.scale + reach.after, reach.divisor);
    return (range){TP_CLAMP(first, 0, size - 1), TP_CLAMP(last, 0, size - 1)};
}

static void include(int *start, int *length, range more)
{
    if (*length > 0) {
        more.first = TP_MIN(more.first, *start);
        more.last = TP_MAX(more.last, *start + *length - 1);
    }
    *start = (int)more.first;
    *length = (int)(more.last - more.first + 1);
}

static range share(int index, int count, int size)
{
    return (range){(int64_t)index * size / count, (int64_t)(index + 1) * size / count - 1};
}

void tp_plan_tile(const tp_plan *plan, const tp_sweep *sweep, int column, int row, tp_rect *rects)
{
    const tp_graph *graph = plan->graph;
    memset(rects, 0, (size_t)graph->node_count * sizeof *rects);
    const tp_layout *whole = &graph->nodes[sweep->target].layout;
    tp_rect *tile = &rects[sweep->target];
    include(&tile->x, &tile->width, share(column, sweep->grid[0], whole->width));
    include(&tile->y, &tile->height, share(row, sweep->grid[1], whole->height));

    if (graph->band_output >= 0 && graph->nodes[sweep->target].is_output)
        rects[graph->band_output] = *tile;

    for (int p = graph->pass_count - 1; p >= 0; p--) {
        const tp_pass *pass = &graph->passes[p];
        tp_rect area = rects[pass->output];
        for (int i = 0; i < pass->need_count && area.width > 0; i++) {
            const tp_need *need = &pass->needs[i];
            if (plan->places[need->node].resident)
                continue;
            const tp_layout *input = &graph->nodes[need->node].layout;
            tp_rect *rect = &rects[need->node];
            include(&rect->x, &rect->width,
                    reached(need->reach[0], area.x, area.width, input->width));
            include(&rect->y, &rect->height,
                    reached(need->reach[1], area.y, area.height, input->height));
        }
    }
}

size_t tp_plan_groups(const tp_plan *plan, const tp_pass *pass, tp_rect area)
{
    const tp_shape *shape = &plan->graph->nodes[pass->core].shapes[plan->limits.variant];
    size_t blocks = (size_t)TP_DIV_UP(area.width, shape->block[0]) *
                    (size_t)TP_DIV_UP(area.height, shape->block[1]);
    return shape->workspace ? TP_MIN(blocks, (size_t)plan->limits.groups) : blocks;
}
