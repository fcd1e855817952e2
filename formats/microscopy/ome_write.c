/* Edits the input's OME-XML, or an empty one, until it is true of the output. The result names no
 * file and no UUID, which means the file that it is in, and stays true when that is renamed. */
#include "formats/microscopy/ome.h"

#include "formats/metadata/gdal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCHEMA "http://www.openmicroscopy.org/Schemas/OME/2016-06"

static const char empty[] =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?><OME xmlns=\"" SCHEMA "\" "
    "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" xsi:schemaLocation=\"" SCHEMA
    " " SCHEMA "/ome.xsd\"><Image ID=\"Image:0\"><Description/><Pixels ID=\"Pixels:0\"/></Image>"
    "</OME>";

/* Has room for any count of frames, and is replaced by the count so far. */
static const char unknown_times[] = "2147483647";

static const char *const size_names[TP_AXES] = {"SizeC", "SizeZ", "SizeT"};

typedef struct writer {
    const tp_rewrite *rewrite;
    const tp_ome *ome; /* NULL if the input has no OME-XML */
    tp_xml xml;
    tp_xml_node *root;
    bool moves_pixels, changes_planes; /* in any series */
} writer;

static void set_count(writer *w, tp_xml_node *element, const char *name, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    tp_xml_set(&w->xml, element, name, text);
}

static void remove_attribute(tp_xml_node *element, const char *name)
{
    tp_xml_remove(tp_xml_attribute(element, name));
}

static bool get_number(const tp_xml_node *element, const char *name, double *value)
{
    return tp_parse_number(tp_xml_text(tp_xml_attribute(element, name)), value);
}

tp_xml_node *tp_ome_add_child(tp_xml *xml, tp_xml_node *parent, const char *name)
{
    tp_text full = {0};
    if (parent)
        tp_text_printf(&full, "%.*s%s", (int)(tp_xml_local_name(parent) - parent->name),
                       parent->name, name);
    xml->failed |= full.failed;
    tp_xml_node *child = tp_xml_add(xml, parent, tp_text_string(&full));
    tp_text_free(&full);
    return child;
}

static bool remove_all(tp_xml_node *within, const char *name)
{
    bool found = false;
    for (tp_xml_node *node = NULL; (node = tp_xml_find(within, node, name)); found = true)
        tp_xml_remove(node);
    return found;
}

/* A plain description becomes that of the image. */
static void fill_empty(writer *w)
{
    const tp_metadata *metadata = w->rewrite->metadata;
    const tp_item *item = tp_metadata_find(metadata, TP_ITEM_TEXT, "Description");
    item = item ? item : tp_metadata_find(metadata, TP_ITEM_TEXT, "Comment");
    tp_xml_node *element = tp_xml_find(w->root, NULL, "Description");
    bool is_ascii = item && !(item->traits & TP_DEPENDS_ON_LAYOUT);
    for (size_t i = 0; is_ascii && i < item->size; i++)
        is_ascii = item->data[i] < 0x80; /* other bytes may be in any encoding */
    if (is_ascii)
        tp_xml_set_text(&w->xml, element, (const char *)item->data);
    else
        tp_xml_remove(element);
    if (item && !is_ascii)
        tp_list_name(w->rewrite->lost, "the description");
}

/* Adds a copy of one of the input's Channel elements, or a new one if that is NULL. Unless `number`
 * is negative, it gets an ID with that number. */
static tp_xml_node *add_channel(writer *w, tp_xml_node *pixels, const tp_xml_node *old, int series,
                                int number)
{
    char id[48];
    snprintf(id, sizeof id, "Channel:%d:%d", series, number);
    tp_xml_node *node = old ? tp_gdal_copy_element(&w->xml, pixels, old)
                            : tp_ome_add_child(&w->xml, pixels, "Channel");
    if (number >= 0)
        tp_xml_set(&w->xml, node, "ID", id);
    return node;
}

