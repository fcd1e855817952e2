#include "kernels/fill.h"

#include <math.h>

double tp_linear_from_srgb(double v)
{
    return v <= 0.04045 ? v / 12.92 : pow((v + 0.055) / 1.055, 2.4);
}

float tp_colour_as_seen(const tp_graph *graph, const float colour[4], int channel)
{
    if (channel < 3 && graph->spec.raw)
        return colour[channel] * (float)tp_full_scale(tp_input_depth(graph));
    return channel < 3 && graph->linear ? (float)tp_linear_from_srgb(colour[channel])
                                        : colour[channel];
}

void tp_over_white(const float colour[4], double opaque[3])
{
    for (int i = 0; i < 3; i++)
        opaque[i] = (double)colour[i] * colour[3] + (1 - colour[3]);
}

static double luma_of(const double v[3])
{
    return v[1] + 0.2126 * (v[0] - v[1]) + 0.0722 * (v[2] - v[1]);
}

/* True if the fill counts as no data. That is so of a transparent one wherever the job can say it,
 * and of a grey whose samples are the input's nodata, as black's often are. */
static bool is_hole(const tp_graph *graph, const float colour[4])
{
    const tp_image_desc *input = graph->spec.sources, *output = &graph->spec.output;
    if (colour[3] == 0)
        return input->has_nodata || input->has_mask || output->has_nodata ||
               (graph->spec.raw && tp_is_float(output->layout.depth) &&
                !tp_has_alpha(&output->layout));
    return input->has_nodata && !graph->spec.form.is_indexed && !graph->spec.form.is_inverted &&
           colour[0] == colour[1] && colour[0] == colour[2] &&
           input->nodata == rint(colour[0] * tp_full_scale(input->layout.depth));
}

/* ---- Among samples that are computed on ---- */

static void fill_with_values(const tp_graph *graph, tp_node *node, tp_word *words)
{
    const float *colour = node->stage->fill;
    bool hole = is_hole(graph, colour);
    double seen[3];
    for (int i = 0; i < 3; i++)
        words[i].real = (float)(seen[i] = hole ? NAN : tp_colour_as_seen(graph, colour, i));
    words[3].real = hole && !tp_has_alpha(&graph->spec.output.layout) ? 1 : colour[3];
    for (int band = 0; band < node->bands; band++)
        words[4 + band].real = (float)luma_of(seen);
    unsigned lost = hole ? TP_FINITE : 0;
    if (!node->in_band && words[3].real < 1)
        lost |= TP_OPAQUE | TP_NO_ALPHA;
    if (!node->in_band && (colour[0] != colour[1] || colour[0] != colour[2]))
        lost |= TP_GREY;
    node->facts &= ~tp_either_kind(lost);
    node->layout.channels = tp_channels_for(node->facts);
}

/* ---- Among samples that are only moved ---- */

/* The bits of sample `index` of a pixel of the fill, as the file stores it. */
static uint64_t stored_sample(const tp_graph *graph, const tp_stage *stage, int index)
{
    const tp_image_desc *image = graph->spec.sources;
    const tp_layout *layout = &image->layout;
    const tp_sample_form *form = &graph->spec.form;
    const float *colour = stage->fill;
    bool hole = is_hole(graph, colour), is_channel = index < layout->channels;
    bool is_alpha = tp_has_alpha(layout) && index == layout->channels - 1;
    if (image->has_mask && index == layout->channels + layout->bands - 1)
        return hole ? 0 : UINT64_MAX / UINT8_MAX;
    if (hole && !is_alpha && image->has_nodata)
        return form->has_nodata_bits ? form->nodata_bits
                                     : tp_sample_bits(image->nodata, layout->depth);
    if (hole && !is_alpha && !image->has_mask)
        return tp_sample_bits(NAN, layout->depth);
    if (form->is_indexed && index == 0)
        return form->indices[stage->number - 1];
    double rgb[3] = {colour[0], colour[1], colour[2]};
    if (is_channel && !hole && !tp_has_alpha(layout))
        tp_over_white(colour, rgb);
    double v = is_alpha ? colour[3] : is_channel && !tp_is_grey(layout) ? rgb[index] : luma_of(rgb);
    if (is_channel && !is_alpha) {
        v *= form->is_premultiplied ? colour[3] : 1;
        v = form->is_inverted ? 1 - v : v;
    }
    v *= tp_full_scale(layout->depth);
    return tp_sample_bits(tp_is_float(layout->depth) ? v : rint(v), layout->depth);
}

/* Nodes hold those bits as the samples of the source's node, which has two for one of 8 bytes. */
static tp_word moved_sample(const tp_graph *graph, const tp_stage *stage, int index)
{
    const tp_layout *held = &graph->nodes->layout;
    int parts = tp_sample_bytes(graph->spec.sources->layout.depth) == 8 ? 2 : 1;
    uint64_t bits = stored_sample(graph, stage, index / parts);
    uint32_t halves[2] = {(uint32_t)bits};
    if (parts == 2)
        memcpy(halves, &bits, sizeof halves);
    if (held->depth == TP_DEPTH_F32)
        return (tp_word){.whole = (int32_t)halves[index % parts]};
    double count = held->depth == TP_DEPTH_U8    ? (uint8_t)bits
                   : held->depth == TP_DEPTH_U16 ? (uint16_t)bits
                                                 : (int16_t)bits;
    bool is_alpha = tp_has_alpha(held) && index == held->channels - 1;
    return (tp_word){
        (float)(graph->spec.raw && !is_alpha ? count : count / tp_full_scale(held->depth))};
}

static void fill_with_bits(const tp_graph *graph, const tp_node *node, tp_word *words)
{
    const tp_stage *stage = node->stage;
    const tp_layout *held = &graph->nodes->layout;
    for (int i = 0; i < 3; i++)
        words[i] = moved_sample(graph, stage, tp_is_grey(held) ? 0 : i);
    words[3] = tp_has_alpha(held) ? moved_sample(graph, stage, held->channels - 1) : (tp_word){1};
    for (int band = 0; band < node->bands; band++)
        words[4 + band] = moved_sample(graph, stage, held->channels + band);
}

void tp_fill_words(const tp_graph *graph, tp_node *node, tp_word *words)
{
    if (graph->moves)
        fill_with_bits(graph, node, words);
    else
        fill_with_values(graph, node, words);
}
