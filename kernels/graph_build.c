/* Builds a graph: adds the sources, the implicit steps and each stage's nodes, then fuses them. */
#include "base/text.h"
#include "kernels/fill.h"
#include "kernels/graph_stage.h"
#include "kernels/implicit.h"
#include "kernels/measuring.h"
#include "kernels/recipe.h"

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
    if (graph->is_general && graph->node_count == 0)
        source.facts = TP_FINITE | source.facts << TP_INCIDENTAL_SHIFT;
    graph->source_count = tp_graph_add(graph, &source) + 1;
    return !graph->linear || basic == TP_DEPTH_F32 || source.partial || graph->srgb[basic] ||
           add_srgb_table(graph, basic, error);
}

/* A second image with as many bands as the input gives the matching one, and any other itself. */
static int pick_band(tp_graph *graph, int source, int bands)
{
    const tp_node *all = &graph->nodes[source];
    tp_node band = {
        .layout = {all->layout.width, all->layout.height, 1, TP_DEPTH_F32, 0},
        .facts = TP_GREY | TP_OPAQUE | TP_NO_ALPHA | (all->facts & TP_FINITE),
        .in_band = true,
        .bands = bands,
        .layers = all->layers,
        .inputs = {tp_halo_need(source, 0, 0)},
        .input_count = 1,
        .point = true,
    };
    return all->layout.bands - all->has_mask == bands ? tp_graph_add(graph, &band) : source;
}

static tp_values values_of_input(const tp_graph *graph)
{
    const tp_image_desc *input = graph->spec.sources;
    if (input->is_intermediate)
        return (tp_values){.channels =
                               (input->facts & TP_GREY ? 1 : 3) + !(input->facts & TP_NO_ALPHA)};
    tp_depth depth = input->layout.depth;
    bool has_levels =
        depth < TP_DEPTH_F32 && !graph->linear && !input->yuv.bits && !input->conversion;
    return (tp_values){.channels = tp_seen(input).channels, .levels = has_levels ? depth : 0};
}

