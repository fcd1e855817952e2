#include "kernels/access.h"

#include <stdio.h>

static int leaf_of(const tp_pass *pass, int node)
{
    int leaf = 0;
    while (pass->leaves[leaf] != node)
        leaf++;
    return leaf;
}

/* TP_STORAGE of kernels/lib/samples.cl: for a node's channels or, with the code that names one and
 * a plus, for that band of it. */
static void put_storage(tp_code_writer *w, int n, const char *band, unsigned facts)
{
    const tp_graph *graph = w->graph;
    const tp_node *node = &graph->nodes[n];
    const tp_layout *layout = &node->layout;
    int nodata = !node->has_nodata ? -1 : node->is_output ? TP_OUTPUT_NODATA : n;
    put(w, "%d, %d, %d, %s%d, %u, %d", layout->depth, band ? 1 : layout->channels,
        layout->channels + layout->bands, band ? band : "", band ? layout->channels : 0,
        tp_code_facts(facts), nodata);
}

#define OWN_BAND "io->band + "

static void put_fetch(tp_code_writer *w, const tp_pass *pass, int stored, const char *band,
                      unsigned facts, const char *at)
{
    const tp_node *nodes = w->graph->nodes;
    const tp_layout *layout = &nodes[stored].layout;
    tp_depth basic = tp_basic_depth(layout->depth);
    int leaf = leaf_of(pass, stored);
    if (stored == 0 && w->graph->is_general) {
        put(w, "tp_unpack_any(io, %d, %s)", leaf, at);
        return;
    }
    if (nodes[stored].has_mask)
        put(w, "tp_apply_mask(io, %d, %s, ", leaf, at);
    put(w, "tp_unpack%s(io, %d, %s, ", tp_is_extended(layout->depth) ? "_extended" : "", leaf, at);
    put_storage(w, stored, band, facts);
    put(w, ", %zu)", basic == TP_DEPTH_F32 ? 0 : w->graph->srgb[basic]);
    if (nodes[stored].has_mask)
        put(w, ", %zu)", tp_pixel_bytes(layout));
}

static bool is_fetched(const tp_graph *graph, const tp_pass *pass, int n)
{
    return !graph->nodes[n].stage || (graph->nodes[n].stored && n != pass->output);
}

/* Names in a pass's code count its leaves or from its output, so that like passes look alike. */
static int name_of(const tp_pass *pass, int n)
{
    for (int leaf = 0; leaf < pass->leaf_count; leaf++) {
        if (pass->leaves[leaf] == n)
            return 2 * leaf + 1;
    }
    return 2 * (pass->output - n);
}

static long header_of(const tp_code_writer *w, const tp_pass *pass, int n)
{
    return (long)w->graph->nodes[n].header - (long)w->graph->nodes[pass->core].header;
}

/* The coordinates that node `n` is read at, as two arguments. */
static tp_short_text place_of(const tp_code_writer *w, const tp_pass *pass, int n)
{
    tp_short_text place = {"x, y"};
    int crop = w->codes[n].crop, name = name_of(pass, crop);
    if (crop >= 0)
        snprintf(place.text, sizeof place.text, "at%d.x, at%d.y", name, name);
    return place;
}

/* Marks the nodes that `target` is computed from, and declares the coordinates of crops' inputs. */
static void put_places(tp_code_writer *w, const tp_pass *pass, int target, int given)
{
    const tp_node *nodes = w->graph->nodes;
    for (int n = 0; n <= target; n++) {
        w->codes[n].wanted = n == target;
        w->codes[n].crop = -1;
    }
    for (int n = target; n >= 0; n--) {
        if (!w->codes[n].wanted || n == given || is_fetched(w->graph, pass, n))
            continue;
        if (nodes[n].shifts)
            put(w, "    int2 at%d = (int2)(%s) + tp_crop_offset(io, %ld);\n", name_of(pass, n),
                place_of(w, pass, n).text, header_of(w, pass, n));
        for (const tp_need *need = nodes[n].inputs; need < nodes[n].inputs + nodes[n].input_count;
             need++) {
            if (need->node < 0)
                continue;
            w->codes[need->node].wanted = true;
            w->codes[need->node].crop = nodes[n].shifts ? n : w->codes[n].crop;
        }
    }
}

