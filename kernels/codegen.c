#include "kernels/codegen.h"

#include "kernels/embedded.h"

#include <stdlib.h>
#include <string.h>

typedef struct writer {
    const tp_graph *graph;
    tp_variant variant;
    tp_text *text;
    bool *wanted; /* for each node, while an expression is written */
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

/* TP_STORAGE of kernels/lib/samples.cl: for a node's channels, or for one band of it. */
static void put_storage(writer *w, int n, bool band, unsigned facts)
{
    const tp_graph *graph = w->graph;
    const tp_node *node = &graph->nodes[n];
    const tp_layout *layout = &node->layout;
    int nodata = !node->has_nodata ? -1 : node->is_output ? TP_OUTPUT_NODATA : n;
    put(w, "%d, %d, %d, %s%d, %u, %d", layout->depth, band ? 1 : layout->channels,
        layout->channels + layout->bands, band ? "io->band + " : "", band ? layout->channels : 0,
        facts, nodata);
}

/* A stored node, or the band that a node picks. */
static void put_fetch(writer *w, const tp_pass *pass, int n)
{
    const tp_node *nodes = w->graph->nodes;
    int stored = nodes[n].stored ? n : nodes[n].inputs[0].node;
    const tp_layout *layout = &nodes[stored].layout;
    tp_depth basic = tp_basic_depth(layout->depth);
    int leaf = leaf_of(pass, stored);
    if (nodes[stored].has_mask)
        put(w, "tp_apply_mask(io, %d, x, y, ", leaf);
    put(w, "tp_unpack%s(io, %d, x, y, ", tp_is_extended(layout->depth) ? "_extended" : "", leaf);
    put_storage(w, stored, stored != n, nodes[n].facts);
    put(w, ", %zu)", basic == TP_DEPTH_F32 ? 0 : w->graph->srgb[basic]);
    if (nodes[stored].has_mask)
        put(w, ", %zu)", tp_pixel_bytes(layout));
}

static bool is_fetched(const tp_graph *graph, const tp_pass *pass, int n)
{
    return !graph->nodes[n].stage || (graph->nodes[n].stored && n != pass->output);
}

/* Writes statements that leave node `target` in v<target>, each node on the way computed once.
 * `given` is a node whose value is in `v` already, or -1. */
static void put_expression(writer *w, const tp_pass *pass, int target, int given)
{
    const tp_node *nodes = w->graph->nodes;
    memset(w->wanted, 0, (size_t)target);
    w->wanted[target] = true;
    for (int n = target; n >= 0; n--) {
        bool computed = w->wanted[n] && n != given && !is_fetched(w->graph, pass, n);
        for (int i = 0; computed && i < nodes[n].input_count; i++) {
            if (nodes[n].inputs[i].node >= 0)
                w->wanted[nodes[n].inputs[i].node] = true;
        }
    }
    for (int n = 0; n <= target; n++) {
        if (!w->wanted[n])
            continue;
        put(w, "    float4 v%d = ", n);
        if (n == given) {
            put(w, "v");
        } else if (is_fetched(w->graph, pass, n)) {
            put_fetch(w, pass, n);
        } else {
            put(w, "tp_point_%d(io, x, y", n);
            for (int i = 0; i < nodes[n].input_count; i++) {
                int input = nodes[n].inputs[i].node;
                put(w, input < 0 ? ", TP_BLACK" : ", v%d", input);
            }
            put(w, ")");
        }
        put(w, ";\n");
    }
}

static void put_load(writer *w, const tp_pass *pass)
{
    const tp_node *nodes = w->graph->nodes, *core = &nodes[pass->core];
    put(w, "TP_INLINE float4 tp_load(const tp_io *io, int input, int x, int y) {\n");
    for (int i = 0; i < core->input_count; i++) {
        int input = core->inputs[i].node;
        if (input >= 0 && nodes[input].partial) {
            put(w, "#define TP_LEAF_%d %d\n", i, leaf_of(pass, input));
        } else if (input >= 0) {
            put(w, "  if (input == %d) {\n", i);
            put_expression(w, pass, input, -1);
            put(w, "    return v%d;\n  }\n", input);
        }
    }
    put(w, "  return TP_BLACK;\n}\n");
}

static void put_store(writer *w, const tp_pass *pass)
{
    const tp_node *output = &w->graph->nodes[pass->output];
    put(w, "TP_INLINE void tp_store(const tp_io *io, int x, int y, float4 v) {\n");
    if (!output->partial) {
        put_expression(w, pass, pass->output, pass->core);
        if (output->has_mask)
            put(w, "    tp_write_mask(io, x, y, v%d, %zu, %zu);\n", pass->output,
                tp_pixel_bytes(&output->layout), tp_sample_bytes(output->layout.depth));
        put(w, "    tp_pack%s(io, x, y, %s(v%d), ",
            tp_is_extended(output->layout.depth) ? "_extended" : "",
            output->masks_alpha ? "tp_mask_to_alpha" : "", pass->output);
        put_storage(w, pass->output, output->is_output && output->in_band, output->facts);
        put(w, ");\n");
    }
    put(w, "}\n");
}

static void put_kernel_macros(writer *w, const tp_pass *pass)
{
    const tp_shape *shape = &w->graph->nodes[pass->core].shapes[w->variant];
    put(w, "#define TP_NAME " TP_KERNEL_NAME "\n", (int)(pass - w->graph->passes));
    put(w, "#define TP_GROUP_X %d\n#define TP_GROUP_Y %d\n", shape->group[0], shape->group[1]);
    put(w, "#define TP_BLOCK_X %d\n#define TP_BLOCK_Y %d\n", shape->block[0], shape->block[1]);
    put(w, "#define TP_EACH_LEAF(F)");
    for (int i = 0; i < pass->leaf_count; i++)
        put(w, " F(%d)", i);
    put(w, "\n");
}

static void put_arguments(writer *w, const tp_filter *filter)
{
    put(w, "#define TP_EACH_ARG(FLOAT, INT)");
    for (int i = 0; i < filter->param_count; i++) {
        const tp_param *param = &filter->params[i];
        if (param->low)
            put(w, " %s(%s, %d)", param->kind == TP_PARAM_INT ? "INT" : "FLOAT", param->name,
                TP_HEADER_ARGUMENTS + i);
    }
    put(w, "\n");
    for (int i = 0, input = 1; i < filter->param_count; i++) {
        if (filter->params[i].kind == TP_PARAM_IMAGE)
            put(w, "#define tp_image_%s %d\n", filter->params[i].name, input++);
    }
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
    unsigned without_alpha = 0;
    for (int i = 0; i < node->input_count; i++) {
        int input = node->inputs[i].node;
        without_alpha |= (input < 0 || w->graph->nodes[input].facts & TP_NO_ALPHA) << i;
    }
    put(w, "#define TP_NUMBER %d\n#define TP_HEADER %zu\n", node->stage->number, node->header);
    put(w, "#define TP_FACTS %u\n#define TP_WITHOUT_ALPHA %u\n", node->input_facts, without_alpha);
    put(w, "#define TP_INPUTS %d\n#define TP_FIXED_HALO %d\n", node->input_count,
        node->stage->halo_varies ? -1 : node->stage->halo);
    put(w, "#define TP_POINT %d\n#define TP_TUNED %d\n", node->point, node->tuned);
    put(w, "#define TP_HALO_ALL %d\n#define TP_CHECKED %d\n", filter->halo_all,
        !filter->built_in && !filter->halo_all);
    put(w, "#define TP_REMEMBERS %d\n#define TP_IN_BAND %d\n", filter->remembers, node->in_band);
    put_arguments(w, filter);
    put_defines(w, node->defines);
}

/* `pass` is NULL for a point. */
static void put_node(writer *w, int n, const tp_pass *pass)
{
    const tp_node *node = &w->graph->nodes[n];
    const tp_filter *filter = &node->stage->filter;
    put(w, "#line 1 \"generated\"\n#pragma OPENCL FP_CONTRACT OFF\n");
    put_node_macros(w, node);
    if (pass) {
        put_kernel_macros(w, pass);
        put_load(w, pass);
        put_store(w, pass);
    } else {
        put(w, "#define TP_NAME tp_point_%d\n#define TP_EACH_INPUT(F)", n);
        for (int i = 0; i < node->input_count; i++)
            put(w, " F(%d)", i);
        put(w, "\n");
    }
    put_library(w->text, "stage");
    for (int i = 0; i < filter->lib_count; i++)
        put_library(w->text, filter->libs[i]);
    put(w, "#line 1 \"" TP_STAGE_FILE "%d\"\n%s\n\n", node->stage->number, filter->code);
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
        {"INPUT_DEPTH", tp_input_depth(graph)},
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
    if (extended)
        put_library(code, "extended");
    if (masked)
        put_library(code, "mask");
}

bool tp_write_pieces(const tp_graph *graph, tp_variant variant, tp_text *pieces, tp_error *error)
{
    writer w = {graph, variant, pieces, tp_alloc((size_t)graph->node_count, 1, error)};
    if (!w.wanted)
        return false;
    put_common(graph, variant, pieces);
    put(&w, "%c", 0);
    /* Points come first, since a kernel calls those that follow it too. */
    for (int n = graph->source_count; n < graph->node_count; n++) {
        if (graph->nodes[n].point && graph->nodes[n].stage)
            put_node(&w, n, NULL);
    }
    for (int i = 0; i < graph->pass_count; i++)
        put_node(&w, graph->passes[i].core, &graph->passes[i]);
    free(w.wanted);
    return !pieces->failed || tp_no_memory(error);
}
