#include "formats/metadata/bands.h"

#include "formats/metadata/affine.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

bool tp_calibration_set(tp_calibration *calibration, const char *name, const char *text)
{
    bool is_scale = strcasecmp(name, "scale") == 0, is_unit = strcasecmp(name, "unittype") == 0;
    if (!is_scale && !is_unit && strcasecmp(name, "offset") != 0)
        return false;
    if (!calibration->stated)
        *calibration = (tp_calibration){.stated = true, .scale = 1};
    double *number = is_scale ? &calibration->scale : &calibration->offset;
    if (is_unit)
        calibration->unit = *text ? text : NULL;
    else if (!tp_read_numbers(text, number, 1))
        *number = NAN;
    /* Some programs write these two for every band, and mean nothing by them. */
    calibration->stated = calibration->scale != 1 || calibration->offset != 0 || calibration->unit;
    return true;
}

bool tp_same_calibration(const tp_calibration *a, const tp_calibration *b)
{
    if (!a->stated || !b->stated)
        return a->stated == b->stated;
    return a->scale == b->scale && a->offset == b->offset &&
           strcmp(a->unit ? a->unit : "", b->unit ? b->unit : "") == 0;
}

/* In linear light, integers pass through the sRGB curve and floats do not. */
static bool bends_values(const tp_change *change)
{
    return change->linear && (tp_basic_depth(change->from.depth) == TP_DEPTH_F32) !=
                                 (tp_basic_depth(change->to.depth) == TP_DEPTH_F32);
}

static double depth_ratio(const tp_change *change)
{
    return tp_full_scale(change->to.depth) / tp_full_scale(change->from.depth);
}

tp_band_source tp_source_of_band(const tp_metadata *metadata, const tp_change *change, int band)
{
    const tp_layout *from = &change->from, *to = &change->to;
    int converted = metadata->converted_bands;
    int colours = converted ? converted : tp_is_grey(from) ? 1 : 3;
    double decoded = metadata->decoded_gain != 0 ? metadata->decoded_gain : 1;
    tp_band_source source = {
        .count = 1, .is_linear = !bends_values(change), .gain = decoded * change->gain};
    if (band >= to->channels) {
        source.first = colours + tp_has_alpha(from) + band - to->channels;
        source.count = band - to->channels < from->bands;
    } else if (tp_has_alpha(to) && band == to->channels - 1) {
        source.first = colours;
        source.count = tp_has_alpha(from);
        source.is_linear = true;
        source.gain = decoded * depth_ratio(change);
    } else if (converted || (colours == 3 && (tp_is_grey(to) || change->makes_grey))) {
        source.count = colours;
        source.is_mixed = true;
        source.is_linear &= !converted;
    } else if (colours == 3) {
        source.first = band;
    } else if (metadata->decoded_white != 0) {
        source.gain = -source.gain;
        source.bias = metadata->decoded_white * change->gain;
    }
    if (source.first + source.count > TP_MAX_SAMPLES || change->rescales)
        source.count = 0;
    source.is_linear &= !change->rescales;
    return source;
}

tp_calibration tp_calibration_follow(const tp_calibration stored[TP_MAX_SAMPLES],
                                     const tp_band_source *source, const tp_change *change,
                                     tp_text *lost)
{
    bool stated = false, holds = source->is_linear && !change->mixes_calibrations;
    for (int i = source->first; i < source->first + source->count; i++) {
        stated |= stored[i].stated;
        holds &= tp_same_calibration(&stored[i], &stored[source->first]);
    }
    if (!stated)
        return (tp_calibration){0};
    tp_calibration result = stored[source->first];
    holds &= !change->loses_offset || result.offset == 0;
    result.scale /= source->gain;
    result.offset -= result.scale * source->bias;
    if (holds && isfinite(result.scale) && isfinite(result.offset))
        return result;
    tp_list_name(lost, TP_CALIBRATION_NAME);
    return (tp_calibration){0};
}

/* pCAL takes a sample as a share of its full scale, so it holds at any depth unless counts are
 * kept. Its equation's type follows the keyword and two limits, and only type 0 is a line. */
void tp_pcal_adapt(tp_metadata *metadata, const tp_change *change, tp_text *lost)
{
    tp_item *item = tp_metadata_find(metadata, TP_ITEM_PNG_CHUNK, "pCAL");
    if (!item)
        return;
    size_t type_at = strlen((const char *)item->data) + 9;
    bool is_line = type_at < item->size && item->data[type_at] == 0;
    bool mixed = !tp_is_grey(&change->from) && (tp_is_grey(&change->to) || change->makes_grey);
    if (change->gain != depth_ratio(change) || bends_values(change) || (mixed && !is_line) ||
        change->mixes_calibrations || change->loses_offset || change->rescales) {
        tp_list_name(lost, TP_CALIBRATION_NAME);
        tp_metadata_remove(metadata, item);
        return;
    }
    if (item->chunk) /* which has the type, so the name serves only for warnings */
        snprintf(item->name, sizeof item->name, "%s (pCAL)", TP_CALIBRATION_NAME);
}
