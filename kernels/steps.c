#include "kernels/steps.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

tp_node tp_step(const tp_node *plain, tp_need need, tp_shape gpu, tp_shape cpu, double cost,
                const char *defines, ...)
{
    tp_node step = *plain;
    step.inputs[0] = need;
    step.tuned = true;
    step.point = false;
    step.shapes[TP_VARIANT_GPU] = gpu;
    step.shapes[TP_VARIANT_CPU] = cpu;
    step.cost = cost;
    va_list args;
    va_start(args, defines);
    vsnprintf(step.defines, sizeof step.defines, defines, args);
    va_end(args);
    return step;
}

void tp_step_define(tp_node *step, const char *defines, ...)
{
    size_t used = strlen(step->defines);
    if (used > 0 && *defines && used + 1 < sizeof step->defines)
        step->defines[used++] = ' ';
    va_list args;
    va_start(args, defines);
    vsnprintf(step->defines + used, sizeof step->defines - used, defines, args);
    va_end(args);
}

tp_node tp_columns_step(const tp_node *plain)
{
    /* Each walk reads its halo's rows first, so on a CPU wider windows walk further. */
    int radius = plain->stage->halo, rows = radius > 1 ? 16 : 8;
    return tp_step(plain, plain->inputs[0],
                   (tp_shape){.group = {64, 2}, .block = {64, 16}, .sharing = TP_COLUMN_EACH},
                   (tp_shape){.group = {1, 1}, .block = {256, rows}}, 16.0 * (2 * radius + 1),
                   "COLUMNS");
}

void tp_add_resampling(tp_graph *graph, const tp_node *node, const int64_t taps[2])
{
    /* In one step, each block sums its halo again. With more taps that outweighs a store.
     * STRETCH in kernels/lib/resample.cl follows from this. */
    const int most_taps = 33;
    /* A GPU's group covers a block and a small halo in one go. */
    const tp_shape gpu = {.group = {128, 1}, .block = {112, 8}, .sharing = TP_COLUMN_EACH};
    const tp_shape cpu = {.group = {1, 1}, .block = {128, 64}};
    tp_need need = node->inputs[0];
    int input_rows = graph->nodes[need.node].layout.height;
    /* A resize has more weights to look up for each block, so its blocks are larger. */
    const bool scales = need.reach[0].divisor > 1;
    const tp_shape large = {.group = {128, 1}, .block = {120, 16}, .sharing = TP_COLUMN_EACH};
    const char *from = graph->nodes[need.node].partial ? " FROM_SUMS" : "";
    double across_cost = 16.0 * (double)taps[0], down_cost = 16.0 * (double)taps[1];
    tp_node last = tp_step(node, need, scales ? large : gpu, cpu,
                           across_cost * input_rows / node->layout.height + down_cost,
                           "BOTH SCALES=%d%s", scales, from);
    if (TP_MAX(taps[0], taps[1]) > most_taps) {
        /* A shrink whose second step needs no input lets the plan stream that past just once. */
        bool carries = node->input_count > 1 && need.reach[1].scale > need.reach[1].divisor;
        const char *also = carries ? " CARRIES" : "";
        tp_node across = tp_step(node, need, gpu, cpu, across_cost, "ACROSS%s%s", also, from);
        across.inputs[0].reach[1] = need.reach[0] = tp_halo_reach(0);
        if (scales) /* many taps mean that it shrinks */
            across.shapes[TP_VARIANT_GPU] =
                (tp_shape){.group = {128, 1}, .block = {16, 4}, .sharing = TP_COLUMN_EACH};
        across.input_count = 1;
        across.layout.height = input_rows;
        need.node = tp_graph_add_partial(graph, &across, tp_weighted_floats(node) << carries);
        last = tp_step(node, need, gpu, cpu, down_cost, "DOWN%s", also);
        last.input_count -= carries;
    }
    tp_graph_add(graph, &last);
}

int tp_graph_add_partial(tp_graph *graph, const tp_node *step, int floats)
{
    tp_node partial = *step;
    partial.partial = true;
    partial.layout.channels = floats;
    return tp_graph_add(graph, &partial);
}

int tp_weighted_floats(const tp_node *plain)
{
    unsigned facts = plain->input_facts;
    return (facts & TP_GREY && facts & TP_OPAQUE ? 1 : 4) * (facts & TP_FINITE ? 1 : 2);
}

void tp_step_reads_centre(tp_node *step, const tp_node *plain)
{
    step->inputs[step->input_count++] = tp_halo_need(plain->inputs[0].node, 0, 0);
}