/* Writes statements that leave node `target` in a variable, each node on the way computed once.
 * `given` is a node whose value is in `v` already, or -1. */
static void put_expression(tp_code_writer *w, const tp_pass *pass, int target, int given)
{
    const tp_node *nodes = w->graph->nodes;
    put_places(w, pass, target, given);
    for (int n = 0; n <= target; n++) {
        if (!w->codes[n].wanted)
            continue;
        put(w, "    float4 v%d = ", name_of(pass, n));
        if (n == given) {
            put(w, "v");
        } else if (is_fetched(w->graph, pass, n)) {
            bool picks = !nodes[n].stored;
            put_fetch(w, pass, picks ? nodes[n].inputs->node : n, picks ? OWN_BAND : NULL,
                      nodes[n].facts, place_of(w, pass, n).text);
        } else if (nodes[n].shifts) {
            put(w, "v%d", name_of(pass, nodes[n].inputs->node));
        } else {
            put(w, "tp_point_%d(io, %ld, %s", w->codes[n].function, header_of(w, pass, n),
                place_of(w, pass, n).text);
            for (int i = 0; i < nodes[n].input_count; i++) {
                int input = nodes[n].inputs[i].node;
                put(w, input < 0 ? ", TP_BLACK" : ", v%d", name_of(pass, input));
            }
            put(w, ")");
        }
        put(w, ";\n");
    }
}

/* A source has its further bands side by side, and any other node one below the other. */
static void put_band_load(tp_code_writer *w, const tp_pass *pass, int holder)
{
    bool is_source = holder < w->graph->source_count;
    put(w, "  if (input >= TP_FIRST_BAND) {\n    int band = input - TP_FIRST_BAND;\n");
    if (!is_source)
        put(w, "    y += band * tp_channel_terms(io, io->header)[1] * io->views[%d].w;\n",
            leaf_of(pass, holder));
    put(w, "    return ");
    put_fetch(w, pass, holder, is_source ? "band + " : NULL, TP_OPAQUE, "x, y");
    put(w, ";\n  }\n");
}

static void put_load(tp_code_writer *w, const tp_pass *pass)
{
    const tp_node *nodes = w->graph->nodes, *core = &nodes[pass->core];
    put(w, "TP_INLINE float4 tp_load(const tp_io *io, int input, int x, int y) {\n");
    for (int i = 0; i < core->input_count; i++) {
        int input = core->inputs[i].node;
        if (i > 0 && i == core->band_input) {
            put_band_load(w, pass, input);
        } else if (input >= 0 && nodes[input].partial) {
            put(w, "#define TP_LEAF_%d %d\n", i, leaf_of(pass, input));
        } else if (input >= 0) {
            put(w, "  if (input == %d) {\n", i);
            put_expression(w, pass, input, -1);
            put(w, "    return v%d;\n  }\n", name_of(pass, input));
        }
    }
    put(w, "  return TP_BLACK;\n}\n");
}

static void put_pack(tp_code_writer *w, const tp_pass *pass)
{
    const tp_node *output = &w->graph->nodes[pass->output];
    if (output->is_output && w->graph->is_general) {
        put(w, "    tp_pack_any(io, x, y, v0);\n");
        return;
    }
    if (output->has_mask)
        put(w, "    tp_write_mask(io, x, y, v0, %zu, %zu);\n", tp_pixel_bytes(&output->layout),
            tp_sample_bytes(output->layout.depth));
    put(w, "    tp_pack%s(io, x, y, %s(v0), ",
        tp_is_extended(output->layout.depth) ? "_extended" : "",
        output->masks_alpha ? "tp_mask_to_alpha" : "");
    put_storage(w, pass->output, output->is_output && output->in_band ? OWN_BAND : NULL,
                output->facts);
    put(w, ");\n");
}

