#include "formats/microscopy/volumes.h"

#include "formats/metadata/gdal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Gives each sample of the decoded layout a channel. The file names either its samples, or only its
 * planes. */
static bool spread_over_samples(tp_volume *volume, const tp_metadata *metadata, int samples,
                                tp_error *error)
{
    tp_volume stated = *volume;
    int planes = TP_DIV_UP(stated.channel_count, stated.samples);
    int stored = metadata->picked.count ? metadata->picked.of : samples;
    *volume = tp_volume_without_channels(&stated);
    volume->samples = samples;
    bool ok = true;
    for (int i = 0; ok && i < TP_MIN((int64_t)planes * samples, TP_MOST_CHANNELS); i++) {
        int sample = metadata->picked.count ? metadata->picked.samples[i % samples] : i % samples;
        tp_volume_channel *channel = tp_volume_add_channel(volume, error);
        ok = channel != NULL;
        if (ok && stated.samples == stored)
            *channel = tp_channel_at(&stated, (int64_t)(i / samples) * stored + sample);
        else if (ok && stated.samples == 1)
            memcpy(channel->name, stated.channels[i / samples].name, sizeof channel->name);
    }
    tp_volume_free(&stated);
    return ok;
}

static bool read_description(tp_volume *volume, const tp_description *description, int series,
                             tp_error *error)
{
    *volume = (tp_volume){.samples = 1};
    if (description && description->dialect) {
        memcpy(volume->step, description->pixel_size, sizeof description->pixel_size);
        volume->step[TP_MEASURE_T] = description->interval;
        if (description->dialect->describe &&
            !description->dialect->describe(description, series, volume, error))
            return false;
    }
    for (int axis = 0; axis < TP_MEASURES; axis++) {
        if (!(volume->step[axis] > 0 && isfinite(volume->step[axis])))
            volume->step[axis] = 0;
        if (!isfinite(volume->origin[axis]))
            volume->origin[axis] = 0;
    }
    return true;
}

bool tp_volume_of_planes(tp_volume *volume, const tp_description *description, int series,
                         tp_error *error)
{
    if (!read_description(volume, description, series, error))
        return false;
    volume->channel_count = TP_DIV_UP(volume->channel_count, volume->samples);
    for (int c = 1; c < volume->channel_count; c++)
        volume->channels[c] = volume->channels[(size_t)c * (size_t)volume->samples];
    volume->samples = volume->pixel_channels = 1;
    return true;
}

bool tp_volume_of_input(tp_volume *volume, const tp_description *description, int series,
                        const tp_metadata *metadata, const tp_layout *layout, tp_error *error)
{
    if (!read_description(volume, description, series, error))
        return false;
    volume->pixel_channels = layout->channels;
    return spread_over_samples(volume, metadata, tp_samples_of(layout), error) &&
           (volume->channel_count > 0 || tp_gdal_name_bands(metadata, volume, error));
}

const char *tp_volume_plane_name(const tp_volume *volume, int c)
{
    int64_t first = (int64_t)c * volume->samples;
    const char *name = first < volume->channel_count ? volume->channels[first].name : "";
    for (int i = 1; i < volume->samples; i++) {
        if (strcmp(tp_channel_at(volume, first + i).name, name) != 0)
            return NULL;
    }
    return name;
}

/* The step along an axis, with or without a unit. */
static double *step_of(tp_volume *volume, int axis)
{
    return volume->step[axis] > 0 ? &volume->step[axis] : &volume->spacing[axis];
}

