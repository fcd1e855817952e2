/* A page's strips or tiles come in order, and then its directory. */
#include "formats/deflate/deflate.h"
#include "formats/tiff/tiff.h"

#include <stdlib.h>
#include <string.h>

typedef struct tiff_encoder {
    tp_tiff_writer *writer; /* the container's */
    bool tiled, compressed;
    tp_ifd ifd;
    uint64_t *offsets, *sizes;
    size_t count;
} tiff_encoder;

typedef struct tiff_scratch {
    tp_deflater deflater;
    uint8_t *plain, *packed, *row;
    const uint8_t *result;
    size_t size;
} tiff_scratch;

static size_t line_bytes(const tp_encoder *encoder)
{
    return tp_pixel_bytes(&encoder->layout) * (size_t)encoder->block_width;
}

static bool add_number(tp_ifd *ifd, int tag, int type, int value, int repeats, tp_error *error)
{
    uint8_t data[4 * (TP_MAX_BANDS + 4)];
    int bytes = (int)tp_field_type_bytes(type);
    for (int i = 0; i < repeats; i++)
        tp_put(data + i * bytes, bytes, TP_LITTLE_ENDIAN, (uint64_t)value);
    return repeats == 0 || tp_ifd_add(ifd, tag, type, data, (size_t)repeats * (size_t)bytes, error);
}

static bool describe(tp_encoder *encoder, tiff_encoder *state, tp_error *error)
{
    const tp_layout *layout = &encoder->layout;
    tp_depth depth = layout->depth;
    int samples = layout->channels + layout->bands, tiled = state->tiled;
    const struct {
        int tag, type, value, repeats;
    } fields[] = {
        {TIFFTAG_IMAGEWIDTH, TIFF_LONG, layout->width, 1},
        {TIFFTAG_IMAGELENGTH, TIFF_LONG, layout->height, 1},
        {TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 8 * (int)tp_sample_bytes(depth), samples},
        {TIFFTAG_COMPRESSION, TIFF_SHORT,
         state->compressed ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE, 1},
        {TIFFTAG_PHOTOMETRIC, TIFF_SHORT,
         tp_is_grey(layout) ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB, 1},
        {TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, samples, 1},
        {tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, TIFF_LONG, encoder->block_rows, 1},
        {TIFFTAG_TILEWIDTH, TIFF_LONG, encoder->block_width, tiled},
        {TIFFTAG_PLANARCONFIG, TIFF_SHORT, PLANARCONFIG_CONTIG, 1},
        {TIFFTAG_PREDICTOR, TIFF_SHORT,
         depth == TP_DEPTH_F32 ? PREDICTOR_FLOATINGPOINT : PREDICTOR_HORIZONTAL, state->compressed},
        {TIFFTAG_SAMPLEFORMAT, TIFF_SHORT,
         depth == TP_DEPTH_F32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_INT,
         depth >= TP_DEPTH_S16 ? samples : 0},
    };
    for (int i = 0; i < TP_COUNT(fields); i++) {
        if (!add_number(&state->ifd, fields[i].tag, fields[i].type, fields[i].value,
                        fields[i].repeats, error))
            return false;
    }
    uint16_t extras[TP_MAX_BANDS + 1] = {tp_has_alpha(layout) ? EXTRASAMPLE_UNASSALPHA
                                                              : EXTRASAMPLE_UNSPECIFIED};
    size_t count = (size_t)layout->bands + tp_has_alpha(layout);
    return count == 0 || tp_ifd_add(&state->ifd, TIFFTAG_EXTRASAMPLES, TIFF_SHORT, extras,
                                    count * sizeof *extras, error);
}

/* The input's tiles, unless TIFF forbids their size or they are too large to be of use. */
static int tile_side(int wanted)
{
    return wanted % 16 == 0 && wanted <= 2048 ? wanted : 256;
}

