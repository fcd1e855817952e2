#include "kernels/graph.h"

#include "base/text.h"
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

static bool add_source(tp_graph *graph, const tp_picture *picture, const char *path,
                       tp_error *error)
{
    const tp_layout *layout = &picture->layout;
    graph->table.words[graph->node_count].real = (float)picture->nodata;
    tp_node source = {.has_nodata = picture->has_nodata && !graph->copies,
                      .layout = *layout,
                      .path = path,
                      .stored = true};
    source.facts = (tp_is_grey(layout) ? TP_GREY : 0) |
                   (tp_has_alpha(layout) ? 0 : TP_OPAQUE | TP_NO_ALPHA) |
                   (layout->depth == TP_DEPTH_F32 || source.has_nodata ? 0 : TP_FINITE);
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

/* The node that each image is, as one copy of the chain sees them. */
typedef struct images {
    int sources[TP_MAX_SOURCES];
    int results[TP_MAX_STAGES + 1]; /* of each stage, the original first */
} images;

static bool add_image_input(const tp_graph *graph, tp_node *node, tp_argument argument,
                            const images *known, tp_error *error)
{
    tp_need *need = &node->inputs[node->input_count++];
    *need = node->inputs[0];
    need->node = -1;
    if (!argument.text)
        return true;
    bool file = argument.number < 0;
    int source = 1;
    while (file && strcmp(graph->nodes[source].path, argument.text) != 0)
        source++;
    need->node = file ? known->sources[source] : known->results[(int)argument.number];
    const tp_node *image = &graph->nodes[need->node];
    node->facts &= image->facts | TP_NO_ALPHA;
    if (image->layout.width == node->layout.width && image->layout.height == node->layout.height)
        return true;
    tp_error_set(error, file ? TP_FAILED : TP_USAGE, "%s is %dx%d, but the stage's input is %dx%d",
                 argument.text, image->layout.width, image->layout.height, node->layout.width,
                 node->layout.height);
    return false;
}

static bool add_stage(tp_graph *graph, const tp_stage *stage, const images *known, tp_error *error)
{
    const tp_filter *filter = &stage->filter;
    const tp_node *input = &graph->nodes[known->results[stage->number - 1]];
    tp_node node = {
        .layout = {input->layout.width, input->layout.height, 4, TP_DEPTH_F32, 0},
        .in_band = input->in_band,
        .facts = input->facts & (filter->keeps | TP_NO_ALPHA),
        .stage = stage,
        .inputs = {tp_halo_need(known->results[stage->number - 1], stage->halo, stage->halo)},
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
            !add_image_input(graph, &node, stage->arguments[i], known, error))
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
    size_t next = TP_FIRST_HEADER;
    for (int n = graph->source_count; n < graph->node_count; n++) {
        tp_node *node = &graph->nodes[n];
        const tp_stage *stage = node->stage;
        if (!stage)
            continue;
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

/* A second image with as many bands as the input gives the matching one, and any other itself. */
static int pick_band(tp_graph *graph, int source)
{
    const tp_node *all = &graph->nodes[source];
    tp_node band = {
        .layout = {all->layout.width, all->layout.height, 1, TP_DEPTH_F32, 0},
        .facts = TP_GREY | TP_OPAQUE | TP_NO_ALPHA | (all->facts & TP_FINITE),
        .in_band = true,
        .inputs = {tp_halo_need(source, 0, 0)},
        .input_count = 1,
        .point = true,
    };
    return all->layout.bands == graph->bands ? tp_graph_add(graph, &band) : source;
}

/* `output` gives all but the size. */
static bool add_chain(tp_graph *graph, bool for_band, tp_layout output, tp_error *error)
{
    images known = {0};
    for (int i = 0; i < graph->source_count; i++)
        known.sources[i] = for_band ? pick_band(graph, i) : i;
    known.results[0] = known.sources[0];
    for (int axis = 0; axis < 2; axis++) {
        graph->origin[axis] = 0;
        graph->scale[axis] = 1;
    }
    for (int i = 0; i < graph->chain->count; i++) {
        if (!add_stage(graph, graph->chain->stages[i], &known, error))
            return tp_fail_in(error, "%s", graph->chain->stages[i]->filter.name);
        known.results[i + 1] = graph->node_count - 1;
    }
    tp_node *last = &graph->nodes[graph->node_count - 1];
    output.width = last->layout.width;
    output.height = last->layout.height;
    last->layout = output;
    last->is_output = true;
    last->has_nodata = graph->options.has_nodata && !graph->copies;
    graph->reports |= (for_band || tp_is_grey(&output)) && !(last->facts & TP_GREY);
    graph->band_output = for_band ? graph->node_count - 1 : graph->band_output;
    return true;
}

static bool add_sources(tp_graph *graph, const tp_picture *sources, tp_error *error)
{
    const tp_chain *chain = graph->chain;
    const char *paths[TP_MAX_SOURCES] = {NULL};
    int count = 1 + tp_chain_files(chain, paths + 1, error);
    if (count == 0)
        return false;
    size_t copies = graph->bands ? 2 : 1, headers = TP_FIRST_HEADER, start;
    for (int i = 0; i < chain->count; i++)
        headers += copies * TP_MAX_STEPS * header_words(chain->stages[i]);
    graph->nodes =
        tp_alloc(copies * (size_t)(count + TP_MAX_STEPS * chain->count), sizeof(tp_node), error);
    if (!graph->nodes || !add_words(&graph->table, headers, &start, error))
        return false;
    graph->table.words[TP_OUTPUT_NODATA].real = (float)graph->options.nodata;
    for (int i = 0; i < count; i++) {
        if (!add_source(graph, &sources[i], paths[i], error))
            return false;
    }
    return true;
}

bool tp_graph_build(tp_graph *graph, const tp_chain *chain, const tp_picture *sources,
                    const tp_options *options, tp_error *error)
{
    tp_layout output = sources->layout;
    output.depth = options->depth ? options->depth : output.depth;
    output.channels = options->channels ? options->channels : output.channels;
    output.bands = options->channels ? 0 : output.bands;
    *graph =
        (tp_graph){.chain = chain, .options = *options, .bands = output.bands, .band_output = -1};
    if (options->has_nodata && !tp_is_sample(options->nodata, output.depth))
        return tp_misuse(
            error, "nodata %s does not fit the output's samples; give --nodata a value that does",
            tp_number_text(options->nodata).text);
    bool same_nodata = options->has_nodata == sources->has_nodata &&
                       (!options->has_nodata || options->nodata == sources->nodata);
    graph->copies = only_copies(chain) && tp_same_layout(&output, &sources->layout) &&
                    (same_nodata || (isnan(options->nodata) && isnan(sources->nodata)));
    graph->options.linear &= !graph->copies;
    if (!add_sources(graph, sources, error) ||
        (graph->bands && !add_chain(graph, true, output, error)) ||
        !add_chain(graph, false, output, error))
        return false;
    fill_headers(graph);
    return tp_graph_fuse(graph, error);
}

void tp_graph_free(tp_graph *graph)
{
    free(graph->nodes);
    free(graph->passes);
    free(graph->table.words);
    *graph = (tp_graph){0};
}
