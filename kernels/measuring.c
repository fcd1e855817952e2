#include "kernels/measuring.h"

#include "kernels/statistics/statistics.h"
#include "kernels/steps.h"

#include <stdio.h>

static const tp_stage tallying = {
    .filter = {"statistics", .code = "", .built_in = true, .libs = {"tally"}, .lib_count = 1}};
static const tp_stage passing = {
    .filter = {"result", .built_in = true,
               .code = "float4 pixel(tp_stage s, int x, int y) { return tp_read(s, x, y); }"}};

enum {
    MOST_NEAR = 2048 /* counters in a group's local memory */
};

bool tp_bins_span_range(const tp_graph *graph, const tp_node *asker)
{
    return tp_input_depth(graph) != TP_DEPTH_U8 ||
           (graph->spec.raw && asker->input_values.is_rescaled);
}

/* Sets the tally's sizes, and names its method for kernels/lib/tally.cl. Returns how many of its
 * counters a group takes near. */
static int lay_out(tp_tally *tally, tp_short_text *name)
{
    const int sets = tp_tally_sets(tally);
    switch (tally->method) {
    case TP_TALLY_LEVELS:
        tally->counters = sets * tally->levels;
        snprintf(name->text, sizeof name->text, "LEVELS=%d", tally->levels);
        return tally->counters <= MOST_NEAR ? tally->counters : 0;
    case TP_TALLY_HIGH:
        tally->peaks = 2 * sets;
        tally->counters = tally->peaks + sets * TP_KEY_BINS * tp_tally_terms(tally);
        snprintf(name->text, sizeof name->text, "HIGH TERMS=%d", tp_tally_terms(tally));
        return 0;
    case TP_TALLY_LOW:
        tally->counters = sets * tp_tally_slots(tally) * TP_KEY_BINS;
        snprintf(name->text, sizeof name->text, "LOW SLOTS=%d", tp_tally_slots(tally));
        return 0;
    case TP_TALLY_RANGE:
        tally->counters = tally->peaks = 2;
        *name = (tp_short_text){"RANGE"};
        return 0;
    case TP_TALLY_CLASSES:
        tally->peaks = TP_OTSU_CLASSES;
        tally->counters = 3 * TP_OTSU_CLASSES;
        *name = (tp_short_text){"CLASSES"};
        return 2 * TP_OTSU_CLASSES;
    default:
        tally->counters = tally->grid[0] * tally->grid[1] * tally->question.bins;
        snprintf(name->text, sizeof name->text, "CELLS RANGED=%d", tally->round);
        return tally->question.bins <= 256 ? 256 : MOST_NEAR;
    }
}

static bool add_tally(tp_graph *graph, const tp_node *asker, tp_tally tally, tp_error *error)
{
    const tp_question_kind kind = tally.question.kind;
    const tp_node *input = &graph->nodes[asker->inputs->node];
    const tp_node plain = {.layout = {input->layout.width, input->layout.height, 1, TP_DEPTH_U8, 0},
                           .stage = &tallying,
                           .in_band = asker->in_band,
                           .bands = asker->bands,
                           .layers = input->layers,
                           .input_count = 1,
                           .input_facts = input->facts,
                           .partial = true,
                           .must_store = true,
                           .answers = tally.answers - 2};
    tp_short_text name;
    int near = lay_out(&tally, &name);
    tp_node step = tp_step(&plain, tp_halo_need(asker->inputs->node, 0, 0),
                           (tp_shape){.group = {64, 4}, .block = {256, 32}},
                           (tp_shape){.group = {1, 1}, .block = {512, 32}}, 64,
                           "%s COLOURS=%d ALPHA=%d POOLS=%d FINITE=%d PEAKS=%d NEAR=%d SHARED=%d",
                           name.text, tally.colours, tally.has_alpha, kind != TP_ASKS_SUMMARY,
                           kind >= TP_ASKS_OTSU, tally.peaks, near, tally.method == TP_TALLY_LOW);
    step.tally = tally;
    const int wholes[] = {tally.counters, tally.lowest, tally.grid[0], tally.grid[1],
                          tally.question.bins};
    tp_word *data = tp_table_add(&graph->table, TP_COUNT(wholes) + 2, &step.data, error);
    if (!data)
        return false;
    for (int i = 0; i < TP_COUNT(wholes); i++)
        data++->whole = wholes[i];
    data[0].real =
        (float)(kind == TP_ASKS_EQUALISATION ? tally.question.bins / tally.unit : tally.unit);
    data[1].real = (float)tally.alpha_unit;
    tp_graph_add(graph, &step);
    return true;
}

