#include "kernels/graph_stage.h"

#include "kernels/measuring.h"
#include "kernels/recipe.h"
#include "kernels/text/lexer.h"

#include <math.h>

/* Only its loops hint at how much of its halo a kernel reads, so each counts as one side of it. */
static double guess_cost(const tp_stage *stage)
{
    const double usual_cost = 32, usual_side = 16;
    const char *code = stage->filter.code;
    int loops = tp_count_word(code, "for") + tp_count_word(code, "while");
    double side = stage->filter.halo_all ? usual_side : 2 * stage->halo + 1;
    return usual_cost * pow(side, TP_MIN(loops, 2)) * (2 * stage->halo_z + 1);
}

/* `name` is what the stage or its file calls the image. */
static bool add_input(const tp_graph *graph, tp_node *node, int input, tp_image_kind kind,
                      const char *name, tp_error *error)
{
    tp_need *need = &node->inputs[node->input_count++];
    *need = node->inputs[0];
    need->node = input;
    if (input < 0)
        return true;
    const tp_node *image = &graph->nodes[input];
    need->whole |= kind == TP_IMAGE_TEXTURE;
    if (kind != TP_IMAGE_ALIKE) { /* its recipe knows what that does to the facts */
        node->point = false;
        return true;
    }
    node->facts &= tp_either_kind(image->facts | TP_NO_ALPHA);
    if (image->layout.width == node->layout.width && image->layout.height == node->layout.height)
        return true;
    return tp_misuse(error, "%s is %dx%d, but the stage's input is %dx%d", name,
                     image->layout.width, image->layout.height, node->layout.width,
                     node->layout.height);
}

static int find_image(const tp_graph *graph, const tp_chain_copy *copy, tp_argument argument)
{
    if (!argument.text || argument.number >= 0)
        return argument.text ? copy->results[(int)argument.number] : -1;
    int source = 1;
    while (strcmp(graph->nodes[source].path, argument.text) != 0)
        source++;
    return copy->sources[source];
}

/* `parts` has the result of each part so far, by its id. */
static bool add_inputs(const tp_graph *graph, tp_node *node, const tp_chain_copy *copy,
                       const tp_made_image *parts, tp_error *error)
{
    const tp_stage *stage = node->stage;
    const tp_filter *filter = &stage->filter;
    for (int i = 0; i < filter->param_count; i++) {
        tp_argument argument = stage->arguments[i];
        if (filter->params[i].kind != TP_PARAM_IMAGE ||
            add_input(graph, node, find_image(graph, copy, argument), filter->params[i].image,
                      argument.text, error))
            continue;
        if (error && argument.number < 0)
            error->status = TP_FAILED; /* the file is at fault */
        return false;
    }
    for (int i = 0; i < filter->derived_count; i++) {
        if (!add_input(graph, node, parts[stage->derived[i]->id].node, TP_IMAGE_ALIKE,
                       filter->derived[i].name, error))
            return false;
    }
    return true;
}

/* Lets a stage read `bands` further ones, and writes the terms of kernels/lib/channels.cl. */
static bool add_channels(tp_graph *graph, tp_node *node, int bands, int holder, tp_error *error)
{
    const tp_units *units = &graph->spec.units;
    const tp_values *values = &node->input_values;
    const int count = values->channels + bands;
    if (node->stage->last_channel > count)
        return tp_misuse(error, "there is no c%d; its input's channels and bands end at c%d",
                         node->stage->last_channel, count);
    node->point = false;
    if (holder >= 0) {
        node->band_input = node->input_count++;
        node->inputs[node->band_input] = node->inputs[0];
        node->inputs[node->band_input].node = holder;
    }
    tp_word *words =
        tp_table_add(&graph->table, 2 + 3 * (size_t)count, &node->channel_terms, error);
    if (!words)
        return false;
    words++->whole = count;
    words++->whole = tp_layers_of(node);
    bool has_units =
        !values->is_rescaled && (units->is_calibrated || node->stage->recipe->reads_heights);
    for (int i = 0; has_units && i < count; i++, words += 3) {
        bool is_alpha = values->channels % 2 == 0 && i == values->channels - 1;
        words[0].real =
            graph->spec.raw && !is_alpha ? 1 : (float)tp_full_scale(tp_input_depth(graph));
        words[1].real = units->has_terms ? units->terms[i][0] : 1;
        words[2].real = units->terms[i][1];
    }
    return true;
}

static bool add_questions(tp_graph *graph, tp_node *node, tp_error *error)
{
    const tp_stage *stage = node->stage;
    const tp_question summary = {TP_ASKS_SUMMARY, .over_all = stage->question.over_all};
    return (!stage->filter.measures ||
            tp_add_question(graph, node, &summary, &node->summary, error)) &&
           (!stage->question.kind ||
            tp_add_question(graph, node, &stage->question, &node->answers, error));
}

