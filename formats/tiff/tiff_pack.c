#include "formats/tiff/tiff_pack.h"

#include "formats/deflate/deflate.h"
#include "formats/pyramid/halve.h"
#include "formats/tiff/tiff_jpeg.h"

#include <stdlib.h>
#include <string.h>

struct tp_tiff_packer {
    const tp_encoder *encoder;
    const tp_tiff_chunks *chunks;
    tp_deflater deflater;
    tp_tiff_jpeg *jpeg;
    tp_text stream; /* from libtiff or the JPEG coder */
    uint8_t *plain[TP_TIFF_PARTS], *deflated[TP_TIFF_PARTS];
};

static size_t line_bytes(const tp_tiff_chunks *chunks, int part)
{
    size_t width = (size_t)chunks->width;
    return part == TP_PART_PIXELS ? tp_pixel_bytes(&chunks->layout) * width
           : chunks->has_mask     ? TP_DIV_UP(width, 8)
                                  : 0;
}

size_t tp_tiff_plain_bytes(const tp_tiff_chunks *chunks, int part)
{
    return line_bytes(chunks, part) * (size_t)chunks->rows;
}

size_t tp_tiff_packed_bound(const tp_tiff_chunks *chunks)
{
    size_t plain =
        tp_tiff_plain_bytes(chunks, TP_PART_PIXELS) + tp_tiff_plain_bytes(chunks, TP_PART_MASK);
    const size_t framing = 64; /* of each part, and its place in the lists */
    return (chunks->by_libtiff || chunks->quality ? 2 * plain + TP_KIB /* they enlarge noise */
            : chunks->compressed                  ? tp_deflate_bound(plain)
                                                  : plain) +
           framing * (1 + (size_t)chunks->has_mask);
}

static size_t zlib_bound(size_t plain)
{
    return TP_ZLIB_HEADER_BYTES + tp_deflate_bound(plain) + 4;
}

tp_tiff_packer *tp_tiff_packer_create(const tp_encoder *encoder, const tp_tiff_chunks *chunks,
                                      tp_error *error)
{
    size_t sizes[TP_TIFF_PARTS], total = 0;
    for (int i = 0; i < TP_TIFF_PARTS; i++) {
        sizes[i] = tp_tiff_plain_bytes(chunks, i);
        total += sizes[i] + zlib_bound(sizes[i]);
    }
    tp_tiff_packer *packer = tp_alloc(1, sizeof *packer + total, error);
    if (!packer)
        return NULL;
    packer->encoder = encoder;
    packer->chunks = chunks;
    packer->deflater.compression = encoder->compression;
    uint8_t *next = (uint8_t *)(packer + 1);
    for (int i = 0; i < TP_TIFF_PARTS; i++) {
        packer->plain[i] = next;
        packer->deflated[i] = next + sizes[i];
        next += sizes[i] + zlib_bound(sizes[i]);
    }
    if (!chunks->quality || (packer->jpeg = tp_tiff_jpeg_create(chunks, error)))
        return packer;
    tp_tiff_packer_destroy(packer);
    return NULL;
}

void tp_tiff_packer_destroy(tp_tiff_packer *packer)
{
    if (!packer)
        return;
    tp_deflater_close(&packer->deflater);
    tp_tiff_jpeg_destroy(packer->jpeg);
    tp_text_free(&packer->stream);
    free(packer);
}

/* Each byte less that of the pixel to its left. */
static void predict(uint8_t *restrict to, const uint8_t *restrict from, size_t size, size_t step)
{
    memcpy(to, from, step);
    for (size_t i = step; i < size; i++)
        to[i] = (uint8_t)(from[i] - from[i - step]);
}

/* Parts a row of pixels from the sample that masks each. */
static void split_row(const tp_tiff_chunks *chunks, const uint8_t *from, size_t width,
                      uint8_t *pixels, uint8_t *bits)
{
    size_t kept = tp_pixel_bytes(&chunks->layout);
    size_t step = kept + tp_sample_bytes(chunks->layout.depth);
    memset(bits, 0, line_bytes(chunks, TP_PART_MASK));
    for (size_t x = 0; x < width; x++, from += step) {
        memcpy(pixels + kept * x, from, kept);
        bits[x / 8] |= (uint8_t)((from[kept] != 0) << (7 - x % 8));
    }
}

/* The predictor runs over a tile's whole width, so a row that is not yet in its final form passes
 * through `deflated`, which is still free. */
static void fill_row(tp_tiff_packer *packer, const tp_region *region, size_t y)
{
    const tp_tiff_chunks *chunks = packer->chunks;
    size_t line = line_bytes(chunks, TP_PART_PIXELS), pixel = tp_pixel_bytes(&chunks->layout);
    size_t width = (size_t)region->rect.width, used = pixel * width;
    const uint8_t *from = region->pixels + region->stride * y;
    uint8_t *to = packer->plain[TP_PART_PIXELS] + line * y;
    uint8_t *row = chunks->predicted ? packer->deflated[TP_PART_PIXELS] : to;
    bool is_ready = chunks->predicted && !chunks->has_mask && used == line;
    if (chunks->has_mask)
        split_row(chunks, from, width, row,
                  packer->plain[TP_PART_MASK] + line_bytes(chunks, TP_PART_MASK) * y);
    else if (!is_ready)
        memcpy(row, from, used);
    memset(row + used, 0, line - used);
    if (chunks->predicted)
        predict(to, is_ready ? from : row, line, pixel);
}

