/* Each band becomes one IDAT chunk of deflate data that stands alone, so bands are encoded side by
 * side. The first carries the zlib header, and a last small chunk the joined Adler-32. */
#include "formats/deflate.h"
#include "formats/png.h"
#include "formats/png_filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct png_writer {
    uint32_t adler;
} png_writer;

typedef struct png_encoder {
    tp_deflater *deflater;
    uint8_t *filtered; /* a band, each row led by its filter byte */
    uint8_t *recent;   /* two rows in the file's byte order, even and odd */
    uint8_t *chunk;
    size_t filtered_size, chunk_size;
    uint32_t adler;
} png_encoder;

/* Fills in the head and the tail around a chunk's data, and returns its whole size. */
static size_t seal_chunk(uint8_t *chunk, const char *type, size_t size)
{
    tp_put_be32(chunk, (uint32_t)size);
    memcpy(chunk + 4, type, 4);
    tp_put_be32(chunk + TP_PNG_HEAD + size, tp_crc32(0, chunk + 4, 4 + size));
    return TP_PNG_HEAD + size + TP_PNG_TAIL;
}

static bool write_chunk(tp_writer *writer, const char *type, const uint8_t *data, size_t size,
                        tp_error *error)
{
    uint8_t *chunk = tp_alloc(TP_PNG_HEAD + size + TP_PNG_TAIL, 1, error);
    if (chunk && size)
        memcpy(chunk + TP_PNG_HEAD, data, size);
    bool ok = chunk && tp_output_write(writer->output, chunk, seal_chunk(chunk, type, size), error);
    free(chunk);
    return ok;
}

static bool write_resolution(tp_writer *writer, const tp_metadata *metadata, tp_error *error)
{
    if (!(metadata->resolution[0] > 0 && metadata->resolution[1] > 0))
        return true;
    uint8_t data[9] = {[8] = metadata->per_metre};
    for (size_t axis = 0; axis < 2; axis++)
        tp_put_be32(data + 4 * axis,
                    (uint32_t)fmax(1, fmin(round(metadata->resolution[axis]), INT32_MAX)));
    return write_chunk(writer, "pHYs", data, sizeof data, error);
}

static bool write_background(tp_writer *writer, const tp_metadata *metadata, tp_error *error)
{
    const uint16_t *rgb = metadata->background;
    bool grey = tp_is_grey(&writer->layout);
    if (!metadata->has_background || (grey && (rgb[0] != rgb[1] || rgb[0] != rgb[2])))
        return true;
    uint8_t data[6];
    for (size_t c = 0; c < 3; c++) {
        unsigned value = writer->layout.depth == TP_DEPTH_U16 ? rgb[c] : (rgb[c] + 128U) / 257;
        data[2 * c] = (uint8_t)(value >> 8);
        data[2 * c + 1] = (uint8_t)value;
    }
    return write_chunk(writer, "bKGD", data, grey ? 2 : 6, error);
}

static bool write_metadata(tp_writer *writer, const tp_metadata *metadata, tp_error *error)
{
    bool has_profile = tp_metadata_find(metadata, TP_ITEM_PROFILE, NULL) != NULL;
    for (size_t i = 0; i < metadata->count; i++) {
        const tp_item *item = &metadata->items[i];
        if (has_profile && item->kind == TP_ITEM_PNG_CHUNK && strcmp(item->name, "sRGB") == 0)
            continue; /* only one is allowed, and the profile takes precedence */
        tp_text chunk = {0};
        tp_png_make_chunk(item, &chunk);
        bool ok = chunk.failed ? tp_no_memory(error)
                               : write_chunk(writer, chunk.data, (const uint8_t *)chunk.data + 4,
                                             chunk.length - 4, error);
        tp_text_free(&chunk);
        if (!ok)
            return false;
    }
    return write_resolution(writer, metadata, error) && write_background(writer, metadata, error);
}

