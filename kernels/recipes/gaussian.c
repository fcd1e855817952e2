/* blur and unsharp: kernels/lib/gaussian.cl, across and then down. */
#include "kernels/recipe.h"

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
    int radius = plain->stage->halo;
    double cost = 4.0 * (2 * radius + 1);
    tp_node across = tp_step(plain, tp_halo_need(plain->inputs[0].node, radius, 0),
                             (tp_shape){.group = {128, 1}, .block = {512, 1}},
                             (tp_shape){.group = {1, 1}, .block = {1024, 4}}, cost, "ACROSS");
    int sums = tp_graph_add_partial(graph, &across, tp_weighted_floats(plain));
    tp_node down = tp_step(plain, tp_halo_need(sums, 0, radius),
                           (tp_shape){.group = {64, 4}, .block = {64, 32}},
                           (tp_shape){.group = {1, 1}, .block = {256, 64}}, cost, "DOWN");
    if (reads_centre)
        tp_step_reads_centre(&down, plain);
    tp_graph_add(graph, &down);
}

static bool expand_blur(tp_graph *graph, const tp_node *plain, tp_error *error)
{
    (void)error;
    add_steps(graph, plain, !(plain->input_facts & TP_FINITE));
    return true;
}

static bool expand_unsharp(tp_graph *graph, const tp_node *plain, tp_error *error)
{
    (void)error;
    add_steps(graph, plain, true);
    return true;
}

const tp_recipe tp_blur_recipe = {"blur", prepare, expand_blur};
const tp_recipe tp_unsharp_recipe = {"unsharp", prepare, expand_unsharp};