static bool begin_page(tp_encoder *encoder, const tp_metadata *metadata, uint64_t bytes,
                       tp_error *error)
{
    tiff_encoder *state = encoder->state;
    state->writer = encoder->container->state->priv;
    /* Programs that read such a description assume that uncompressed pages are contiguous. */
    const tp_item *description = tp_metadata_find(metadata, TP_ITEM_TEXT, "Description");
    state->writer->defers |=
        !state->compressed && description && description->traits & TP_DEPENDS_ON_PAGES;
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
    state->compressed = encoder->compression != TP_COMPRESSION(0);
    state->tiled = metadata->tile[0] > 0;
    if (state->tiled) {
        encoder->block_width = tile_side(metadata->tile[0]);
        encoder->block_rows = tile_side(metadata->tile[1]);
    }
    size_t chunks = (size_t)TP_DIV_UP(encoder->layout.width, encoder->block_width) *
                    (size_t)TP_DIV_UP(encoder->layout.height, encoder->block_rows);
    size_t each = line_bytes(encoder) * (size_t)encoder->block_rows;
    if (each > INT32_MAX)
        return tp_fail(error, "a strip or tile of %s is too large to write",
                       tp_size_text(each).text);
    each =
        (state->compressed ? tp_deflate_bound(each) : each) + 16; /* with its place in the lists */
    uint64_t directory = 2 * metadata->bytes + 512 + 6 * (size_t)encoder->layout.bands;
    state->offsets = tp_alloc(2 * chunks, sizeof *state->offsets, error);
    state->sizes = state->offsets ? state->offsets + chunks : NULL;
    return state->offsets && describe(encoder, state, error) &&
           tp_tiff_write_tags(encoder, metadata, &state->ifd, error) &&
           begin_page(encoder, metadata, chunks * each + directory, error);
}

static void destroy_scratch(void *scratch)
{
    tp_deflater_close(&((tiff_scratch *)scratch)->deflater);
    free(scratch);
}

static void *create_scratch(const tp_encoder *encoder, tp_error *error)
{
    size_t line = line_bytes(encoder), size = line * (size_t)encoder->block_rows;
    size_t packed = TP_ZLIB_HEADER_BYTES + tp_deflate_bound(size) + 4;
    tiff_scratch *scratch = tp_alloc(1, sizeof *scratch + size + line + packed, error);
    if (!scratch)
        return NULL;
    scratch->deflater.compression = encoder->compression;
    scratch->plain = (uint8_t *)(scratch + 1);
    scratch->row = scratch->plain + size;
    scratch->packed = scratch->row + line;
    return scratch;
}

static void subtract_bytes(uint8_t *restrict to, const uint8_t *restrict from, size_t size,
                           size_t step)
{
    memcpy(to, from, step);
    for (size_t i = step; i < size; i++)
        to[i] = (uint8_t)(from[i] - from[i - step]);
}

/* Each sample less the one to its left. Floats are first sorted into planes of their bytes. */
static void predict(const tp_layout *layout, uint8_t *restrict to, const uint8_t *restrict from,
                    size_t size, uint8_t *restrict spare)
{
    size_t step = (size_t)layout->channels + (size_t)layout->bands;
    if (layout->depth == TP_DEPTH_U8) {
        subtract_bytes(to, from, size, step);
    } else if (layout->depth == TP_DEPTH_F32) {
        for (size_t byte = 0; byte < 4; byte++) {
            for (size_t i = 0; i < size / 4; i++)
                spare[byte * (size / 4) + i] = from[4 * i + (TP_LITTLE_ENDIAN ? 3 - byte : byte)];
        }
        subtract_bytes(to, spare, size, step);
    } else {
        const uint16_t *samples = (const uint16_t *)from;
        memcpy(to, from, 2 * step);
        for (size_t i = step; i < size / 2; i++)
            ((uint16_t *)to)[i] = (uint16_t)(samples[i] - samples[i - step]);
    }
}

