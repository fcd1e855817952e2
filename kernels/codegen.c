#include "kernels/codegen.h"

#include "kernels/embedded.h"
#include "kernels/text/lexer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What is known of each node. */
typedef struct node_code {
    bool wanted;  /* by the expression that is being written */
    int crop;     /* in that: the crop whose input's coordinates it is read at, or -1 */
    int function; /* the node whose code it runs, which is the first one like it */
    tp_text text; /* if that is itself: all of the code that could differ from another's */
} node_code;

typedef struct writer {
    const tp_graph *graph;
    tp_variant variant;
    tp_text *text;
    node_code *codes;
} writer;

#define put(w, ...) tp_text_printf((w)->text, __VA_ARGS__)

static void put_library(tp_text *text, const char *name)
{
    tp_text_printf(text, "#line 1 \"kernels/lib/%s.cl\"\n", name);
    tp_text_add(text, tp_embedded_find(tp_embedded_lib, name));
}

static int leaf_of(const tp_pass *pass, int node)
{
    int leaf = 0;
    while (pass->leaves[leaf] != node)
        leaf++;
    return leaf;
}

/* TP_STORAGE of kernels/lib/samples.cl: for a node's channels or, with the code that names one and
 * a plus, for that band of it. */
static void put_storage(writer *w, int n, const char *band, unsigned facts)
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

static void put_fetch(writer *w, const tp_pass *pass, int stored, const char *band, unsigned facts,
                      const char *at)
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

static long header_of(const writer *w, const tp_pass *pass, int n)
{
    return (long)w->graph->nodes[n].header - (long)w->graph->nodes[pass->core].header;
}

/* The coordinates that node `n` is read at, as two arguments. */
static tp_short_text place_of(const writer *w, const tp_pass *pass, int n)
{
    tp_short_text place = {"x, y"};
    int crop = w->codes[n].crop, name = name_of(pass, crop);
    if (crop >= 0)
        snprintf(place.text, sizeof place.text, "at%d.x, at%d.y", name, name);
    return place;
}

/* Marks the nodes that `target` is computed from, and declares the coordinates of crops' inputs. */
static void put_places(writer *w, const tp_pass *pass, int target, int given)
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
static void put_expression(writer *w, const tp_pass *pass, int target, int given)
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
static void put_band_load(writer *w, const tp_pass *pass, int holder)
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

static void put_load(writer *w, const tp_pass *pass)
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

static void put_pack(writer *w, const tp_pass *pass)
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

static void put_store(writer *w, const tp_pass *pass)
{
    const tp_node *output = &w->graph->nodes[pass->output];
    put(w, "TP_INLINE void tp_store(const tp_io *io, int x, int y, float4 v) {\n");
    if (!output->partial) {
        /* The kernel has its own coordinates, and crops after it give the output others. */
        for (int n = pass->output; n > pass->core; n = w->graph->nodes[n].inputs->node) {
            if (w->graph->nodes[n].shifts)
                put(w, "    x -= tp_crop_offset(io, %ld).x, y -= tp_crop_offset(io, %ld).y;\n",
                    header_of(w, pass, n), header_of(w, pass, n));
        }
        put_expression(w, pass, pass->output, pass->core);
        put_pack(w, pass);
    }
    put(w, "}\n");
}

static void put_kernel_macros(writer *w, const tp_pass *pass)
{
    const tp_shape *shape = &w->graph->nodes[pass->core].shapes[w->variant];
    put(w, "#define TP_GROUP_X %d\n#define TP_GROUP_Y %d\n", shape->group[0], shape->group[1]);
    put(w, "#define TP_BLOCK_X %d\n#define TP_BLOCK_Y %d\n", shape->block[0], shape->block[1]);
    put(w, "#define TP_EACH_LEAF(F)");
    for (int i = 0; i < pass->leaf_count; i++)
        put(w, " F(%d)", i);
    put(w, "\n");
}