/* The kernel has its own coordinates, and crops after it give the output others. */
static void put_output_place(tp_code_writer *w, const tp_pass *pass)
{
    for (int n = pass->output; n > pass->core; n = w->graph->nodes[n].inputs->node) {
        if (w->graph->nodes[n].shifts)
            put(w, "    x -= tp_crop_offset(io, %ld).x, y -= tp_crop_offset(io, %ld).y;\n",
                header_of(w, pass, n), header_of(w, pass, n));
    }
}

static void put_store(tp_code_writer *w, const tp_pass *pass)
{
    const tp_node *output = &w->graph->nodes[pass->output];
    put(w, "TP_INLINE void tp_store(const tp_io *io, int x, int y, float4 v) {\n");
    if (!output->partial) {
        put_output_place(w, pass);
        put_expression(w, pass, pass->output, pass->core);
        put_pack(w, pass);
    }
    put(w, "}\n");
}

/* True if kernels/lib/quads.cl can read and write the node's samples. */
static bool is_stored_plainly(const tp_graph *graph, int n)
{
    const tp_node *node = &graph->nodes[n];
    const tp_layout *layout = &node->layout;
    bool is_integer = layout->depth == TP_DEPTH_U8 || layout->depth == TP_DEPTH_U16;
    return node->stored && !node->partial && layout->channels != 2 && !layout->bands &&
           (is_integer ? !graph->linear : layout->depth == TP_DEPTH_F32) && !node->has_nodata &&
           !node->has_mask && !node->masks_alpha &&
           !(graph->is_general && (n == 0 || node->is_output));
}

/* Only if nothing but crops lies between the core and its stored first input. */
static void put_quad_load(tp_code_writer *w, const tp_pass *pass)
{
    const tp_node *nodes = w->graph->nodes;
    int input = nodes[pass->core].inputs->node, n = input;
    while (!is_fetched(w->graph, pass, n) && nodes[n].shifts)
        n = nodes[n].inputs->node;
    if (!is_stored_plainly(w->graph, n))
        return;
    put(w, "#define TP_LOADS_QUADS\n");
    put(w, "TP_INLINE float16 tp_load_quad(const tp_io *io, int x, int y) {\n");
    put_places(w, pass, input, -1);
    put(w, "    return tp_unpack_quad(io, %d, %s, %d, %d, %u);\n}\n", leaf_of(pass, n),
        place_of(w, pass, n).text, nodes[n].layout.depth, nodes[n].layout.channels,
        tp_code_facts(nodes[n].facts));
}

/* Likewise, and only if the output has all the channels that the result needs. */
static void put_quad_store(tp_code_writer *w, const tp_pass *pass)
{
    const tp_node *nodes = w->graph->nodes, *output = &nodes[pass->output];
    int n = pass->output, channels = output->layout.channels;
    while (n > pass->core && nodes[n].shifts)
        n = nodes[n].inputs->node;
    unsigned facts = tp_code_facts(output->facts);
    if (n != pass->core || !is_stored_plainly(w->graph, pass->output) ||
        (channels < 4 && !(facts & (TP_OPAQUE | TP_NO_ALPHA))) ||
        (channels < 3 && !(facts & TP_GREY)))
        return;
    put(w, "#define TP_STORES_QUADS\n");
    put(w, "TP_INLINE void tp_store_quad(const tp_io *io, int x, int y, float16 v) {\n");
    put_output_place(w, pass);
    put(w, "    tp_pack_quad(io, x, y, v, %d, %d);\n}\n", output->layout.depth, channels);
}

void tp_put_access(tp_code_writer *w, const tp_pass *pass)
{
    put_load(w, pass);
    put_store(w, pass);
    if (w->variant == TP_VARIANT_CPU) {
        put_quad_load(w, pass);
        put_quad_store(w, pass);
    }
}
