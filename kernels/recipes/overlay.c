/* overlay: where its image lies, and the steps that scale that. */
#include "kernels/gravity.h"
#include "kernels/resizing.h"
#include "kernels/steps.h"

#include <math.h>

static const tp_stage scaling = {
    .filter = {"overlay", .code = "", .built_in = true,
               .libs = {"weighted", "separable", "resample", "scaling"}, .lib_count = 4}};

/* Adds the steps that make the node's image so wide, and has it read their result. */
static bool scale_image(tp_graph *graph, tp_node *node, double width, tp_error *error)
{
    const tp_node *image = &graph->nodes[node->inputs[1].node];
    const tp_layout *from = &image->layout;
    double height = fmax(1, round(from->height * width / from->width));
    if (!tp_size_check((int64_t)width, (int64_t)height, error))
        return false;
    tp_node plain = {
        .layout = {(int)width, (int)height, tp_channels_for(image->facts), TP_DEPTH_F32, 0},
        .layers = image->layers,
        .facts = image->facts,
        .input_facts = image->facts,
        .stage = &scaling,
        .inputs = {tp_halo_need(node->inputs[1].node, 0, 0)},
        .input_count = 1,
        .reduction = {1, .full = {from->width, from->height}},
    };
    const tp_resizing resizing = {
        TP_LANCZOS3, {(int)width, (int)height}, .size = {(int)width, (int)height}};
    bool ok = tp_add_resizing(graph, &plain, &resizing, error);
    node->inputs[1].node = graph->node_count - 1;
    return ok;
}

static bool add_overlay(tp_graph *graph, const tp_node *plain, tp_error *error)
{
    tp_node node = *plain;
    if (node.in_band) { /* further bands stay as they are */
        node.input_count = 1;
        node.point = true;
        tp_graph_add(graph, &node);
        return true;
    }
    const tp_node *given = &graph->nodes[node.inputs[1].node];
    const tp_argument *share = tp_stage_argument(node.stage, "width");
    node.facts &= tp_either_kind(given->facts | TP_OPAQUE | TP_NO_ALPHA);
    node.layout.channels = tp_channels_for(node.facts);
    if (share->text &&
        !scale_image(graph, &node, fmax(1, round(share->number * node.layout.width)), error))
        return false;

    /* Its data is the image's corner, and what brings its raw counts to those of the frame. */
    tp_word *words = tp_table_add(&graph->table, 3, &node.data, error);
    if (!words)
        return false;
    const tp_layout *image = &graph->nodes[node.inputs[1].node].layout;
    const int spare[2] = {node.layout.width - image->width, node.layout.height - image->height};
    for (int axis = 0; axis < 2; axis++) {
        int inwards = (int)tp_stage_argument(node.stage, axis ? "y" : "x")->number;
        int start = words[axis].whole = tp_gravity_start(node.stage, axis, spare[axis], inwards);
        node.inputs[1].reach[axis] = (tp_reach){1, 1, start, -start};
    }
    bool has_counts = graph->spec.raw && given->layout.depth != TP_DEPTH_F32;
    words[2].real =
        has_counts
            ? (float)(tp_full_scale(tp_input_depth(graph)) / tp_full_scale(given->layout.depth))
            : 1;
    tp_graph_add(graph, &node);
    return true;
}

const tp_recipe tp_overlay_recipe = {"overlay", .add_nodes = add_overlay};
