/* blur and unsharp: kernels/lib/gaussian.cl. */
#include "kernels/steps.h"

#include <math.h>

static double bell(int offset, double sigma)
{
    return offset ? exp(-0.5 * (offset / sigma) * (offset / sigma)) : 1;
}

static bool prepare(tp_stage *stage, tp_error *error)
{
    double sigma = tp_stage_argument(stage, "sigma")->number, total = 0;
    int radius = stage->halo;
    stage->data_count = 2 * (size_t)radius + 1;
    stage->data = tp_alloc(stage->data_count, sizeof *stage->data, error);
    if (!stage->data)
        return false;
    for (int offset = -radius; offset <= radius; offset++)
        total += bell(offset, sigma);
    for (int offset = -radius; offset <= radius; offset++)
        stage->data[radius + offset] = (float)(bell(offset, sigma) / total);
    return true;
}

static void add_steps(tp_graph *graph, const tp_node *plain, bool reads_centre)
{
    const int64_t taps[2] = {2 * plain->stage->halo + 1, 2 * plain->stage->halo + 1};
    tp_node node = *plain;
    if (reads_centre)
        tp_step_reads_centre(&node, plain);
    tp_add_resampling(graph, &node, taps);
}

static void expand_blur(tp_graph *graph, const tp_node *plain)
{
    add_steps(graph, plain, !(plain->input_facts & TP_FINITE));
}

static void expand_unsharp(tp_graph *graph, const tp_node *plain)
{
    add_steps(graph, plain, true);
}

const tp_recipe tp_blur_recipe = {"blur", .prepare = prepare, .expand = expand_blur};
const tp_recipe tp_unsharp_recipe = {"unsharp", .prepare = prepare, .expand = expand_unsharp};
