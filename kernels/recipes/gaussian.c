/* blur and unsharp: kernels/lib/gaussian.cl. */
#include "kernels/depth/steps.h"

/* The weights within a plane, and then those along the third axis. */
static bool prepare(tp_stage *stage, tp_error *error)
{
    size_t side = 2 * (size_t)stage->halo + 1;
    stage->data_count = side + (stage->halo_z ? 2 * (size_t)stage->halo_z + 1 : 0);
    stage->data = tp_alloc(stage->data_count, sizeof *stage->data, error);
    if (!stage->data)
        return false;
    tp_gaussian_weights(tp_stage_argument(stage, "sigma")->number, stage->halo, stage->data);
    if (stage->halo_z)
        tp_gaussian_weights(tp_stage_argument(stage, "sigma_z")->number, stage->halo_z,
                            stage->data + side);
    return true;
}

static void add_steps(tp_graph *graph, const tp_node *plain, bool reads_centre)
{
    const tp_stage *stage = plain->stage;
    const int64_t taps[2] = {2 * stage->halo + 1, 2 * stage->halo + 1};
    tp_node node = *plain;
    if (stage->halo_z) {
        tp_node along = *plain;
        along.data += (size_t)taps[0];
        node.inputs->node = tp_add_sums_along_z(graph, &along, plain->inputs->node, stage->halo_z,
                                                tp_weighted_floats(plain), "weighted", "WEIGHTED");
    }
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
