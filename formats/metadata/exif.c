/* Corrections are made in place, because makers' notes hold offsets that would be wrong if anything
 * moved. */
#include "formats/metadata/exif.h"

#include "formats/metadata/affine.h"
#include "formats/metadata/ifd.h"

#include <math.h>
#include <string.h>

enum {
    INTEROPERABILITY_INDEX = 1,
    SRGB = 1,
    UNCALIBRATED = 0xffff,
    ADOBE_RGB = 2 /* not in the standard, but some cameras write it */
};

typedef struct exif {
    tp_item *item;
    tp_ifd_source source;
    tp_ifd first;
    const tp_ifd *details; /* the EXIF directory, or NULL */
} exif;

static const tp_ifd *child_of(const tp_ifd *ifd, int tag)
{
    const tp_field *field = tp_ifd_find(ifd, tag);
    return field ? field->child : NULL;
}

static bool open_exif(exif *e, tp_item *item)
{
    *e = (exif){.item = item, .source = {.bytes = item->data, .size = item->size}};
    bool whole = tp_ifd_read(&e->source, 0, &e->first, NULL);
    e->details = child_of(&e->first, TIFFTAG_EXIFIFD);
    return whole;
}

static void close_exif(exif *e, tp_metadata *metadata)
{
    tp_ifd_free(&e->first);
    metadata->out_of_memory |= e->source.out_of_memory;
}

static void patch(exif *e, uint64_t at, int bytes, uint64_t value)
{
    tp_put(e->item->data + at, bytes, e->source.little_endian, value);
    tp_item_changed(e->item);
}

static void set_number(exif *e, const tp_ifd *ifd, int tag, double value)
{
    const tp_field *field = tp_ifd_find(ifd, tag);
    if (!field || tp_ifd_number(ifd, tag, value) == value)
        return;
    if (field->type == TIFF_RATIONAL) {
        double under = value * 1000 <= UINT32_MAX ? 1000 : 1;
        patch(e, field->at, 4, (uint64_t)fmin(round(value * under), UINT32_MAX));
        patch(e, field->at + 4, 4, (uint64_t)under);
    } else if (field->type == TIFF_LONG || field->type == TIFF_SHORT) {
        bool fits = field->type == TIFF_LONG || value <= UINT16_MAX;
        patch(e, field->at, (int)tp_field_type_bytes(field->type), fits ? (uint64_t)value : 0);
    }
}

/* The entries after it move up, so the places of the directory's fields are then out of date. */
static void remove_field(exif *e, const tp_ifd *ifd, int tag)
{
    const size_t entry_bytes = 12, link_bytes = 4;
    if (e->source.big || !ifd->next_at)
        return;
    uint8_t *data = e->item->data;
    size_t start = ifd == e->details ? (size_t)tp_ifd_number(&e->first, TIFFTAG_EXIFIFD, 0)
                                     : tp_get(data + 4, 4, e->source.little_endian);
    /* In a damaged block, a correction may have landed on the offset. */
    if (start + 2 > ifd->next_at)
        return;
    size_t count = tp_get(data + start, 2, e->source.little_endian);
    size_t end = TP_MIN(start + 2 + count * entry_bytes, ifd->next_at) + link_bytes;
    for (size_t at = start + 2; at + entry_bytes <= end; at += entry_bytes) {
        if (tp_get(data + at, 2, e->source.little_endian) == (uint64_t)tag) {
            memmove(data + at, data + at + entry_bytes, end - at - entry_bytes);
            patch(e, start, 2, count - 1);
            return;
        }
    }
}

static double integer_at(const tp_field *field, size_t index)
{
    size_t bytes = tp_field_type_bytes(field->type);
    return (double)tp_get(field->data + bytes * index, (int)bytes, TP_LITTLE_ENDIAN);
}

/* No more than the block's size is erased, which limits the work where parts overlap. */
static void erase(exif *e, const tp_field *offsets, const tp_field *sizes)
{
    const double header_bytes = 8;
    if (!offsets || !sizes || !offsets->data || !sizes->data)
        return;
    size_t count = TP_MIN(offsets->size / tp_field_type_bytes(offsets->type),
                          sizes->size / tp_field_type_bytes(sizes->type));
    double spare = (double)e->item->size;
    for (size_t i = 0; i < count; i++) {
        double at = integer_at(offsets, i);
        double size = fmin(fmin(integer_at(sizes, i), (double)e->item->size - at), spare);
        if (at >= header_bytes && size > 0) {
            memset(e->item->data + (size_t)at, 0, (size_t)size);
            spare -= size;
        }
    }
}

