/* A page's strips or tiles come in order, and then its directory. */
#include "formats/deflate/deflate.h"
#include "formats/tiff/tiff.h"

#include <stdlib.h>
#include <string.h>

/* The pixels or their mask: each has a directory, and chunks (strips or tiles) of the same sides.
 */
typedef struct part {
    tp_ifd ifd;
    uint64_t *offsets, *sizes;
    size_t line_bytes; /* of a chunk's row */
} part;

enum {
    PIXELS,
    MASK,
    MOST_PARTS
};

typedef struct tiff_encoder {
    tp_tiff_writer *writer; /* the container's */
    tp_tiff_chunks chunks;
    part parts[MOST_PARTS];
    int part_count;
    size_t count; /* of each part's chunks so far */
} tiff_encoder;

typedef struct chunk {
    uint8_t *plain, *packed;
    const uint8_t *result;
    size_t size;
} chunk;

typedef struct tiff_scratch {
    tp_deflater deflater;
    chunk chunks[MOST_PARTS];
    tp_text from_libtiff;
} tiff_scratch;

static bool begin_page(tp_encoder *encoder, const tp_metadata *metadata, uint64_t bytes,
                       tp_error *error)
{
    tiff_encoder *state = encoder->state;
    state->writer = encoder->container->state->priv;
    /* Programs that read such a description assume that uncompressed pages are contiguous. */
    const tp_item *description = tp_metadata_find(metadata, TP_ITEM_TEXT, "Description");
    state->writer->defers |=
        !state->chunks.compressed && description && description->traits & TP_DEPENDS_ON_PAGES;
    /* ImageJ reads compressed RGB of 16 bits without seeking from one page to the next. */
    state->writer->defers |=
        state->chunks.compressed && tp_is_deep_colour_in_strips(&state->chunks);
    const tp_container *source = encoder->container->source; /* a pipe may bring more pages */
    return tp_tiff_writer_begin_page(state->writer, encoder->output, bytes,
                                     encoder->container->planned + (source && source->open_ended),
                                     error);
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    tiff_encoder *state = encoder->state = tp_alloc(1, sizeof *state, error);
    if (!state)
        return false;
    state->chunks = tp_tiff_choose_chunks(encoder, metadata);
    if (!tp_tiff_check_chunks(&state->chunks, metadata, error))
        return false;
    state->part_count = 1 + metadata->has_mask;
    encoder->block_width = state->chunks.width;
    encoder->block_rows = state->chunks.rows;
    size_t chunks = (size_t)TP_DIV_UP(encoder->layout.width, encoder->block_width) *
                    (size_t)TP_DIV_UP(encoder->layout.height, encoder->block_rows);
    part *pixels = &state->parts[PIXELS], *mask = &state->parts[MASK];
    pixels->line_bytes = tp_pixel_bytes(&state->chunks.layout) * (size_t)encoder->block_width;
    mask->line_bytes = metadata->has_mask ? TP_DIV_UP((size_t)encoder->block_width, 8) : 0;
    size_t each = (pixels->line_bytes + mask->line_bytes) * (size_t)encoder->block_rows;
    if (each > INT32_MAX)
        return tp_fail(error, "a strip or tile of %s is too large to write",
                       tp_size_text(each).text);
    const size_t framing = 64; /* of each part's chunk, and its place in the lists */
    each = (state->chunks.by_libtiff   ? 2 * each + TP_KIB /* LZW and JPEG enlarge noise */
            : state->chunks.compressed ? tp_deflate_bound(each)
                                       : each) +
           framing * (size_t)state->part_count;
    uint64_t directories = 2 * metadata->bytes + 1024 + 6 * (size_t)encoder->layout.bands;
    for (part *p = pixels; p < pixels + state->part_count; p++) {
        if (!(p->offsets = tp_alloc(2 * chunks, sizeof *p->offsets, error)))
            return false;
        p->sizes = p->offsets + chunks;
    }
    return tp_tiff_describe_pixels(&state->chunks, metadata, &pixels->ifd, error) &&
           (!metadata->has_mask || tp_tiff_describe_mask(&state->chunks, &mask->ifd, error)) &&
           tp_tiff_write_tags(encoder, metadata, &pixels->ifd, error) &&
           begin_page(encoder, metadata, chunks * each + directories, error);
}

