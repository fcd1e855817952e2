/* box, erode and dilate: kernels/lib/running.cl, across and then down. */
#include "kernels/steps.h"

/* Up to this, reading the whole side beats two running totals. */
static const int largest_direct_radius = 4;

/* `lines` side by side, shared by `items`. A block is a few windows long, since each of its ends
 * costs up to a window more; the limit bounds the workspace. */
static tp_shape running_shape(int axis, int lines, int items, int side, size_t sum_bytes)
{
    int length = side < 32 ? 64 : side < 128 ? 128 : 512;
    tp_shape shape = {.group = {items, 1}, .sharing = axis ? TP_COLUMN_EACH : TP_ROW_EACH};
    shape.block[axis] = length;
    shape.block[1 - axis] = lines;
    shape.workspace = (size_t)lines * (size_t)TP_MIN(side, length) * sum_bytes;
    return shape;
}

static tp_node make_step(const tp_node *plain, int input, int axis, int sum_floats)
{
    int radius = plain->stage->halo, side = 2 * radius + 1;
    const char *name = axis ? "DOWN" : "ACROSS";
    tp_need need = tp_halo_need(input, axis ? 0 : radius, axis ? radius : 0);
    size_t bytes = sizeof(float) * (size_t)sum_floats;
    return tp_step(plain, need, running_shape(axis, 64, 64, side, bytes),
                   running_shape(axis, axis ? 64 : 4, 1, side, bytes), 64.0 + side / 16.0, "%s",
                   name);
}

static void add_steps(tp_graph *graph, const tp_node *plain, int sum_floats, bool reads_centre)
{
    tp_node last = tp_columns_step(plain);
    if (plain->stage->halo > largest_direct_radius) {
        tp_node across = make_step(plain, plain->inputs[0].node, 0, sum_floats);
        last = make_step(plain, tp_graph_add_partial(graph, &across, sum_floats), 1, sum_floats);
    }
    if (reads_centre)
        tp_step_reads_centre(&last, plain);
    tp_graph_add(graph, &last);
}

static void expand_box(tp_graph *graph, const tp_node *plain)
{
    add_steps(graph, plain, tp_weighted_floats(plain), !(plain->input_facts & TP_FINITE));
}

static void expand_extreme(tp_graph *graph, const tp_node *plain)
{
    unsigned facts = plain->input_facts;
    add_steps(graph, plain, facts & TP_GREY ? 1 : 4, !(facts & TP_FINITE && facts & TP_OPAQUE));
}

const tp_recipe tp_box_recipe = {"box", .expand = expand_box};
const tp_recipe tp_erode_recipe = {"erode", .expand = expand_extreme};
const tp_recipe tp_dilate_recipe = {"dilate", .expand = expand_extreme};