/* Its bytes go too: they may show what a crop or a blur was meant to hide. */
static void remove_thumbnail(exif *e)
{
    tp_ifd second;
    if (!e->first.next)
        return;
    /* Keeping the lists of strips lifts the limit on the fields' total size. */
    e->source.keeps_lists = e->item->size <= UINT16_MAX;
    tp_ifd_read(&e->source, e->first.next, &second, NULL);
    erase(e, tp_ifd_find(&second, TIFFTAG_JPEGIFOFFSET),
          tp_ifd_find(&second, TIFFTAG_JPEGIFBYTECOUNT));
    erase(e, tp_ifd_find(&second, TIFFTAG_STRIPOFFSETS),
          tp_ifd_find(&second, TIFFTAG_STRIPBYTECOUNTS));
    tp_ifd_free(&second);
    patch(e, e->first.next_at, e->source.big ? 8 : 4, 0);
}

/* The tag is that of the resolution across, and the next is that of the resolution down. False if
 * they must go. */
static bool scale_resolution(exif *e, const tp_ifd *ifd, int tag, const tp_change *change,
                             int orientation)
{
    double resolution[2];
    for (int axis = 0; axis < 2; axis++) {
        int stored = tp_stored_axis(orientation, axis);
        resolution[axis] = tp_ifd_number(ifd, tag + stored, tp_ifd_number(ifd, tag + !stored, 0));
    }
    if (!tp_resolution_follow(resolution, &change->transform))
        return false;
    for (int axis = 0; axis < 2; axis++)
        set_number(e, ifd, tag + axis, resolution[axis]);
    return true;
}

/* A centre, and then perhaps a diameter, or a width and a height, which become those of the box
 * around the turned rectangle. False if it is cropped away. */
static bool move_subject(exif *e, int tag, const tp_change *change, int orientation)
{
    const tp_field *field = tp_ifd_find(e->details, tag);
    if (!field || !field->data || field->type != TIFF_SHORT || field->size < 4 || field->size > 8)
        return true;
    const tp_transform *t = &change->transform;
    size_t count = field->size / 2;
    double moved[4], extents[2];
    for (int axis = 0; axis < 2; axis++) {
        size_t stored = (size_t)tp_stored_axis(orientation, axis);
        double centre = integer_at(field, stored) + 0.5;
        moved[axis] =
            tp_is_reversed(orientation, axis) ? tp_side(&change->from, axis) - centre : centre;
        extents[axis] = count > 2 ? integer_at(field, count == 4 ? 2 + stored : 2) : 0;
    }
    tp_transform_point(t, moved);
    for (int axis = 0; axis < 2; axis++) {
        moved[axis] = floor(moved[axis]);
        if (!(moved[axis] >= 0 && moved[axis] < TP_MIN(tp_side(&change->to, axis), UINT16_MAX)))
            return false;
        double own = extents[axis] * fabs(t->scale[axis]),
               other = extents[!axis] * fabs(t->skew[axis]);
        double extent = count == 4 ? own + other : hypot(own, other);
        double room = 2 * fmin(moved[axis] + 1, tp_side(&change->to, axis) - moved[axis]);
        moved[2 + axis] = fmin(fmin(round(extent), room), UINT16_MAX);
    }
    for (size_t i = 0; i < count; i++)
        patch(e, field->at + 2 * i, 2, (uint64_t)moved[i]);
    return true;
}

/* Fields are removed last, as that moves the others. */
static void follow_pixels(exif *e, const tp_change *change, int orientation, tp_text *lost)
{
    bool moves = tp_change_effects(change, orientation) & TP_MOVES_PIXELS;
    const struct {
        const tp_ifd *ifd;
        int tag;
        bool is_subject;
    } fields[] = {{&e->first, TIFFTAG_XRESOLUTION, false},
                  {e->details, EXIFTAG_FOCALPLANEXRESOLUTION, false},
                  {e->details, EXIFTAG_SUBJECTAREA, true},
                  {e->details, EXIFTAG_SUBJECTLOCATION, true}};
    bool stays[TP_COUNT(fields)];
    for (int i = 0; i < TP_COUNT(fields); i++)
        stays[i] = fields[i].is_subject
                       ? !moves || move_subject(e, fields[i].tag, change, orientation)
                       : scale_resolution(e, fields[i].ifd, fields[i].tag, change, orientation);
    remove_thumbnail(e);
    for (int i = 0; i < TP_COUNT(fields); i++) {
        if (stays[i])
            continue;
        remove_field(e, fields[i].ifd, fields[i].tag);
        if (!fields[i].is_subject)
            remove_field(e, fields[i].ifd, fields[i].tag + 1);
        tp_list_name(lost,
                     fields[i].is_subject ? "the subject's place in EXIF" : TP_RESOLUTION_NAME);
    }
}

