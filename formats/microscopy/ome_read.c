/* Each Image element is a series. Its TiffData elements say which directories hold its planes. */
#include "formats/microscopy/ome.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct reader {
    tp_description *description;
    const tp_described_file *file;
    const tp_xml_node *root;
    const char *uuid; /* of this file, or NULL */
    bool is_alone; /* no other file is named, so the planes are here whatever this one is called */
} reader;

static bool recognise(const char *text)
{
    const char *end = text + strlen(text);
    while (end > text && (uint8_t)end[-1] <= ' ')
        end--;
    return *text == '<' &&
           (strstr(text, "<OME ") || (end - text > 4 && strncmp(end - 4, "OME>", 4) == 0));
}

tp_xml_node *tp_ome_child(const tp_xml_node *parent, const tp_xml_node *after, const char *name)
{
    tp_xml_node *node = after ? after->next : parent ? parent->first : NULL;
    while (node && (node->kind != TP_XML_ELEMENT || strcmp(tp_xml_local_name(node), name) != 0))
        node = node->next;
    return node;
}

int tp_ome_count(const tp_xml_node *element, const char *name, int otherwise)
{
    const char *text = tp_xml_get(element, name);
    double value;
    if (!text)
        return otherwise;
    return tp_parse_number(text, &value) && value >= 0 && value <= TP_MAX_PLANES &&
                   value == floor(value)
               ? (int)value
               : -1;
}

int tp_ome_compare_planes(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(tp_plane));
}

static bool is_alone(const tp_xml_node *root)
{
    const tp_xml_node *first = tp_xml_find(root, NULL, "UUID");
    for (const tp_xml_node *uuid = first; uuid; uuid = tp_xml_find(root, uuid, "UUID")) {
        if (strcmp(tp_xml_text(uuid), tp_xml_text(first)) != 0 ||
            strcmp(tp_xml_text(tp_xml_attribute(uuid, "FileName")),
                   tp_xml_text(tp_xml_attribute(first, "FileName"))) != 0)
            return false;
    }
    return true;
}

static bool is_in_this_file(const reader *r, const tp_xml_node *data)
{
    const tp_xml_node *uuid = tp_ome_child(data, NULL, "UUID");
    const char *own = r->uuid, *name = tp_xml_get(uuid, "FileName");
    const char *slash = strrchr(r->file->name, '/');
    return !uuid || r->is_alone || (own && strcmp(tp_xml_text(uuid), own) == 0) ||
           (name && strcmp(name, slash ? slash + 1 : r->file->name) == 0);
}

/* `data` may be NULL, which stands for all the directories. False if it makes no sense. */
static bool read_span(const tp_xml_node *data, const tp_axes *axes, int series, tp_ome_span *span)
{
    static const char *const names[TP_AXES] = {"FirstC", "FirstZ", "FirstT"};
    tp_plane plane = {0};
    for (int axis = 0; axis < TP_AXES; axis++) {
        plane.at[axis] = tp_ome_count(data, names[axis], 0);
        if (plane.at[axis] < 0 || plane.at[axis] >= axes->size[axis])
            return false;
    }
    int otherwise = tp_ome_count(data, "NumPlanes", tp_xml_get(data, "IFD") ? 1 : TP_MAX_PLANES);
    *span = (tp_ome_span){
        .file = tp_xml_text(tp_xml_attribute(tp_ome_child(data, NULL, "UUID"), "FileName")),
        .series = series,
        .axes = *axes,
        .rank = tp_rank_of_plane(axes, plane),
        .page = tp_ome_count(data, "IFD", 0),
        .count = tp_ome_count(data, "PlaneCount", otherwise)};
    return span->page >= 0;
}

static bool note_span(const reader *r, const tp_ome_span *span, tp_error *error)
{
    tp_ome *ome = r->description->priv;
    if (!r->file->reads_set || !r->file->path)
        return true;
    tp_ome_span *spans = tp_grow(ome->spans, ome->span_count, sizeof *spans, error);
    if (!spans)
        return false;
    ome->spans = spans;
    spans[ome->span_count++] = *span;
    r->description->is_set = true;
    return true;
}

static void place_planes(const reader *r, const tp_ome_span *span)
{
    tp_plane *directories = r->description->directories;
    int64_t rank = span->rank, end = TP_MIN(span->page + span->count, r->file->directories);
    /* A directory is given out once, which bounds the work. */
    for (int64_t at = span->page; at < end; at++) {
        tp_plane plane = tp_plane_of_rank(&span->axes, rank++);
        if (plane.series > 0 || directories[at].series >= 0)
            return;
        plane.series = span->series;
        directories[at] = plane;
    }
}

static void read_sizes(tp_description *description, const tp_xml_node *pixels)
{
    for (int axis = 0; axis < TP_COUNT(description->pixel_size); axis++)
        description->pixel_size[axis] = tp_ome_step(pixels, axis);
    description->interval = tp_ome_step(pixels, TP_MEASURE_T);
}

