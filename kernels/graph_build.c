/* Builds a graph: adds the sources, the implicit steps and each stage's nodes, then fuses them. */
#include "base/text.h"
#include "kernels/fill.h"
#include "kernels/implicit.h"
#include "kernels/recipe.h"
#include "kernels/text/lexer.h"

#include <math.h>

/* Looking a sample up is exact, and cheaper than a power at each read. */
static bool add_srgb_table(tp_graph *graph, tp_depth depth, tp_error *error)
{
    int count = depth == TP_DEPTH_U8 ? 1 << 8 : 1 << 16;
    tp_word *words = tp_table_add(&graph->table, (size_t)count, &graph->srgb[depth], error);
    for (int i = 0; words && i < count; i++) {
        double v = depth == TP_DEPTH_S16 ? (int16_t)i / (double)INT16_MAX : i / (count - 1.0);
        words[i].real = (float)tp_linear_from_srgb(v);
    }
    return words != NULL;
}

/* Samples that are only moved pass as a basic depth of their size, which the stages' floats hold
 * exactly. One of 8 bytes passes as two, so a pixel may need further bands. */
static tp_layout stored_layout(const tp_graph *graph, tp_layout layout)
{
    size_t bytes = tp_sample_bytes(layout.depth);
    if (!graph->moves || !tp_is_extended(layout.depth))
        return layout;
    layout.depth = bytes == 1 ? TP_DEPTH_U8 : bytes == 2 ? TP_DEPTH_U16 : TP_DEPTH_F32;
    if (bytes == 8) {
        int words = 2 * (layout.channels + layout.bands);
        layout.channels = TP_MIN(words, 4);
        layout.bands = words - layout.channels;
    }
    return layout;
}

static bool add_source(tp_graph *graph, const tp_image_desc *desc, const char *path,
                       tp_error *error)
{
    const tp_layout stored = stored_layout(graph, desc->layout), *layout = &stored;
    tp_depth basic = tp_basic_depth(layout->depth);
    graph->table.words[graph->node_count].real = (float)desc->nodata;
    tp_node source = {.has_nodata = desc->has_nodata && !graph->moves,
                      .has_mask = desc->has_mask && !graph->moves,
                      .layout = *layout,
                      .path = path,
                      .on_device = desc->on_device,
                      .layers = graph->node_count == 0 ? graph->spec.layers : 0,
                      .partial = desc->yuv.bits && !graph->copies,
                      .stored = true};
    source.facts =
        desc->is_intermediate
            ? desc->facts
            : (tp_is_grey(layout) ? TP_GREY : 0) |
                  (tp_has_alpha(layout) ? 0 : TP_OPAQUE | TP_NO_ALPHA) |
                  (basic == TP_DEPTH_F32 || source.has_nodata || source.has_mask ? 0 : TP_FINITE);
    graph->source_count = tp_graph_add(graph, &source) + 1;
    return !graph->linear || basic == TP_DEPTH_F32 || source.partial || graph->srgb[basic] ||
           add_srgb_table(graph, basic, error);
}

/* Only its loops hint at how much of its halo a kernel reads, so each counts as one side of it. */
static double guess_cost(const tp_stage *stage)
{
    const double usual_cost = 32, usual_side = 16;
    const char *code = stage->filter.code;
    int loops = tp_count_word(code, "for") + tp_count_word(code, "while");
    double side = stage->filter.halo_all ? usual_side : 2 * stage->halo + 1;
    return usual_cost * pow(side, TP_MIN(loops, 2));
}

/* The node that each image is, as one copy of the chain sees them. */
typedef struct images {
    int sources[TP_MAX_SOURCES];
    int results[TP_MAX_STAGES + 1]; /* of each stage, the original first */
    int latest;                     /* what the next stage reads */
    int repeat;
} images;