static void write_channels(writer *w, tp_xml_node *pixels, const tp_part *part)
{
    const tp_picked *picked = &w->rewrite->metadata->picked;
    int samples = tp_samples_of(&part->change.to), first = part->start[TP_PLANE_C];
    int stated = 0, pages = w->ome ? w->ome->channels[part->series] : 0;
    for (tp_xml_node *node = NULL; (node = tp_ome_child(pixels, node, "Channel"));)
        stated++;
    struct channel {
        tp_xml_node *node;
        bool is_used;
    } *old = tp_alloc((size_t)stated + 1, sizeof *old, NULL);
    w->xml.failed |= !old;
    for (int i = 0; old && i < stated; i++)
        tp_xml_remove(old[i].node = tp_ome_child(pixels, NULL, "Channel"));
    /* With more of them than pages, they name the samples of a pixel. */
    bool name_samples = stated > pages, are_lost = name_samples || first < 0;
    bool keeps_samples = name_samples && pages == 1 && first == 0 &&
                         samples == (picked->count ? picked->count : stated);
    if (are_lost && !keeps_samples && stated > 0)
        tp_list_name(w->rewrite->lost, "the names and settings of the channels");
    for (int i = 0; old && i < (keeps_samples ? samples : part->size[TP_PLANE_C]); i++) {
        int place = keeps_samples && picked->count ? picked->samples[i]
                    : keeps_samples || first < 0   ? i
                                                   : tp_part_place(part, TP_PLANE_C, i);
        struct channel *from = &old[are_lost && !keeps_samples ? stated : TP_MIN(place, stated)];
        /* No two may share an ID, so a repeat gets a number that no channel has. */
        bool repeats = from->is_used && (from->node || part->places[TP_PLANE_C]);
        int number = repeats ? TP_MAX(pages, stated) + w->rewrite->description->axes.size[0] + i
                     : from->node ? -1
                                  : place;
        tp_xml_node *node = add_channel(w, pixels, from->node, part->series, number);
        from->is_used = true;
        if (!keeps_samples)
            set_count(w, node, "SamplesPerPixel", samples);
    }
    free(old);
}

/* A crop or a pad moves the position of the plane's corner, where both units are lengths. A
 * position cannot say that the axes run another way. */
static void move_position(writer *w, tp_xml_node *plane, const tp_xml_node *pixels,
                          const tp_part *part, int axis)
{
    static const char *const names[2][4] = {
        {"PositionX", "PositionXUnit", "PhysicalSizeX", "PhysicalSizeXUnit"},
        {"PositionY", "PositionYUnit", "PhysicalSizeY", "PhysicalSizeYUnit"}};
    const char *const *name = names[axis], *size_unit = tp_xml_get(pixels, name[3]);
    tp_pixel_map map = tp_pixel_map_of(&part->change);
    bool turns = tp_pixel_map_turns(&map);
    double position, size, unit = tp_micrometres_in(tp_xml_get(plane, name[1]));
    double pixel_unit = size_unit ? tp_micrometres_in(size_unit) : 1;
    if ((map.start[axis] == 0 && !turns) || !get_number(plane, name[0], &position))
        return;
    if (!turns && unit > 0 && pixel_unit > 0 && get_number(pixels, name[2], &size)) {
        position += map.start[axis] / map.step[axis][axis] * size * pixel_unit / unit;
        tp_xml_set(&w->xml, plane, name[0], tp_measure_text(position).text);
    } else {
        remove_attribute(plane, name[0]);
        remove_attribute(plane, name[1]);
        tp_list_name(w->rewrite->lost, "the positions of the planes");
    }
}

