/* The chunks before the pixels. Only damage that would change the colours is an error. */
#include "formats/png/png.h"

#include <stdlib.h>
#include <string.h>

static const char malformed[] = "it is malformed", second[] = "it is the second of its kind";

static int stored_channels(const tp_png_header *header)
{
    return (header->colour_type & TP_PNG_COLOUR ? 3 : 1) + !!(header->colour_type & TP_PNG_ALPHA);
}

static bool read_signature(tp_decoder *decoder, tp_error *error)
{
    uint8_t signature[TP_PNG_SIGNATURE_BYTES];
    if (tp_input_read(decoder->input, signature, sizeof signature) < sizeof signature)
        return tp_decoder_fail_short(decoder, 0, error);
    return memcmp(signature, TP_PNG_SIGNATURE, sizeof signature) == 0 ||
           tp_fail(error, "damaged PNG: its signature is wrong, as after a transfer in text mode");
}

static bool take_ihdr(tp_png_header *header, const tp_png_chunk *chunk, tp_error *error)
{
    static const unsigned depths[] = {
        1 | 2 | 4 | 8 | 16, 0, 8 | 16, 1 | 2 | 4 | 8, 8 | 16, 0, 8 | 16}; /* by colour type */
    const uint8_t *data = chunk->data;
    if (strcmp(chunk->type, "IHDR") != 0 || chunk->size != TP_PNG_IHDR_BYTES)
        return tp_fail(error, "damaged PNG: it starts with chunk %s, not a whole IHDR",
                       chunk->type);
    if (!chunk->intact)
        return tp_fail(error, "damaged PNG: chunk IHDR fails its CRC checksum");
    int bits = header->bits = data[8], type = header->colour_type = data[9];
    if (type >= TP_COUNT(depths) || bits & (bits - 1) || !(depths[type] & (unsigned)bits))
        return tp_fail(error, "damaged PNG: IHDR has colour type %d at %d bits", type, bits);
    if (data[10] || data[11] || data[12] > 1)
        return tp_fail(error,
                       "damaged PNG: IHDR has an unknown compression, filter or interlacing");
    uint32_t width = tp_get_be32(data), height = tp_get_be32(data + 4);
    if (!tp_size_check(width, height, error))
        return false;
    header->interlaced = data[12];
    header->layout = (tp_layout){(int)width, (int)height, stored_channels(header),
                                 bits == 16 ? TP_DEPTH_U16 : TP_DEPTH_U8, 0};
    return true;
}

static bool take_palette(const tp_decoder *decoder, tp_png_header *header,
                         const tp_png_chunk *chunk, tp_error *error)
{
    const char *reason = !chunk->intact                           ? "it fails its CRC checksum"
                         : header->entries                        ? second
                         : !(header->colour_type & TP_PNG_COLOUR) ? "the image is grey"
                         : chunk->size == 0 || chunk->size % 3 || chunk->size > 3 * 256 ? malformed
                                                                                        : NULL;
    if (reason && header->colour_type & TP_PNG_PALETTE)
        return tp_fail(error, "damaged PNG: chunk PLTE cannot be used: %s", reason);
    if (reason) { /* in other images it is only a suggestion */
        tp_png_warn_dropped(decoder, "PLTE", reason);
        return true;
    }
    header->entries = (int)chunk->size / 3;
    for (int i = 0; i < header->entries; i++)
        memcpy(header->palette[i], chunk->data + 3 * i, 3);
    return true;
}

/* Returns why it is not taken, or NULL. */
static const char *take_transparency(tp_png_header *header, const tp_png_chunk *chunk)
{
    bool indexed = header->colour_type & TP_PNG_PALETTE;
    if (header->keyed)
        return second;
    if (header->colour_type & TP_PNG_ALPHA)
        return "the image has an alpha channel";
    if (indexed && !header->entries)
        return "it must follow the palette";
    if (indexed ? chunk->size == 0 || chunk->size > (uint32_t)header->entries
                : chunk->size != 2 * (uint32_t)stored_channels(header))
        return malformed;
    for (uint32_t i = 0; i < chunk->size; i++)
        *(indexed ? &header->palette[i][3] : &header->key[i]) = chunk->data[i];
    header->keyed = true;
    header->layout.channels++;
    return NULL;
}

/* The same for bKGD, which is in the file's own terms. Expanding changes those. */
static const char *take_background(tp_metadata *metadata, const tp_png_header *header,
                                   const tp_png_chunk *chunk)
{
    bool indexed = header->colour_type & TP_PNG_PALETTE;
    if (metadata->has_background)
        return second;
    if (indexed ? chunk->size != 1 || chunk->data[0] >= header->entries
                : chunk->size != (header->colour_type & TP_PNG_COLOUR ? 6 : 2))
        return malformed;
    unsigned top = indexed ? UINT8_MAX : (1U << header->bits) - 1;
    for (size_t c = 0; c < 3; c++) {
        unsigned value = indexed ? header->palette[chunk->data[0]][c]
                                 : (unsigned)tp_get(chunk->data + 2 * c % chunk->size, 2, false);
        metadata->background[c] = (uint16_t)((value & top) * (UINT16_MAX / top));
    }
    metadata->has_background = true;
    return NULL;
}