static bool add_image_input(const tp_graph *graph, tp_node *node, int param, const images *known,
                            tp_error *error)
{
    tp_argument argument = node->stage->arguments[param];
    tp_image_kind kind = node->stage->filter.params[param].image;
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
    need->whole |= kind == TP_IMAGE_TEXTURE;
    if (kind != TP_IMAGE_ALIKE) { /* its recipe knows what that does to the facts */
        node->point = false;
        return true;
    }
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
    const tp_node *input = &graph->nodes[known->latest];
    tp_node node = {
        .layout = {input->layout.width, input->layout.height, 4, TP_DEPTH_F32, 0},
        .in_band = input->in_band,
        .repeat = known->repeat,
        .facts = input->facts & (filter->keeps | TP_NO_ALPHA),
        .stage = stage,
        .inputs = {tp_halo_need(known->latest, stage->halo, stage->halo)},
        .input_count = 1,
        .input_facts = input->facts,
        .point = stage->halo == 0 && !stage->halo_varies && !filter->halo_all && !filter->remembers,
        .shapes = {[TP_VARIANT_GPU] = {.group = {32, 4}, .block = {32, 16}},
                   [TP_VARIANT_CPU] = {.group = {1, 1}, .block = {256, 16}}},
        .cost = guess_cost(stage),
    };
    node.inputs[0].whole = filter->halo_all;
    for (int i = 0; i < filter->param_count; i++) {
        if (filter->params[i].kind == TP_PARAM_IMAGE &&
            !add_image_input(graph, &node, i, known, error))
            return false;
    }
    node.facts |= filter->makes;
    node.layout.channels = tp_channels_for(node.facts);

    tp_word *data = tp_table_add(&graph->table, stage->data_count, &node.data, error);
    if (!data)
        return false;
    for (size_t i = 0; i < stage->data_count; i++)
        data[i].real = stage->data[i];
    graph->reports |= !filter->built_in && !filter->halo_all;
    if (stage == graph->chain->stages[0])
        node.reduction = graph->spec.sources->reduction;
    if (!node.reduction.factor)
        node.reduction = (tp_reduction){1, .full = {input->layout.width, input->layout.height}};
    const int *full = node.reduction.full;
    if (!tp_stage_geometry(stage, full[0], full[1], &node.geometry, error))
        return false;
    node.layout.width = node.geometry.width;
    node.layout.height = node.geometry.height;
    if (stage->recipe->add_nodes)
        return stage->recipe->add_nodes(graph, &node, error);
    if (stage->recipe->add_data && !stage->recipe->add_data(graph, &node, error))
        return false;
    if (stage->recipe->expand)
        stage->recipe->expand(graph, &node);
    else
        tp_graph_add(graph, &node);
    return true;
}

/* Headers come before all data, so that the places which the code names never move. */
static size_t header_words(const tp_stage *stage)
{
    return TP_HEADER_ARGUMENTS + (size_t)stage->filter.slot_count;
}

static void fill_arguments(const tp_graph *graph, const tp_node *node, tp_word *words)
{
    const tp_filter *filter = &node->stage->filter;
    for (int i = 0, input = 1; i < filter->param_count; i++) {
        const tp_argument *argument = &node->stage->arguments[i];
        tp_param_kind kind = filter->params[i].kind;
        tp_word *own = words + filter->params[i].slot;
        if (kind == TP_PARAM_FLOAT) {
            own->real = (float)argument->number;
        } else if (kind == TP_PARAM_COLOUR) {
            for (int c = 0; c < 4; c++)
                own[c].real = tp_colour_as_seen(graph, argument->colour, c);
        } else if (kind != TP_PARAM_IMAGE) {
            own->whole = (int32_t)argument->number;
        } else if (input++ < node->input_count && node->inputs[input - 1].node >= 0) {
            const tp_layout *image = &graph->nodes[node->inputs[input - 1].node].layout;
            own[0].whole = image->width;
            own[1].whole = image->height;
        }
    }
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
        header[TP_HEADER_BORDER].whole = (int32_t)graph->spec.border;
        header[TP_HEADER_DATA].whole = (int32_t)node->data;
        header[TP_HEADER_REPEAT].whole = node->repeat;
        fill_arguments(graph, node, header + TP_HEADER_ARGUMENTS);
    }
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
    return all->layout.bands - all->has_mask == graph->bands ? tp_graph_add(graph, &band) : source;
}

/* Adds the steps before the first stage, and notes which node that stage reads. */
static bool add_opening(tp_graph *graph, bool for_band, images *known, tp_error *error)
{
    const tp_graph_spec *spec = &graph->spec;
    for (int i = 0; i < graph->source_count; i++)
        known->sources[i] = for_band ? pick_band(graph, i) : i;
    known->latest = known->sources[0];
    if (graph->nodes[0].partial && !tp_add_from_yuv(graph, &known->latest, error))
        return false;
    if (!tp_add_conversion(graph, spec->sources->conversion, &known->latest, error))
        return false;
    for (int i = 1; i < graph->source_count; i++) {
        if (!tp_add_conversion(graph, spec->sources[i].conversion, &known->sources[i], error))
            return false;
    }
    if (spec->layers && !tp_add_stack(graph, &known->latest, error))
        return false;
    bool has_original = graph->source_count > 1 && !graph->nodes[graph->source_count - 1].path;
    known->results[0] = has_original ? known->sources[graph->source_count - 1] : known->latest;
    return true;
}

static bool add_ending(tp_graph *graph, bool for_band, tp_error *error)
{
    tp_image_desc *made = &graph->made;
    tp_node *last = &graph->nodes[graph->node_count - 1];
    *made = graph->spec.output;
    made->layout.width = last->layout.width;
    made->layout.height = last->layout.height;
    if (made->is_intermediate) {
        made->layout.channels = tp_channels_for(last->facts);
        made->layout.depth = TP_DEPTH_F32;
        made->facts = last->facts;
        made->input_depth = tp_input_depth(graph);
    }
    graph->reports |=
        !graph->moves && (for_band || tp_is_grey(&made->layout)) && !(last->facts & TP_GREY);
    if (made->yuv.bits) {
        made->layout = tp_yuv_storage(&made->yuv);
        if (!graph->copies && !tp_add_to_yuv(graph, error))
            return false;
        last = &graph->nodes[graph->node_count - 1];
        last->strips = true;
    }
    last->layout = stored_layout(graph, made->layout);
    last->is_output = true;
    last->on_device = made->on_device;
    last->has_nodata = made->has_nodata && !graph->moves;
    last->has_mask = made->has_mask && !graph->moves && !for_band;
    last->masks_alpha = made->masks_alpha && !for_band;
    if (for_band)
        graph->band_output = graph->node_count - 1;
    else if (graph->bands)
        graph->nodes[graph->band_output].layout = last->layout;
    return true;
}