static bool encode(const tp_encoder *encoder, void *opaque, const tp_region *region,
                   tp_error *error)
{
    const tiff_encoder *state = encoder->state;
    tiff_scratch *scratch = opaque;
    size_t line = line_bytes(encoder), pixel = tp_pixel_bytes(&encoder->layout);
    size_t used = pixel * (size_t)region->rect.width;
    scratch->size = line * (size_t)(state->tiled ? encoder->block_rows : region->rect.height);
    scratch->result = state->tiled ? scratch->plain : region->pixels;
    if (!state->tiled && !state->compressed)
        return true;
    if (used * (size_t)region->rect.height < scratch->size) /* a tile that overhangs the image */
        memset(scratch->plain, 0, scratch->size);
    for (size_t y = 0; y < (size_t)region->rect.height; y++) {
        const uint8_t *from = region->pixels + region->stride * y;
        uint8_t *to = scratch->plain + line * y;
        if (!state->compressed || used < line)
            memcpy(to, from, used);
        if (state->compressed && used < line) /* the predictor runs over the whole tile's width */
            from = memcpy(scratch->packed, to, line);
        if (state->compressed)
            predict(&encoder->layout, to, from, line, scratch->row);
    }
    if (!state->compressed)
        return true;
    uint8_t *data = scratch->packed + TP_ZLIB_HEADER_BYTES;
    bool speckled = tp_is_speckled(region->pixels, (size_t)region->rect.width,
                                   (size_t)region->rect.height, region->stride, pixel);
    size_t packed = tp_deflate(&scratch->deflater, scratch->plain, scratch->size, data,
                               TP_DEFLATE_LAST | speckled * TP_DEFLATE_MATCH, error);
    memcpy(scratch->packed, tp_zlib_header, TP_ZLIB_HEADER_BYTES);
    tp_put_be32(data + packed, tp_adler32(1, scratch->plain, scratch->size));
    scratch->result = scratch->packed;
    scratch->size = TP_ZLIB_HEADER_BYTES + packed + 4;
    return packed > 0;
}

static bool append(tp_encoder *encoder, void *opaque, const tp_region *region, tp_error *error)
{
    (void)region;
    tiff_encoder *state = encoder->state;
    const tiff_scratch *scratch = opaque;
    state->offsets[state->count] = encoder->output->written;
    state->sizes[state->count++] = scratch->size;
    return tp_output_write(encoder->output, scratch->result, scratch->size, error);
}

static bool add_list(tiff_encoder *state, int tag, uint64_t *list, tp_error *error)
{
    int bytes = state->writer->big ? 8 : 4;
    for (size_t i = 0; i < state->count; i++)
        tp_put((uint8_t *)list + i * (size_t)bytes, bytes, TP_LITTLE_ENDIAN, list[i]);
    return tp_ifd_add(&state->ifd, tag, state->writer->big ? TIFF_LONG8 : TIFF_LONG, list,
                      state->count * (size_t)bytes, error);
}

static bool finish(tp_encoder *encoder, const tp_metadata *trailer, tp_error *error)
{
    (void)trailer;
    tiff_encoder *state = encoder->state;
    return add_list(state, state->tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS,
                    state->offsets, error) &&
           add_list(state, state->tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS,
                    state->sizes, error) &&
           tp_tiff_writer_end_page(state->writer, encoder->output, &state->ifd, error);
}

static void close_encoder(tp_encoder *encoder)
{
    tiff_encoder *state = encoder->state;
    tp_ifd_free(&state->ifd);
    free(state->offsets);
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
    .depths = 1 << TP_DEPTH_U8 | 1 << TP_DEPTH_U16 | 1 << TP_DEPTH_S16 | 1 << TP_DEPTH_F32,
    .channels = TP_ANY_CHANNELS,
    .holds = TP_HOLDS_COMMON | 1 << TP_ITEM_PHOTOSHOP | 1 << TP_ITEM_TIFF_TAG | TP_HOLDS_NODATA |
             TP_HOLDS_BANDS,
    .holds_frames = true,
    .container = &(const tp_container_format){.open = tp_tiff_open_pages,
                                              .end = tp_tiff_writer_end,
                                              .close_writer = tp_tiff_writer_free,
                                              .writer_bytes = sizeof(tp_tiff_writer)},
    .recognise = recognise,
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
};
