/* Jansson's json_pack and its functions that end in _new take over their values, and fail on NULL.
 * So a lack of memory anywhere shows in the result. */
#include "formats/zarr/ngff.h"

#include "base/samples.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void tp_ngff_dimensions(const tp_volume *volume, char dimensions[TP_NGFF_MOST_DIMENSIONS + 1])
{
    const int *size = volume->axes.size;
    bool has_t = size[TP_PLANE_T] > 1 || volume->named & 1U << TP_PLANE_T || volume->is_open_ended;
    bool has_c = tp_volume_depth(volume) > 1 || volume->named & 1U << TP_PLANE_C;
    bool has_z = size[TP_PLANE_Z] > 1 || volume->named & 1U << TP_PLANE_Z;
    snprintf(dimensions, TP_NGFF_MOST_DIMENSIONS + 1, "%s%s%syx", has_t ? "t" : "",
             has_c ? "c" : "", has_z ? "z" : "");
}

/* Returns the list, or frees it and returns NULL. */
static json_t *append(json_t *list, json_t *value)
{
    if (json_array_append_new(list, value) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static tp_measure_axis measure_of(char letter)
{
    static const char letters[] = "xyztc";
    return (tp_measure_axis)(strchr(letters, letter) - letters);
}

static json_t *make_axes(const tp_volume *volume, const char *dimensions)
{
    json_t *axes = json_array();
    for (const char *letter = dimensions; *letter; letter++) {
        bool has_unit = *letter != 'c' && volume->step[measure_of(*letter)] > 0;
        const char *type = *letter == 'c' ? "channel" : *letter == 't' ? "time" : "space";
        const char *unit = !has_unit ? NULL : *letter == 't' ? "second" : "micrometer";
        axes = append(axes, json_pack("{ss#ssss*}", "name", letter, 1, "type", type, "unit", unit));
    }
    return axes;
}

/* A mean of four pixels lies between their centres. */
static json_t *make_dataset(const tp_ngff_output *output, const char *dimensions, int level)
{
    const tp_volume *volume = output->volume;
    json_t *scale = json_array(), *translation = json_array();
    for (const char *letter = dimensions; *letter; letter++) {
        tp_measure_axis axis = measure_of(*letter);
        double step = 1, origin = 0, factor = axis <= TP_MEASURE_Y ? ldexp(1, level) : 1;
        if (axis < TP_MEASURES) {
            step = volume->step[axis] > 0      ? volume->step[axis]
                   : volume->spacing[axis] > 0 ? volume->spacing[axis]
                                               : 1;
            origin = volume->origin[axis] + (output->is_nearest ? 0 : step * (factor - 1) / 2);
        }
        scale = append(scale, json_real(step * factor));
        translation = append(translation, json_real(origin));
    }
    return json_pack("{sss[{ssso}{ssso}]}", "path", tp_number_text(level).text,
                     "coordinateTransformations", "type", "scale", "scale", scale, "type",
                     "translation", "translation", translation);
}

/* Floats have no limits, so they are shown from 0 to 1. */
static json_t *make_window(const tp_volume_channel *channel, tp_depth depth)
{
    bool is_signed = tp_is_signed_integer(depth), is_float = tp_is_float(depth);
    double most = is_float ? 1 : ldexp(1, 8 * (int)tp_sample_bytes(depth) - is_signed) - 1;
    double least = is_signed ? -most - 1 : 0;
    const double *shown = channel->shown;
    bool is_stated = shown[0] < shown[1] && isfinite(shown[0]) && isfinite(shown[1]);
    double start = is_stated ? shown[0] : least, end = is_stated ? shown[1] : most;
    /* A window that fills its limits counts as not stated, so those of floats leave room. */
    double room = is_float && is_stated ? (end - start) / 2 : 0;
    return json_pack("{sfsfsfsf}", "min", fmin(least, start), "max", fmax(most, end + room),
                     "start", start, "end", end);
}

static json_t *make_channel(const tp_ngff_output *output, int index)
{
    const tp_volume *volume = output->volume;
    tp_volume_channel channel = tp_channel_at(volume, index);
    int sample = index % volume->samples;
    bool is_rgb = volume->pixel_channels >= 3 && sample < 3;
    const char *usual = tp_sample_name(volume->pixel_channels, sample);
    const char *name = !*channel.name && usual ? usual : channel.name;
    unsigned rgb = (unsigned)(channel.colour[0] << 16 | channel.colour[1] << 8 | channel.colour[2]);
    char colour[8];
    snprintf(colour, sizeof colour, "%06X",
             is_rgb               ? 0xff0000U >> 8 * sample
             : channel.has_colour ? rgb
                                  : 0xffffffU);
    return json_pack("{ss*sssbso}", "label", *name ? name : NULL, "color", colour, "active",
                     is_rgb || volume->samples == 1 || sample == 0, "window",
                     make_window(&channel, output->depth));
}

static bool says_more_of_channels(const tp_volume *volume)
{
    bool says = volume->pixel_channels > 1;
    for (int i = 0; i < volume->channel_count; i++) {
        const tp_volume_channel *channel = &volume->channels[i];
        says |= *channel->name || channel->has_colour || channel->shown[0] < channel->shown[1];
    }
    return says && tp_volume_depth(volume) <= TP_MOST_CHANNELS;
}

static json_t *make_ome(const tp_ngff_output *output)
{
    const tp_volume *volume = output->volume;
    char dimensions[TP_NGFF_MOST_DIMENSIONS + 1];
    tp_ngff_dimensions(volume, dimensions);
    json_t *datasets = json_array();
    for (int level = 0; level < output->level_count; level++)
        datasets = append(datasets, make_dataset(output, dimensions, level));
    bool is_old = output->zarr_format == 2;
    json_t *ome = json_pack("{ss*s[{ss*sssososss{ssssss}}]}", "version", is_old ? NULL : "0.5",
                            "multiscales", "version", is_old ? "0.4" : NULL, "name",
                            *volume->name ? volume->name : TP_NGFF_NO_NAME, "axes",
                            make_axes(volume, dimensions), "datasets", datasets, "type",
                            output->is_nearest ? "nearest" : "mean", "metadata", "description",
                            "Each level halves the width and height of the one before.", "method",
                            "tilepipe", "version", TP_VERSION);
    if (!says_more_of_channels(volume))
        return ome;
    json_t *channels = json_array();
    for (int i = 0; i < tp_volume_depth(volume); i++)
        channels = append(channels, make_channel(output, i));
    if (json_object_set_new(ome, "omero", json_pack("{so}", "channels", channels)) == 0)
        return ome;
    json_decref(ome);
    return NULL;
}

bool tp_ngff_write(const tp_ngff_output *output, tp_text *text, tp_error *error)
{
    const tp_volume *volume = output->volume;
    bool is_old = output->zarr_format == 2;
    json_t *root = is_old ? make_ome(output)
                          : json_pack("{sisss{so}}", "zarr_format", 3, "node_type", "group",
                                      "attributes", "ome", make_ome(output));
    json_t *attributes = is_old ? root : json_object_get(root, "attributes");
    bool ok = root && (volume->samples == 1 ||
                       json_object_set_new(attributes, TP_NGFF_OWN_KEY,
                                           json_pack("{sisi}", "samples", volume->samples,
                                                     "channels", volume->pixel_channels)) == 0);
    char *made = ok ? json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(14)) : NULL;
    if (made)
        tp_text_printf(text, "%s\n", made);
    ok = made && !text->failed;
    free(made);
    json_decref(root);
    return ok || tp_no_memory(error);
}
