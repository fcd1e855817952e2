#include "pipeline/files/fit.h"

#include "formats/common/settings.h"
#include "formats/png/png.h"

#include <math.h>
#include <stdlib.h>

static const char *const channel_names[] = {"", "grey", "greya", "rgb", "rgba"};

/* For each depth and each count of channels: itself, then what loses least. */
static const int next_best_depths[][4] = {
    [TP_DEPTH_U8] = {TP_DEPTH_U8, TP_DEPTH_U16, TP_DEPTH_F32, TP_DEPTH_S16},
    [TP_DEPTH_U16] = {TP_DEPTH_U16, TP_DEPTH_F32, TP_DEPTH_S16, TP_DEPTH_U8},
    [TP_DEPTH_S16] = {TP_DEPTH_S16, TP_DEPTH_F32, TP_DEPTH_U16, TP_DEPTH_U8},
    [TP_DEPTH_F32] = {TP_DEPTH_F32, TP_DEPTH_S16, TP_DEPTH_U16, TP_DEPTH_U8},
};
static const int next_best_channels[][4] = {
    {0}, {1, 2, 3, 4}, {2, 4, 1, 3}, {3, 4, 1, 2}, {4, 3, 2, 1}};

static int first_held(const int choices[4], unsigned held)
{
    int i = 0;
    while (i < 3 && !(held & 1U << choices[i]))
        i++;
    return choices[i];
}

bool tp_fit_output(const tp_image_desc *input, const tp_layout *from, const tp_metadata *metadata,
                   const tp_format *format, const char *name, tp_observer *observer,
                   tp_options *options, tp_error *error)
{
    if (options->depth && !(format->depths & 1U << options->depth))
        return tp_misuse(error, "%s: %s cannot hold depth %s", name, format->name,
                         tp_depth_name(options->depth));
    if (options->channels && !(format->channels & 1U << options->channels))
        return tp_misuse(error, "%s: %s cannot hold the channels %s", name, format->name,
                         channel_names[options->channels]);
    if (!options->depth && format->depths & 1U << from->depth)
        options->depth = from->depth;
    if (!options->depth) {
        options->depth =
            (tp_depth)first_held(next_best_depths[tp_basic_depth(from->depth)], format->depths);
        if (options->depth != from->depth && options->depth != TP_DEPTH_F32 &&
            from->depth != TP_DEPTH_U8 && !metadata->film.is_linear)
            tp_warn(observer, "%s: %s cannot hold depth %s, so it gets depth %s", name,
                    format->name, tp_depth_name(from->depth), tp_depth_name(options->depth));
    }
    if (!options->channels && !(format->holds & TP_HOLDS_BANDS)) {
        options->channels = first_held(next_best_channels[from->channels], format->channels);
        if (tp_has_alpha(from) && options->channels % 2)
            tp_warn(observer, "%s: %s has no alpha, so the image is put over white", name,
                    format->name);
    }
    if (options->channels && from->bands)
        tp_warn(observer, "%s: it has only the %s channels, and not the further bands (%d)", name,
                channel_names[options->channels], from->bands);
    /* Where the value could not be marked anyway, one that does not fit need not stop the job. */
    double nodata =
        options->depth == metadata->stored_depth ? metadata->stored_nodata : input->nodata;
    if (!options->has_nodata && input->has_nodata &&
        (format->holds & TP_HOLDS_NODATA || tp_is_sample(nodata, options->depth))) {
        options->has_nodata = true;
        options->nodata = nodata;
    }
    return true;
}

void tp_fit_result_nodata(tp_run *run, const tp_image_desc *input, const tp_format *format,
                          tp_depth depth, tp_options *options)
{
    const tp_stage_result result = tp_chain_result(run->chain);
    bool is_marked = !result.needs_holes && format && format->holds & TP_HOLDS_NODATA;
    if (run->options.has_nodata)
        return;
    if (result.has_nodata && (input->has_nodata || is_marked) &&
        tp_is_sample(result.nodata, depth)) {
        options->has_nodata = true;
        options->nodata = result.nodata;
    } else if (options->has_nodata && options->nodata == 0 && !tp_is_float(depth) &&
               tp_chain_rescales(run->chain, false)) {
        tp_warn(&run->observer,
                "the input's nodata is 0, so a result of 0 is written as 1; for a mask, "
                "choose another value with the option nodata");
    }
}

void tp_fit_mask(const tp_format *format, const char *name, tp_run *run, tp_image_desc *output)
{
    tp_layout *layout = &output->layout;
    int with_alpha = layout->channels + layout->channels % 2;
    output->has_mask = format->holds & TP_HOLDS_MASK;
    layout->bands += output->has_mask;
    if (!output->has_mask && !run->options.channels && format->channels & 1U << with_alpha)
        layout->channels = with_alpha;
    output->masks_alpha = !output->has_mask && tp_has_alpha(layout);
    if (!output->has_mask && !output->masks_alpha)
        tp_warn(&run->observer,
                "%s: it has no mask or alpha, so what the mask hid is written as %s", name,
                output->has_nodata           ? "nodata"
                : tp_is_float(layout->depth) ? "NaN"
                                             : "0");
}

