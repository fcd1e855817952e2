#include "kernels/codegen.h"

#include "kernels/access.h"
#include "kernels/embedded.h"
#include "kernels/text/lexer.h"

#include <stdlib.h>
#include <string.h>

static void put_library(tp_text *text, const char *name)
{
    tp_text_printf(text, "#line 1 \"kernels/lib/%s.cl\"\n", name);
    tp_text_add(text, tp_embedded_find(tp_embedded_lib, name));
}

static void put_kernel_macros(tp_code_writer *w, const tp_pass *pass)
{
    const tp_shape *shape = &w->graph->nodes[pass->core].shapes[w->variant];
    put(w, "#define TP_GROUP_X %d\n#define TP_GROUP_Y %d\n", shape->group[0], shape->group[1]);
    put(w, "#define TP_BLOCK_X %d\n#define TP_BLOCK_Y %d\n", shape->block[0], shape->block[1]);
    put(w, "#define TP_EACH_LEAF(F)");
    for (int i = 0; i < pass->leaf_count; i++)
        put(w, " F(%d)", i);
    put(w, "\n");
}

static void put_arguments(tp_code_writer *w, const tp_filter *filter)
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

static void put_defines(tp_code_writer *w, const char *defines)
{
    while (*defines) {
        int name = (int)strcspn(defines, "= "), all = (int)strcspn(defines, " ");
        put(w, "#define %.*s %.*s\n", name, defines, name < all ? all - name - 1 : 1,
            name < all ? defines + name + 1 : "1");
        defines += all + (defines[all] == ' ');
    }
}

static void put_node_macros(tp_code_writer *w, const tp_node *node)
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
    put(w, "#define TP_MAKES_PIXELS %d\n", filter->makes_pixels);
    put(w, "#define TP_READS_Z %d\n",
        filter->built_in ? node->reach_z > 0 : tp_stage_goes_along(node->stage));
    if (filter->reads_bands)
        put(w, "#define TP_ON_LEVELS %d\n", node->input_values.levels != 0);
    put_arguments(w, filter);
    put_defines(w, node->defines);
}

static void put_node_code(tp_code_writer *w, const tp_node *node, const tp_pass *pass)
{
    put_node_macros(w, node);
    if (pass) {
        put_kernel_macros(w, pass);
        tp_put_access(w, pass);
    } else {
        put(w, "#define TP_EACH_INPUT(F)");
        for (int i = 0; i < node->input_count; i++)
            put(w, " F(%d)", i);
        put(w, "\n");
    }
}

static bool is_like(const tp_code_writer *w, int a, int b)
{
    const tp_stage *first = w->graph->nodes[a].stage, *second = w->graph->nodes[b].stage;
    const tp_text *text = &w->codes[a].text;
    return text->length && strcmp(text->data, tp_text_string(&w->codes[b].text)) == 0 &&
           (first == second || (first->filter.built_in && first->number && second->number &&
                                strcmp(first->filter.code, second->filter.code) == 0));
}

/* Adds the node's piece, unless an earlier one serves it. `pass` is NULL for a point. */
static void put_node(tp_code_writer *w, int n, const tp_pass *pass, tp_text *pieces)
{
    const tp_stage *stage = w->graph->nodes[n].stage;
    const tp_filter *filter = &stage->filter;
    tp_node_code *code = &w->codes[n];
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
    if (variant == TP_VARIANT_CPU)
        put_library(code, "quads");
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
    tp_code_writer w = {graph, variant, pieces,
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
