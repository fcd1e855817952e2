#include "formats/tiff/tiff.h"

#include <stdlib.h>
#include <string.h>

/* A strip larger than this is decoded a row at a time. */
static const size_t largest_strip = 32 * TP_MIB;

/* A chunk is a strip or a tile. */
typedef struct worker {
    tp_tiff_file file;
    uint8_t *chunk; /* decompressed, plane after plane */
    uint8_t *row;
    tp_tiff_mask mask;
} worker;

typedef struct tiff_decoder {
    uint64_t page, mask; /* where their directories are; 0 for no mask */
    tp_tiff_samples samples;
    tp_tiff_j2k *j2k; /* if that is the compression */
    uint64_t shift;   /* of its pixels, in a stack with one directory */
    bool tiled, uncompressed;
    bool by_rows;       /* the strips are too large to decode at once */
    bool raw_rows;      /* and uncompressed, so their rows are read without libtiff */
    int strip_rows;     /* in the file */
    bool may_be_sparse; /* every chunk is listed, so an empty one is meant to be */
    bool is_slide;
    int chunk_width, chunk_rows, planes;
    size_t line_bytes; /* of a chunk's row */
    worker *workers;   /* for each thread; in TP_ORDER_ROWS, for each plane */
    int worker_count;
} tiff_decoder;

static size_t plane_bytes(const tiff_decoder *state)
{
    return state->line_bytes * (size_t)state->chunk_rows;
}

/* To decode a strip by rows, libtiff holds all its compressed bytes, and for some codecs all its
 * pixels too. Each plane has a strip open. */
static uint64_t open_strip_bytes(const tiff_decoder *state, TIFF *tiff, int compression,
                                 uint64_t file_size)
{
    uint64_t packed = 0;
    for (uint32_t i = 0; i < TP_MIN(TIFFNumberOfStrips(tiff), file_size); i++) /* each is listed */
        packed = TP_MAX(packed, TIFFGetStrileByteCount(tiff, i));
    bool whole = compression == COMPRESSION_WEBP || compression == COMPRESSION_LERC;
    return TP_MIN(TP_MIN(packed, file_size) * (uint64_t)state->planes, file_size) +
           whole * state->line_bytes * (size_t)state->strip_rows * (size_t)state->planes;
}

static bool measure_chunks(tiff_decoder *state, tp_decoder *decoder, TIFF *tiff, tp_error *error)
{
    const tp_layout *layout = &decoder->layout;
    const tp_tiff_samples *samples = &state->samples;
    uint32_t width = (uint32_t)layout->width, rows = 0;
    state->tiled = TIFFIsTiled(tiff);
    state->planes = samples->planar ? samples->count : 1;
    if (state->tiled)
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &width);
    TIFFGetFieldDefaulted(tiff, state->tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &rows);
    if (!state->tiled)
        rows = TP_MIN(rows, (uint32_t)layout->height);
    if (!tp_size_check(width, rows, error))
        return tp_fail_in(error, "damaged TIFF: its %s", state->tiled ? "tiles" : "strips");
    size_t bits =
        samples->by_libtiff ? 32 : (size_t)samples->bits * (size_t)(samples->count / state->planes);
    state->line_bytes = TP_DIV_UP(bits * width, 8);
    int compression = tp_tiff_field(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    bool is_j2k = tp_tiff_is_j2k(compression);
    state->by_rows = !state->tiled && !samples->by_libtiff && !is_j2k &&
                     tp_row_bytes(layout) * rows > TP_MIN(largest_strip, decoder->whole_limit / 16);
    state->by_rows |= state->shift > 0;
    state->uncompressed = decoder->metadata.is_uncompressed = compression == COMPRESSION_NONE;
    state->raw_rows = state->by_rows && state->uncompressed;
    state->strip_rows = (int)rows;
    state->chunk_width = (int)width;
    state->chunk_rows = state->by_rows ? 1 : (int)rows;

    int good_rows = tp_rows_in(decoder->strip_bytes, layout);
    decoder->block_rows =
        state->tiled ? (int)rows : TP_MAX(good_rows / state->chunk_rows, 1) * state->chunk_rows;
    decoder->block_rows = TP_MIN(decoder->block_rows, layout->height);
    decoder->row_step = state->chunk_rows;
    decoder->block_width = TP_MIN(state->chunk_width, layout->width);
    bool in_order = state->by_rows && !state->raw_rows;
    decoder->order = in_order ? TP_ORDER_ROWS : TP_ORDER_ANY;
    uint64_t each = 2 * plane_bytes(state) * (size_t)state->planes; /* compressed and decoded */
    each += 2 * state->workers->mask.line_bytes * (size_t)state->workers->mask.chunk_rows;
    each +=
        is_j2k ? 2 * sizeof(int32_t) * width * rows * (size_t)samples->count : 0; /* OpenJPEG's */
    each += in_order ? open_strip_bytes(state, tiff, compression, decoder->input->size) : 0;
    if (each > decoder->whole_limit)
        return tp_fail(
            error, "its %s of %ux%u need %s, and are too large for the memory limit, which is %s",
            state->tiled ? "tiles" : "strips", width, rows, tp_size_text(each).text,
            tp_size_text(decoder->whole_limit).text);
    decoder->only_copies = state->uncompressed && samples->plain;
    if (decoder->only_copies)
        decoder->threads = TP_MIN(decoder->threads, TP_TIFF_COPYING_THREADS);
    decoder->threads =
        in_order ? 1
                 : (int)TP_CLAMP(decoder->whole_limit / 16 / each, 1, (uint64_t)decoder->threads);
    decoder->held_bytes = each * (uint64_t)decoder->threads;
    if (state->tiled) {
        decoder->metadata.tile[0] = (int)width;
        decoder->metadata.tile[1] = (int)rows;
    }
    return true;
}

