#include "pipeline/files/linear_light.h"

#include "formats/colour/tags.h"
#include "kernels/recipe.h"

/* With linear light the kernels apply the curve themselves, and raw counts have none. */
static bool may_encode(const tp_options *options)
{
    return options->encode != TP_ENCODE_NONE && !options->linear && !options->raw;
}

bool tp_chain_has_look(const tp_chain *chain)
{
    bool found = false;
    for (int i = 0; i < chain->count + chain->before_count; i++)
        found |= chain->stages[i]->recipe->is_look;
    return found;
}

bool tp_choose_curve(tp_run *run, const tp_image_desc *input, const tp_metadata *metadata,
                     const tp_format *format, tp_image_desc *output, tp_error *error)
{
    const tp_colour_space srgb = {.cicp = TP_CICP_SRGB};
    const tp_colour_space light = {.cicp = {TP_PRIMARIES_BT709, TP_TRANSFER_LINEAR}};
    bool encodes = metadata->film.is_linear && !tp_is_float(output->layout.depth);
    bool decodes = format->holds & TP_HOLDS_LIGHT && !tp_is_float(input->layout.depth);
    bool by_default = !tp_chain_has_look(run->chain) && !metadata->film.dpx_bits;
    if (!(encodes || decodes) || !may_encode(&run->options) || output->conversion ||
        run->colours.has_target || !(by_default || run->options.encode == TP_ENCODE_SRGB))
        return true;
    return tp_colours_find(&run->colours, encodes ? &light : &srgb, encodes ? &srgb : &light, false,
                           &output->conversion, error);
}

bool tp_return_to_light(tp_run *run, tp_metadata *metadata, tp_image_desc *output, tp_error *error)
{
    int primaries = tp_space_cicp(&run->colours.target).primaries;
    bool is_wide = primaries == TP_PRIMARIES_P3 || primaries == TP_PRIMARIES_BT2020;
    const double *points = is_wide ? tp_primaries_points(primaries) : NULL;
    const tp_colour_space light = {
        .cicp = {points ? primaries : TP_PRIMARIES_BT709, TP_TRANSFER_LINEAR}};
    tp_untag(metadata);
    if (points)
        memcpy(metadata->film.points, points, sizeof metadata->film.points);
    return !may_encode(&run->options) ||
           tp_colours_find(&run->colours, &run->colours.target, &light, run->colours.target_is_grey,
                           &output->conversion, error);
}
