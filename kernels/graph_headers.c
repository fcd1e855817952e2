/* The nodes' headers. They come before all data, so that their distances, which the code names,
 * never change. */
#include "kernels/fill.h"

static size_t words_of(const tp_stage *stage)
{
    return TP_HEADER_ARGUMENTS + (size_t)stage->filter.slot_count;
}

size_t tp_header_words(const tp_stage *stage)
{
    size_t words = 0;
    for (const tp_stage *part = stage->first; part; part = part->next)
        words += (size_t)part->most_nodes * words_of(part);
    return words;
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

unsigned tp_inputs_without_alpha(const tp_graph *graph, const tp_node *node,
                                 unsigned (*kind)(unsigned facts))
{
    unsigned inputs = 0;
    for (int i = 0; i < node->input_count; i++) {
        int input = node->inputs[i].node;
        inputs |= (unsigned)(input < 0 || kind(graph->nodes[input].facts) & TP_NO_ALPHA) << i;
    }
    return inputs;
}

static void fill_storage(tp_graph *graph)
{
    const tp_node *input = graph->nodes, *output = tp_graph_output(graph);
    const size_t words[] = {
        input->layout.depth,  (size_t)input->layout.channels,  graph->srgb[input->layout.depth],
        output->layout.depth, (size_t)output->layout.channels, tp_true_facts(output->facts)};
    for (int i = 0; i < TP_COUNT(words); i++)
        graph->table.words[TP_INPUT_STORAGE + i].whole = (int32_t)words[i];
}

void tp_graph_fill_headers(tp_graph *graph)
{
    if (graph->is_general)
        fill_storage(graph);
    size_t next = TP_FIRST_HEADER;
    for (int n = graph->source_count; n < graph->node_count; n++) {
        tp_node *node = &graph->nodes[n];
        const tp_stage *stage = node->stage;
        if (!stage)
            continue;
        node->header = next;
        next += words_of(stage);
        tp_word *header = graph->table.words + node->header;
        header[TP_HEADER_WIDTH].whole = graph->nodes[node->inputs[0].node].layout.width;
        header[TP_HEADER_HEIGHT].whole = graph->nodes[node->inputs[0].node].layout.height;
        header[TP_HEADER_HALO].whole = stage->halo;
        header[TP_HEADER_BORDER].whole = (int32_t)graph->spec.border;
        header[TP_HEADER_DATA].whole = (int32_t)node->data;
        header[TP_HEADER_REPEAT].whole = node->repeat;
        header[TP_HEADER_PIXEL_WIDTH].real = node->pixel_size[0];
        header[TP_HEADER_PIXEL_HEIGHT].real = node->pixel_size[1];
        header[TP_HEADER_CHANNEL_TERMS].whole = (int32_t)node->channel_terms;
        header[TP_HEADER_SUMMARY].whole = (int32_t)node->summary;
        header[TP_HEADER_ANSWERS].whole = (int32_t)node->answers;
        header[TP_HEADER_FACTS].whole =
            (int32_t)(tp_true_facts(node->input_facts) |
                      tp_inputs_without_alpha(graph, node, tp_true_facts) << 4);
        header[TP_HEADER_REACH_Z].whole = node->reach_z;
        fill_arguments(graph, node, header + TP_HEADER_ARGUMENTS);
    }
}