void tp_fit_decoders(const tp_format *format, tp_run *run)
{
    const tp_options *options = &run->options;
    bool moves = tp_chain_only_moves(run->chain) && !options->stack && !options->iterate &&
                 !options->channels && !options->has_nodata && !options->profile;
    tp_format held = format ? tp_format_with_codec(format, options->codec) : (tp_format){0};
    run->kept_depths = !moves ? 0 : format ? held.depths : TP_ALL_DEPTHS;
    run->kept_depths &= options->depth ? 1U << options->depth : TP_ALL_DEPTHS;
    if (moves && !options->depth && (!format || format->is_physical))
        run->kept_depths |= TP_KEEPS_UNSCALED;
    bool holds_form = moves && !options->depth && (!format || held.holds & TP_HOLDS_FORM);
    float fill_alpha = tp_least_fill_alpha(run->chain);
    run->keeps_form = holds_form && fill_alpha >= 1;
    run->keeps_inks = holds_form && isinf(fill_alpha);
    bool is_light = format && format->holds & TP_HOLDS_LIGHT;
    run->keeps_premultiplied = holds_form || (moves && is_light);
    run->shows_display = format && format->is_video;
    /* Another format that holds halves would take them for its default depth. */
    run->takes_halves = !options->stack && !options->iterate &&
                        (!format || is_light || !(format->depths & 1U << TP_DEPTH_F16));
}

static uint16_t nearest_entry(const tp_item *palette, const float colour[4])
{
    const uint16_t *table = (const uint16_t *)palette->data;
    size_t entries = palette->size / 3 / sizeof *table, nearest = 0;
    double least = INFINITY;
    for (size_t i = 0; i < entries; i++) {
        double distance = 0;
        for (size_t c = 0; c < 3; c++)
            distance += pow(table[c * entries + i] / (double)UINT16_MAX - colour[c], 2);
        nearest = distance < least ? i : nearest;
        least = fmin(least, distance);
    }
    return (uint16_t)nearest;
}

tp_sample_form tp_form_for_fills(const tp_chain *chain, const tp_metadata *metadata)
{
    const tp_item *palette = tp_metadata_find(metadata, TP_ITEM_TIFF_TAG, TP_PALETTE_NAME);
    tp_sample_form form = {0};
    if (isinf(tp_least_fill_alpha(chain)))
        return form;
    form.is_indexed = metadata->form.indexed && palette;
    form.is_inverted = metadata->form.inverted;
    form.is_premultiplied = metadata->form.premultiplied;
    for (int i = 0; form.is_indexed && i < chain->count; i++)
        form.indices[i] =
            chain->stages[i]->fill ? nearest_entry(palette, chain->stages[i]->fill) : 0;
    const char *digits = metadata->nodata_text.text;
    form.has_nodata_bits = *digits && (metadata->stored_depth == TP_DEPTH_U64 ||
                                       metadata->stored_depth == TP_DEPTH_S64);
    form.nodata_bits = form.has_nodata_bits ? strtoull(digits, NULL, 10) : 0;
    return form;
}

void tp_warn_of_colour_model(tp_run *run, const tp_metadata *metadata, const tp_format *from,
                             const tp_format *to, const char *name)
{
    if (metadata->converted_model && from == to && tp_chain_only_moves(run->chain) &&
        !run->options.channels && !run->options.profile)
        tp_warn(&run->observer, "%s: its samples are RGB, and not the input's %s", name,
                metadata->converted_model);
}

bool tp_fit_to_target(const char *target, const tp_options *options, const tp_yuv *input,
                      tp_layout *result, tp_yuv *output)
{
    *output = (tp_yuv){0};
    tp_error error;
    const tp_format *format = tp_format_for_output(options->format, target, &tp_png_format, &error);
    if (!format)
        return false;
    tp_options fitted = *options;
    fitted.on_warning = NULL;
    tp_observer quiet;
    tp_observer_init(&quiet, &fitted);
    const tp_format held = tp_format_with_codec(format, options->codec);
    if (!tp_fit_output(&(tp_image_desc){.layout = *result}, result, &(tp_metadata){0}, &held,
                       target, &quiet, &fitted, &error))
        return false;
    tp_layout saved = tp_asked_output(result, &fitted).layout;
    *result = (tp_layout){result->width, result->height, saved.channels, saved.depth, saved.bands};
    const tp_container_writer writer = {.format = format,
                                        .path = target,
                                        .observer = &quiet,
                                        .settings = tp_settings_for(options, format, 0)};
    tp_container_choose_yuv(&writer, result, input, (tp_cicp){0}, output);
    return true;
}

/* Floats may be linear light, which gets its curve only on the way into a file. */
void tp_store_as_target(const tp_run *run, const tp_layout *made, tp_graph_spec *spec)
{
    const char *target = tp_hooks_of(run->context)->target;
    tp_layout saved = *made;
    if (target && !tp_is_float(spec->sources->layout.depth) &&
        tp_fit_to_target(target, &run->options, &spec->sources->yuv, &saved, &spec->output.yuv) &&
        spec->output.yuv.bits)
        spec->output.layout = saved;
}
