#include "kernels/depth/steps.h"

#include <math.h>

tp_node tp_depth_step(const tp_node *plain, tp_need need, int reach_z, const char *sums,
                      const char *lib, double cost)
{
    tp_node step = tp_step(plain, need, (tp_shape){.group = {32, 4}, .block = {128, 4}},
                           (tp_shape){.group = {1, 1}, .block = {256, 16}}, cost, "%s", "");
    step.input_count = 1;
    step.reach_z = reach_z;
    step.libs[0] = sums ? sums : lib;
    step.libs[1] = sums ? lib : NULL;
    return step;
}

int tp_add_sums_along_z(tp_graph *graph, const tp_node *plain, int input, int reach_z, int floats,
                        const char *sums, const char *defines)
{
    tp_node step = tp_depth_step(plain, tp_halo_need(input, 0, 0), reach_z, sums, "along_z",
                                 16.0 * (2 * reach_z + 1));
    tp_step_define(&step, "%s", defines);
    return tp_graph_add_partial(graph, &step, floats);
}

bool tp_add_chords(tp_graph *graph, tp_node *plain, int radius, int radius_z, tp_error *error)
{
    const int64_t area = (int64_t)radius * radius, depth = (int64_t)radius_z * radius_z;
    tp_word *words = tp_table_add(&graph->table, ((size_t)radius + 1) * ((size_t)radius_z + 1),
                                  &plain->data, error);
    for (int64_t z = 0; words && z <= radius_z; z++) {
        for (int64_t y = 0; y <= radius; y++) {
            int64_t left = area * (depth - z * z) / depth - y * y; /* for the square of x */
            words++->whole = left < 0 ? -1 : (int32_t)sqrt((double)left);
        }
    }
    return words != NULL;
}

tp_node tp_ellipsoid_steps(tp_graph *graph, const tp_node *plain, int input, int radius,
                           int radius_z, int floats, const char *defines)
{
    const int levels = ilogb(radius + 1.0) + 1, longest = (1 << (levels - 1)) - 1;
    tp_node spans = tp_depth_step(plain, tp_halo_need(input, longest, 0), 0, "extreme", "ellipsoid",
                                  16.0 * (2 * longest + 1));
    tp_step_define(&spans, "SPANS LEVELS=%d %s", levels, defines);
    tp_need need =
        tp_halo_need(tp_graph_add_partial(graph, &spans, levels * floats), radius, radius);
    tp_node last = tp_depth_step(plain, need, radius_z, "extreme", "ellipsoid",
                                 32.0 * (2 * radius + 1) * (2 * radius_z + 1));
    tp_step_define(&last, "RADIUS=%d LEVELS=%d %s", radius, levels, defines);
    return last;
}

static double bell(int offset, double sigma)
{
    return offset ? exp(-0.5 * (offset / sigma) * (offset / sigma)) : 1;
}

void tp_gaussian_weights(double sigma, int radius, float *weights)
{
    double total = 0;
    for (int offset = -radius; offset <= radius; offset++)
        total += bell(offset, sigma);
    for (int offset = -radius; offset <= radius; offset++)
        weights[radius + offset] = (float)(bell(offset, sigma) / total);
}
