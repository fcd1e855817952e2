#include "formats/tiff.h"

#include <stdlib.h>
#include <string.h>

/* A strip larger than this is decoded a row at a time, on one thread. */
static const size_t largest_strip = 32 * TP_MIB;

typedef struct worker {
    tp_tiff_file file;
    uint8_t *chunk; /* a strip or a tile as the file has it, plane after plane */
    uint8_t *row;
} worker;

typedef struct tiff_reader {
    uint64_t page;
    tp_tiff_samples samples;
    bool tiled, by_rows;
    bool may_be_sparse; /* every chunk is listed, so an empty one is meant to be */
    int chunk_width, chunk_rows, planes;
    size_t line_bytes; /* of a chunk's row */
    worker *workers;   /* for each thread; when reading by rows, for each plane */
    int worker_count;
} tiff_reader;

static size_t plane_bytes(const tiff_reader *state)
{
    return state->line_bytes * (size_t)state->chunk_rows;
}

static bool measure_chunks(tiff_reader *state, tp_reader *reader, TIFF *tiff, tp_error *error)
{
    const tp_layout *layout = &reader->layout;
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
    state->by_rows = !state->tiled && !samples->by_libtiff &&
                     tp_row_bytes(layout) * rows > TP_MIN(largest_strip, reader->whole_limit / 16);
    state->chunk_width = (int)width;
    state->chunk_rows = state->by_rows ? 1 : (int)rows;

    int band = tp_rows_in(reader->band_bytes, layout);
    reader->band_rows =
        state->tiled ? (int)rows : TP_MAX(band / state->chunk_rows, 1) * state->chunk_rows;
    reader->band_rows = TP_MIN(reader->band_rows, layout->height);
    reader->parts = TP_DIV_UP(layout->width, state->chunk_width);
    reader->concurrent = !state->by_rows;
    double each = 2.0 * (double)plane_bytes(state) * state->planes; /* packed and unpacked */
    if (each > (double)reader->whole_limit)
        return tp_fail(error, "its %s of %ux%u are too large for --memory, which is %s",
                       state->tiled ? "tiles" : "strips", width, rows,
                       tp_size_text(reader->whole_limit).text);
    reader->threads = (int)TP_CLAMP((double)reader->whole_limit / 16 / each, 1, reader->threads);
    if (state->tiled) {
        reader->metadata.tile[0] = (int)width;
        reader->metadata.tile[1] = (int)rows;
    }
    return true;
}

bool tp_tiff_open_reader(tp_reader *reader, tp_error *error)
{
    tiff_reader *state = reader->state = tp_alloc(1, sizeof *state, error);
    uint64_t chunks;
    if (!state)
        return false;
    const tp_reeling *reeling = reader->reel->state;
    state->page = ((const tp_tiff_pages *)reeling->own)->at[reeling->passed];
    if (!tp_tiff_read_tags(reader, state->page, &chunks, error))
        return false;
    state->worker_count = TP_MAX(reader->threads, TP_MAX_BANDS + 5);
    state->workers = tp_alloc((size_t)state->worker_count, sizeof *state->workers, error);
    if (!state->workers ||
        !tp_tiff_file_open(&state->workers->file, reader->input, state->page, error))
        return false;
    TIFF *tiff = state->workers->file.tiff;
    uint32_t width = 0, height = 0, slices = 1;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    if (TIFFGetField(tiff, TIFFTAG_IMAGEDEPTH, &slices) && slices > 1)
        return tp_fail(error, "a TIFF volume of %u slices cannot be read", slices);
    if (!tp_size_check(width, height, error))
        return false;
    reader->layout = (tp_layout){.width = (int)width, .height = (int)height};
    state->may_be_sparse =
        chunks == (TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff));
    return tp_tiff_samples_open(&state->samples, tiff, reader, error) &&
           measure_chunks(state, reader, tiff, error);
}

void tp_tiff_close_reader(tp_reader *reader)
{
    tiff_reader *state = reader->state;
    for (int i = 0; state->workers && i < state->worker_count; i++) {
        tp_tiff_file_close(&state->workers[i].file);
        free(state->workers[i].chunk);
        free(state->workers[i].row);
    }
    tp_cmyk_close(&state->samples.cmyk);
    free(state->workers);
    free(state);
}

