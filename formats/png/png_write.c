/* Each strip becomes one IDAT chunk of independent deflate data, so threads encode them at once.
 * The first carries the zlib header, and a last small chunk the joined Adler-32. After an
 * animation's first frame the chunks are fdAT, which get their numbers as they are appended. */
#include "formats/common/container.h"
#include "formats/deflate/deflate.h"
#include "formats/png/apng.h"
#include "formats/png/png_filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct png_scratch {
    tp_deflater deflater;
    uint8_t *filtered; /* a strip, each row led by its filter byte */
    uint8_t *recent;   /* two rows in the file's byte order, even and odd */
    uint8_t *chunk;
    size_t filtered_size, data_size;
    uint32_t adler;
} png_scratch;

static bool write_chunk(tp_encoder *encoder, const char *type, const uint8_t *data, size_t size,
                        tp_error *error)
{
    uint8_t *chunk = tp_alloc(TP_PNG_HEAD + size + TP_PNG_TAIL, 1, error);
    if (chunk && size)
        memcpy(chunk + TP_PNG_HEAD, data, size);
    bool ok = chunk && tp_output_write(encoder->output, chunk,
                                       tp_png_finish_chunk(chunk, type, size), error);
    free(chunk);
    return ok;
}

static bool write_resolution(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    if (!(metadata->resolution[0] > 0 && metadata->resolution[1] > 0))
        return true;
    uint8_t data[9] = {[8] = metadata->per_metre};
    for (size_t axis = 0; axis < 2; axis++)
        tp_put_be32(data + 4 * axis,
                    (uint32_t)fmax(1, fmin(round(metadata->resolution[axis]), INT32_MAX)));
    return write_chunk(encoder, "pHYs", data, sizeof data, error);
}

static bool write_background(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const uint16_t *rgb = metadata->background;
    bool grey = tp_is_grey(&encoder->layout);
    if (!metadata->has_background || (grey && (rgb[0] != rgb[1] || rgb[0] != rgb[2])))
        return true;
    uint8_t data[6];
    for (size_t c = 0; c < 3; c++) {
        unsigned value = encoder->layout.depth == TP_DEPTH_U16 ? rgb[c] : (rgb[c] + 128U) / 257;
        tp_put(data + 2 * c, 2, false, value);
    }
    return write_chunk(encoder, "bKGD", data, grey ? 2 : 6, error);
}

/* Frees the chunk, which is its type and its data, or is empty. */
static bool write_made_chunk(tp_encoder *encoder, tp_text *chunk, tp_error *error)
{
    bool ok = chunk->failed ? tp_no_memory(error)
                            : !chunk->length || write_chunk(encoder, chunk->data,
                                                            (const uint8_t *)chunk->data + 4,
                                                            chunk->length - 4, error);
    tp_text_free(chunk);
    return ok;
}

static bool write_item(tp_encoder *encoder, const tp_item *item, tp_error *error)
{
    tp_text chunk = {0};
    if (item->kind == TP_ITEM_PHOTOSHOP) {
        tp_png_make_resource_chunk(item, false, &chunk);
        if (!write_made_chunk(encoder, &chunk, error))
            return false;
        tp_png_make_resource_chunk(item, true, &chunk);
    } else {
        tp_png_make_chunk(item, &chunk);
    }
    return write_made_chunk(encoder, &chunk, error);
}

static bool write_metadata(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    bool has_profile = tp_metadata_find(metadata, TP_ITEM_PROFILE, NULL) != NULL;
    for (size_t i = 0; i < metadata->count; i++) {
        const tp_item *item = &metadata->items[i];
        if (has_profile && item->kind == TP_ITEM_PNG_CHUNK && strcmp(item->name, "sRGB") == 0)
            continue; /* only one is allowed, and the profile takes precedence */
        if (!write_item(encoder, item, error))
            return false;
    }
    return write_resolution(encoder, metadata, error) && write_background(encoder, metadata, error);
}

/* The bytes before the compressed ones in each chunk of the image. */
static size_t lead_bytes(const tp_encoder *encoder)
{
    bool later = encoder->format == &tp_apng_format && encoder->container->state->frames > 0;
    return later ? TP_APNG_SEQUENCE_BYTES : 0;
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    static const uint8_t colour_types[] = {[1] = 0, [2] = 4, [3] = 2, [4] = 6}; /* by channels */
    uint32_t *adler = encoder->state = tp_alloc(1, sizeof *adler, error); /* of the strips so far */
    if (!adler)
        return false;
    *adler = 1;
    if (lead_bytes(encoder))
        return tp_apng_begin_frame(encoder, metadata, error);
    bool animated = encoder->format == &tp_apng_format;
    if (animated && !tp_output_make_seekable(encoder->output, error))
        return false;
    uint8_t header[TP_PNG_IHDR_BYTES] = {0};
    tp_put_be32(header, (uint32_t)encoder->layout.width);
    tp_put_be32(header + 4, (uint32_t)encoder->layout.height);
    header[8] = (uint8_t)(8 * tp_sample_bytes(encoder->layout.depth));
    header[9] = colour_types[encoder->layout.channels];
    return tp_output_write(encoder->output, TP_PNG_SIGNATURE, TP_PNG_SIGNATURE_BYTES, error) &&
           write_chunk(encoder, "IHDR", header, sizeof header, error) &&
           write_metadata(encoder, metadata, error) &&
           (!animated || tp_apng_begin_frame(encoder, metadata, error));
}