static void follow_pixels(tp_volume *volume, const tp_change *change, bool is_turned, tp_text *lost)
{
    tp_pixel_map map = tp_pixel_map_from_centre(tp_pixel_map_of(change));
    bool has_unit = volume->step[0] > 0 || volume->step[1] > 0;
    double *steps = has_unit ? volume->step : volume->spacing, resolution[2];
    for (int axis = 0; axis < 2; axis++) {
        if (tp_pixel_map_turns(&map) && volume->origin[axis] != 0)
            tp_list_name(lost, "the origin");
        volume->origin[axis] =
            tp_pixel_map_turns(&map) ? 0 : volume->origin[axis] + map.start[axis] * steps[axis];
        resolution[axis ^ is_turned] = steps[axis] > 0 ? 1 / steps[axis] : 0;
    }
    if (!tp_resolution_follow(resolution, &change->transform))
        tp_list_name(lost, "the size of the pixels");
    for (int axis = 0; axis < 2; axis++)
        steps[axis] = resolution[axis] > 0 ? 1 / resolution[axis] : 0;
}

static void follow_planes(tp_volume *volume, const tp_part *part, tp_plane_axis axis, tp_text *lost)
{
    int measure = axis == TP_PLANE_Z ? TP_MEASURE_Z : TP_MEASURE_T, stride = part->stride[axis];
    double *step = step_of(volume, measure), *origin = &volume->origin[measure];
    if (part->start[axis] < 0 || !part->has_axes) {
        volume->named &= ~(1U << axis);
        *step = *origin = 0;
        return;
    }
    if (stride == 0 && volume->step[measure] > 0)
        tp_list_name(lost, tp_uneven_name(axis));
    if (stride < 0 && *origin != 0)
        tp_list_name(lost, "the origin");
    *origin = stride > 0 ? *origin + part->start[axis] * *step : 0;
    *step *= abs(stride);
}

static bool follow_channels(tp_volume *volume, const tp_part *part, tp_text *lost, tp_error *error)
{
    const tp_change *change = &part->change;
    tp_volume old = *volume;
    int samples = tp_samples_of(&change->to);
    bool keeps_samples = samples == old.samples && (samples == 1 || !change->rescales) &&
                         change->to.channels == old.pixel_channels;
    *volume = tp_volume_without_channels(&old);
    volume->samples = samples;
    volume->pixel_channels = change->to.channels;
    int64_t count = old.channel_count ? (int64_t)part->size[TP_PLANE_C] * samples : 0;
    bool ok = true, is_lost = count > 0 && part->start[TP_PLANE_C] < 0;
    for (int i = 0; ok && part->start[TP_PLANE_C] >= 0 && i < TP_MIN(count, TP_MOST_CHANNELS);
         i++) {
        int c = tp_part_place(part, TP_PLANE_C, i / samples);
        tp_volume_channel *channel = tp_volume_add_channel(volume, error);
        ok = channel != NULL;
        if (ok && keeps_samples) {
            *channel = tp_channel_at(&old, (int64_t)c * samples + i % samples);
            for (int end = 0; end < 2; end++)
                channel->shown[end] *= change->rescales ? 0 : part->gain;
        } else if (ok) {
            const char *name = tp_volume_plane_name(&old, c);
            tp_copy_name(channel->name, name ? name : "");
            is_lost |= !name;
        }
    }
    if (is_lost)
        tp_list_name(lost, "the names of the channels");
    tp_volume_free(&old);
    return ok;
}

bool tp_volume_follow(tp_volume *volume, const tp_part *part, const tp_axes *order, bool is_turned,
                      tp_text *lost, tp_error *error)
{
    volume->axes = (tp_axes){0};
    volume->is_open_ended = part->count == 0;
    for (int i = 0; i < TP_AXES; i++) {
        volume->axes.size[i] = TP_MAX(part->size[i], 1);
        volume->axes.order[i] = order->size[0] ? order->order[i] : (tp_plane_axis)i;
    }
    follow_pixels(volume, &part->change, is_turned, lost);
    follow_planes(volume, part, TP_PLANE_Z, lost);
    follow_planes(volume, part, TP_PLANE_T, lost);
    if (part->change.strip)
        *volume->name = '\0';
    return follow_channels(volume, part, lost, error);
}
