#include "kernels/graph.h"

#include "kernels/lexer.h"
#include "kernels/recipe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int find_path(const char *const *paths, int count, const char *path)
{
    int i = 0;
    while (i < count && strcmp(paths[i], path) != 0)
        i++;
    return i;
}

int tp_chain_files(const tp_chain *chain, const char *paths[TP_MAX_SOURCES - 1], tp_error *error)
{
    int count = 0;
    for (int s = 0; s < chain->count; s++) {
        const tp_stage *stage = chain->stages[s];
        for (int i = 0; i < stage->filter.param_count; i++) {
            tp_argument argument = stage->arguments[i];
            if (stage->filter.params[i].kind != TP_PARAM_IMAGE || argument.number >= 0 ||
                find_path(paths, count, argument.text) < count)
                continue;
            if (count == TP_MAX_SOURCES - 1) {
                tp_misuse(error, "the chain is over the limit of %d second images", count);
                return -1;
            }
            paths[count++] = argument.text;
        }
    }
    return count;
}

int tp_graph_add(tp_graph *graph, const tp_node *node)
{
    graph->nodes[graph->node_count] = *node;
    return graph->node_count++;
}

static tp_word *add_words(tp_table *table, size_t count, size_t *start, tp_error *error)
{
    if (table->count + count > INT32_MAX) {
        tp_fail(error, "the chain's tables are over the limit of 8 GiB");
        return NULL;
    }
    tp_word *words = realloc(table->words, (table->count + count + 1) * sizeof *words);
    if (!words) {
        tp_no_memory(error);
        return NULL;
    }
    *start = table->count;
    *table = (tp_table){words, table->count + count};
    return memset(words + *start, 0, count * sizeof *words);
}

tp_word *tp_graph_add_data(tp_graph *graph, tp_node *node, size_t count, tp_error *error)
{
    return add_words(&graph->table, count, &node->data, error);
}

/* Looking a sample up is exact, and cheaper than a power at each read. */
static bool add_srgb_table(tp_graph *graph, tp_depth depth, tp_error *error)
{
    int count = depth == TP_DEPTH_U8 ? 1 << 8 : 1 << 16;
    tp_word *words = add_words(&graph->table, (size_t)count, &graph->srgb[depth], error);
    for (int i = 0; words && i < count; i++) {
        double v = depth == TP_DEPTH_S16 ? (int16_t)i / (double)INT16_MAX : i / (count - 1.0);
        words[i].real = (float)(v <= 0.04045 ? v / 12.92 : pow((v + 0.055) / 1.055, 2.4));
    }
    return words != NULL;
}

static bool add_source(tp_graph *graph, const tp_layout *layout, const char *path, tp_error *error)
{
    tp_node source = {.layout = *layout, .path = path, .stored = true};
    source.facts = (tp_is_grey(layout) ? TP_GREY : 0) |
                   (tp_has_alpha(layout) ? 0 : TP_OPAQUE | TP_NO_ALPHA) |
                   (layout->depth == TP_DEPTH_F32 ? 0 : TP_FINITE);
    graph->source_count = tp_graph_add(graph, &source) + 1;
    return !graph->options.linear || layout->depth == TP_DEPTH_F32 || graph->srgb[layout->depth] ||
           add_srgb_table(graph, layout->depth, error);
}

/* Nothing but its loops says how much of its halo a user's kernel reads. */
static double guess_cost(const tp_stage *stage)
{
    const double usual_cost = 32, usual_side = 16;
    const char *source = stage->filter.source;
    int loops = tp_count_word(source, "for") + tp_count_word(source, "while");
    double side = stage->filter.halo_all ? usual_side : 2 * stage->halo + 1;
    return usual_cost * pow(side, TP_MIN(loops, 2));
}

static bool add_image_input(const tp_graph *graph, tp_node *node, tp_argument argument,
                            const int *results, tp_error *error)
{
    tp_need *need = &node->inputs[node->input_count++];
    *need = node->inputs[0];
    need->node = -1;
    if (!argument.text)
        return true;
    bool file = argument.number < 0;
    need->node = file ? 1 : results[(int)argument.number];
    while (file && strcmp(graph->nodes[need->node].path, argument.text) != 0)
        need->node++;
    const tp_node *image = &graph->nodes[need->node];
    node->facts &= image->facts | TP_NO_ALPHA;
    if (image->layout.width == node->layout.width && image->layout.height == node->layout.height)
        return true;
    tp_error_set(error, file ? TP_FAILED : TP_USAGE, "%s is %dx%d, but the stage's input is %dx%d",
                 argument.text, image->layout.width, image->layout.height, node->layout.width,
                 node->layout.height);
    return false;
}

