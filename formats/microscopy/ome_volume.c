/* Between a Pixels element and a tp_volume. */
#include "formats/microscopy/ome.h"

#include "formats/microscopy/volumes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const step_names[TP_MEASURES] = {"PhysicalSizeX", "PhysicalSizeY",
                                                    "PhysicalSizeZ", "TimeIncrement"};
static const char *const origin_names[TP_MEASURES] = {"PositionX", "PositionY", "PositionZ",
                                                      "DeltaT"};

/* `otherwise` is the size of the unit where none is stated. */
static double read_measure(const tp_xml_node *element, const char *name, int axis, double otherwise)
{
    char unit_name[32];
    snprintf(unit_name, sizeof unit_name, "%s%s", name, "Unit");
    const char *unit = tp_xml_get(element, unit_name);
    double value;
    if (!tp_parse_number(tp_xml_text(tp_xml_attribute(element, name)), &value))
        return 0;
    return value * (!unit                  ? otherwise
                    : axis == TP_MEASURE_T ? tp_seconds_in(unit)
                                           : tp_micrometres_in(unit));
}

double tp_ome_step(const tp_xml_node *pixels, tp_measure_axis axis)
{
    return read_measure(pixels, step_names[axis], axis, 1);
}

const tp_xml_node *tp_ome_image(const tp_ome *ome, int series)
{
    const tp_xml_node *root = tp_ome_child(&ome->xml.top, NULL, "OME");
    const tp_xml_node *image = tp_ome_child(root, NULL, "Image");
    for (int i = 0; image && i < series; i++)
        image = tp_ome_child(root, image, "Image");
    return image;
}

/* A colour is red, green, blue and alpha in a signed number, from its top. */
static bool read_channels(const tp_xml_node *pixels, tp_volume *volume, tp_error *error)
{
    for (const tp_xml_node *node = NULL; volume->channel_count < TP_MOST_CHANNELS &&
                                         (node = tp_ome_child(pixels, node, "Channel"));) {
        tp_volume_channel *channel = tp_volume_add_channel(volume, error);
        if (!channel)
            return false;
        tp_copy_name(channel->name, tp_xml_text(tp_xml_attribute(node, "Name")));
        double colour;
        channel->has_colour =
            tp_parse_number(tp_xml_text(tp_xml_attribute(node, "Color")), &colour) &&
            fabs(colour) <= UINT32_MAX;
        for (int i = 0; channel->has_colour && i < 3; i++)
            channel->colour[i] = (uint8_t)((uint32_t)(int64_t)colour >> (24 - 8 * i));
    }
    return true;
}

bool tp_ome_describe(const tp_description *description, int series, tp_volume *volume,
                     tp_error *error)
{
    const tp_ome *ome = description->priv;
    if (series >= description->series_count) {
        *volume = (tp_volume){.samples = 1};
        return true;
    }
    const tp_xml_node *image = tp_ome_image(ome, series);
    const tp_xml_node *pixels = tp_ome_child(image, NULL, "Pixels");
    const tp_xml_node *first = tp_ome_child(tp_ome_image(ome, 0), NULL, "Pixels");
    const struct tp_ome_plane *plane =
        ome->plane_count ? bsearch(&(tp_plane){.series = series}, ome->planes, ome->plane_count,
                                   sizeof *plane, tp_ome_compare_planes)
                         : NULL;
    for (int axis = 0; axis < TP_MEASURES; axis++) {
        /* The description has the first image's sizes, at the level that is read. */
        double stated = tp_ome_step(first, axis);
        if (series > 0)
            volume->step[axis] =
                tp_ome_step(pixels, axis) * (stated > 0 ? volume->step[axis] / stated : 1);
        /* A position without a unit is no length. */
        if (plane && volume->step[axis] > 0)
            volume->origin[axis] =
                read_measure(plane->element, origin_names[axis], axis, axis == TP_MEASURE_T);
    }
    tp_copy_name(volume->name, tp_xml_text(tp_xml_attribute(image, "Name")));
    if (!read_channels(pixels, volume, error))
        return false;
    if (ome->channels[series] == 1) /* further ones name the samples of a pixel */
        volume->samples = TP_MAX(volume->channel_count, 1);
    return true;
}

