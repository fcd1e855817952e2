#include "tiling/estimate.h"

#include "tiling/groups.h"

#include <math.h>
#include <stdlib.h>

static const double launch_seconds = 30e-6;
static const double transfer_seconds = 0.3e-9; /* for a byte, with the host's copy */
static const double codec_seconds = 2e-9;      /* for a pixel, whatever the tiles */
static const double operations_a_read = 100;   /* to fetch and unpack a pixel */
static const double operations_a_tap = 16;     /* as the recipes count */

static double window_area(const tp_need *need)
{
    double area = 1;
    for (const tp_reach *reach = need->reach; reach < need->reach + 2; reach++)
        area *= 1 + (double)(reach->before + reach->after) / (double)reach->divisor;
    return area;
}

static double pass_seconds(const tp_plan *plan, const tp_pass *pass, tp_rect area)
{
    const tp_graph *graph = plan->graph;
    const tp_node *core = &graph->nodes[pass->core];
    double made = (double)tp_rect_pixels(area), read = made;
    if (pass->need_count > 0 && !pass->needs->whole) {
        tp_rect input = {0};
        tp_include_need(&input, pass->needs, area, &graph->nodes[pass->needs->node].layout);
        read = (double)tp_rect_pixels(input);
        /* A step that costs less than its window, as running sums and ranks do, works through its
         * halo like any other pixels. */
        if (core->tuned && pass->cost < operations_a_tap * window_area(pass->needs))
            made = read;
    }
    /* A small tile has too few blocks to keep every compute unit busy. */
    bool is_gpu = plan->limits.variant == TP_VARIANT_GPU;
    double blocks = (double)tp_block_count(&core->shapes[plan->limits.variant], area);
    double busy = fmin(blocks, TP_MAX(plan->limits.groups / 2, 1));
    double operations = (pass->cost * made + operations_a_read * read) * tp_layers_of(core);
    return tp_runs_of(&graph->nodes[pass->output]) *
           (launch_seconds / plan->gather + operations / (busy * (is_gpu ? 5e10 : 1e10)));
}

/* For one frame. The middle tile of each sweep stands for all. NaN without memory. */
static double plan_seconds(const tp_plan *plan)
{
    const tp_graph *graph = plan->graph;
    tp_rect *rects = tp_alloc((size_t)graph->node_count, sizeof *rects, NULL);
    if (!rects)
        return NAN;
    double seconds = codec_seconds * (double)tp_rect_pixels(graph->nodes->needed);
    for (const tp_sweep *sweep = plan->sweeps; sweep < plan->sweeps + plan->sweep_count; sweep++) {
        tp_plan_tile(plan, sweep, sweep->grid[0] / 2, sweep->grid[1] / 2, rects);
        double tile = 0;
        for (int n = 0; n < graph->source_count; n++) {
            const tp_node *source = &graph->nodes[n];
            size_t bytes = tp_rect_pixels(rects[n]) * tp_pixel_bytes(&source->layout);
            if (bytes && !source->on_device)
                tile += tp_layers_of(source) *
                        (launch_seconds / plan->gather + transfer_seconds * (double)bytes);
        }
        for (const tp_pass *pass = graph->passes; pass < graph->passes + graph->pass_count; pass++)
            tile += rects[pass->output].width && !tp_is_fetched(plan, pass->output, sweep->target)
                        ? pass_seconds(plan, pass, rects[pass->output])
                        : 0;
        seconds += tile * sweep->grid[0] * sweep->grid[1];
    }
    free(rects);
    return seconds;
}

/* With one of the limits multiplied. NaN if no plan can be made. */
static double seconds_with(const tp_plan *plan, bool on_device, uint64_t factor)
{
    tp_limits limits = plan->limits;
    uint64_t *limit = on_device ? &limits.device_bytes : &limits.host_bytes;
    *limit = TP_MIN(*limit, UINT64_MAX / factor) * factor;
    tp_plan other;
    double seconds = tp_plan_make(&other, plan->graph, &limits, NULL) ? plan_seconds(&other) : NAN;
    tp_plan_free(&other);
    return seconds;
}

static bool is_slowed_by(const tp_plan *plan, bool on_device, double frames, tp_slowdown *slowdown)
{
    const double least_factor = 4, least_seconds = 0.1, good_factor = 1.3;
    const uint64_t unlimited = 1 << 20;
    const tp_limits *limits = &plan->limits;
    /* Tiles are halved until they fit, so a plan that a limit has shaped takes much of it. */
    if (on_device ? plan->device_bytes < limits->device_bytes / 4
                  : plan->host_bytes < limits->host_bytes / 4)
        return false;
    double now = plan_seconds(plan), best = seconds_with(plan, on_device, unlimited);
    if (!(now >= least_factor * best && (now - best) * frames >= least_seconds))
        return false;
    uint64_t factor = 2, limit = on_device ? limits->device_bytes : limits->host_limit;
    while (factor < unlimited && !(seconds_with(plan, on_device, factor) <= good_factor * best))
        factor *= 2;
    *slowdown =
        (tp_slowdown){now / best, on_device, limit, TP_DIV_UP(limit * factor, TP_MIB) * TP_MIB};
    return true;
}

bool tp_plan_is_slowed(const tp_plan *plan, double frames, tp_slowdown *slowdown)
{
    return is_slowed_by(plan, false, frames, slowdown) ||
           is_slowed_by(plan, true, frames, slowdown);
}