static void write_planes(writer *w, tp_xml_node *pixels, const tp_part *part, const tp_axes *axes)
{
    static const char *const names[TP_AXES] = {"TheC", "TheZ", "TheT"};
    if (!w->ome || w->ome->plane_count == 0 || part->change.strip)
        return;
    if (!part->has_axes || part->frame < 0) {
        tp_list_name(w->rewrite->lost, "the times and positions of the planes");
        return;
    }
    for (int64_t page = 0; page < part->count; page++) {
        tp_plane own = tp_plane_of_rank(axes, page), old = {.series = part->series};
        for (int axis = 0; axis < TP_AXES; axis++)
            old.at[axis] = tp_part_place(part, axis, own.at[axis]);
        const struct tp_ome_plane *found = bsearch(&old, w->ome->planes, w->ome->plane_count,
                                                   sizeof *found, tp_ome_compare_planes);
        if (!found)
            continue;
        tp_xml_node *plane = tp_ome_add_child(&w->xml, pixels, "Plane");
        const tp_xml_node *node = found->element->first;
        for (; node && node->kind == TP_XML_ATTRIBUTE; node = node->next)
            tp_xml_set(&w->xml, plane, node->name, node->text);
        for (node = NULL; (node = tp_ome_child(found->element, node, "AnnotationRef"));)
            tp_xml_set(&w->xml, tp_xml_add(&w->xml, plane, node->name), "ID",
                       tp_xml_text(tp_xml_attribute(node, "ID")));
        for (int axis = 0; axis < TP_AXES; axis++)
            set_count(w, plane, names[axis], own.at[axis]);
        move_position(w, plane, pixels, part, 0);
        move_position(w, plane, pixels, part, 1);
    }
}

/* Where the axes are exchanged or mixed, both sizes are given in the unit of the width. */
static void move_pixel_sizes(writer *w, tp_xml_node *pixels, const tp_change *change)
{
    static const char *const names[2][2] = {{"PhysicalSizeX", "PhysicalSizeXUnit"},
                                            {"PhysicalSizeY", "PhysicalSizeYUnit"}};
    bool is_turned = w->rewrite->description->is_turned;
    bool mixes = tp_pixel_map_of(change).step[0][1] != 0;
    const char *units[2];
    double stored[2] = {0}, resolution[2];
    for (int axis = 0; axis < 2; axis++) {
        const char *unit = tp_xml_get(pixels, names[axis][1]);
        units[axis] = unit ? unit : "\u00b5m";
        if (get_number(pixels, names[axis][0], &stored[axis]))
            stored[axis] = stored[axis] > 0 ? 1 / stored[axis] : 0;
    }
    const double old[2] = {stored[0], stored[1]};
    bool converts = mixes && strcmp(units[0], units[1]) != 0;
    if (converts)
        stored[1] *= tp_micrometres_in(units[0]) / tp_micrometres_in(units[1]);
    for (int axis = 0; axis < 2; axis++)
        resolution[axis ^ is_turned] = isfinite(stored[axis]) ? stored[axis] : 0;
    tp_resolution_follow(resolution, &change->transform);
    if (converts)
        tp_xml_set(&w->xml, pixels, names[1][1], units[0]);
    for (int axis = 0; axis < 2; axis++) {
        if (resolution[axis] == old[axis])
            continue;
        if (resolution[axis] > 0) {
            tp_xml_set(&w->xml, pixels, names[axis][0], tp_measure_text(1 / resolution[axis]).text);
        } else {
            remove_attribute(pixels, names[axis][0]);
            remove_attribute(pixels, names[axis][1]);
        }
    }
    if ((resolution[0] > 0) + (resolution[1] > 0) < (old[0] > 0) + (old[1] > 0))
        tp_list_name(w->rewrite->lost, "the size of the pixels");
}

static void write_physical_sizes(writer *w, tp_xml_node *pixels, const tp_part *part)
{
    move_pixel_sizes(w, pixels, &part->change);
    static const char *const steps[TP_AXES][2] = {
        [TP_PLANE_Z] = {"PhysicalSizeZ", "PhysicalSizeZUnit"},
        [TP_PLANE_T] = {"TimeIncrement", "TimeIncrementUnit"}};
    for (int axis = TP_PLANE_Z; axis < TP_AXES; axis++) {
        int stride = part->has_axes ? abs(part->stride[axis]) : 0;
        double step;
        bool is_stated = get_number(pixels, steps[axis][0], &step);
        if (is_stated && stride > 1)
            tp_xml_set(&w->xml, pixels, steps[axis][0], tp_measure_text(step * stride).text);
        if (is_stated && stride == 0 && part->has_axes)
            tp_list_name(w->rewrite->lost, tp_uneven_name(axis));
        for (int i = 0; i < 2 && stride == 0; i++)
            remove_attribute(pixels, steps[axis][i]);
    }
}