static void destroy_scratch(void *scratch)
{
    tp_deflater_close(&((png_scratch *)scratch)->deflater);
    free(scratch);
}

static void *create_scratch(const tp_encoder *encoder, tp_error *error)
{
    size_t row = tp_row_bytes(&encoder->layout), strip = (row + 1) * (size_t)encoder->block_rows;
    size_t chunk = TP_PNG_HEAD + lead_bytes(encoder) + TP_ZLIB_HEADER_BYTES +
                   tp_deflate_bound(strip) + TP_PNG_TAIL;
    png_scratch *scratch = malloc(sizeof *scratch + 2 * row + strip + chunk);
    if (!scratch) {
        tp_no_memory(error);
        return NULL;
    }
    uint8_t *recent = (uint8_t *)(scratch + 1), *filtered = recent + 2 * row;
    *scratch = (png_scratch){.deflater.compression = encoder->compression,
                             .recent = recent,
                             .filtered = filtered,
                             .chunk = filtered + strip};
    return scratch;
}

/* Row `y` as the file has it. NULL stands for the zeros above the image. */
static const uint8_t *in_file_order(const tp_encoder *encoder, png_scratch *scratch,
                                    const uint8_t *row, int y)
{
    size_t size = tp_row_bytes(&encoder->layout);
    uint8_t *copy = scratch->recent + (y % 2 ? size : 0);
    if (!row)
        return memset(copy, 0, size);
    if (encoder->layout.depth == TP_DEPTH_U8)
        return row;
    tp_png_swap(copy, row, size);
    return copy;
}

static void filter_strip(const tp_encoder *encoder, png_scratch *scratch, const tp_region *region,
                         bool predict)
{
    size_t size = tp_row_bytes(&encoder->layout), step = tp_pixel_bytes(&encoder->layout);
    const uint8_t *above = in_file_order(encoder, scratch, region->above, region->rect.y - 1);
    uint8_t *line = scratch->filtered;
    for (int i = 0; i < region->rect.height; i++, line += size + 1) {
        const uint8_t *row =
            in_file_order(encoder, scratch, region->pixels + size * (size_t)i, region->rect.y + i);
        line[0] = predict ? tp_png_choose_filter(row, above, size, step) : TP_PNG_NONE;
        tp_png_filter_row(line[0], line + 1, row, above, size, step);
        above = row;
    }
    scratch->filtered_size = (size_t)(line - scratch->filtered);
}

/* The zlib header, which only the image's first strip has. */
static size_t header_bytes(const tp_region *region)
{
    return region->rect.y == 0 ? TP_ZLIB_HEADER_BYTES : 0;
}

/* Where the strip's deflate data goes. */
static uint8_t *packed_start(const tp_encoder *encoder, png_scratch *scratch,
                             const tp_region *region)
{
    return scratch->chunk + TP_PNG_HEAD + lead_bytes(encoder) + header_bytes(region);
}

/* Makes a chunk around so many bytes of deflate data. */
static void frame_strip(const tp_encoder *encoder, png_scratch *scratch, const tp_region *region,
                        size_t packed)
{
    size_t lead = lead_bytes(encoder), header = header_bytes(region);
    memcpy(scratch->chunk + TP_PNG_HEAD + lead, tp_zlib_header, header);
    scratch->data_size = lead + header + packed;
    if (!lead)
        tp_png_finish_chunk(scratch->chunk, "IDAT", scratch->data_size);
}

static bool encode(const tp_encoder *encoder, void *state, const tp_region *region, tp_error *error)
{
    png_scratch *scratch = state;
    const tp_layout *layout = &encoder->layout;
    /* Differences between few colours would be many more than the colours themselves. */
    bool speckled =
        tp_is_speckled(region->pixels, (size_t)layout->width, (size_t)region->rect.height,
                       tp_row_bytes(layout), tp_pixel_bytes(layout));
    bool last = region->rect.y + region->rect.height == layout->height;
    filter_strip(encoder, scratch, region, !speckled && encoder->compression != TP_COMPRESSION(0));
    scratch->adler = tp_adler32(1, scratch->filtered, scratch->filtered_size);
    size_t packed = tp_deflate(&scratch->deflater, scratch->filtered, scratch->filtered_size,
                               packed_start(encoder, scratch, region),
                               last * TP_DEFLATE_LAST | speckled * TP_DEFLATE_MATCH, error);
    frame_strip(encoder, scratch, region, packed);
    return packed > 0;
}