/* `results` has the node of each earlier stage, the original first. */
static bool add_stage(tp_graph *graph, const tp_stage *stage, const int *results, tp_error *error)
{
    const tp_filter *filter = &stage->filter;
    const tp_node *input = &graph->nodes[results[stage->number - 1]];
    tp_node node = {
        .layout = {input->layout.width, input->layout.height, 4, TP_DEPTH_F32},
        .facts = input->facts & (filter->keeps | TP_NO_ALPHA),
        .stage = stage,
        .inputs = {tp_halo_need(results[stage->number - 1], stage->halo, stage->halo)},
        .input_count = 1,
        .input_facts = input->facts,
        .point = stage->halo == 0 && !stage->halo_varies && !filter->halo_all,
        .shapes = {[TP_VARIANT_GPU] = {.group = {32, 8}, .block = {32, 16}},
                   [TP_VARIANT_CPU] = {.group = {1, 1}, .block = {256, 16}}},
        .cost = guess_cost(stage),
    };
    node.inputs[0].whole = filter->halo_all;
    for (int i = 0; i < filter->param_count; i++) {
        if (filter->params[i].kind == TP_PARAM_IMAGE &&
            !add_image_input(graph, &node, stage->arguments[i], results, error))
            return false;
    }
    node.facts |= filter->makes;
    if (node.facts & TP_GREY)
        node.layout.channels = node.facts & TP_OPAQUE ? 1 : 2;

    tp_word *data = tp_graph_add_data(graph, &node, stage->data_count, error);
    if (!data)
        return false;
    for (size_t i = 0; i < stage->data_count; i++)
        data[i].real = stage->data[i];
    graph->reports |= !filter->built_in && !filter->halo_all;
    if (stage->recipe && stage->recipe->expand)
        return stage->recipe->expand(graph, &node, error);
    tp_graph_add(graph, &node);
    return true;
}

/* Headers come first and have fixed places, so the source does not depend on the data's sizes. */
static size_t header_words(const tp_stage *stage)
{
    return TP_HEADER_ARGUMENTS + (size_t)stage->filter.param_count;
}

static void fill_headers(tp_graph *graph)
{
    size_t next = 0;
    for (int n = graph->source_count; n < graph->node_count; n++) {
        tp_node *node = &graph->nodes[n];
        const tp_stage *stage = node->stage;
        node->header = next;
        next += header_words(stage);
        tp_word *header = graph->table.words + node->header;
        header[TP_HEADER_WIDTH].whole = graph->nodes[node->inputs[0].node].layout.width;
        header[TP_HEADER_HEIGHT].whole = graph->nodes[node->inputs[0].node].layout.height;
        header[TP_HEADER_HALO].whole = stage->halo;
        header[TP_HEADER_BORDER].whole = (int32_t)graph->options.border;
        header[TP_HEADER_DATA].whole = (int32_t)node->data;
        for (int i = 0; i < stage->filter.param_count; i++) {
            double value = stage->arguments[i].number;
            header[TP_HEADER_ARGUMENTS + i] = stage->filter.params[i].kind == TP_PARAM_FLOAT
                                                  ? (tp_word){.real = (float)value}
                                                  : (tp_word){.whole = (int32_t)value};
        }
    }
}

static bool only_copies(const tp_chain *chain)
{
    for (int i = 0; i < chain->count; i++) {
        if (strcmp(chain->stages[i]->filter.name, "copy") != 0)
            return false;
    }
    return true;
}

static bool add_nodes(tp_graph *graph, const tp_layout *sources, tp_error *error)
{
    const tp_chain *chain = graph->chain;
    const char *paths[TP_MAX_SOURCES] = {NULL};
    int files = tp_chain_files(chain, paths + 1, error);
    if (files < 0)
        return false;
    size_t headers = 0, start;
    for (int i = 0; i < chain->count; i++)
        headers += TP_MAX_STEPS * header_words(chain->stages[i]);
    graph->nodes =
        tp_alloc(1 + (size_t)files + TP_MAX_STEPS * (size_t)chain->count, sizeof(tp_node), error);
    if (!graph->nodes || !add_words(&graph->table, headers, &start, error))
        return false;
    for (int i = 0; i <= files; i++) {
        if (!add_source(graph, &sources[i], paths[i], error))
            return false;
    }
    int results[TP_MAX_STAGES + 1] = {0};
    for (int i = 0; i < chain->count; i++) {
        if (!add_stage(graph, chain->stages[i], results, error))
            return tp_fail_in(error, "%s", chain->stages[i]->filter.name);
        results[i + 1] = graph->node_count - 1;
    }
    fill_headers(graph);
    return true;
}

bool tp_graph_build(tp_graph *graph, const tp_chain *chain, const tp_layout *sources,
                    const tp_options *options, tp_error *error)
{
    int channels = options->channels ? options->channels : sources->channels;
    tp_depth depth = options->depth ? options->depth : sources->depth;
    *graph = (tp_graph){.chain = chain, .options = *options, .scale = {1, 1}};
    graph->copies = only_copies(chain) && channels == sources->channels && depth == sources->depth;
    graph->options.linear &= !graph->copies;
    if (!add_nodes(graph, sources, error))
        return false;
    tp_node *output = &graph->nodes[graph->node_count - 1];
    output->layout.channels = channels;
    output->layout.depth = depth;
    graph->reports |= tp_is_grey(&output->layout) && !(output->facts & TP_GREY);
    return tp_graph_fuse(graph, error);
}

void tp_graph_free(tp_graph *graph)
{
    free(graph->nodes);
    free(graph->passes);
    free(graph->table.words);
    *graph = (tp_graph){0};
}