static uint32_t chunk_index(const tiff_reader *state, TIFF *tiff, tp_rect rect, int plane)
{
    return state->tiled
               ? TIFFComputeTile(tiff, (uint32_t)rect.x, (uint32_t)rect.y, 0, (uint16_t)plane)
               : TIFFComputeStrip(tiff, (uint32_t)rect.y, (uint16_t)plane);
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

static bool decode_plane(const tp_reader *reader, tp_tiff_file *file, tp_rect rect, int plane,
                         uint8_t *to, tp_error *error)
{
    const tiff_reader *state = reader->state;
    if (!file->tiff && !tp_tiff_file_open(file, reader->input, state->page, error))
        return false;
    TIFF *tiff = file->tiff;
    uint32_t index = chunk_index(state, tiff, rect, plane);
    uint64_t offset = TIFFGetStrileOffset(tiff, index),
             packed = TIFFGetStrileByteCount(tiff, index);
    if (offset > reader->input->size || packed > reader->input->size - offset)
        return tp_reader_fail_short(reader, rect.y, error);
    tmsize_t size =
        (tmsize_t)(state->tiled ? plane_bytes(state) : state->line_bytes * (size_t)rect.height);
    bool ok = state->samples.by_libtiff ? read_by_libtiff(tiff, rect, to, state->line_bytes)
              : state->by_rows
                  ? TIFFScanlineSize(tiff) == size &&
                        TIFFReadScanline(tiff, to, (uint32_t)rect.y, (uint16_t)plane) == 1
              : state->tiled ? TIFFReadEncodedTile(tiff, index, to, size) == size
                             : TIFFReadEncodedStrip(tiff, index, to, size) == size;
    return (ok && offset > 0 && !*file->complaint) ||
           tp_fail(error, "damaged TIFF at row %d of %d: %s", rect.y, reader->layout.height,
                   *file->complaint ? file->complaint : "the image data is missing");
}

/* GDAL leaves out a chunk that is all nodata. */
static bool is_left_out(const tiff_reader *state, TIFF *tiff, tp_rect rect, int plane)
{
    uint32_t index = chunk_index(state, tiff, rect, plane);
    int failed = 0;
    return state->may_be_sparse && TIFFGetStrileByteCountWithErr(tiff, index, &failed) == 0 &&
           !failed && TIFFGetStrileOffsetWithErr(tiff, index, &failed) == 0 && !failed;
}

static void fill_with_nodata(const tp_reader *reader, int plane, int width, uint8_t *row)
{
    const tp_tiff_samples *samples = &((const tiff_reader *)reader->state)->samples;
    const tp_metadata *metadata = &reader->metadata;
    bool fits = metadata->has_nodata && tp_is_sample(metadata->nodata, samples->layout.depth);
    for (size_t i = (size_t)plane; i < (size_t)width * (size_t)samples->count;
         i += samples->planar ? samples->count : 1)
        tp_set_sample(row, i, samples->layout.depth, fits ? metadata->nodata : 0);
}

/* `to` is the place of the chunk's first pixel. */
static bool read_chunk(const tp_reader *reader, worker *w, tp_rect rect, uint8_t *to,
                       tp_error *error)
{
    const tiff_reader *state = reader->state;
    const tp_tiff_samples *samples = &state->samples;
    bool left_out[TP_MAX_BANDS + 5], ready = samples->plain || samples->by_libtiff;
    for (int plane = 0; plane < state->planes; plane++) {
        left_out[plane] = !samples->by_libtiff && is_left_out(state, w->file.tiff, rect, plane);
        bool direct = samples->plain && !state->tiled && !left_out[plane];
        tp_tiff_file *file = state->by_rows ? &state->workers[plane].file : &w->file;
        if (!left_out[plane] &&
            !decode_plane(reader, file, rect, plane,
                          direct ? to : w->chunk + plane * plane_bytes(state), error))
            return false;
        if (direct)
            return true;
        ready &= !left_out[plane];
    }
    for (int y = 0; y < rect.height; y++, to += tp_row_bytes(&reader->layout)) {
        const uint8_t *line = w->chunk + state->line_bytes * (size_t)y;
        for (int plane = 0; plane < state->planes && !ready; plane++) {
            if (left_out[plane])
                fill_with_nodata(reader, plane, rect.width, w->row);
            else
                tp_tiff_unpack(samples, line + plane * plane_bytes(state), plane, rect.width,
                               w->row);
        }
        if (!ready)
            tp_tiff_finish_row(samples, rect.width, w->row);
        memcpy(to, ready ? line : w->row, tp_pixel_bytes(&reader->layout) * (size_t)rect.width);
    }
    return true;
}

bool tp_tiff_read(tp_reader *reader, const tp_piece *piece, tp_error *error)
{
    const tiff_reader *state = reader->state;
    const tp_layout *layout = &reader->layout;
    worker *w = &state->workers[piece->thread];
    if (!w->chunk)
        w->chunk = tp_alloc(plane_bytes(state), (size_t)state->planes, error);
    if (!w->row)
        w->row = tp_alloc(tp_tiff_row_room(&state->samples, state->chunk_width), 1, error);
    if (!w->chunk || !w->row ||
        (!w->file.tiff && !tp_tiff_file_open(&w->file, reader->input, state->page, error)))
        return false;
    for (int done = 0; done < piece->rows; done += state->chunk_rows) {
        int x = piece->part * state->chunk_width;
        tp_rect rect = {x, piece->y + done, TP_MIN(state->chunk_width, layout->width - x),
                        TP_MIN(state->chunk_rows, piece->rows - done)};
        uint8_t *to = piece->pixels + tp_row_bytes(layout) * (size_t)done +
                      tp_pixel_bytes(layout) * (size_t)x;
        if (!read_chunk(reader, w, rect, to, error))
            return false;
    }
    return true;
}