static void write_pixels(writer *w, tp_xml_node *pixels, const tp_part *part)
{
    const tp_change *change = &part->change;
    const tp_axes *old = &w->rewrite->description->axes;
    int samples = tp_samples_of(&change->to);
    tp_axes axes = {0};
    char order[] = "XY...";
    for (int i = 0; i < TP_AXES; i++) {
        axes.order[i] = old->size[0] ? old->order[i] : (tp_plane_axis)i;
        axes.size[i] = part->size[i];
        order[2 + i] = "CZT"[axes.order[i]];
        int stated = i == TP_PLANE_C && w->ome ? w->ome->channels[part->series]
                                               : tp_ome_count(pixels, size_names[i], 1);
        w->changes_planes |= part->size[i] != stated || part->start[i] != 0 || part->stride[i] != 1;
        set_count(w, pixels, size_names[i], (int64_t)part->size[i] * (i ? 1 : samples));
    }
    w->moves_pixels |= tp_part_moves_pixels(part);
    if (part->count == 0)
        tp_xml_set(&w->xml, pixels, "SizeT", unknown_times);
    tp_xml_set(&w->xml, pixels, "DimensionOrder", order);
    tp_xml_set(&w->xml, pixels, "Type", tp_ome_type(change->to.depth));
    set_count(w, pixels, "SizeX", change->to.width);
    set_count(w, pixels, "SizeY", change->to.height);
    /* These three are not in the older schemas, so they are only corrected. */
    tp_xml_set_text(&w->xml, tp_xml_attribute(pixels, "BigEndian"),
                    TP_LITTLE_ENDIAN ? "false" : "true");
    tp_xml_set_text(&w->xml, tp_xml_attribute(pixels, "Interleaved"),
                    samples > 1 ? "true" : "false");
    if (tp_xml_get(pixels, "SignificantBits") &&
        !(change->same_samples && part->gain == 1 && change->from.depth == change->to.depth))
        set_count(w, pixels, "SignificantBits", 8 * (int64_t)tp_sample_bytes(change->to.depth));
    write_physical_sizes(w, pixels, part);
    write_channels(w, pixels, part);
    tp_xml_node *data = tp_ome_add_child(&w->xml, pixels, "TiffData");
    if (part->count > 0) { /* without attributes it means all the directories */
        set_count(w, data, "IFD", part->page);
        set_count(w, data, "PlaneCount", part->count);
    }
    write_planes(w, pixels, part, &axes);
    if (!w->ome && !tp_ome_state_volume(&w->xml, pixels, w->rewrite))
        w->xml.failed = true;
}