void tp_exif_adapt(tp_metadata *metadata, tp_item *item, const tp_change *change, tp_text *lost)
{
    int orientation = metadata->orientation;
    if (!(tp_change_effects(change, orientation) & TP_CHANGES_PIXELS))
        return;
    exif e;
    if (open_exif(&e, item)) {
        if (orientation > 1)
            set_number(&e, &e.first, TIFFTAG_ORIENTATION, 1);
        for (int axis = 0; axis < 2; axis++) {
            set_number(&e, &e.first, TIFFTAG_IMAGEWIDTH + axis, tp_side(&change->to, axis));
            set_number(&e, e.details, EXIFTAG_PIXELXDIMENSION + axis, tp_side(&change->to, axis));
        }
        follow_pixels(&e, change, orientation, lost);
    } else {
        tp_list_name(lost, item->name);
        tp_item_clear(item);
    }
    close_exif(&e, metadata);
}

static const tp_field *interoperability_index(const exif *e)
{
    const tp_ifd *ifd = child_of(e->details, TIFFTAG_INTEROPERABILITYIFD);
    const tp_field *field = tp_ifd_find(ifd, INTEROPERABILITY_INDEX);
    return field && field->data && field->size >= 3 ? field : NULL;
}

static bool has_adobe_primaries(const exif *e)
{
    static const double primaries[] = {0.64, 0.33, 0.21, 0.71, 0.15, 0.06};
    const tp_field *field = tp_ifd_find(&e->first, TIFFTAG_PRIMARYCHROMATICITIES);
    uint32_t ratios[6][2];
    if (!field || !field->data || field->type != TIFF_RATIONAL || field->size != sizeof ratios)
        return false;
    memcpy(ratios, field->data, sizeof ratios);
    for (int i = 0; i < TP_COUNT(primaries); i++) {
        if (fabs(ratios[i][0] - primaries[i] * ratios[i][1]) >= 0.005 * ratios[i][1])
            return false;
    }
    return true;
}

/* DCF marks Adobe RGB as uncalibrated with the index R03, and lists its primaries. Editors often
 * keep only one of the two. */
static bool states_adobe_rgb(const exif *e)
{
    double space = tp_ifd_number(e->details, EXIFTAG_COLORSPACE, 0);
    const tp_field *index = interoperability_index(e);
    return space != SRGB && (space == ADOBE_RGB || (index && memcmp(index->data, "R03", 3) == 0) ||
                             has_adobe_primaries(e));
}

/* 0 for a type that the standard does not allow, and that would be misread. */
static double resolution_of(const exif *e, int axis)
{
    const tp_field *field = tp_ifd_find(&e->first, TIFFTAG_XRESOLUTION + axis);
    bool is_number = field && (field->type == TIFF_RATIONAL || field->type == TIFF_SHORT ||
                               field->type == TIFF_LONG);
    return is_number ? tp_ifd_number(&e->first, field->tag, 0) : 0;
}

static void read_facts(const exif *e, tp_exif_facts *facts)
{
    double orientation = tp_ifd_number(&e->first, TIFFTAG_ORIENTATION, 0);
    double unit = tp_ifd_number(&e->first, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
    double per_unit = unit == RESUNIT_INCH         ? 1 / TP_METRES_PER_INCH
                      : unit == RESUNIT_CENTIMETER ? 100
                                                   : 0;
    facts->orientation = orientation >= 1 && orientation <= 8 ? (int)orientation : 0;
    for (int axis = 0; axis < 2; axis++)
        facts->resolution[axis] = per_unit * resolution_of(e, axis);
    facts->is_adobe_rgb = states_adobe_rgb(e);
}

tp_exif_facts tp_exif_take_facts(tp_metadata *metadata, tp_item *item)
{
    exif e;
    tp_exif_facts facts = {.is_damaged = !open_exif(&e, item)};
    read_facts(&e, &facts);
    if (facts.orientation > 1)
        set_number(&e, &e.first, TIFFTAG_ORIENTATION, 1);
    close_exif(&e, metadata);
    return facts;
}

void tp_exif_state_colour(tp_metadata *metadata, bool is_srgb)
{
    tp_item *item = tp_metadata_find(metadata, TP_ITEM_EXIF, NULL);
    exif e = {0};
    if (item && open_exif(&e, item)) {
        const tp_field *index = interoperability_index(&e);
        set_number(&e, e.details, EXIFTAG_COLORSPACE, is_srgb ? SRGB : UNCALIBRATED);
        for (size_t i = 0; index && i < 3; i++)
            patch(&e, index->at + i, 1, (uint64_t) "R98"[i]);
    }
    close_exif(&e, metadata);
}