/* The stage as one node that runs its `pixel` function, still without second images. */
static tp_node plain_node(const tp_graph *graph, const tp_stage *stage, const tp_chain_copy *copy,
                          tp_made_image from)
{
    const tp_filter *filter = &stage->filter;
    const tp_node *input = &graph->nodes[from.node];
    tp_node node = {
        .layout = {input->layout.width, input->layout.height, 4, TP_DEPTH_F32, 0},
        .in_band = copy->bands > 0,
        .bands = copy->bands,
        .layers = input->layers,
        .repeat = copy->repeat,
        .facts = input->facts & tp_either_kind(filter->keeps | TP_NO_ALPHA),
        .stage = stage,
        .inputs = {tp_halo_need(from.node, stage->halo, stage->halo)},
        .input_count = 1,
        .input_facts = input->facts,
        .input_values = from.values,
        .reach_z = filter->built_in ? 0 : stage->halo_z, /* a recipe gives it to its steps */
        .point = stage->halo == 0 && !stage->halo_varies && !filter->halo_all &&
                 !filter->remembers && !tp_stage_goes_along(stage),
        .shapes = {[TP_VARIANT_GPU] = {.group = {32, 4}, .block = {32, 16}},
                   [TP_VARIANT_CPU] = {.group = {1, 1}, .block = {256, 16}}},
        .cost = guess_cost(stage),
        .pixel_size = {1, 1},
    };
    node.inputs[0].whole = filter->halo_all;
    const tp_ground ground = tp_graph_ground(graph);
    for (int axis = 0; axis < 2 && graph->spec.units.has_ground; axis++)
        node.pixel_size[axis] = (float)hypot(ground.step[0][axis], ground.step[1][axis]);
    if (stage == graph->chain->stages[0])
        node.reduction = graph->spec.sources->reduction;
    if (!node.reduction.factor)
        node.reduction = (tp_reduction){1, .full = {input->layout.width, input->layout.height}};
    return node;
}

static bool follow_recipe(tp_graph *graph, tp_node *node, tp_error *error)
{
    const tp_stage *stage = node->stage;
    const int *full = node->reduction.full;
    tp_word *data = tp_table_add(&graph->table, stage->data_count, &node->data, error);
    if (!data || !tp_stage_geometry(stage, full[0], full[1], &node->geometry, error))
        return false;
    for (size_t i = 0; i < stage->data_count; i++)
        data[i].real = stage->data[i];
    node->layout.width = node->geometry.width;
    node->layout.height = node->geometry.height;
    if (stage->recipe->add_nodes)
        return stage->recipe->add_nodes(graph, node, error);
    if (stage->recipe->add_data && !stage->recipe->add_data(graph, node, error))
        return false;
    if (stage->recipe->expand)
        stage->recipe->expand(graph, node);
    else
        tp_graph_add(graph, node);
    return true;
}

/* A part sees no further bands. */
static bool add_part(tp_graph *graph, const tp_stage *stage, const tp_chain_copy *copy,
                     tp_made_image *parts, tp_error *error)
{
    const tp_filter *filter = &stage->filter;
    tp_made_image from = stage->follows ? parts[stage->follows->id] : copy->latest;
    tp_node node = plain_node(graph, stage, copy, from);
    bool is_part = !stage->first;
    if (!add_inputs(graph, &node, copy, parts, error) || !add_questions(graph, &node, error) ||
        (filter->reads_bands && !add_channels(graph, &node, is_part ? 0 : copy->held_bands,
                                              is_part ? -1 : copy->band_holder, error)))
        return false;
    node.facts |= filter->makes | (stage->result.channels ? TP_NO_ALPHA : 0);
    node.layout.channels = tp_channels_for(node.facts);
    graph->reports |= !filter->built_in && !filter->halo_all;
    if (!follow_recipe(graph, &node, error))
        return false;
    parts[stage->id] =
        (tp_made_image){graph->node_count - 1,
                        {.channels = node.in_band             ? 1
                                     : stage->result.channels ? stage->result.channels
                                                              : from.values.channels,
                         .levels = stage->only_moves && !stage->fill ? from.values.levels : 0,
                         .is_rescaled = from.values.is_rescaled || filter->rescales}};
    return true;
}

bool tp_add_stage(tp_graph *graph, const tp_stage *stage, tp_chain_copy *copy, tp_error *error)
{
    tp_made_image parts[TP_MAX_PARTS + 1];
    graph->transform = copy->transform;
    for (const tp_stage *part = stage->first; part; part = part->next) {
        if (add_part(graph, part, copy, parts, error))
            continue;
        if (part != stage)
            tp_error_prefix(error, "%s", part->filter.name);
        return tp_fail_in(error, "%s", stage->filter.name);
    }
    copy->latest = parts[stage->id];
    copy->results[stage->position] = copy->latest.node;
    graph->transform = copy->transform =
        tp_transform_after(copy->transform, &graph->nodes[copy->latest.node].geometry);
    return true;
}