static void write_channels(tp_xml *xml, tp_xml_node *pixels, const tp_volume *volume, tp_text *lost)
{
    tp_xml_node *node = NULL;
    for (int c = 0; (node = tp_ome_child(pixels, node, "Channel")); c++) {
        const char *name = tp_volume_plane_name(volume, c);
        tp_volume_channel channel = tp_channel_at(volume, (int64_t)c * volume->samples);
        if (!name)
            tp_list_name(lost, "the names of the bands");
        else if (*name)
            tp_xml_set(xml, node, "Name", name);
        const uint8_t *rgb = channel.colour;
        uint32_t colour = (uint32_t)rgb[0] << 24 | rgb[1] << 16 | rgb[2] << 8 | 0xff;
        if (channel.has_colour && volume->samples == 1)
            tp_xml_set(xml, node, "Color", tp_number_text((int32_t)colour).text);
    }
}

static void write_positions(tp_xml *xml, tp_xml_node *pixels, const tp_volume *volume,
                            int64_t pages)
{
    static const char *const names[TP_AXES] = {"TheC", "TheZ", "TheT"};
    static const char *const units[] = {"PositionXUnit", "PositionYUnit", "PositionZUnit"};
    for (int64_t page = 0; page < pages; page++) {
        tp_plane plane = tp_volume_plane(volume, page);
        const int steps[TP_MEASURES] = {0, 0, plane.at[TP_PLANE_Z], plane.at[TP_PLANE_T]};
        tp_xml_node *node = tp_xml_add(xml, pixels, "Plane");
        for (int axis = 0; axis < TP_AXES; axis++)
            tp_xml_set(xml, node, names[axis], tp_number_text(plane.at[axis]).text);
        for (int axis = 0; axis < TP_MEASURES; axis++) {
            if (volume->step[axis] == 0)
                continue;
            double at = volume->origin[axis] + steps[axis] * volume->step[axis];
            tp_xml_set(xml, node, origin_names[axis], tp_measure_text(at).text);
            if (axis < TP_COUNT(units))
                tp_xml_set(xml, node, units[axis], "\u00b5m");
        }
    }
}

bool tp_ome_state_volume(tp_xml *xml, tp_xml_node *pixels, const tp_rewrite *rewrite)
{
    const int64_t most_positions = TP_XML_MAX_NODES / 16; /* so that it can be read again */
    const tp_description *description = rewrite->description;
    const tp_part *part = rewrite->parts;
    tp_volume volume;
    bool ok = tp_volume_of_input(&volume, description, part->series, rewrite->metadata,
                                 &part->change.from, NULL);
    bool is_store = description->dialect && !description->dialect->write;
    bool has_origin = false, is_lost = false;
    for (int axis = 0; axis < TP_MEASURES; axis++)
        has_origin |= volume.origin[axis] != 0;
    ok = ok && tp_volume_follow(&volume, part, &description->axes, description->is_turned,
                                rewrite->lost, NULL);
    bool has_room = part->count <= most_positions && !part->change.strip;
    for (int axis = 0; ok && axis < TP_MEASURES; axis++) {
        if (volume.step[axis] > 0) /* micrometres and seconds are OME's defaults */
            tp_xml_set(xml, pixels, step_names[axis], tp_measure_text(volume.step[axis]).text);
        is_lost |= has_origin && volume.origin[axis] != 0 && (volume.step[axis] == 0 || !has_room);
        if (volume.spacing[axis] > 0 && volume.spacing[axis] != volume.spacing[TP_MEASURE_X] &&
            axis != TP_MEASURE_T)
            tp_list_name(rewrite->lost, "the scale, which has no unit");
    }
    for (int i = 0; ok && is_store && i < volume.channel_count; i++) {
        if (volume.channels[i].shown[0] < volume.channels[i].shown[1])
            tp_list_name(rewrite->lost, "the channels' display ranges");
    }
    if (is_lost && !part->change.strip)
        tp_list_name(rewrite->lost, "the origin");
    if (ok && pixels && *volume.name)
        tp_xml_set(xml, pixels->parent, "Name", volume.name);
    if (ok)
        write_channels(xml, pixels, &volume, rewrite->lost);
    if (ok && has_origin && has_room)
        write_positions(xml, pixels, &volume, part->count);
    tp_volume_free(&volume);
    return ok;
}
