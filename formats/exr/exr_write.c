/* Writes OpenEXR in scanlines, compressed on all threads. */
#include "formats/common/container.h"
#include "formats/common/settings.h"
#include "formats/exr/exr.h"

#include <stdlib.h>

enum {
    OFFSET_BYTES = 8,
    LEADER_BYTES = 8 /* a chunk's row and size */
};

typedef struct exr_encoder {
    tp_exr_image image;
    size_t chunk_bytes;    /* before compression */
    uint64_t start, table; /* in the output, which may hold other files before this one */
} exr_encoder;

typedef struct scratch {
    tp_deflater deflater;
    tp_exr_compressor *compressor;
    size_t size; /* of the block */
    uint8_t *block, *offsets, *predicted, *zipped;
    float floats[];
} scratch;

/* Compressing again with loss would change samples, so such an input gets ZIP. */
static tp_exr_compression choose_compression(const tp_encoder *encoder, const tp_film *film)
{
    static const tp_exr_compression codecs[] = {TP_EXR_NONE, TP_EXR_ZIP, TP_EXR_PIZ, TP_EXR_ZIPS,
                                                TP_EXR_RLE};
    int asked = tp_codec_or(encoder, -1);
    bool kept = film->is_linear && film->exr_compression <= TP_EXR_PIZ;
    return asked >= 0 ? codecs[asked]
           : kept     ? (tp_exr_compression)film->exr_compression
                      : TP_EXR_ZIP;
}

static bool reserve_table(tp_encoder *encoder, tp_error *error)
{
    static const uint8_t zeros[16 * TP_KIB];
    exr_encoder *exr = encoder->state;
    size_t size = OFFSET_BYTES * (size_t)TP_DIV_UP(encoder->layout.height, exr->image.chunk[1]);
    exr->table = encoder->output->written;
    for (size_t at = 0; at < size; at += sizeof zeros) {
        if (!tp_output_write(encoder->output, zeros, TP_MIN(sizeof zeros, size - at), error))
            return false;
    }
    return true;
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    exr_encoder *exr = encoder->state = tp_alloc(1, sizeof *exr, error);
    if (!exr || !tp_output_make_seekable(encoder->output, error))
        return false;
    tp_exr_image *image = &exr->image;
    image->layout = encoder->layout;
    image->straightens = tp_has_alpha(&image->layout) && !metadata->form.premultiplied;
    image->compression = choose_compression(encoder, &metadata->film);
    int rows = image->chunk[1] = tp_exr_chunk_rows(image->compression);
    encoder->block_rows = TP_MAX(encoder->block_rows / rows, 1) * rows;
    if (!tp_exr_choose_channels(image, metadata, !encoder->container->observer->options->depth,
                                error))
        return false;
    exr->chunk_bytes = image->pixel_bytes * (size_t)image->layout.width * (size_t)rows;
    if (exr->chunk_bytes > INT32_MAX / 2)
        return tp_fail(error, "its chunks would be over the limit of 1 GiB; choose the codec zips");
    exr->start = encoder->output->written;
    return tp_exr_write_header(image, metadata, encoder->output, error) &&
           reserve_table(encoder, error);
}

static void close_encoder(tp_encoder *encoder)
{
    exr_encoder *exr = encoder->state;
    free(exr->image.channels);
    free(exr);
}

static bool is_zip(const tp_exr_image *image)
{
    return image->compression == TP_EXR_ZIP || image->compression == TP_EXR_ZIPS;
}

static void destroy_scratch(void *memory)
{
    scratch *s = memory;
    tp_deflater_close(&s->deflater);
    tp_exr_compressor_close(s->compressor);
    free(s);
}

