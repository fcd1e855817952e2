#include "formats/bmp/bmp.h"

#include <stdio.h>
#include <stdlib.h>

/* Offsets in the file. Each longer header begins like the shorter ones, but for OS/2's first. */
enum {
    DATA_OFFSET = 10,
    INFO = 14,
    BITS = 28,
    COMPRESSION = 30,
    RESOLUTION = 38,
    MASKS = 54,
    COLOUR_SPACE = 70,
    PRIMARIES = 74,
    GAMMAS = 110,
    PROFILE = 126,
    HEADER_END = 138
};

enum {
    PLAIN,
    RLE8,
    RLE4,
    BITFIELDS, /* in OS/2, Huffman codes */
    JPEG,      /* in OS/2, runs of 24 bits */
    PNG,
    ALPHA_BITFIELDS
};

typedef struct header {
    uint8_t bytes[HEADER_END];
    uint64_t end; /* of what has been understood so far, in the file */
    bool is_os2;
} header;

/* 0 for a field that this header lacks. */
static uint32_t field(const header *h, size_t at, int bytes)
{
    return at + (size_t)bytes <= h->end ? (uint32_t)tp_get(h->bytes + at, bytes, true) : 0;
}

static bool check_coding(tp_bmp *bmp, const header *h, uint32_t coding, tp_error *error)
{
    int bits = bmp->bits;
    bmp->has_runs = (coding == RLE8 && bits == 8) || (coding == RLE4 && bits == 4) ||
                    (coding == JPEG && bits == 24 && h->is_os2);
    bool has_masks = (coding == BITFIELDS || coding == ALPHA_BITFIELDS) &&
                     (bits == 16 || bits == 24 || bits == 32);
    bool is_plain = coding == PLAIN && bits > 0 && bits <= 32 && (bits % 8 == 0 || 8 % bits == 0);
    if (bmp->has_runs || has_masks || is_plain)
        return true;
    return tp_fail(error, "BMP with %d bits and compression %u cannot be read", bits, coding);
}

static bool read_masks(tp_bmp *bmp, header *h, uint32_t coding, tp_error *error)
{
    const uint32_t fourth_byte = 0xff000000;
    bool states_alpha = !h->is_os2 && field(h, MASKS + 12, 4) == fourth_byte;
    const uint32_t usual[2][4] = {{0x7c00, 0x3e0, 0x1f, 0},
                                  {0xff0000, 0xff00, 0xff, states_alpha ? fourth_byte : 0}};
    uint32_t used = bmp->bits < 32 ? (1U << bmp->bits) - 1 : UINT32_MAX;
    if (coding != PLAIN) /* a short header is followed by them */
        h->end = TP_MAX(h->end, MASKS + (coding == ALPHA_BITFIELDS ? 16U : 12U));
    for (size_t c = 0; c < 4; c++) {
        uint32_t mask =
            used & (coding == PLAIN ? usual[bmp->bits > 16][c] : field(h, MASKS + 4 * c, 4));
        uint64_t lowest = mask & -mask;
        if ((mask + lowest) & mask)
            return tp_fail(error, "damaged BMP: the bits of a channel do not touch");
        bmp->masks[c] = mask;
    }
    bmp->alpha_is_optional = coding == PLAIN && bmp->masks[3];
    bmp->has_spare_byte = coding == PLAIN && bmp->bits == 32 && !bmp->masks[3];
    return bmp->masks[0] || bmp->masks[1] || bmp->masks[2] ||
           tp_fail(error, "damaged BMP: its colours have no bits");
}

/* The count in the header is often wrong, so the palette is what lies before the pixels. An index
 * beyond it is black. */
static bool read_palette(tp_bmp *bmp, const header *h, const tp_input *input, size_t entry,
                         tp_error *error)
{
    uint8_t entries[256 * 4];
    size_t count =
        tp_input_read_at(input, h->end, entries, TP_MIN(bmp->start - h->end, 256 * entry)) / entry;
    for (size_t i = 0; i < 3 * count; i++)
        bmp->palette[i / 3][i % 3] = entries[i / 3 * entry + 2 - i % 3];
    return count > 0 || tp_fail(error, "damaged BMP: it has no palette");
}

static bool read_profile(tp_decoder *decoder, const header *h, tp_error *error)
{
    uint64_t at = INFO + (uint64_t)field(h, PROFILE, 4), size = field(h, PROFILE + 4, 4);
    if (size == 0 || size > TP_METADATA_LIMIT || at + size > decoder->input->size) {
        tp_warn(decoder->observer, "%s: its colour profile is damaged, and is dropped",
                decoder->name);
        return true;
    }
    uint8_t *profile = tp_alloc(size, 1, error);
    bool ok = profile &&
              tp_metadata_add_block(&decoder->metadata, TP_ITEM_PROFILE, profile,
                                    tp_input_read_at(decoder->input, at, profile, size), error);
    free(profile);
    return ok;
}