static void destroy_scratch(void *scratch)
{
    tp_deflater_close(&((tiff_scratch *)scratch)->deflater);
    tp_text_free(&((tiff_scratch *)scratch)->from_libtiff);
    free(scratch);
}

static size_t packed_bytes(size_t plain)
{
    return TP_ZLIB_HEADER_BYTES + tp_deflate_bound(plain) + 4;
}

static void *create_scratch(const tp_encoder *encoder, tp_error *error)
{
    const tiff_encoder *state = encoder->state;
    size_t sizes[MOST_PARTS], total = 0;
    for (int i = 0; i < MOST_PARTS; i++) {
        sizes[i] = state->parts[i].line_bytes * (size_t)encoder->block_rows;
        total += sizes[i] + packed_bytes(sizes[i]);
    }
    tiff_scratch *scratch = tp_alloc(1, sizeof *scratch + total, error);
    if (!scratch)
        return NULL;
    scratch->deflater.compression = encoder->compression;
    uint8_t *next = (uint8_t *)(scratch + 1);
    for (int i = 0; i < MOST_PARTS; i++) {
        scratch->chunks[i] = (chunk){.plain = next, .packed = next + sizes[i]};
        next += sizes[i] + packed_bytes(sizes[i]);
    }
    return scratch;
}

/* Each byte less that of the pixel to its left. */
static void predict(uint8_t *restrict to, const uint8_t *restrict from, size_t size, size_t step)
{
    memcpy(to, from, step);
    for (size_t i = step; i < size; i++)
        to[i] = (uint8_t)(from[i] - from[i - step]);
}

/* Parts a row of pixels from the sample that masks each. */
static void split_row(const tp_encoder *encoder, const uint8_t *from, size_t width, uint8_t *pixels,
                      uint8_t *bits)
{
    const tiff_encoder *state = encoder->state;
    size_t kept = tp_pixel_bytes(&state->chunks.layout), step = tp_pixel_bytes(&encoder->layout);
    memset(bits, 0, state->parts[MASK].line_bytes);
    for (size_t x = 0; x < width; x++, from += step) {
        memcpy(pixels + kept * x, from, kept);
        bits[x / 8] |= (uint8_t)((from[kept] != 0) << (7 - x % 8));
    }
}

/* The predictor runs over a tile's whole width, so a row that is not yet in its final form passes
 * through `packed`, which is still free. */
static void fill_row(const tp_encoder *encoder, chunk *chunks, const tp_region *region, size_t y)
{
    const tiff_encoder *state = encoder->state;
    size_t line = state->parts[PIXELS].line_bytes, pixel = tp_pixel_bytes(&state->chunks.layout);
    size_t width = (size_t)region->rect.width, used = pixel * width;
    const uint8_t *from = region->pixels + region->stride * y;
    uint8_t *to = chunks[PIXELS].plain + line * y,
            *row = state->chunks.predicted ? chunks[PIXELS].packed : to;
    bool is_ready = state->chunks.predicted && state->part_count == 1 && used == line;
    if (state->part_count > MASK)
        split_row(encoder, from, width, row,
                  chunks[MASK].plain + state->parts[MASK].line_bytes * y);
    else if (!is_ready)
        memcpy(row, from, used);
    memset(row + used, 0, line - used);
    if (state->chunks.predicted)
        predict(to, is_ready ? from : row, line, pixel);
}

/* Makes a zlib stream of the deflate data that follows the room for its header in `packed`. */
static void frame_chunk(chunk *c, size_t size, uint32_t adler)
{
    memcpy(c->packed, tp_zlib_header, TP_ZLIB_HEADER_BYTES);
    tp_put_be32(c->packed + TP_ZLIB_HEADER_BYTES + size, adler);
    c->result = c->packed;
    c->size = TP_ZLIB_HEADER_BYTES + size + 4;
}