/* Programs disagree on TIFF's numbers. Bio-Formats gives that of Aperio's YCbCr to lossless RGB,
 * and the next to lossy RGB. libvips, which does not name itself in a file, gives that one to
 * YCbCr. */
static bool open_j2k(tiff_decoder *state, const tp_decoder *decoder, TIFF *tiff, tp_error *error)
{
    const tp_tiff_samples *samples = &state->samples;
    const tp_description *description = decoder->container->description;
    int compression = tp_tiff_field(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    if (!tp_tiff_is_j2k(compression))
        return true;
    if (samples->by_libtiff || samples->format == SAMPLEFORMAT_IEEEFP || !samples->stored ||
        samples->bits > 32)
        return tp_fail(error, "JPEG 2000 in TIFF is read only as grey or RGB integers of 8, 16 or "
                              "32 bits");
    bool is_ome = description && description->dialect == &tp_ome_dialect;
    tp_j2k_chunks chunks = {state->chunk_width, state->chunk_rows, samples->count / state->planes,
                            samples->bits, TP_J2K_RGB};
    if (samples->photometric == PHOTOMETRIC_YCBCR ||
        (compression == TP_COMPRESSION_J2K_YCBCR && !is_ome))
        chunks.colours = TP_J2K_YCBCR_UNLESS_TRANSFORMED;
    else if (compression == TP_COMPRESSION_J2K_LOSSY && samples->count == 3 &&
             !tp_metadata_find(&decoder->metadata, TP_ITEM_TEXT, "Software"))
        chunks.colours = TP_J2K_YCBCR;
    state->j2k = tp_tiff_j2k_create(&chunks, error);
    return state->j2k != NULL;
}

static bool open_mask(tiff_decoder *state, tp_decoder *decoder, tp_error *error)
{
    if (decoder->level == 0 && !TIFFLastDirectory(state->workers->file.tiff) &&
        !tp_tiff_mask_find(decoder, state->page, &state->mask, error))
        return false;
    decoder->metadata.has_mask = state->mask != 0;
    decoder->layout.bands += decoder->metadata.has_mask;
    return !state->mask || tp_tiff_mask_open(&state->workers->mask, decoder->input, state->mask,
                                             &decoder->layout, error);
}

bool tp_tiff_open_decoder(tp_decoder *decoder, tp_error *error)
{
    tiff_decoder *state = decoder->state = tp_alloc(1, sizeof *state, error);
    uint64_t chunks;
    if (!state)
        return false;
    if (!tp_tiff_find_page(decoder, &state->page, &state->shift, error) ||
        !tp_tiff_read_tags(decoder, state->page, &chunks, error) ||
        !tp_tiff_read_pictures(decoder, error) ||
        !tp_tiff_choose_level(decoder, &state->page, &state->mask, &chunks, error))
        return false;
    state->worker_count = TP_MAX(decoder->threads, TP_MAX_BANDS + 5);
    state->workers = tp_alloc((size_t)state->worker_count, sizeof *state->workers, error);
    if (!state->workers ||
        !tp_tiff_file_open(&state->workers->file, decoder->input, state->page, error))
        return false;
    const tp_tiff_file *file = &state->workers->file;
    TIFF *tiff = file->tiff;
    uint32_t width = file->sides[0], height = file->sides[1], slices = 1;
    if (TIFFGetField(tiff, TIFFTAG_IMAGEDEPTH, &slices) && slices > 1)
        return tp_fail(error, "a TIFF volume of %u slices cannot be read", slices);
    if (!tp_size_check(width, height, error))
        return false;
    decoder->layout = (tp_layout){.width = (int)width, .height = (int)height};
    state->may_be_sparse = chunks == tp_tiff_chunk_count(file);
    const tp_description *description = decoder->container->description;
    state->is_slide = description && description->dialect == &tp_aperio_dialect;
    if (!tp_tiff_samples_open(&state->samples, tiff, decoder, error))
        return false;
    const int *listed = decoder->levels.sides[decoder->level];
    if ((file->lists && state->samples.by_libtiff) ||
        (decoder->levels.count > 1 && (listed[0] != (int)width || listed[1] != (int)height)))
        return tp_fail(error, "damaged TIFF: its tags contradict each other");
    return open_mask(state, decoder, error) && measure_chunks(state, decoder, tiff, error) &&
           open_j2k(state, decoder, tiff, error);
}

tp_tiff_file *tp_tiff_plain_tiles(const tp_decoder *decoder, int thread)
{
    const tiff_decoder *state = decoder->state;
    if (!state->tiled || !state->samples.plain || state->mask || state->j2k ||
        thread >= state->worker_count)
        return NULL;
    tp_tiff_file *file = &state->workers[thread].file;
    return file->tiff || tp_tiff_file_open(file, decoder->input, state->page, NULL) ? file : NULL;
}

void tp_tiff_close_decoder(tp_decoder *decoder)
{
    tiff_decoder *state = decoder->state;
    for (int i = 0; state->workers && i < state->worker_count; i++) {
        tp_tiff_file_close(&state->workers[i].file);
        free(state->workers[i].chunk);
        free(state->workers[i].row);
        tp_tiff_mask_close(&state->workers[i].mask);
    }
    tp_tiff_samples_close(&state->samples);
    free(state->j2k);
    free(state->workers);
    free(state);
}

static bool read_by_libtiff(TIFF *tiff, tp_rect rect, uint8_t *to, size_t line_bytes)
{
    TIFFRGBAImage image;
    char why[1024];
    if (!TIFFRGBAImageBegin(&image, tiff, true, why))
        return false;
    image.req_orientation = image.orientation;
    image.col_offset = rect.x;
    image.row_offset = rect.y;
    bool ok = TIFFRGBAImageGet(&image, (uint32_t *)to, (uint32_t)rect.width, (uint32_t)rect.height);
    TIFFRGBAImageEnd(&image);
    for (size_t y = (size_t)rect.height; y-- > 0;) { /* spreads the rows out, and drops alpha */
        uint8_t *row =
            memmove(to + y * line_bytes, to + y * 4 * (size_t)rect.width, 4 * (size_t)rect.width);
        for (size_t x = 0; x < (size_t)rect.width; x++)
            tp_put(row + 3 * x, 3, true, tp_get(row + 4 * x, 4, TP_LITTLE_ENDIAN));
    }
    return ok;
}

/* Reads the row at `offset`, and puts its bits and bytes in the order that libtiff would. */
static bool read_raw_row(const tp_decoder *decoder, TIFF *tiff, uint64_t offset, uint8_t *to)
{
    const tiff_decoder *state = decoder->state;
    size_t got = tp_input_read_at(decoder->input, offset, to, state->line_bytes);
    if (tp_tiff_field(tiff, TIFFTAG_FILLORDER, 0) == FILLORDER_LSB2MSB)
        TIFFReverseBits(to, (tmsize_t)got);
    if (state->samples.bits >= 16)
        tp_reorder(to, got, state->samples.bits / 8, !TIFFIsBigEndian(tiff));
    return got == state->line_bytes;
}

static bool fail_damaged(const tp_decoder *decoder, const tp_tiff_file *file, int row,
                         tp_error *error)
{
    return file->out_of_memory
               ? tp_no_memory(error)
               : tp_fail(error, "damaged TIFF at row %d of %d: %s", row, decoder->layout.height,
                         *file->message ? file->message : "the image data is missing");
}

static bool decode_chunk(const tp_decoder *decoder, tp_tiff_file *file, tp_rect rect, int plane,
                         uint8_t *to, tp_error *error)
{
    const tiff_decoder *state = decoder->state;
    TIFF *tiff = file->tiff;
    uint32_t index = tp_tiff_chunk_at(file, rect.x, rect.y, plane);
    tp_tiff_extent at;
    tp_tiff_locate(file, index, &at);
    size_t size = state->tiled ? plane_bytes(state) : state->line_bytes * (size_t)rect.height;
    /* Some programs count a full strip's bytes for the last, which has fewer rows. */
    if (state->uncompressed && !state->by_rows && !state->samples.by_libtiff)
        at.bytes = TP_MIN(at.bytes, size);
    if (at.offset > decoder->input->size || at.bytes > decoder->input->size - at.offset)
        return tp_decoder_fail_short(decoder, rect.y, error);
    if (state->j2k) {
        const uint8_t *packed = tp_tiff_read_packed(file, &at, size);
        return packed ? tp_tiff_j2k_decode(state->j2k, packed, (size_t)at.bytes, rect.width,
                                           rect.height, to, error)
                      : fail_damaged(decoder, file, rect.y, error);
    }
    uint64_t before = state->line_bytes * (size_t)(rect.y % state->strip_rows); /* in its strip */
    unsigned long *coded = memset(file->short_jpeg, 0, sizeof file->short_jpeg);
    bool ok =
        state->samples.by_libtiff ? read_by_libtiff(tiff, rect, to, state->line_bytes)
        : state->raw_rows         ? before + state->line_bytes <= at.bytes &&
                                read_raw_row(decoder, tiff, at.offset + state->shift + before, to)
        : state->by_rows ? TIFFScanlineSize(tiff) == (tmsize_t)size &&
                               TIFFReadScanline(tiff, to, (uint32_t)rect.y, (uint16_t)plane) == 1
                         : tp_tiff_decode_chunk(file, index, to, size);
    if (coded[0] && !state->samples.by_libtiff &&
        (coded[0] < (unsigned)rect.width || coded[1] < (unsigned)rect.height))
        return tp_fail(error, "damaged TIFF at row %d of %d: its JPEG has only %lux%lu pixels",
                       rect.y, decoder->layout.height, coded[0], coded[1]);
    return (ok && at.offset > 0 && !*file->message) || fail_damaged(decoder, file, rect.y, error);
}

static bool decode_plane(const tp_decoder *decoder, tp_tiff_file *file, tp_rect rect, int plane,
                         uint8_t *to, tp_error *error)
{
    const tiff_decoder *state = decoder->state;
    if (!file->tiff && !tp_tiff_file_open(file, decoder->input, state->page, error))
        return false;
    if (decode_chunk(decoder, file, rect, plane, to, error))
        return true;
    if (state->tiled || state->j2k)
        tp_error_prefix(error, "%s %u at %d,%d", state->tiled ? "tile" : "strip",
                        tp_tiff_chunk_at(file, rect.x, rect.y, plane), rect.x, rect.y);
    return decoder->level > 0 && tp_fail_in(error, "level %d", decoder->level);
}

/* GDAL leaves out a chunk that is all nodata, and a scanner one that it has not scanned. */
static bool is_left_out(const tiff_decoder *state, tp_tiff_file *file, tp_rect rect, int plane)
{
    tp_tiff_extent at;
    return state->may_be_sparse &&
           tp_tiff_locate(file, tp_tiff_chunk_at(file, rect.x, rect.y, plane), &at) &&
           at.bytes == 0 && (at.offset == 0 || state->is_slide);
}

static void fill_with_nodata(const tp_decoder *decoder, int plane, int width, uint8_t *row)
{
    const tp_tiff_samples *samples = &((const tiff_decoder *)decoder->state)->samples;
    const tp_metadata *metadata = &decoder->metadata;
    size_t bytes = tp_sample_bytes(samples->layout.depth);
    uint64_t bits =
        metadata->has_nodata ? tp_sample_bits(metadata->nodata, samples->layout.depth) : 0;
    for (size_t i = (size_t)plane; i < (size_t)width * (size_t)samples->count;
         i += samples->planar ? samples->count : 1)
        tp_put(row + i * bytes, (int)bytes, TP_LITTLE_ENDIAN, bits);
}

/* Leaves room in each pixel for the mask, if there is one. */
static void place_row(const tp_decoder *decoder, const uint8_t *from, size_t width, uint8_t *to)
{
    const tiff_decoder *state = decoder->state;
    size_t bytes = tp_pixel_bytes(&state->samples.layout), step = tp_pixel_bytes(&decoder->layout);
    if (!state->mask)
        memcpy(to, from, bytes * width);
    for (size_t x = 0; state->mask && x < width; x++)
        memcpy(to + step * x, from + bytes * x, bytes);
}

/* `to` is the place of the chunk's first pixel. */
static bool read_chunk(const tp_decoder *decoder, worker *w, tp_rect rect, uint8_t *to,
                       size_t stride, tp_error *error)
{
    const tiff_decoder *state = decoder->state;
    const tp_tiff_samples *samples = &state->samples;
    bool left_out[TP_MAX_BANDS + 5], ready = samples->plain || samples->by_libtiff;
    for (int plane = 0; plane < state->planes; plane++) {
        left_out[plane] = !samples->by_libtiff && is_left_out(state, &w->file, rect, plane);
        bool direct = samples->plain && !state->tiled && !state->mask &&
                      stride == state->line_bytes && !left_out[plane];
        tp_tiff_file *file =
            decoder->order == TP_ORDER_ROWS ? &state->workers[plane].file : &w->file;
        if (!left_out[plane] &&
            !decode_plane(decoder, file, rect, plane,
                          direct ? to : w->chunk + plane * plane_bytes(state), error))
            return false;
        if (direct)
            return true;
        ready &= !left_out[plane];
    }
    for (int y = 0; y < rect.height; y++, to += stride) {
        const uint8_t *line = w->chunk + state->line_bytes * (size_t)y;
        for (int plane = 0; plane < state->planes && !ready; plane++) {
            if (left_out[plane])
                fill_with_nodata(decoder, plane, rect.width, w->row);
            else
                tp_tiff_unpack(samples, line + plane * plane_bytes(state), plane, rect.width,
                               w->row);
        }
        if (!ready)
            tp_tiff_finish_row(samples, rect.width, w->row);
        place_row(decoder, ready ? line : w->row, (size_t)rect.width, to);
    }
    return true;
}

bool tp_tiff_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    const tiff_decoder *state = decoder->state;
    worker *w = &state->workers[region->thread];
    if (!w->chunk)
        w->chunk = tp_alloc(plane_bytes(state), (size_t)state->planes, error);
    if (!w->row)
        w->row = tp_alloc(tp_tiff_row_bytes(&state->samples, state->chunk_width), 1, error);
    if (!w->chunk || !w->row ||
        (!w->file.tiff && !tp_tiff_file_open(&w->file, decoder->input, state->page, error)))
        return false;
    for (int done = 0; done < region->rect.height; done += state->chunk_rows) {
        tp_rect rect = region->rect;
        rect.y += done;
        rect.height = TP_MIN(state->chunk_rows, rect.height - done);
        if (!read_chunk(decoder, w, rect, region->pixels + region->stride * (size_t)done,
                        region->stride, error))
            return false;
    }
    return !state->mask ||
           ((w->mask.file.tiff ||
             tp_tiff_mask_open(&w->mask, decoder->input, state->mask, &decoder->layout, error)) &&
            tp_tiff_mask_read(&w->mask, &decoder->layout, region, error));
}
