/* Finding a strip's or a tile's bytes, and decoding them. */
#include "formats/tiff/tiff.h"

#include <stdlib.h>

/* A part of the list of offsets, or of that of sizes. */
typedef struct tp_tiff_list {
    tp_tiff_values values;
    uint64_t first, held;
    uint8_t bytes[2 * TP_KIB];
} tp_tiff_list;

/* Whether libtiff decodes a tile without looking at the sides of the image, and gives its samples
 * as they are. */
static bool tiles_stand_alone(const tp_tiff_outline *outline)
{
    static const int codecs[] = {
        COMPRESSION_NONE,     COMPRESSION_LZW,           COMPRESSION_JPEG, COMPRESSION_DEFLATE,
        COMPRESSION_PACKBITS, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_ZSTD, COMPRESSION_LZMA,
        COMPRESSION_WEBP,     COMPRESSION_LERC};
    bool is_known = tp_tiff_is_j2k(outline->compression);
    bool converts = is_known || outline->compression == COMPRESSION_JPEG;
    for (int i = 0; i < TP_COUNT(codecs); i++)
        is_known |= outline->compression == codecs[i];
    return is_known &&
           (outline->photometric == PHOTOMETRIC_YCBCR ? converts && !outline->is_planar
                                                      : outline->photometric <= PHOTOMETRIC_MASK);
}

bool tp_tiff_lists_open(tp_tiff_file *file, const tp_tiff_outline *outline, tp_error *error)
{
    bool suits = outline->link.is_tiled && tiles_stand_alone(outline);
    for (int i = 0; i < 2; i++)
        suits &= outline->sides[i].count == 1 && outline->tile_lists[i].count > 0;
    if (!suits)
        return true;
    file->lists = tp_alloc(2, sizeof *file->lists, error);
    for (int i = 0; file->lists && i < 2; i++) {
        file->lists[i].values = outline->tile_lists[i];
        file->side_fields[i] = outline->sides[i];
        file->sides[i] = outline->link.sides[i];
    }
    return file->lists != NULL;
}

static bool look_up(const tp_tiff_file *file, tp_tiff_list *list, uint64_t index, uint64_t *value)
{
    size_t each = (size_t)list->values.bytes;
    if (index >= list->values.count || list->values.at > file->input->size)
        return false;
    if (index < list->first || index - list->first >= list->held) {
        size_t size = TP_MIN(list->values.count - index, sizeof list->bytes / each) * each;
        list->first = index;
        list->held =
            tp_input_read_at(file->input, list->values.at + index * each, list->bytes, size) / each;
    }
    *value =
        tp_get(list->bytes + (index - list->first) * each, (int)each, !TIFFIsBigEndian(file->tiff));
    return list->held > 0;
}

uint64_t tp_tiff_chunk_count(const tp_tiff_file *file)
{
    if (!file->lists)
        return TIFFIsTiled(file->tiff) ? TIFFNumberOfTiles(file->tiff)
                                       : TIFFNumberOfStrips(file->tiff);
    return (uint64_t)file->tiles[0] * file->tiles[1] * TIFFNumberOfTiles(file->tiff);
}

uint32_t tp_tiff_chunk_at(const tp_tiff_file *file, int x, int y, int plane)
{
    if (!file->lists)
        return TIFFIsTiled(file->tiff)
                   ? TIFFComputeTile(file->tiff, (uint32_t)x, (uint32_t)y, 0, (uint16_t)plane)
                   : TIFFComputeStrip(file->tiff, (uint32_t)y, (uint16_t)plane);
    return ((uint32_t)plane * file->tiles[1] + (uint32_t)y / file->tile_sides[1]) * file->tiles[0] +
           (uint32_t)x / file->tile_sides[0];
}

bool tp_tiff_locate(tp_tiff_file *file, uint32_t index, tp_tiff_extent *extent)
{
    int failed[2] = {0};
    if (file->lists) {
        failed[0] = !look_up(file, &file->lists[0], index, &extent->offset);
        failed[1] = !look_up(file, &file->lists[1], index, &extent->bytes);
    } else {
        extent->offset = TIFFGetStrileOffsetWithErr(file->tiff, index, &failed[0]);
        extent->bytes = TIFFGetStrileByteCountWithErr(file->tiff, index, &failed[1]);
    }
    if (failed[0] || failed[1])
        *extent = (tp_tiff_extent){0};
    return !failed[0] && !failed[1];
}

uint8_t *tp_tiff_read_packed(tp_tiff_file *file, tp_tiff_extent *extent, size_t plain_bytes)
{
    /* No codec swells its data this much, so the rest of a larger chunk is not needed. */
    extent->bytes = TP_MIN(extent->bytes, 10 * (uint64_t)plain_bytes + TP_MIB);
    size_t size = (size_t)extent->bytes;
    if (size > file->packed_room) {
        free(file->packed);
        file->packed = tp_alloc(size + size / 4, 1, NULL);
        file->packed_room = file->packed ? size + size / 4 : 0;
        file->out_of_memory |= !file->packed;
    }
    return size && file->packed &&
                   tp_input_read_at(file->input, extent->offset, file->packed, size) == size
               ? file->packed
               : NULL;
}

bool tp_tiff_decode_chunk(tp_tiff_file *file, uint32_t index, uint8_t *to, size_t size)
{
    TIFF *tiff = file->tiff;
    tp_tiff_extent extent;
    if (!file->lists)
        return (TIFFIsTiled(tiff) ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
                   tiff, index, to, (tmsize_t)size) == (tmsize_t)size;
    if (!tp_tiff_locate(file, index, &extent))
        return false;
    bool is_raw = tp_tiff_field(tiff, TIFFTAG_COMPRESSION, 0) == COMPRESSION_NONE;
    extent.bytes = is_raw ? size : extent.bytes;
    uint8_t *packed = to; /* libtiff then only puts the bytes in order */
    if (!is_raw || tp_tiff_field(tiff, TIFFTAG_FILLORDER, 0) == FILLORDER_LSB2MSB)
        packed = tp_tiff_read_packed(file, &extent, size);
    else if (tp_input_read_at(file->input, extent.offset, to, size) != size)
        packed = NULL;
    uint32_t plane = index / (file->tiles[0] * file->tiles[1]);
    return packed &&
           TIFFReadFromUserBuffer(tiff, plane, packed, (tmsize_t)extent.bytes, to, (tmsize_t)size);
}