/* Makes a zlib stream of the deflate data that follows the room for its header. */
static void frame_part(tp_tiff_packer *packer, int part, size_t size, uint32_t adler,
                       tp_tiff_packed *result)
{
    uint8_t *stream = packer->deflated[part];
    memcpy(stream, tp_zlib_header, TP_ZLIB_HEADER_BYTES);
    tp_put_be32(stream + TP_ZLIB_HEADER_BYTES + size, adler);
    result->bytes[part] = stream;
    result->sizes[part] = TP_ZLIB_HEADER_BYTES + size + 4;
}

static bool deflate_part(tp_tiff_packer *packer, int part, bool needs_matches,
                         tp_tiff_packed *result, tp_error *error)
{
    uint8_t *plain = packer->plain[part];
    size_t size = tp_deflate(&packer->deflater, plain, result->sizes[part],
                             packer->deflated[part] + TP_ZLIB_HEADER_BYTES,
                             TP_DEFLATE_LAST | needs_matches * TP_DEFLATE_MATCH, error);
    frame_part(packer, part, size, tp_adler32(1, plain, result->sizes[part]), result);
    return size > 0;
}

static void take_stream(const tp_tiff_packer *packer, tp_tiff_packed *result)
{
    result->bytes[TP_PART_PIXELS] = (const uint8_t *)packer->stream.data;
    result->sizes[TP_PART_PIXELS] = packer->stream.length;
}

static bool compress_pixels(tp_tiff_packer *packer, const tp_region *region, int rows,
                            tp_tiff_packed *result, tp_error *error)
{
    const tp_tiff_chunks *chunks = packer->chunks;
    if (!chunks->by_libtiff && !packer->jpeg) {
        bool speckled =
            tp_is_speckled(region->pixels, (size_t)region->rect.width, (size_t)region->rect.height,
                           region->stride, tp_pixel_bytes(&packer->encoder->layout));
        return deflate_part(packer, TP_PART_PIXELS, speckled, result, error);
    }
    tp_region split = {.rect = region->rect,
                       .pixels = packer->plain[TP_PART_PIXELS],
                       .stride = line_bytes(chunks, TP_PART_PIXELS)};
    bool ok = packer->jpeg ? tp_tiff_jpeg_encode(packer->jpeg, chunks->has_mask ? &split : region,
                                                 &packer->stream, error)
                           : tp_tiff_compress(packer->encoder, chunks, split.pixels, rows,
                                              &packer->stream, error);
    take_stream(packer, result);
    return ok;
}

bool tp_tiff_pack(tp_tiff_packer *packer, const tp_region *region, tp_tiff_packed *result,
                  tp_error *error)
{
    const tp_tiff_chunks *chunks = packer->chunks;
    size_t height = (size_t)region->rect.height;
    size_t rows = chunks->tiled ? (size_t)chunks->rows : height;
    bool as_it_is = !chunks->has_mask && (packer->jpeg || (!chunks->tiled && !chunks->compressed));
    for (int i = 0; i < TP_TIFF_PARTS; i++) {
        size_t line = line_bytes(chunks, i);
        result->sizes[i] = line * rows;
        result->bytes[i] = as_it_is ? region->pixels : packer->plain[i];
        memset(packer->plain[i] + line * height, 0, line * (rows - height)); /* it may overhang */
    }
    for (size_t y = 0; !as_it_is && y < height; y++)
        fill_row(packer, region, y);
    return !chunks->compressed ||
           (compress_pixels(packer, region, (int)rows, result, error) &&
            (!chunks->has_mask || deflate_part(packer, TP_PART_MASK, false, result, error)));
}

bool tp_tiff_adopt(tp_tiff_packer *packer, const tp_region *region, const tp_packed *packed,
                   tp_tiff_packed *result, tp_error *error)
{
    *result = (tp_tiff_packed){0};
    if (packer->jpeg) {
        bool ok = tp_tiff_jpeg_adopt(packer->jpeg, region, packed, &packer->stream, error);
        take_stream(packer, result);
        return ok;
    }
    if (packed->size > tp_deflate_bound(tp_tiff_plain_bytes(packer->chunks, TP_PART_PIXELS)))
        return tp_fail(error, "the device packed a strip or tile into too many bytes");
    memcpy(packer->deflated[TP_PART_PIXELS] + TP_ZLIB_HEADER_BYTES, packed->bytes, packed->size);
    frame_part(packer, TP_PART_PIXELS, packed->size, packed->adler, result);
    return true;
}

bool tp_tiff_describe_packing(const tp_encoder *encoder, const tp_metadata *metadata,
                              tp_packing *packing)
{
    tp_tiff_chunks chunks = tp_tiff_choose_chunks(encoder, metadata);
    if (chunks.has_mask ||
        (chunks.tiled && TP_MAX(chunks.width, chunks.rows) > TP_TIFF_USUAL_TILE_LIMIT))
        return false;
    if (chunks.quality) {
        tp_halver halver = tp_halver_for(&encoder->layout, metadata, chunks.halving);
        if (!tp_tiff_jpeg_describe_packing(&chunks, packing))
            return false;
        if (chunks.levels > 1)
            packing->halving =
                chunks.halving == TP_PYRAMID_MEAN ? TP_HALVING_MEAN : TP_HALVING_NEAREST;
        return chunks.levels == 1 || tp_halver_is_plain(&halver);
    }
    *packing = (tp_packing){.kind = TP_PACK_TIFF,
                            .layout = chunks.layout,
                            .block_width = chunks.width,
                            .block_rows = chunks.rows,
                            .predicts = chunks.predicted,
                            .pads = chunks.tiled};
    return chunks.compressed && !chunks.by_libtiff && !encoder->compression && chunks.levels == 1;
}