static void put_arguments(writer *w, const tp_filter *filter)
{
    static const char *const types[] = {[TP_PARAM_FLOAT] = "float",
                                        [TP_PARAM_INT] = "int",
                                        [TP_PARAM_CHOICE] = "int",
                                        [TP_PARAM_COLOUR] = "float4"};
    const tp_param *params = filter->params, *end = params + filter->param_count;
    put(w, "#define TP_EACH_ARG(F)");
    for (const tp_param *param = params; param < end; param++) {
        if (types[param->kind] && !tp_is_keyword(param->name))
            put(w, " F(%s, %s, %d)", param->is_bool ? "bool" : types[param->kind], param->name,
                TP_HEADER_ARGUMENTS + param->slot);
    }
    put(w, "\n");
    int input = 1;
    for (const tp_param *param = params; param < end; param++) {
        if (param->kind == TP_PARAM_IMAGE)
            put(w, "#define tp_image_%s %d\n#define tp_slot_%s %d\n", param->name, input++,
                param->name, TP_HEADER_ARGUMENTS + param->slot);
    }
    for (int i = 0; i < filter->derived_count; i++)
        put(w, "#define tp_image_%s %d\n", filter->derived[i].name, input++);
    put(w, "#define TP_EACH_PERCENTILE(F)");
    for (int i = 0; i < filter->percentile_count; i++)
        put(w, " F(%s, %d)", filter->percentiles[i].name, i);
    put(w, "\n");
}

static void put_defines(writer *w, const char *defines)
{
    while (*defines) {
        int name = (int)strcspn(defines, "= "), all = (int)strcspn(defines, " ");
        put(w, "#define %.*s %.*s\n", name, defines, name < all ? all - name - 1 : 1,
            name < all ? defines + name + 1 : "1");
        defines += all + (defines[all] == ' ');
    }
}

static void put_node_macros(writer *w, const tp_node *node)
{
    const tp_filter *filter = &node->stage->filter;
    put(w, "#define TP_NUMBER %d\n", filter->built_in ? 0 : node->stage->id);
    put(w, "#define TP_FACTS %u\n#define TP_WITHOUT_ALPHA %u\n", tp_code_facts(node->input_facts),
        tp_inputs_without_alpha(w->graph, node, tp_code_facts));
    put(w, "#define TP_INPUTS %d\n#define TP_FIXED_HALO %d\n", node->input_count,
        node->stage->halo_varies ? -1 : node->stage->halo);
    put(w, "#define TP_POINT %d\n#define TP_TUNED %d\n", node->point, node->tuned);
    put(w, "#define TP_HALO_ALL %d\n#define TP_CHECKED %d\n", filter->halo_all,
        !filter->built_in && !filter->halo_all);
    put(w, "#define TP_REMEMBERS %d\n#define TP_IN_BAND %d\n", filter->remembers, node->in_band);
    put(w, "#define TP_MEASURES %d\n#define TP_CHANNELS %d\n", node->summary != 0,
        filter->reads_bands ? node->input_values.channels : 0);
    put(w, "#define TP_READS_Z %d\n",
        filter->built_in ? node->reach_z > 0 : tp_stage_goes_along(node->stage));
    if (filter->reads_bands)
        put(w, "#define TP_ON_LEVELS %d\n", node->input_values.levels != 0);
    put_arguments(w, filter);
    put_defines(w, node->defines);
}

static void put_node_code(writer *w, const tp_node *node, const tp_pass *pass)
{
    put_node_macros(w, node);
    if (pass) {
        put_kernel_macros(w, pass);
        put_load(w, pass);
        put_store(w, pass);
    } else {
        put(w, "#define TP_EACH_INPUT(F)");
        for (int i = 0; i < node->input_count; i++)
            put(w, " F(%d)", i);
        put(w, "\n");
    }
}

static bool is_like(const writer *w, int a, int b)
{
    const tp_stage *first = w->graph->nodes[a].stage, *second = w->graph->nodes[b].stage;
    const tp_text *text = &w->codes[a].text;
    return text->length && strcmp(text->data, tp_text_string(&w->codes[b].text)) == 0 &&
           (first == second || (first->filter.built_in && first->number && second->number &&
                                strcmp(first->filter.code, second->filter.code) == 0));
}

/* Adds the node's piece, unless an earlier one serves it. `pass` is NULL for a point. */
static void put_node(writer *w, int n, const tp_pass *pass, tp_text *pieces)
{
    const tp_stage *stage = w->graph->nodes[n].stage;
    const tp_filter *filter = &stage->filter;
    node_code *code = &w->codes[n];
    w->text = &code->text;
    put_node_code(w, &w->graph->nodes[n], pass);
    w->text = pieces;
    pieces->failed |= code->text.failed;
    for (code->function = 0; code->function < w->graph->node_count; code->function++) {
        if (code->function != n && is_like(w, code->function, n)) {
            tp_text_free(&code->text);
            return;
        }
    }
    code->function = n;
    put(w, "#line 1 \"generated\"\n#pragma OPENCL FP_CONTRACT OFF\n");
    put(w, pass ? "#define TP_NAME " TP_KERNEL_NAME "\n" : "#define TP_NAME tp_point_%d\n", n);
    tp_text_add(pieces, tp_text_string(&code->text));
    put_library(pieces, "stage");
    if (filter->reads_bands)
        put_library(pieces, "channels");
    const char *const *own = w->graph->nodes[n].libs;
    for (int i = 0; i < (*own ? 1 + (own[1] != NULL) : filter->lib_count); i++)
        put_library(pieces, *own ? own[i] : filter->libs[i]);
    put(w, "#line 1 \"" TP_STAGE_FILE "%d\"\n%s\n\n", stage->id, *own ? "" : filter->code);
    /* A brace that the file leaves open is an error here, still under the file's name. */
    put(w, "void tp_end_of_file(void) {}\n%c", 0);
}