/* The method of each round; the second may be none. */
static void choose_methods(const tp_graph *graph, const tp_node *asker, const tp_tally *tally,
                           tp_tally_method methods[2])
{
    const tp_question *question = &tally->question;
    bool is_luma = tally->colours == 1 && !(asker->input_facts & TP_GREY);
    if (question->kind == TP_ASKS_EQUALISATION) {
        bool has_range = tp_bins_span_range(graph, asker);
        methods[0] = has_range ? TP_TALLY_RANGE : TP_TALLY_CELLS;
        methods[1] = has_range ? TP_TALLY_CELLS : TP_TALLY_NONE;
    } else if (asker->input_values.levels && !is_luma) {
        methods[0] = TP_TALLY_LEVELS;
    } else if (question->kind == TP_ASKS_OTSU) {
        methods[0] = TP_TALLY_RANGE;
        methods[1] = TP_TALLY_CLASSES;
    } else {
        methods[0] = TP_TALLY_HIGH;
        methods[1] = question->percentile_count ? TP_TALLY_LOW : TP_TALLY_NONE;
    }
}

/* Parts run before their stage, though their ids come after its own. */
static int count_parts_before(const tp_chain *chain, int id)
{
    int count = 0;
    for (int i = 0; i < chain->count; i++) {
        for (const tp_stage *part = chain->stages[i]->first; part; part = part->next, count++) {
            if (part->id == id)
                return count;
        }
    }
    return count;
}

/* `tally` has the question, the asker and the channels. */
static bool add_tallies(tp_graph *graph, const tp_node *asker, tp_tally tally, size_t *answers,
                        tp_error *error)
{
    const tp_node *input = &graph->nodes[asker->inputs->node];
    const tp_question *question = &tally.question;
    const tp_depth depth = asker->input_values.levels;
    bool equalises = question->kind == TP_ASKS_EQUALISATION;
    tally.levels = depth == TP_DEPTH_U8 ? 1 << 8 : 1 << 16;
    tally.lowest = depth == TP_DEPTH_S16 ? INT16_MIN : 0;
    tally.alpha_unit = tp_full_scale(tp_input_depth(graph));
    tally.unit = graph->spec.raw != equalises ? 1 : tally.alpha_unit;
    tally.grid[0] = TP_MIN(question->grid, input->layout.width);
    tally.grid[1] = TP_MIN(question->grid, input->layout.height);
    tally.answer_words =
        TP_ANSWER_GUIDE +
        (size_t)(equalises ? tally.grid[0] * tally.grid[1] * question->bins : TP_OTSU_CLASSES);

    size_t layers = question->over_all ? 1 : (size_t)tp_layers_of(input),
           band_words = layers * tally.answer_words;
    tp_word *head =
        tp_table_add(&graph->table, 2 + band_words * (size_t)tp_runs_of(asker), answers, error);
    if (!head)
        return false;
    head[0].whole = asker->in_band ? (int32_t)band_words : 0;
    head[1].whole = layers > 1 ? (int32_t)tally.answer_words : 0;
    tally.answers = *answers + 2;

    tp_tally_method methods[3] = {TP_TALLY_NONE};
    choose_methods(graph, asker, &tally, methods);
    for (; methods[tally.round]; tally.round++) {
        tally.method = methods[tally.round];
        tally.turn = 4 * count_parts_before(graph->chain, tally.asker) +
                     2 * (question->kind != TP_ASKS_SUMMARY) + tally.round + 1;
        tally.is_last = !methods[tally.round + 1];
        if (!add_tally(graph, asker, tally, error))
            return false;
    }
    return true;
}

bool tp_add_question(tp_graph *graph, const tp_node *asker, const tp_question *question,
                     size_t *answers, tp_error *error)
{
    bool is_grey = asker->input_facts & TP_GREY && asker->input_values.channels < 3;
    const tp_tally tally = {
        .question = *question,
        .asker = asker->stage->id,
        .colours = is_grey || question->kind == TP_ASKS_EQUALISATION ? 1 : 3,
        .has_alpha = question->kind == TP_ASKS_SUMMARY && !(asker->input_facts & TP_OPAQUE),
    };
    return add_tallies(graph, asker, tally, answers, error);
}

bool tp_add_measure(tp_graph *graph, int result, tp_values values, tp_error *error)
{
    const tp_node *input = &graph->nodes[result];
    const tp_layout *output = &graph->spec.output.layout;
    tp_node node = {.layout = input->layout,
                    .facts = input->facts,
                    .stage = &passing,
                    .in_band = input->in_band,
                    .bands = input->bands,
                    .inputs = {tp_halo_need(result, 0, 0)},
                    .input_count = 1,
                    .input_facts = input->facts,
                    .input_values = values,
                    .point = true};
    node.shapes[TP_VARIANT_GPU] = (tp_shape){.group = {32, 4}, .block = {32, 16}};
    node.shapes[TP_VARIANT_CPU] = (tp_shape){.group = {1, 1}, .block = {256, 16}};
    tp_tally tally = {.question = tp_question_of_channels(),
                      .asker = TP_RESULT_ASKER,
                      .colours = node.in_band || tp_is_grey(output) ? 1 : 3,
                      .has_alpha = !node.in_band && tp_has_alpha(output)};
    tally.question.over_all = graph->spec.measures == TP_MEASURES_ALL;
    if (!add_tallies(graph, &node, tally, &node.answers, error))
        return false;
    tp_graph_add(graph, &node);
    return true;
}