static bool describe_packing(const tp_encoder *encoder, const tp_metadata *metadata,
                             tp_packing *packing)
{
    (void)metadata;
    *packing = (tp_packing){.kind = TP_PACK_PNG,
                            .layout = encoder->layout,
                            .block_width = encoder->layout.width,
                            .block_rows = encoder->block_rows};
    return !encoder->compression;
}

static bool adopt(const tp_encoder *encoder, void *state, const tp_region *region,
                  const tp_packed *packed, tp_error *error)
{
    png_scratch *scratch = state;
    scratch->filtered_size = (tp_row_bytes(&encoder->layout) + 1) * (size_t)region->rect.height;
    if (packed->size > tp_deflate_bound(scratch->filtered_size))
        return tp_fail(error, "the device packed a strip into too many bytes");
    scratch->adler = packed->adler;
    memcpy(packed_start(encoder, scratch, region), packed->bytes, packed->size);
    frame_strip(encoder, scratch, region, packed->size);
    return true;
}

static bool append(tp_encoder *encoder, void *state, const tp_region *region, tp_error *error)
{
    (void)region;
    uint32_t *adler = encoder->state;
    png_scratch *scratch = state;
    *adler = tp_adler32_join(*adler, scratch->adler, scratch->filtered_size);
    if (lead_bytes(encoder))
        return tp_apng_write_data(encoder, scratch->chunk, scratch->data_size, error);
    return tp_output_write(encoder->output, scratch->chunk,
                           TP_PNG_HEAD + scratch->data_size + TP_PNG_TAIL, error);
}

static bool write_checksum(tp_encoder *encoder, tp_error *error)
{
    uint8_t chunk[TP_PNG_HEAD + TP_APNG_SEQUENCE_BYTES + sizeof(uint32_t) + TP_PNG_TAIL];
    size_t lead = lead_bytes(encoder), size = lead + sizeof(uint32_t);
    tp_put_be32(chunk + TP_PNG_HEAD + lead, *(const uint32_t *)encoder->state);
    return lead ? tp_apng_write_data(encoder, chunk, size, error)
                : tp_output_write(encoder->output, chunk, tp_png_finish_chunk(chunk, "IDAT", size),
                                  error);
}

static bool finish(tp_encoder *encoder, const tp_metadata *trailer, tp_error *error)
{
    if (!write_checksum(encoder, error))
        return false;
    if (lead_bytes(encoder)) {
        tp_apng_list_dropped(encoder, trailer);
        return true;
    }
    return write_metadata(encoder, trailer, error) &&
           (encoder->format == &tp_apng_format || write_chunk(encoder, "IEND", NULL, 0, error));
}

/* Three letters are enough to claim a file, so that the error can say how a signature is damaged.
 */
static bool recognise(const uint8_t *start, size_t size)
{
    return size >= 4 && memcmp(start + 1, "PNG", 3) == 0;
}

#define WRITER                                                                                     \
    .depths = 1 << TP_DEPTH_U8 | 1 << TP_DEPTH_U16, .channels = TP_ANY_CHANNELS,                   \
    .holds = TP_HOLDS_COMMON | 1 << TP_ITEM_PHOTOSHOP | 1 << TP_ITEM_PNG_CHUNK,                    \
    .open_encoder = open_encoder, .create_scratch = create_scratch, .encode = encode,              \
    .append = append, .destroy_scratch = destroy_scratch, .finish = finish,                        \
    .describe_packing = describe_packing, .adopt = adopt

const tp_format tp_png_format = {
    .name = "png",
    .extensions = {"png"},
    .container = &(const tp_container_format){.open = tp_png_open_container},
    .recognise = recognise,
    .open_decoder = tp_png_open_decoder,
    .decode = tp_png_decode,
    .close_decoder = tp_png_close_decoder,
    WRITER,
};

const tp_format tp_apng_format = {
    .name = "apng",
    .extensions = {"apng"},
    .holds_frames = true,
    .container = &(const tp_container_format){.close = tp_apng_close,
                                              .end = tp_apng_end,
                                              .close_writer = tp_apng_close_writer,
                                              .writer_bytes = sizeof(tp_apng_writer)},
    .open_decoder = tp_apng_open_decoder,
    .decode = tp_apng_decode,
    WRITER,
};