static bool add_chain(tp_graph *graph, bool for_band, tp_error *error)
{
    images known = {0};
    if (!add_opening(graph, for_band, &known, error))
        return false;
    graph->transform = TP_IDENTITY;
    for (; known.repeat < TP_MAX(graph->spec.repeats, 1); known.repeat++) {
        for (int i = 0; i < graph->chain->count; i++) {
            if (!add_stage(graph, graph->chain->stages[i], &known, error))
                return tp_fail_in(error, "%s", graph->chain->stages[i]->filter.name);
            known.latest = known.results[i + 1] = graph->node_count - 1;
            graph->transform =
                tp_transform_after(graph->transform, &graph->nodes[known.latest].geometry);
        }
    }
    return tp_add_conversion(graph, graph->spec.output.conversion, &known.latest, error) &&
           add_ending(graph, for_band, error);
}

static void set_output_nodata(tp_graph *graph)
{
    const tp_image_desc *output = &graph->spec.output;
    tp_word *words = graph->table.words + TP_OUTPUT_NODATA;
    words->real = (float)output->nodata;
    if (output->has_nodata && tp_is_extended(output->layout.depth)) {
        uint64_t bits = tp_sample_bits(output->nodata, output->layout.depth);
        words[0].whole = (int32_t)(uint32_t)bits;
        words[1].whole = (int32_t)(uint32_t)(bits >> 32);
    }
}

static bool add_sources(tp_graph *graph, tp_error *error)
{
    const tp_chain *chain = graph->chain;
    const tp_graph_spec *spec = &graph->spec;
    const char *paths[TP_MAX_SOURCES] = {NULL};
    if (tp_chain_files(chain, paths + 1, error) < 0)
        return false;
    size_t copies = graph->bands ? 2 : 1, repeats = (size_t)TP_MAX(spec->repeats, 1), start;
    size_t steps = TP_MAX_IMPLICIT_STEPS + (size_t)spec->source_count;
    size_t headers = TP_FIRST_HEADER + copies * steps * TP_HEADER_ARGUMENTS;
    for (int i = 0; i < chain->count; i++) {
        size_t nodes = repeats * (size_t)chain->stages[i]->most_nodes;
        steps += nodes;
        headers += copies * nodes * header_words(chain->stages[i]);
    }
    graph->nodes = tp_alloc(copies * ((size_t)spec->source_count + steps), sizeof(tp_node), error);
    if (!graph->nodes || !tp_table_add(&graph->table, headers, &start, error))
        return false;
    set_output_nodata(graph);
    for (int i = 0; i < spec->source_count; i++) {
        if (!add_source(graph, &spec->sources[i], paths[i], error))
            return false;
    }
    return true;
}

static bool keeps_storage(const tp_graph_spec *spec)
{
    tp_image_desc output = spec->output;
    output.layout.width = spec->sources->layout.width;
    output.layout.height = spec->sources->layout.height;
    if (output.yuv.bits)
        output.layout = tp_yuv_storage(&output.yuv);
    return !spec->layers && !output.is_intermediate && tp_same_desc(&output, spec->sources);
}

static bool is_identity(const tp_chain *chain)
{
    bool all = true;
    for (int i = 0; i < chain->count; i++)
        all &= chain->stages[i]->recipe->is_identity;
    return all;
}

bool tp_graph_build(tp_graph *graph, const tp_chain *chain, const tp_graph_spec *spec,
                    tp_error *error)
{
    const tp_image_desc *output = &spec->output;
    *graph = (tp_graph){.chain = chain, .spec = *spec, .band_output = -1};
    if (output->has_nodata && !tp_is_sample(output->nodata, output->layout.depth))
        return tp_misuse(
            error, "nodata %s does not fit the output's samples; state a nodata value that does",
            tp_number_text(output->nodata).text);
    graph->moves = keeps_storage(spec) && tp_chain_only_moves(chain) &&
                   (!output->yuv.bits || is_identity(chain));
    graph->copies = graph->moves && is_identity(chain);
    graph->moves &= graph->copies || !output->yuv.bits; /* its planes are not pixels */
    graph->linear = spec->linear && !graph->moves;
    graph->bands = graph->moves ? stored_layout(graph, output->layout).bands
                                : output->layout.bands - output->has_mask;
    if (!add_sources(graph, error) || (graph->bands && !add_chain(graph, true, error)) ||
        !add_chain(graph, false, error))
        return false;
    fill_headers(graph);
    if (!tp_graph_fuse(graph, error))
        return false;
    tp_graph_find_needed(graph);
    return true;
}
