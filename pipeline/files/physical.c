#include "pipeline/files/physical.h"

#include "pipeline/files/job.h"

#include <math.h>

bool tp_chain_stretches(const tp_chain *chain)
{
    bool found = false;
    for (int i = 0; i < chain->count + chain->before_count; i++)
        found |= chain->stages[i]->filter.stretches;
    return found;
}

static bool computes(const tp_run *run)
{
    return !tp_chain_only_moves(run->chain) || tp_is_image_job(&run->options);
}

bool tp_fit_physical_depth(const tp_run *run, const tp_image_desc *input, const tp_format *format,
                           tp_options *options)
{
    bool holds_floats = !format || format->depths & 1U << TP_DEPTH_F32;
    if (input->is_physical && !options->depth && computes(run) && holds_floats &&
        !tp_chain_result(run->chain).depth)
        options->depth = TP_DEPTH_F32;
    return input->is_physical && holds_floats &&
           tp_is_float(options->depth ? options->depth : input->layout.depth);
}

static bool holds_all(tp_depth to, tp_depth from)
{
    return tp_is_float(to) || (!tp_is_float(from) && tp_full_scale(to) >= tp_full_scale(from) &&
                               tp_is_signed_integer(to) >= tp_is_signed_integer(from));
}

bool tp_fit_physical_output(tp_run *run, const tp_image_desc *input, const tp_encoding *encoding,
                            tp_graph_spec *spec, tp_error *error)
{
    const tp_options *options = &run->options;
    const tp_format *format = encoding ? encoding->container->format : NULL;
    tp_image_desc *output = &spec->output;
    tp_depth depth = output->layout.depth;
    spec->raw |= input->is_physical; /* an iteration's snapshot does not know what it stems from */
    if ((input->is_physical || (format && format->is_physical)) && !options->has_nodata &&
        tp_is_float(depth) && !tp_is_extended(input->layout.depth))
        output->nodata = NAN;
    if (!spec->raw || options->raw)
        return true;
    if (options->linear)
        return tp_misuse(error, "FITS has physical values and no sRGB curve, so linear light does "
                                "not apply to it");
    spec->scales_output = tp_chain_stretches(run->chain);
    if (format && !spec->scales_output && !holds_all(depth, input->layout.depth))
        tp_warn(&run->observer,
                "%s: the physical values are rounded and clipped to 0..%.0f; a stage such as "
                "normalize or levels fits them into that range",
                encoding->name, tp_full_scale(depth));
    return true;
}