static int compare_texts(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

/* The schema wants a target for each reference. */
static void remove_dangling_references(writer *w)
{
    const char **ids = tp_alloc(w->xml.count, sizeof *ids, NULL);
    size_t count = 0;
    w->xml.failed |= !ids;
    for (int pass = 0; ids && pass < 2; pass++) {
        for (tp_xml_node *node = w->root; node; node = tp_xml_following(node, w->root)) {
            const char *id = tp_xml_get(node, "ID"), *name = tp_xml_local_name(node);
            bool refers = strcmp(name, "ImageRef") == 0 || strcmp(name, "ROIRef") == 0 ||
                          strcmp(name, "AnnotationRef") == 0;
            if (id && !refers && pass == 0)
                ids[count++] = id;
            if (id && refers && pass == 1 && !bsearch(&id, ids, count, sizeof *ids, compare_texts))
                tp_xml_remove(node);
        }
        qsort(ids, count, sizeof *ids, compare_texts);
    }
    free(ids);
}

/* Levels are not written, and further axes that are folded into c, z or t need all their planes. */
static void remove_false_annotations(writer *w)
{
    tp_xml_node *all = tp_ome_child(w->root, NULL, "StructuredAnnotations");
    for (tp_xml_node *node = all ? all->first : NULL; node; node = node->next) {
        const char *kind = tp_xml_text(tp_xml_attribute(node, "Namespace"));
        bool is_lost = w->changes_planes && strstr(kind, "/dimension/modulo");
        if (is_lost)
            tp_list_name(w->rewrite->lost, "OME's further axes");
        if (is_lost || strstr(kind, "/PyramidResolution"))
            tp_xml_remove(node);
    }
}

/* Leaves the pixels, their sizes and their channels, and nothing of who made them or how. */
static void strip(writer *w)
{
    for (tp_xml_node *node = w->root; node; node = tp_xml_following(node, w->root)) {
        const char *name = tp_xml_local_name(node), *parent = tp_xml_local_name(node->parent);
        bool is_kept = node == w->root || strcmp(parent, "Pixels") == 0 ||
                       (strcmp(parent, "OME") == 0 && strcmp(name, "Image") == 0) ||
                       (strcmp(parent, "Image") == 0 && strcmp(name, "Pixels") == 0);
        if (node->kind == TP_XML_ATTRIBUTE)
            is_kept = strcmp(name, "Creator") != 0 &&
                      (strcmp(parent, "Image") != 0 || strcmp(name, "Name") != 0);
        if (!is_kept)
            tp_xml_remove(node);
    }
}

static void write_images(writer *w)
{
    const tp_part *part = w->rewrite->parts, *end = part + w->rewrite->part_count;
    int series = 0;
    for (tp_xml_node *image = NULL; (image = tp_ome_child(w->root, image, "Image")); series++) {
        if (part < end && (!w->ome || part->series == series))
            write_pixels(w, tp_ome_child(image, NULL, "Pixels"), part++);
        else
            tp_xml_remove(image);
    }
    remove_attribute(w->root, "UUID");
    if (w->rewrite->parts->change.strip)
        strip(w);
    if ((w->moves_pixels || w->changes_planes) && remove_all(w->root, "ROI"))
        tp_list_name(w->rewrite->lost, "OME's ROIs");
    remove_false_annotations(w);
    remove_dangling_references(w);
}

bool tp_ome_write(const tp_rewrite *rewrite, tp_error *error)
{
    const tp_description *description = rewrite->description;
    writer w = {rewrite, description->dialect == &tp_ome_dialect ? description->priv : NULL,
                .root = NULL};
    const char *old = w.ome ? description->text : empty;
    tp_text text = {0};
    bool ok = tp_xml_read(&w.xml, old, strlen(old), error);
    if (ok) {
        w.root = tp_ome_child(&w.xml.top, NULL, "OME");
        if (!w.ome)
            fill_empty(&w);
        write_images(&w);
        tp_ome_add_pictures(&w.xml, w.root, rewrite);
        bool is_written = tp_xml_write(&w.xml, &text);
        text.failed |= !is_written;
        if (is_written && rewrite->parts->count == 0)
            tp_ome_set_times(text.data, 1);
        ok = tp_rewrite_finish(rewrite, &text, error);
    }
    tp_xml_free(&w.xml);
    return ok;
}

void tp_ome_set_times(char *text, uint64_t times)
{
    static const char mark[] = " SizeT=\"";
    char *pixels = strstr(text, "<Pixels "), *at = pixels ? strstr(pixels, mark) : NULL;
    char value[24];
    int length = snprintf(value, sizeof value, "%" PRIu64 "\"", TP_MIN(times, INT32_MAX));
    if (at && strlen(at) >= strlen(mark) + sizeof unknown_times) {
        memset(at + strlen(mark), ' ', sizeof unknown_times);
        memcpy(at + strlen(mark), value, (size_t)length);
    }
}
