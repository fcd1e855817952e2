/* Corrections to an EXIF block. They are made in place, because makers' notes hold offsets that
 * would be wrong if anything moved. */
#include "formats/metadata/ifd.h"
#include "formats/metadata/metadata.h"

#include <math.h>
#include <string.h>

typedef struct exif {
    tp_item *item;
    tp_ifd_source source;
    tp_ifd first;
} exif;

static bool open_exif(exif *e, tp_item *item)
{
    *e = (exif){.item = item, .source = {.bytes = item->data, .size = item->size}};
    return tp_ifd_read(&e->source, 0, &e->first, NULL);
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
        const double under = 1000;
        patch(e, field->at, 4, (uint64_t)fmin(round(value * under), UINT32_MAX));
        patch(e, field->at + 4, 4, (uint64_t)under);
    } else if (field->type == TIFF_LONG || field->type == TIFF_SHORT) {
        bool fits = field->type == TIFF_LONG || value <= UINT16_MAX;
        patch(e, field->at, (int)tp_field_type_bytes(field->type), fits ? (uint64_t)value : 0);
    }
}

/* Its bytes go too: they may show what a crop or a blur was meant to hide. */
static void remove_thumbnail(exif *e)
{
    tp_ifd second;
    if (!e->first.next)
        return;
    if (tp_ifd_read(&e->source, e->first.next, &second, NULL)) {
        double at = tp_ifd_number(&second, TIFFTAG_JPEGIFOFFSET, 0);
        double size = tp_ifd_number(&second, TIFFTAG_JPEGIFBYTECOUNT, 0);
        if (at + size <= (double)e->item->size)
            memset(e->item->data + (size_t)at, 0, (size_t)size);
    }
    tp_ifd_free(&second);
    patch(e, e->first.next_at, e->source.big ? 8 : 4, 0);
}

bool tp_exif_adapt(tp_item *item, const tp_change *change)
{
    exif e;
    if (open_exif(&e, item) && !change->same_samples) {
        const tp_field *details = tp_ifd_find(&e.first, TIFFTAG_EXIFIFD);
        for (int axis = 0; axis < 2; axis++) {
            int side = axis ? change->to.height : change->to.width;
            int resolution = TIFFTAG_XRESOLUTION + axis;
            set_number(&e, &e.first, TIFFTAG_IMAGEWIDTH + axis, side);
            set_number(&e, details ? details->child : NULL, EXIFTAG_PIXELXDIMENSION + axis, side);
            set_number(&e, &e.first, resolution,
                       change->transform.scale[axis] * tp_ifd_number(&e.first, resolution, 0));
        }
        remove_thumbnail(&e);
    }
    tp_ifd_free(&e.first);
    return !e.source.out_of_memory;
}

/* As an attribute or as an element. */
static void reset_xmp(tp_item *xmp)
{
    static const char name[] = "tiff:Orientation";
    for (char *at = (char *)xmp->data; (at = strstr(at, name));) {
        at += strlen(name);
        at += strspn(at, "=\"'> ");
        if (*at >= '2' && *at <= '8') {
            *at = '1';
            tp_item_changed(xmp);
        }
    }
}

int tp_metadata_take_orientation(tp_metadata *metadata)
{
    tp_item *item = tp_metadata_find(metadata, TP_ITEM_EXIF, NULL);
    tp_item *xmp = tp_metadata_find(metadata, TP_ITEM_XMP, NULL);
    exif e = {0};
    double stated =
        item && open_exif(&e, item) ? tp_ifd_number(&e.first, TIFFTAG_ORIENTATION, 1) : 1;
    int orientation = stated >= 2 && stated <= 8 ? (int)stated : 1;
    if (orientation > 1)
        set_number(&e, &e.first, TIFFTAG_ORIENTATION, 1);
    tp_ifd_free(&e.first);
    metadata->out_of_memory |= e.source.out_of_memory;
    if (xmp)
        reset_xmp(xmp);
    return orientation;
}
