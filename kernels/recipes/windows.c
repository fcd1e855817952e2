/* bilateral, nlmeans and median: one step each, on kernels/lib/planes.cl or
 * kernels/lib/median_z.cl. */
#include "kernels/depth/steps.h"

static tp_shape planes_shape(const tp_node *plain, int across, int down, int width, int height,
                             size_t more_bytes)
{
    size_t margins = 2 * (size_t)plain->stage->halo, planes = plain->input_facts & TP_GREY ? 1 : 3;
    size_t pitch = TP_DIV_UP((size_t)width + margins, 32) * 32;
    size_t floats = pitch * (planes * ((size_t)height + margins) + 2);
    return (tp_shape){
        {across, down}, {width, height}, .workspace = floats * sizeof(float) + more_bytes};
}

static double window_area(int radius)
{
    return (2.0 * radius + 1) * (2.0 * radius + 1);
}

static void expand_bilateral(tp_graph *graph, const tp_node *plain)
{
    tp_node step = tp_step(plain, plain->inputs[0], planes_shape(plain, 32, 8, 32, 32, 0),
                           planes_shape(plain, 1, 1, 128, 64, 0),
                           16 * window_area(plain->stage->halo), "WINDOW");
    tp_graph_add(graph, &step);
}

static void expand_nlmeans(tp_graph *graph, const tp_node *plain)
{
    int patch = (int)tp_stage_argument(plain->stage, "patch")->number;
    double cost = (32 + 6 * patch) * window_area(plain->stage->halo - patch);
    tp_node step =
        tp_step(plain, plain->inputs[0], planes_shape(plain, 64, 4, 64 - 2 * patch, 24, 0),
                planes_shape(plain, 1, 1, 128 - 2 * patch, 12, 0), cost, "PATCH=%d", patch);
    step.shapes[TP_VARIANT_GPU].sharing = TP_COLUMN_EACH;
    step.shapes[TP_VARIANT_GPU].margin = 2 * patch;
    tp_graph_add(graph, &step);
}

/* For each sample: its entry (twice for a CPU's radix sort), its bucket and its place. */
static size_t ranks_bytes(int side, tp_variant variant)
{
    return (size_t)side * (size_t)side * ((variant == TP_VARIANT_CPU ? 16 : 8) + 2 + 2);
}

static void expand_median(tp_graph *graph, const tp_node *plain)
{
    const int largest_network_radius = 3;
    int radius = plain->stage->halo, radius_z = plain->stage->halo_z;
    tp_node step;
    if (radius_z) {
        step = tp_depth_step(plain, plain->inputs[0], radius_z, NULL, "median_z",
                             256 * window_area(radius) * (2 * radius_z + 1));
        tp_step_define(&step, "RADIUS=%d RADIUS_Z=%d", radius, radius_z);
    } else if (radius == 1 && plain->input_facts & TP_FINITE) {
        step = tp_columns_step(plain);
    } else if (radius > largest_network_radius) {
        /* About twice the window: less sorts mostly halo, more makes the pivot's walks long. */
        int bits = radius <= 14 ? 6 : radius <= 36 ? 7 : 8, side = 1 << bits;
        int block = side - 2 * radius;
        step = tp_step(plain, plain->inputs[0],
                       planes_shape(plain, 32, 8, block, block, ranks_bytes(side, TP_VARIANT_GPU)),
                       planes_shape(plain, 1, 1, block, block, ranks_bytes(side, TP_VARIANT_CPU)),
                       12000, "SIDE_BITS=%d", bits);
    } else {
        step = tp_step(plain, plain->inputs[0], planes_shape(plain, 32, 8, 32, 32, 0),
                       planes_shape(plain, 1, 1, 128, 32, 0),
                       2 * window_area(radius) * window_area(radius), "NETWORK");
    }
    tp_graph_add(graph, &step);
}

const tp_recipe tp_bilateral_recipe = {"bilateral", .expand = expand_bilateral};
const tp_recipe tp_nlmeans_recipe = {"nlmeans", .expand = expand_nlmeans};
const tp_recipe tp_median_recipe = {"median", .expand = expand_median};