static bool read_axes(const reader *r, const tp_xml_node *pixels, int series, tp_axes *axes,
                      tp_error *error)
{
    static const char *const names[TP_AXES] = {"SizeC", "SizeZ", "SizeT"};
    static const char letters[] = "CZT";
    const char *order = tp_xml_text(tp_xml_attribute(pixels, "DimensionOrder"));
    if (strlen(order) != 5 || !strchr(order + 2, 'C') || !strchr(order + 2, 'Z') ||
        !strchr(order + 2, 'T'))
        return tp_fail(error, "image %d has no DimensionOrder", series + 1);
    for (int i = 0; i < TP_AXES; i++) {
        axes->order[i] = (tp_plane_axis)(strchr(letters, order[2 + i]) - letters);
        axes->size[i] = tp_ome_count(pixels, names[i], 1);
        if (axes->size[i] < 1)
            return tp_fail(error, "image %d has a wrong %s", series + 1, names[i]);
    }
    /* SizeC counts the samples of each pixel too. For the first image the directory knows best. */
    int samples = tp_ome_count(tp_ome_child(pixels, NULL, "Channel"), "SamplesPerPixel", 1);
    if (series == 0)
        samples = (int)fmin(tp_ifd_number(r->file->first, TIFFTAG_SAMPLESPERPIXEL, 1), UINT16_MAX);
    if (samples > 1 && axes->size[TP_PLANE_C] % samples == 0)
        axes->size[TP_PLANE_C] /= samples;
    if (series == 0)
        read_sizes(r->description, pixels);
    tp_axes *all = &r->description->axes;
    double most = 1;
    for (int i = 0; i < TP_AXES; i++) {
        most *= all->size[i] = TP_MAX(all->size[i], axes->size[i]);
        all->order[i] = series == 0 ? axes->order[i] : all->order[i];
    }
    return most <= TP_MAX_PLANES || tp_fail(error, "it states more than %d planes", TP_MAX_PLANES);
}

static bool take_plane_elements(tp_ome *ome, tp_xml_node *pixels, int series, tp_error *error)
{
    for (tp_xml_node *node = NULL; (node = tp_ome_child(pixels, node, "Plane"));) {
        struct tp_ome_plane *planes = tp_grow(ome->planes, ome->plane_count, sizeof *planes, error);
        if (!planes)
            return false;
        ome->planes = planes;
        tp_plane plane = {series,
                          {tp_ome_count(node, "TheC", -1), tp_ome_count(node, "TheZ", -1),
                           tp_ome_count(node, "TheT", -1)}};
        planes[ome->plane_count++] = (struct tp_ome_plane){plane, node};
    }
    for (tp_xml_node *node = pixels->first; node; node = node->next) {
        if (node->kind != TP_XML_ATTRIBUTE && strcmp(tp_xml_local_name(node), "Channel") != 0)
            tp_xml_remove(node);
    }
    return true;
}

static bool read_image(const reader *r, tp_xml_node *pixels, bool *is_damaged, tp_error *error)
{
    tp_description *description = r->description;
    tp_ome *ome = description->priv;
    int series = description->series_count;
    tp_axes axes = {0};
    *is_damaged = !read_axes(r, pixels, series, &axes, error);
    int *channels =
        *is_damaged ? NULL : tp_grow(ome->channels, (size_t)series, sizeof *channels, error);
    if (!channels)
        return false;
    ome->channels = channels;
    channels[description->series_count++] = axes.size[TP_PLANE_C];
    description->planes += (int64_t)axes.size[0] * axes.size[1] * axes.size[2];
    const tp_xml_node *data = tp_ome_child(pixels, NULL, "TiffData");
    tp_ome_span span;
    if (!data && series == 0 && !tp_xml_find(r->root, NULL, "TiffData") &&
        read_span(NULL, &axes, series, &span))
        place_planes(r, &span);
    for (; data; data = tp_ome_child(pixels, data, "TiffData")) {
        if (!read_span(data, &axes, series, &span))
            continue;
        if (is_in_this_file(r, data))
            place_planes(r, &span);
        else if (!note_span(r, &span, error))
            return false;
    }
    return take_plane_elements(ome, pixels, series, error);
}

static bool is_only_volume(const tp_xml_node *root)
{
    static const char *const names[] = {"OME", "Image", "Pixels", "Channel", "LightPath"};
    for (const tp_xml_node *node = root; node; node = tp_xml_following(node, root)) {
        bool is_known = node->kind != TP_XML_ELEMENT;
        for (int i = 0; !is_known && i < TP_COUNT(names); i++)
            is_known = strcmp(tp_xml_local_name(node), names[i]) == 0;
        if (!is_known || (node->kind == TP_XML_ATTRIBUTE && strstr(node->name, "Wavelength")))
            return false;
    }
    return true;
}