static bool add_chunk(tp_metadata *metadata, const char *type, const double *values, size_t count,
                      tp_error *error)
{
    uint8_t data[8 * 4];
    tp_item item = {TP_ITEM_PNG_CHUNK, TP_ESSENTIAL, .data = data, .size = 4 * count};
    snprintf(item.name, sizeof item.name, "%s", type);
    for (size_t i = 0; i < count; i++)
        tp_put_be32(data + 4 * i, (uint32_t)(values[i] * 1e5 + 0.5));
    return tp_metadata_add(metadata, item, error);
}

/* Primaries and a gamma say what PNG's chunks do, with D65 as white. Most files leave them 0. */
static bool read_calibration(tp_metadata *metadata, const header *h, tp_error *error)
{
    double points[8] = {0.3127, 0.3290}, gamma = field(h, GAMMAS + 4, 4) / 65536.0;
    for (size_t c = 0; c < 3; c++) {
        double xyz[3];
        for (size_t i = 0; i < 3; i++)
            xyz[i] = field(h, PRIMARIES + 12 * c + 4 * i, 4);
        if (xyz[1] == 0 || gamma < 0.1 || gamma > 10)
            return true;
        for (size_t i = 0; i < 2; i++)
            points[2 + 2 * c + i] = xyz[i] / (xyz[0] + xyz[1] + xyz[2]);
    }
    return add_chunk(metadata, "gAMA", &(double){1 / gamma}, 1, error) &&
           add_chunk(metadata, "cHRM", points, 8, error);
}

static bool read_metadata(tp_decoder *decoder, const header *h, tp_error *error)
{
    const uint32_t embedded = 0x4d424544, linked = 0x4c494e4b; /* "MBED" and "LINK" */
    tp_metadata *metadata = &decoder->metadata;
    metadata->per_metre = true;
    for (size_t axis = 0; axis < 2; axis++)
        metadata->resolution[axis] = (int32_t)field(h, RESOLUTION + 4 * axis, 4);
    if (h->end < GAMMAS + 12)
        return true;
    uint32_t space = field(h, COLOUR_SPACE, 4);
    if (space == linked)
        tp_warn(decoder->observer, "%s: its colour profile is another file, which is not read",
                decoder->name);
    return space == embedded ? read_profile(decoder, h, error)
                             : space != 0 || read_calibration(metadata, h, error);
}

static tp_layout layout_of(const tp_bmp *bmp)
{
    tp_layout layout = {bmp->width, bmp->height, bmp->masks[3] ? 4 : 3, TP_DEPTH_U8, 0};
    for (int c = 0; c < 4; c++) {
        if (__builtin_popcount(bmp->masks[c]) > 8)
            layout.depth = TP_DEPTH_U16;
    }
    return layout;
}

bool tp_bmp_read_header(tp_bmp *bmp, tp_decoder *decoder, tp_error *error)
{
    header h = {.end = INFO + 4};
    tp_input_read_at(decoder->input, 0, h.bytes, sizeof h.bytes);
    uint32_t size = field(&h, INFO, 4);
    bool is_oldest = size == 12; /* with sides of 16 bits, and palette entries of three bytes */
    bmp->start = field(&h, DATA_OFFSET, 4);
    h.end = INFO + (uint64_t)size;
    h.is_os2 = size <= 64 && size != 52 && size != 56;
    if ((size < 16 && !is_oldest) || bmp->start < h.end || bmp->start > decoder->input->size)
        return tp_fail(error, "its BMP header is damaged or cut short");
    int64_t width = (int32_t)field(&h, 18, is_oldest ? 2 : 4);
    int64_t height = (int32_t)field(&h, is_oldest ? 20 : 22, is_oldest ? 2 : 4);
    uint32_t coding = field(&h, COMPRESSION, 4);
    bmp->bits = (int)field(&h, is_oldest ? 24 : BITS, 2);
    if (!tp_size_check(width, llabs(height), error) || !check_coding(bmp, &h, coding, error))
        return false;
    bmp->width = (int)width;
    bmp->height = (int)llabs(height);
    bmp->top_down = height < 0;
    if (bmp->bits <= 8 ? !read_palette(bmp, &h, decoder->input, is_oldest ? 3 : 4, error)
                       : !read_masks(bmp, &h, bmp->has_runs ? PLAIN : coding, error))
        return false;
    decoder->layout = layout_of(bmp);
    bmp->profile_end = INFO + (uint64_t)field(&h, PROFILE, 4) + field(&h, PROFILE + 4, 4);
    return read_metadata(decoder, &h, error);
}