static bool deflate_chunk(tp_deflater *deflater, chunk *c, bool needs_matches, tp_error *error)
{
    size_t packed = tp_deflate(deflater, c->plain, c->size, c->packed + TP_ZLIB_HEADER_BYTES,
                               TP_DEFLATE_LAST | needs_matches * TP_DEFLATE_MATCH, error);
    frame_chunk(c, packed, tp_adler32(1, c->plain, c->size));
    return packed > 0;
}

/* JPEG would spread a step to black into the image, so a tile's overhang repeats the edge. */
static void repeat_edges(const tiff_encoder *state, uint8_t *plain, tp_rect used, size_t rows)
{
    size_t line = state->parts[PIXELS].line_bytes, pixel = tp_pixel_bytes(&state->chunks.layout);
    for (size_t y = 0; y < rows; y++, plain += line) {
        if (y >= (size_t)used.height)
            memcpy(plain, plain - line, line);
        for (size_t i = pixel * (size_t)used.width; i < line; i++)
            plain[i] = plain[i - pixel];
    }
}

static bool compress_pixels(const tp_encoder *encoder, tiff_scratch *scratch,
                            const tp_region *region, size_t rows, tp_error *error)
{
    const tiff_encoder *state = encoder->state;
    chunk *c = &scratch->chunks[PIXELS];
    if (!state->chunks.by_libtiff) {
        bool speckled =
            tp_is_speckled(region->pixels, (size_t)region->rect.width, (size_t)region->rect.height,
                           region->stride, tp_pixel_bytes(&encoder->layout));
        return deflate_chunk(&scratch->deflater, c, speckled, error);
    }
    if (state->chunks.compression == COMPRESSION_JPEG)
        repeat_edges(state, c->plain, region->rect, rows);
    bool ok = tp_tiff_compress(encoder, &state->chunks, c->plain, (int)rows, &scratch->from_libtiff,
                               error);
    c->result = (const uint8_t *)scratch->from_libtiff.data;
    c->size = scratch->from_libtiff.length;
    return ok;
}

static bool encode(const tp_encoder *encoder, void *opaque, const tp_region *region,
                   tp_error *error)
{
    const tiff_encoder *state = encoder->state;
    tiff_scratch *scratch = opaque;
    size_t height = (size_t)region->rect.height,
           rows = state->chunks.tiled ? (size_t)encoder->block_rows : height;
    bool as_it_is = !state->chunks.tiled && !state->chunks.compressed && state->part_count == 1;
    for (int i = 0; i < state->part_count; i++) {
        chunk *c = &scratch->chunks[i];
        size_t line = state->parts[i].line_bytes;
        c->size = line * rows;
        c->result = as_it_is ? region->pixels : c->plain;
        memset(c->plain + line * height, 0, line * (rows - height)); /* a tile may overhang */
    }
    for (size_t y = 0; !as_it_is && y < height; y++)
        fill_row(encoder, scratch->chunks, region, y);
    if (!state->chunks.compressed)
        return true;
    return compress_pixels(encoder, scratch, region, rows, error) &&
           (state->part_count == 1 ||
            deflate_chunk(&scratch->deflater, &scratch->chunks[MASK], false, error));
}

static bool describe_packing(const tp_encoder *encoder, const tp_metadata *metadata,
                             tp_packing *packing)
{
    tp_tiff_chunks chunks = tp_tiff_choose_chunks(encoder, metadata);
    *packing = (tp_packing){.kind = TP_PACK_TIFF,
                            .layout = chunks.layout,
                            .block_width = chunks.width,
                            .block_rows = chunks.rows,
                            .predicts = chunks.predicted,
                            .pads = chunks.tiled};
    return chunks.compressed && !chunks.by_libtiff && !encoder->compression &&
           !metadata->has_mask &&
           (!chunks.tiled || TP_MAX(chunks.width, chunks.rows) <= TP_TIFF_USUAL_TILE_LIMIT);
}

static bool adopt(const tp_encoder *encoder, void *opaque, const tp_region *region,
                  const tp_packed *packed, tp_error *error)
{
    (void)region;
    const tiff_encoder *state = encoder->state;
    chunk *c = &((tiff_scratch *)opaque)->chunks[PIXELS];
    size_t plain = state->parts[PIXELS].line_bytes * (size_t)encoder->block_rows;
    if (packed->size > tp_deflate_bound(plain))
        return tp_fail(error, "the device packed a strip or tile into too many bytes");
    memcpy(c->packed + TP_ZLIB_HEADER_BYTES, packed->bytes, packed->size);
    frame_chunk(c, packed->size, packed->adler);
    return true;
}