/* Adds the steps before the first stage, and notes which node that stage reads. */
static bool add_opening(tp_graph *graph, tp_chain_copy *copy, tp_error *error)
{
    const tp_graph_spec *spec = &graph->spec;
    int *input = &copy->sources[0];
    if (graph->nodes[0].partial && !tp_add_from_yuv(graph, input, error))
        return false;
    for (int i = 0; i < graph->source_count && !copy->bands; i++) {
        static const tp_conversion none = {0};
        const tp_conversion *conversion = spec->sources[i].conversion;
        if (i == 0 && !conversion && graph->is_general && spec->may_convert)
            conversion = &none;
        if (!tp_add_conversion(graph, conversion, &copy->sources[i], error))
            return false;
    }
    copy->latest = (tp_made_image){*input, values_of_input(graph)};
    copy->latest.values.channels = copy->bands ? 1 : copy->latest.values.channels;
    bool has_original = graph->source_count > 1 && !graph->nodes[graph->source_count - 1].path;
    copy->results[0] = has_original ? copy->sources[graph->source_count - 1] : *input;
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
    graph->reports |= !graph->moves && (for_band || tp_is_grey(&made->layout)) &&
                      !(tp_true_facts(last->facts) & TP_GREY);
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

/* A graph's turns are the stages before a stack, the stack itself, and each repeat of the chain. */
static int count_opening_turns(const tp_graph *graph)
{
    return graph->spec.layers ? graph->chain->before_count + 1 : 0;
}

static int count_turns(const tp_graph *graph)
{
    return count_opening_turns(graph) + graph->chain->count * TP_MAX(graph->spec.repeats, 1);
}

/* NULL for the stack, and after the last. */
static const tp_stage *stage_of_turn(const tp_graph *graph, int turn)
{
    const tp_chain *chain = graph->chain;
    int own = turn - count_opening_turns(graph);
    if (own == -1 || turn == count_turns(graph))
        return NULL;
    return chain->stages[own < 0 ? chain->count + turn : own % chain->count];
}

static bool add_turn(tp_graph *graph, int turn, tp_chain_copy *copy, tp_error *error)
{
    const tp_stage *stage = stage_of_turn(graph, turn);
    copy->repeat = TP_MAX(turn - count_opening_turns(graph), 0) / graph->chain->count;
    if (stage)
        return tp_add_stage(graph, stage, copy, error);
    graph->nodes[copy->latest.node].must_store |= turn > 0; /* its second images have no layers */
    if (!tp_add_stack(graph, &copy->latest.node, error))
        return false;
    copy->results[0] = copy->latest.node;
    copy->latest.values.levels = 0;
    copy->latest.values.is_rescaled |=
        graph->spec.stack == TP_STACK_SUM || graph->spec.stack == TP_STACK_STDDEV;
    return true;
}

/* Adds one copy of the turns from `first` to before `end`, where -1 is the opening. */
static bool add_copy(tp_graph *graph, int first, int end, tp_chain_copy *copy, tp_error *error)
{
    for (int i = 0; i < graph->source_count && copy->bands; i++)
        copy->sources[i] = pick_band(graph, i, copy->bands);
    for (int turn = first; turn < end; turn++) {
        if (!(turn < 0 ? add_opening(graph, copy, error) : add_turn(graph, turn, copy, error)))
            return false;
    }
    if (end < count_turns(graph))
        return true;
    return tp_add_part(graph, &copy->latest.node, error) &&
           tp_add_conversion(graph, graph->spec.output.conversion, &copy->latest.node, error) &&
           (!graph->spec.measures ||
            tp_add_measure(graph, copy->latest.node, copy->latest.values, error)) &&
           add_ending(graph, copy->bands > 0, error);
}

/* Returns the node from which a later stage reads the bands that the copy has made. */
static int hold_bands(tp_graph *graph, const tp_chain_copy *copy)
{
    tp_node *last = &graph->nodes[copy->latest.node];
    if (!last->stage)
        return 0;
    graph->reports |= !(last->facts & TP_GREY);
    last->holds_bands = last->must_store = true;
    last->layout.channels = 1;
    return copy->latest.node;
}

/* Each section of turns runs up to the next stage that reads all bands. */
static bool add_sections(tp_graph *graph, tp_error *error)
{
    const int turns = count_turns(graph);
    tp_chain_copy channels = {.transform = TP_IDENTITY, .band_holder = -1};
    for (int i = 0; i < graph->source_count; i++)
        channels.sources[i] = i;
    int bands = graph->nodes->layout.bands - graph->nodes->has_mask;
    for (int first = -1, end = 0; first < turns; first = end++) {
        while (end < turns &&
               !(stage_of_turn(graph, end) && stage_of_turn(graph, end)->filter.reads_bands))
            end++;
        const tp_stage *next = stage_of_turn(graph, end);
        if (!next && graph->spec.output.is_intermediate)
            graph->spec.output.layout.bands = graph->bands = bands;
        if (!next && graph->bands && graph->bands != bands)
            return tp_misuse(error, "the output has %d further bands, but the chain makes %d",
                             graph->bands, bands);
        tp_chain_copy band = channels;
        band.bands = bands;
        bool needs_bands = next ? bands && !next->skips_bands : graph->bands > 0;
        if ((needs_bands && !add_copy(graph, first, end, &band, error)) ||
            !add_copy(graph, first, end, &channels, error))
            return false;
        channels.held_bands = bands;
        channels.band_holder = next && needs_bands ? hold_bands(graph, &band) : -1;
        bands = next ? next->result.bands : 0;
    }
    return true;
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
    /* Each copy of a section may pick a band of every source, or convert it. */
    size_t steps = TP_MAX_IMPLICIT_STEPS + 2 * (size_t)spec->source_count,
           headers = steps * TP_HEADER_ARGUMENTS, start;
    bool has_bands = graph->bands || spec->sources->layout.bands;
    for (int turn = 0; turn < count_turns(graph); turn++) {
        const tp_stage *stage = stage_of_turn(graph, turn);
        for (const tp_stage *part = stage ? stage->first : NULL; part; part = part->next) {
            steps += (size_t)part->most_nodes +
                     (part->filter.reads_bands ? (size_t)spec->source_count : 0);
            has_bands |= part->result.bands > 0;
        }
        headers += stage ? tp_header_words(stage) : 0;
    }
    size_t copies = has_bands ? 2 : 1;
    headers = TP_FIRST_HEADER + copies * headers;
    graph->nodes = tp_alloc(copies * ((size_t)spec->source_count + steps), sizeof(tp_node), error);
    if (!graph->nodes || !tp_table_add(&graph->table, headers, &start, error))
        return false;
    set_output_nodata(graph);
    /* The code names where the tables of second images are, so the input's must not move them. */
    if (graph->is_general && graph->linear && spec->source_count > 1 &&
        !(add_srgb_table(graph, TP_DEPTH_U8, error) && add_srgb_table(graph, TP_DEPTH_U16, error)))
        return false;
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

static bool is_plain(const tp_image_desc *image)
{
    return image->layout.depth <= TP_DEPTH_U16 && !image->layout.bands && !image->yuv.bits &&
           !image->has_nodata && !image->is_intermediate;
}

/* How statistics are taken, and what a channel's number means, goes by the layout. */
static bool may_be_general(const tp_chain *chain, const tp_graph_spec *spec)
{
    bool may = is_plain(spec->sources) && is_plain(&spec->output) && !spec->raw &&
               !spec->measures && !spec->layers;
    for (int i = 0; i < chain->all_count; i++)
        may &= !chain->all[i]->question.kind && !chain->all[i]->filter.measures &&
               !chain->all[i]->filter.reads_bands;
    return may;
}

bool tp_graph_build(tp_graph *graph, const tp_chain *chain, const tp_graph_spec *spec,
                    tp_error *error)
{
    const tp_image_desc *output = &spec->output;
    *graph = (tp_graph){.chain = chain, .spec = *spec, .band_output = -1};
    if (output->has_nodata && !tp_is_sample(output->nodata, output->layout.depth))
        return tp_misuse(error,
                         "nodata %s does not fit the output's samples; state a nodata value that "
                         "does, by the option nodata",
                         tp_number_text(output->nodata).text);
    graph->moves = !spec->measures && keeps_storage(spec) && tp_chain_only_moves(chain);
    graph->copies = graph->moves && is_identity(chain);
    graph->moves &= graph->copies || !output->yuv.bits; /* its planes are not pixels */
    graph->is_general = spec->is_mixed && may_be_general(chain, spec);
    graph->linear = spec->linear && !graph->moves;
    graph->bands = graph->moves ? stored_layout(graph, output->layout).bands
                                : output->layout.bands - output->has_mask;
    if (!add_sources(graph, error) || !add_sections(graph, error))
        return false;
    tp_graph_fill_headers(graph);
    tp_graph_find_delays(graph);
    if (!tp_graph_fuse(graph, error))
        return false;
    for (const tp_pass *pass = graph->passes; pass < graph->passes + graph->pass_count; pass++) {
        const tp_recipe *recipe = graph->nodes[pass->core].stage->recipe;
        if (recipe && recipe->specialise)
            recipe->specialise(graph, pass);
    }
    tp_graph_keep_planes(graph);
    tp_graph_find_needed(graph);
    return true;
}