static bool take_chunk(tp_decoder *decoder, tp_png_header *header, const tp_png_chunk *chunk,
                       tp_error *error)
{
    const char *reason = NULL;
    if (!header->bits)
        return take_ihdr(header, chunk, error);
    if (strcmp(chunk->type, "PLTE") == 0)
        return take_palette(decoder, header, chunk, error);
    if (strcmp(chunk->type, "IEND") == 0)
        return tp_fail(error, "damaged PNG: it has no image data");
    if (chunk->intact && strcmp(chunk->type, "tRNS") == 0)
        reason = take_transparency(header, chunk);
    else if (chunk->intact && strcmp(chunk->type, "bKGD") == 0)
        reason = take_background(&decoder->metadata, header, chunk);
    else
        return tp_png_keep_chunk(decoder, false, chunk, error);
    if (reason)
        tp_png_warn_dropped(decoder, chunk->type, reason);
    return true;
}

/* ImageMagick repeats EXIF's tags as texts, and believes those. EXIF is corrected, and they go. */
static void mark_copies_of_exif(tp_metadata *metadata)
{
    static const char *const tags[] = {"exif:Orientation", "exif:Pixel",       "exif:ExifImage",
                                       "exif:ImageWidth",  "exif:ImageLength", "exif:XResolution",
                                       "exif:YResolution", "exif:thumbnail:"};
    if (!tp_metadata_find(metadata, TP_ITEM_EXIF, NULL))
        return;
    for (tp_item *item = metadata->items; item < metadata->items + metadata->count; item++) {
        for (int i = 0; item->kind == TP_ITEM_TEXT && i < TP_COUNT(tags); i++) {
            if (tp_starts_with(item->name, strlen(item->name), tags[i]))
                item->traits |= TP_DEPENDS_ON_SAMPLES;
        }
    }
}

bool tp_png_read_header(tp_decoder *decoder, tp_png_header *header, tp_error *error)
{
    *header = (tp_png_header){0};
    for (int i = 0; i < TP_COUNT(header->palette); i++)
        header->palette[i][3] = UINT8_MAX;
    if (!read_signature(decoder, error))
        return false;
    tp_png_chunk chunk;
    for (;;) {
        uint8_t head[TP_PNG_HEAD];
        if (tp_input_read(decoder->input, head, sizeof head) < sizeof head)
            return tp_decoder_fail_short(decoder, 0, error);
        if (!tp_png_parse_head(head, &chunk))
            return tp_fail(error,
                           "damaged PNG: a chunk before the image has no valid type or size");
        if (header->bits && strcmp(chunk.type, "IDAT") == 0)
            break;
        bool cut, ok = tp_png_read_body(decoder->input, &chunk, &cut, error) &&
                       (cut ? tp_decoder_fail_short(decoder, 0, error)
                            : take_chunk(decoder, header, &chunk, error));
        free(chunk.data);
        if (!ok)
            return false;
    }
    header->idat_size = chunk.size;
    if (header->colour_type & TP_PNG_PALETTE && !header->entries)
        return tp_fail(error, "damaged PNG: no palette comes before its image data");
    bool indexed = header->colour_type & TP_PNG_PALETTE;
    decoder->metadata.converted_bands = indexed;
    decoder->metadata.decoded_gain =
        header->bits < 8 && !indexed ? 255.0 / ((1 << header->bits) - 1) : 1;
    if (!tp_png_keep_late_chunks(decoder, chunk.size, error))
        return false;
    mark_copies_of_exif(&decoder->metadata);
    return true;
}

bool tp_png_fit_significant_bits(tp_decoder *decoder, const tp_png_header *header, tp_error *error)
{
    tp_item *item = tp_metadata_find(&decoder->metadata, TP_ITEM_PNG_CHUNK, "sBIT");
    if (!item)
        return true;
    size_t channels = (size_t)decoder->layout.channels;
    uint8_t depth = (uint8_t)(8 * tp_sample_bytes(decoder->layout.depth));
    uint8_t *bits = tp_alloc(channels + 1, 1, error);
    if (!bits)
        return false;
    for (size_t c = 0; c < channels; c++) {
        bool stated = c < item->size && c < (size_t)stored_channels(header) && item->data[c] > 0;
        bits[c] = stated ? TP_MIN(item->data[c], depth) : depth;
    }
    tp_item_changed(item);
    free(item->data);
    item->data = bits;
    item->size = channels;
    return true;
}