static bool append(tp_encoder *encoder, void *opaque, const tp_region *region, tp_error *error)
{
    (void)region;
    tiff_encoder *state = encoder->state;
    const chunk *chunks = ((const tiff_scratch *)opaque)->chunks;
    for (int i = 0; i < state->part_count; i++) {
        state->parts[i].offsets[state->count] = encoder->output->written;
        state->parts[i].sizes[state->count] = chunks[i].size;
        if (!tp_output_write(encoder->output, chunks[i].result, chunks[i].size, error))
            return false;
    }
    state->count++;
    return true;
}

static bool add_list(const tiff_encoder *state, tp_ifd *ifd, int tag, uint64_t *list,
                     tp_error *error)
{
    int bytes = state->writer->big ? 8 : 4;
    for (size_t i = 0; i < state->count; i++)
        tp_put((uint8_t *)list + i * (size_t)bytes, bytes, TP_LITTLE_ENDIAN, list[i]);
    return tp_ifd_add(ifd, tag, state->writer->big ? TIFF_LONG8 : TIFF_LONG, list,
                      state->count * (size_t)bytes, error);
}

static bool finish(tp_encoder *encoder, const tp_metadata *trailer, tp_error *error)
{
    (void)trailer;
    tiff_encoder *state = encoder->state;
    int offsets = state->chunks.tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS;
    int sizes = state->chunks.tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS;
    for (part *p = state->parts; p < state->parts + state->part_count; p++) {
        if (!add_list(state, &p->ifd, offsets, p->offsets, error) ||
            !add_list(state, &p->ifd, sizes, p->sizes, error) ||
            !tp_tiff_writer_end_page(state->writer, encoder->output, &p->ifd, error))
            return false;
    }
    return true;
}

static void close_encoder(tp_encoder *encoder)
{
    tiff_encoder *state = encoder->state;
    for (int i = 0; i < MOST_PARTS; i++) {
        tp_ifd_free(&state->parts[i].ifd);
        free(state->parts[i].offsets);
    }
    free(state);
}

static bool recognise(const uint8_t *start, size_t size)
{
    uint64_t version =
        size >= 4 && start[0] == start[1] ? tp_get(start + 2, 2, start[0] == 'I') : 0;
    return (version == TIFF_VERSION_CLASSIC || version == TIFF_VERSION_BIG) &&
           (start[0] == 'I' || start[0] == 'M');
}

const tp_format tp_tiff_format = {
    .name = "tiff",
    .extensions = {"tiff", "tif", "btf"},
    .depths = TP_ALL_DEPTHS,
    .channels = TP_ANY_CHANNELS,
    .holds = TP_HOLDS_COMMON | 1 << TP_ITEM_PHOTOSHOP | 1 << TP_ITEM_TIFF_TAG | TP_HOLDS_NODATA |
             TP_HOLDS_BANDS | TP_HOLDS_MASK | TP_HOLDS_FORM,
    .holds_frames = true,
    .writes_levels = TP_LEVELS_ON_REQUEST,
    .container = &(const tp_container_format){.open = tp_tiff_open_pages,
                                              .close = tp_tiff_close_pages,
                                              .end = tp_tiff_writer_end,
                                              .close_writer = tp_tiff_writer_free,
                                              .writer_bytes = sizeof(tp_tiff_writer)},
    .recognise = recognise,
    .codecs = TP_TIFF_CODECS,
    .settings = tp_tiff_settings,
    .narrow = tp_tiff_narrow,
    .open_decoder = tp_tiff_open_decoder,
    .decode = tp_tiff_decode,
    .close_decoder = tp_tiff_close_decoder,
    .open_encoder = open_encoder,
    .create_scratch = create_scratch,
    .encode = encode,
    .append = append,
    .destroy_scratch = destroy_scratch,
    .finish = finish,
    .close_encoder = close_encoder,
    .describe_packing = describe_packing,
    .adopt = adopt,
};