static void put_common(const tp_graph *graph, tp_variant variant, tp_text *code)
{
    int leaves = 1;
    for (int i = 0; i < graph->pass_count; i++)
        leaves = TP_MAX(leaves, graph->passes[i].leaf_count);
    const struct {
        const char *name;
        int value;
    } constants[] = {
        {"CPU", variant == TP_VARIANT_CPU},
        {"LEAVES", leaves},
        {"BORDER_MIRROR", TP_BORDER_MIRROR},
        {"BORDER_ZERO", TP_BORDER_ZERO},
        {"LINEAR", graph->linear},
        {"RAW", graph->spec.raw},
        {"RAW_OUTPUT", graph->spec.raw && !graph->spec.scales_output},
        {"GENERAL", graph->is_general},
        {"INPUT_STORAGE", TP_INPUT_STORAGE},
        {"OUTPUT_STORAGE", TP_OUTPUT_STORAGE},
        {"INPUT_DEPTH", graph->is_general ? TP_DEPTH_U8 : tp_input_depth(graph)},
        {"U8", TP_DEPTH_U8},
        {"U16", TP_DEPTH_U16},
        {"S16", TP_DEPTH_S16},
        {"F32", TP_DEPTH_F32},
        {"S8", TP_DEPTH_S8},
        {"U32", TP_DEPTH_U32},
        {"S32", TP_DEPTH_S32},
        {"F16", TP_DEPTH_F16},
        {"F64", TP_DEPTH_F64},
        {"U64", TP_DEPTH_U64},
        {"GREY", TP_GREY},
        {"OPAQUE", TP_OPAQUE},
        {"FINITE", TP_FINITE},
        {"NO_ALPHA", TP_NO_ALPHA},
        {"NOTE_LUMA", TP_NOTE_LUMA},
        {"NOTE_ALONG_Z", (int)TP_NOTE_ALONG_Z},
        {"FIRST_BAND", TP_MAX_INPUTS},
        {"ANSWER_VALUES", TP_ANSWER_VALUES},
        {"ANSWER_GUIDE", TP_ANSWER_GUIDE},
    };
    for (int i = 0; i < TP_COUNT(constants); i++)
        tp_text_printf(code, "#define TP_%s %d\n", constants[i].name, constants[i].value);
    put_library(code, "common");
    put_library(code, "samples");
    bool extended = false, masked = false;
    for (const tp_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        extended |= tp_is_extended(node->layout.depth);
        masked |= node->has_mask || node->masks_alpha;
    }
    if (graph->is_general)
        put_library(code, "general");
    if (extended)
        put_library(code, "extended");
    if (masked)
        put_library(code, "mask");
}

bool tp_write_pieces(const tp_graph *graph, tp_variant variant, tp_text *pieces, int *kernels,
                     tp_error *error)
{
    writer w = {graph, variant, pieces,
                tp_alloc((size_t)graph->node_count, sizeof *w.codes, error)};
    if (!w.codes)
        return false;
    put_common(graph, variant, pieces);
    put(&w, "%c", 0);
    /* Points come first, since a kernel calls those that follow it too. */
    for (int n = graph->source_count; n < graph->node_count; n++) {
        if (graph->nodes[n].point && graph->nodes[n].stage && !graph->nodes[n].shifts)
            put_node(&w, n, NULL, pieces);
    }
    for (int i = 0; i < graph->pass_count; i++) {
        put_node(&w, graph->passes[i].core, &graph->passes[i], pieces);
        kernels[i] = w.codes[graph->passes[i].core].function;
    }
    for (int n = 0; n < graph->node_count; n++)
        tp_text_free(&w.codes[n].text);
    free(w.codes);
    return !pieces->failed || tp_no_memory(error);
}