bool tp_png_open_writer(tp_writer *writer, const tp_metadata *metadata, tp_error *error)
{
    static const uint8_t signature[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
    static const uint8_t colour_types[] = {[1] = 0, [2] = 4, [3] = 2, [4] = 6}; /* by channels */
    png_writer *state = writer->state = tp_alloc(1, sizeof *state, error);
    if (!state)
        return false;
    state->adler = 1;
    uint8_t header[13] = {0};
    tp_put_be32(header, (uint32_t)writer->layout.width);
    tp_put_be32(header + 4, (uint32_t)writer->layout.height);
    header[8] = (uint8_t)(8 * tp_sample_bytes(writer->layout.depth));
    header[9] = colour_types[writer->layout.channels];
    return tp_output_write(writer->output, signature, sizeof signature, error) &&
           write_chunk(writer, "IHDR", header, sizeof header, error) &&
           write_metadata(writer, metadata, error);
}

void *tp_png_create_encoder(const tp_writer *writer, tp_error *error)
{
    png_encoder *encoder = tp_alloc(1, sizeof *encoder, error);
    if (!encoder)
        return NULL;
    size_t size = tp_row_bytes(&writer->layout), band = (size + 1) * (size_t)writer->band_rows;
    encoder->filtered = malloc(band);
    encoder->recent = malloc(2 * size);
    encoder->chunk =
        malloc(TP_PNG_HEAD + TP_ZLIB_HEADER_BYTES + tp_deflate_bound(band) + TP_PNG_TAIL);
    encoder->deflater = tp_deflater_create(writer->compression, error);
    if (encoder->filtered && encoder->recent && encoder->chunk && encoder->deflater)
        return encoder;
    tp_no_memory(error);
    tp_png_destroy_encoder(encoder);
    return NULL;
}

void tp_png_destroy_encoder(void *state)
{
    png_encoder *encoder = state;
    tp_deflater_destroy(encoder->deflater);
    free(encoder->filtered);
    free(encoder->recent);
    free(encoder->chunk);
    free(encoder);
}

/* Row `y` as the file has it. NULL stands for the zeros above the image. */
static const uint8_t *in_file_order(const tp_writer *writer, png_encoder *encoder,
                                    const uint8_t *row, int y)
{
    size_t size = tp_row_bytes(&writer->layout);
    uint8_t *copy = encoder->recent + (y % 2 ? size : 0);
    if (!row)
        return memset(copy, 0, size);
    if (writer->layout.depth == TP_DEPTH_U8)
        return row;
    tp_png_swap(copy, row, size);
    return copy;
}

static void filter_band(const tp_writer *writer, png_encoder *encoder, const tp_band *band)
{
    size_t size = tp_row_bytes(&writer->layout), step = tp_pixel_bytes(&writer->layout);
    bool stored = writer->compression == TP_COMPRESSION(0);
    const uint8_t *above = in_file_order(writer, encoder, band->above, band->y - 1);
    uint8_t *line = encoder->filtered;
    for (int i = 0; i < band->rows; i++, line += size + 1) {
        const uint8_t *row =
            in_file_order(writer, encoder, band->pixels + size * (size_t)i, band->y + i);
        line[0] = stored ? TP_PNG_NONE : tp_png_choose_filter(row, above, size, step);
        tp_png_filter_row(line[0], line + 1, row, above, size, step);
        above = row;
    }
    encoder->filtered_size = (size_t)(line - encoder->filtered);
}

bool tp_png_encode(const tp_writer *writer, void *state, const tp_band *band, tp_error *error)
{
    png_encoder *encoder = state;
    filter_band(writer, encoder, band);
    encoder->adler = tp_adler32(1, encoder->filtered, encoder->filtered_size);
    uint8_t *data = encoder->chunk + TP_PNG_HEAD;
    size_t header = band->y == 0 ? TP_ZLIB_HEADER_BYTES : 0;
    memcpy(data, tp_zlib_header, header);
    size_t packed = tp_deflate(encoder->deflater, encoder->filtered, encoder->filtered_size,
                               data + header, band->y + band->rows == writer->layout.height, error);
    encoder->chunk_size = seal_chunk(encoder->chunk, "IDAT", header + packed);
    return packed > 0;
}

bool tp_png_append(tp_writer *writer, void *state, const tp_band *band, tp_error *error)
{
    (void)band;
    png_writer *file = writer->state;
    png_encoder *encoder = state;
    file->adler = tp_adler32_join(file->adler, encoder->adler, encoder->filtered_size);
    return tp_output_write(writer->output, encoder->chunk, encoder->chunk_size, error);
}

bool tp_png_finish(tp_writer *writer, const tp_metadata *trailer, tp_error *error)
{
    const png_writer *file = writer->state;
    uint8_t adler[4];
    tp_put_be32(adler, file->adler);
    return write_chunk(writer, "IDAT", adler, sizeof adler, error) &&
           write_metadata(writer, trailer, error) && write_chunk(writer, "IEND", NULL, 0, error);
}