static void *create_scratch(const tp_encoder *encoder, tp_error *error)
{
    const exr_encoder *exr = encoder->state;
    const tp_exr_image *image = &exr->image;
    size_t chunks = (size_t)(encoder->block_rows / image->chunk[1]), size = exr->chunk_bytes;
    size_t floats = (size_t)image->layout.width * (size_t)image->count;
    scratch *s = tp_alloc(1,
                          sizeof *s + floats * sizeof(float) + size + tp_exr_zip_bound(size) +
                              chunks * (OFFSET_BYTES + LEADER_BYTES + size),
                          error);
    if (!s)
        return NULL;
    s->deflater.compression = encoder->compression;
    s->offsets = (uint8_t *)(s->floats + floats);
    s->block = s->offsets + chunks * OFFSET_BYTES;
    s->predicted = s->block + chunks * (LEADER_BYTES + size);
    s->zipped = s->predicted + size;
    if (image->compression == TP_EXR_NONE || is_zip(image) ||
        tp_exr_compressor_open(&s->compressor, image, error))
        return s;
    destroy_scratch(s);
    return NULL;
}

/* Compresses the lines in place, and sets *size. Readers take them as they are if it stays. */
static bool compress_chunk(const tp_exr_image *image, scratch *s, int y, uint8_t *lines,
                           size_t *size, tp_error *error)
{
    const uint8_t *packed = s->zipped;
    size_t packed_size = *size;
    if (s->compressor)
        packed = tp_exr_compress(s->compressor, y, lines, &packed_size, error);
    else if (is_zip(image))
        packed_size = tp_exr_zip(&s->deflater, lines, *size, s->predicted, s->zipped, error);
    if (!packed || !packed_size)
        return false;
    if (packed_size < *size)
        memcpy(lines, packed, *size = packed_size);
    return true;
}

static bool encode(const tp_encoder *encoder, void *memory, const tp_region *region,
                   tp_error *error)
{
    const tp_exr_image *image = &((const exr_encoder *)encoder->state)->image;
    size_t line = image->pixel_bytes * (size_t)image->layout.width;
    scratch *s = memory;
    s->size = 0;
    for (int top = 0; top < region->rect.height; top += image->chunk[1]) {
        uint8_t *leader = s->block + s->size, *lines = leader + LEADER_BYTES;
        size_t size = 0;
        for (int y = top; y < TP_MIN(top + image->chunk[1], region->rect.height); y++, size += line)
            tp_exr_pack(image, region->pixels + region->stride * (size_t)y, s->floats,
                        lines + size);
        if (!compress_chunk(image, s, region->rect.y + top, lines, &size, error))
            return false;
        tp_put(leader, 4, true, (uint32_t)(image->origin[1] + region->rect.y + top));
        tp_put(leader + 4, 4, true, size);
        s->size += LEADER_BYTES + size;
    }
    return true;
}

static bool append(tp_encoder *encoder, void *memory, const tp_region *region, tp_error *error)
{
    const exr_encoder *exr = encoder->state;
    scratch *s = memory;
    size_t used = 0, first = (size_t)(region->rect.y / exr->image.chunk[1]);
    for (size_t at = 0; at < s->size; used += OFFSET_BYTES) {
        tp_put(s->offsets + used, OFFSET_BYTES, true, encoder->output->written - exr->start + at);
        at += LEADER_BYTES + tp_get(s->block + at + 4, 4, true);
    }
    return tp_output_write(encoder->output, s->block, s->size, error) &&
           tp_output_write_at(encoder->output, exr->table + OFFSET_BYTES * first, s->offsets, used,
                              error);
}

const tp_format tp_exr_format = {
    .name = "exr",
    .extensions = {"exr"},
    .depths = 1 << TP_DEPTH_F16 | 1 << TP_DEPTH_F32,
    .channels = TP_ANY_CHANNELS,
    .holds = 1 << TP_ITEM_EXR_ATTRIBUTE | TP_HOLDS_BANDS | TP_HOLDS_ASPECT | TP_HOLDS_LIGHT,
    .container = &tp_exr_hooks,
    .signatures = {TP_EXR_MAGIC},
    .codecs = "none|zip|piz|zips|rle",
    .open_decoder = tp_exr_open_decoder,
    .decode = tp_exr_decode,
    .close_decoder = tp_exr_close_decoder,
    .open_encoder = open_encoder,
    .create_scratch = create_scratch,
    .encode = encode,
    .append = append,
    .destroy_scratch = destroy_scratch,
    .close_encoder = close_encoder,
};
