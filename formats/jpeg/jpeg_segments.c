/* The metadata in a JPEG's header, as items. */
#include "formats/jpeg/jpeg.h"
#include "formats/metadata/xmp.h"

#include <stdlib.h>
#include <string.h>

static bool starts_with(const struct jpeg_marker_struct *segment, int app, const char *text,
                        size_t size)
{
    return segment->marker == JPEG_APP0 + app && segment->data_length >= size &&
           memcmp(segment->data, text, size) == 0;
}

#define IS(app, text) starts_with(segment, app, text, sizeof(text))

/* Joins, in the file's order, what follows the first `skip` bytes of the segments of a kind. */
static void join(j_decompress_ptr codec, int app, const char *head, size_t skip, tp_text *joined)
{
    for (jpeg_saved_marker_ptr segment = codec->marker_list; segment; segment = segment->next) {
        if (starts_with(segment, app, head, strlen(head) + 1) && segment->data_length > skip)
            tp_text_append(joined, (const char *)segment->data + skip, segment->data_length - skip);
    }
}

static bool keep_photoshop(j_decompress_ptr codec, tp_metadata *metadata, tp_error *error)
{
    tp_text all = {0};
    join(codec, 13, TP_JPEG_PHOTOSHOP, sizeof TP_JPEG_PHOTOSHOP, &all);
    bool ok = all.failed ? tp_no_memory(error)
                         : !all.length || tp_metadata_add_block(metadata, TP_ITEM_PHOTOSHOP,
                                                                all.data, all.length, error);
    tp_text_free(&all);
    return ok;
}

/* A profile states its own size, which tells whether wrongly numbered parts are all there. */
static bool keep_misnumbered_profile(j_decompress_ptr codec, tp_decoder *decoder, tp_error *error)
{
    const size_t header_bytes = 128, signature_at = 36;
    tp_text all = {0};
    join(codec, 2, TP_JPEG_PROFILE, sizeof TP_JPEG_PROFILE + 2, &all);
    bool whole = all.length > header_bytes && tp_get_be32((uint8_t *)all.data) == all.length &&
                 memcmp(all.data + signature_at, "acsp", 4) == 0;
    if (all.length && !all.failed)
        tp_warn(decoder->observer, "%s: %s", decoder->name,
                whole ? "the parts of its colour profile are wrongly numbered"
                      : "its colour profile is damaged, and is dropped");
    bool ok = all.failed ? tp_no_memory(error)
                         : !whole || tp_metadata_add_block(&decoder->metadata, TP_ITEM_PROFILE,
                                                           all.data, all.length, error);
    tp_text_free(&all);
    return ok;
}

static bool keep_profile(j_decompress_ptr codec, tp_decoder *decoder, tp_error *error)
{
    JOCTET *profile = NULL;
    unsigned size = 0;
    bool ok = jpeg_read_icc_profile(codec, &profile, &size)
                  ? tp_metadata_add_block(&decoder->metadata, TP_ITEM_PROFILE, profile, size, error)
                  : keep_misnumbered_profile(codec, decoder, error);
    free(profile);
    return ok;
}

/* What the segment is called, if it is true only of the bytes of the file that it came in. */
static const char *name_if_bound_to_file(const struct jpeg_marker_struct *segment)
{
    return IS(2, "MPF")                           ? "index of further pictures (MPF)"
           : IS(2, "urn:iso:std:iso:ts:21496:-1") ? "link to a gain map (ISO 21496-1)"
           : starts_with(segment, 11, "JP", 2)    ? "signature or extension (JUMBF)"
                                                  : NULL;
}

/* Makers keep previews and thermal images in segments of their own. */
static bool holds_picture(const struct jpeg_marker_struct *segment)
{
    return IS(1, "FLIR") || IS(2, "FPXR") || IS(4, "SCALADO") ||
           memmem(segment->data, segment->data_length, "\xff\xd8\xff", 3);
}

/* `in_picture` says that the segment before was filled by a picture, which may go on in this. */
static bool keep_segment(tp_decoder *decoder, const struct jpeg_marker_struct *segment,
                         bool *in_picture, tp_error *error)
{
    const size_t nearly_full = 65000;
    tp_metadata *metadata = &decoder->metadata;
    uint8_t *data = segment->data;
    size_t size = segment->data_length;
    if (segment->marker == JPEG_COM)
        return tp_metadata_add_text(metadata, "Comment", data, size, error);
    if (starts_with(segment, 1, "Exif", sizeof "Exif") && size >= sizeof TP_JPEG_EXIF)
        return tp_metadata_add_block(metadata, TP_ITEM_EXIF, data + sizeof TP_JPEG_EXIF,
                                     size - sizeof TP_JPEG_EXIF, error);
    if (IS(1, TP_JPEG_XMP))
        return tp_metadata_add_block(metadata, TP_ITEM_XMP, data + sizeof TP_JPEG_XMP,
                                     size - sizeof TP_JPEG_XMP, error);
    const char *bound = name_if_bound_to_file(segment);
    if (bound)
        tp_warn(decoder->observer, "%s: its %s is dropped", decoder->name, bound);
    if (bound || IS(2, TP_JPEG_PROFILE) || IS(13, TP_JPEG_PHOTOSHOP))
        return true;
    tp_item item = {
        .kind = TP_ITEM_JPEG_SEGMENT, .code = segment->marker, .data = data, .size = size};
    if (IS(1, TP_XMP_EXTENSION_HEAD)) {
        strcpy(item.name, TP_XMP_EXTENSION);
    } else {
        snprintf(item.name, sizeof item.name, "segment APP%d", segment->marker - JPEG_APP0);
        item.traits = *in_picture || holds_picture(segment) ? TP_DEPENDS_ON_SAMPLES : 0;
    }
    *in_picture = item.traits && size >= nearly_full;
    return tp_metadata_add(metadata, item, error);
}

static void read_resolution(j_decompress_ptr codec, tp_metadata *metadata)
{
    double per_unit = codec->density_unit == 1   ? 1 / TP_METRES_PER_INCH
                      : codec->density_unit == 2 ? 100
                                                 : 1;
    metadata->per_metre = per_unit > 1;
    if (metadata->per_metre || codec->X_density != codec->Y_density) {
        metadata->resolution[0] = codec->X_density * per_unit;
        metadata->resolution[1] = codec->Y_density * per_unit;
    }
}

bool tp_jpeg_read_segments(j_decompress_ptr codec, tp_decoder *decoder, tp_error *error)
{
    if (codec->saw_JFIF_marker)
        read_resolution(codec, &decoder->metadata);
    bool ok = keep_profile(codec, decoder, error), in_picture = false;
    for (jpeg_saved_marker_ptr segment = codec->marker_list; ok && segment; segment = segment->next)
        ok = keep_segment(decoder, segment, &in_picture, error);
    return ok && keep_photoshop(codec, &decoder->metadata, error);
}