/* Exchanges the text for that of the companion. Without it a set cannot be read, but a file that is
 * read alone still has its pages. */
static bool follow_binary_only(tp_description *description, const tp_described_file *file,
                               const char *name, bool *is_damaged, tp_error *error)
{
    tp_ome *ome = description->priv;
    if (!(ome->companion = strdup(name)))
        return tp_no_memory(error);
    description->is_set = file->reads_set && !tp_ome_is_missing(file->path, name);
    char *text = tp_ome_read_companion(file->path, name, error);
    if (text) {
        free(description->text);
        description->text = text;
        tp_xml_free(&ome->xml);
    }
    bool ok = text && (tp_xml_read(&ome->xml, text, strlen(text), error) ||
                       tp_fail_in(error, "%s", ome->companion));
    *is_damaged = !ok && !description->is_set && !ome->xml.failed;
    return ok;
}

static bool read_text(tp_description *description, const tp_described_file *file, bool *is_damaged,
                      tp_error *error)
{
    tp_ome *ome = description->priv = tp_alloc(1, sizeof *ome, error);
    description->directories = tp_alloc((size_t)file->directories, sizeof(tp_plane), error);
    if (!ome || !description->directories)
        return false;
    for (int64_t i = 0; i < file->directories; i++)
        description->directories[i].series = -1;
    if (!tp_xml_read(&ome->xml, description->text, strlen(description->text), error)) {
        *is_damaged = !ome->xml.failed;
        return false;
    }
    const tp_xml_node *root = tp_ome_child(&ome->xml.top, NULL, "OME");
    const char *companion = tp_xml_get(tp_ome_child(root, NULL, "BinaryOnly"), "MetadataFile");
    char uuid[TP_NAME_BYTES];
    tp_copy_name(uuid, tp_xml_text(tp_xml_attribute(root, "UUID")));
    if (companion && file->path &&
        !follow_binary_only(description, file, companion, is_damaged, error))
        return false;
    root = tp_ome_child(&ome->xml.top, NULL, "OME");
    tp_ome_remove_pictures(root);
    const reader r = {description, file, root, *uuid ? uuid : NULL, is_alone(root)};
    for (tp_xml_node *image = NULL; (image = tp_ome_child(root, image, "Image"));) {
        if (!read_image(&r, tp_ome_child(image, NULL, "Pixels"), is_damaged, error))
            return false;
    }
    *is_damaged = description->series_count == 0;
    if (*is_damaged)
        return tp_fail(error, tp_ome_child(root, NULL, "BinaryOnly")
                                  ? "it only refers to another file of its set"
                                  : "it has no image");
    memcpy(ome->order, description->axes.order, sizeof ome->order);
    if (ome->plane_count > 0)
        qsort(ome->planes, ome->plane_count, sizeof *ome->planes, tp_ome_compare_planes);
    description->is_only_volume = ome->plane_count == 0 && is_only_volume(root);
    tp_text rest = {0};
    bool ok = tp_xml_write(&ome->xml, &rest);
    free(description->text);
    description->text = rest.data;
    return ok || tp_no_memory(error);
}

tp_channel_label tp_ome_channel_label(const tp_description *description, tp_plane plane)
{
    tp_channel_label label = {0};
    if (!description || description->dialect != &tp_ome_dialect ||
        plane.series >= description->series_count)
        return label;
    const tp_xml_node *image = tp_ome_image(description->priv, plane.series);
    const tp_xml_node *pixels = tp_ome_child(image, NULL, "Pixels");
    const tp_xml_node *channel = tp_ome_child(pixels, NULL, "Channel");
    for (int i = 0; channel && i < plane.at[TP_PLANE_C]; i++)
        channel = tp_ome_child(pixels, channel, "Channel");
    snprintf(label.name, sizeof label.name, "%s", tp_xml_text(tp_xml_attribute(channel, "Name")));
    /* By custom an ID is "Channel:IMAGE:INDEX". One with a single number is a database's key. */
    const char *id = tp_xml_text(tp_xml_attribute(channel, "ID")), *last = strrchr(id, ':');
    double index;
    if (last != strchr(id, ':') && tp_parse_number(last + 1, &index) && index >= 0 &&
        index < TP_MAX_PLANES)
        label.number = (int)index + 1;
    return label;
}

static void free_ome(void *priv)
{
    tp_ome *ome = priv;
    tp_xml_free(&ome->xml);
    free(ome->planes);
    free(ome->channels);
    free(ome->spans);
    free(ome->companion);
    free(ome);
}

const tp_dialect tp_ome_dialect = {"the OME-XML", recognise, read_text,
                                   tp_ome_write,  free_ome,  tp_ome_describe};
