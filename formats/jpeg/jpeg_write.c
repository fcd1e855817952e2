/* Each strip is encoded as a separate JPEG with the standard Huffman tables, so threads need not
 * wait for each other. With restart markers between them, the scans join into one image. */
#include "formats/jpeg/jpeg.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SEGMENT_CAPACITY = UINT16_MAX - 2,
    TALLEST_BLOCK = 16,
    DEFAULT_QUALITY = 90,
    START_OF_FRAME = 0xc0,
    START_OF_SCAN = 0xda
};

typedef struct jpeg_scratch {
    struct jpeg_compress_struct codec;
    tp_jpeg_trap trap;
    uint8_t *buffer, *file; /* libjpeg replaces the second if it outgrows the first */
    unsigned long capacity, size;
} jpeg_scratch;

static bool write_segment(tp_encoder *encoder, int marker, const void *head, size_t head_size,
                          const void *data, size_t size, tp_error *error)
{
    uint8_t start[4] = {0xff, (uint8_t)marker};
    tp_put(start + 2, 2, false, 2 + head_size + size);
    return tp_output_write(encoder->output, start, sizeof start, error) &&
           tp_output_write(encoder->output, head, head_size, error) &&
           tp_output_write(encoder->output, data, size, error);
}

/* JFIF holds whole numbers of 16 bits: dots an inch (unit 1) or a centimetre (2), or an aspect. */
static bool write_jfif(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const double *resolution = metadata->resolution, fine_aspect = 10000;
    double least = fmin(resolution[0], resolution[1]), most = fmax(resolution[0], resolution[1]);
    uint8_t unit = !metadata->per_metre ? 0 : most * TP_METRES_PER_INCH <= UINT16_MAX ? 1 : 2;
    double factor = unit == 1 ? TP_METRES_PER_INCH : unit == 2 ? 0.01 : 1;
    if (unit == 0 && least > 0 &&
        (least != round(least) || most != round(most) || most > UINT16_MAX))
        factor = 1 / most * (least == most ? 1 : fine_aspect);
    bool fits = round(least * factor) >= 1 && round(most * factor) <= UINT16_MAX;
    if (least > 0 && !fits)
        tp_list_name(&encoder->dropped, "the resolution");
    uint8_t data[14] = {'J', 'F', 'I', 'F', 0, 1, 1, fits ? unit : 0};
    for (size_t axis = 0; axis < 2; axis++)
        tp_put(data + 8 + 2 * axis, 2, false,
               fits ? (uint64_t)round(resolution[axis] * factor) : 1);
    return write_segment(encoder, JPEG_APP0, "", 0, data, sizeof data, error);
}

static bool write_item(tp_encoder *encoder, const tp_item *item, tp_error *error)
{
    static const struct {
        int marker;
        char head[32];
        size_t size;
    } kinds[TP_ITEM_KINDS] = {
        [TP_ITEM_PROFILE] = {JPEG_APP0 + 2, TP_JPEG_PROFILE, sizeof TP_JPEG_PROFILE + 2},
        [TP_ITEM_EXIF] = {JPEG_APP0 + 1, TP_JPEG_EXIF, sizeof TP_JPEG_EXIF},
        [TP_ITEM_XMP] = {JPEG_APP0 + 1, TP_JPEG_XMP, sizeof TP_JPEG_XMP},
        [TP_ITEM_PHOTOSHOP] = {JPEG_APP0 + 13, TP_JPEG_PHOTOSHOP, sizeof TP_JPEG_PHOTOSHOP},
        [TP_ITEM_TEXT] = {JPEG_COM, "", 0},
    };
    char head[sizeof item->name + 2];
    memcpy(head, kinds[item->kind].head, sizeof kinds->head);
    size_t head_size = kinds[item->kind].size;
    if (item->kind == TP_ITEM_TEXT && strcmp(item->name, "Comment") != 0)
        head_size = (size_t)snprintf(head, sizeof head, "%s: ", item->name);
    int marker = item->kind == TP_ITEM_JPEG_SEGMENT ? item->code : kinds[item->kind].marker;
    size_t capacity = SEGMENT_CAPACITY - head_size, segments = TP_DIV_UP(item->size, capacity);
    bool may_span = item->kind == TP_ITEM_PROFILE || item->kind == TP_ITEM_PHOTOSHOP;
    if (segments > (may_span ? UINT8_MAX : 1)) {
        tp_list_name(&encoder->dropped, item->name);
        return true;
    }
    for (size_t i = 0; i < segments; i++) {
        if (item->kind == TP_ITEM_PROFILE)
            tp_put((uint8_t *)head + head_size - 2, 2, false, (i + 1) << 8 | segments);
        if (!write_segment(encoder, marker, head, head_size, item->data + i * capacity,
                           TP_MIN(capacity, item->size - i * capacity), error))
            return false;
    }
    return true;
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const tp_layout *layout = &encoder->layout;
    if (layout->width > JPEG_MAX_DIMENSION || layout->height > JPEG_MAX_DIMENSION)
        return tp_fail(error, "JPEG holds at most %ld pixels a side, not %dx%d; use PNG or TIFF",
                       JPEG_MAX_DIMENSION, layout->width, layout->height);
    /* A restart interval is at most 65,535 blocks. */
    int most_rows = UINT16_MAX / TP_DIV_UP(layout->width, DCTSIZE) * DCTSIZE;
    encoder->block_rows =
        TALLEST_BLOCK * TP_MAX(TP_MIN(encoder->block_rows, most_rows) / TALLEST_BLOCK, 1);
    bool ok = tp_output_write(encoder->output, "\xff\xd8", 2, error) &&
              write_jfif(encoder, metadata, error);
    for (int exif = 1; exif >= 0; exif--) { /* programs expect EXIF first */
        for (size_t i = 0; ok && i < metadata->count; i++)
            ok = (metadata->items[i].kind == TP_ITEM_EXIF) != exif ||
                 write_item(encoder, &metadata->items[i], error);
    }
    return ok;
}

static void set_up(jpeg_scratch *scratch, const tp_encoder *encoder)
{
    j_compress_ptr codec = &scratch->codec;
    int quality = encoder->quality ? encoder->quality : DEFAULT_QUALITY;
    jpeg_create_compress(codec);
    codec->image_width = (JDIMENSION)encoder->layout.width;
    codec->input_components = encoder->layout.channels;
    codec->in_color_space = encoder->layout.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, quality, TRUE);
    codec->write_JFIF_header = FALSE;
    /* A user who asks for high quality does not expect subsampled colour. */
    int sampling = quality < DEFAULT_QUALITY && encoder->layout.channels == 3 ? 2 : 1;
    codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = sampling;
    codec->restart_in_rows = encoder->block_rows / (DCTSIZE * sampling);
}

static void reset_buffer(jpeg_scratch *scratch)
{
    if (scratch->file != scratch->buffer)
        free(scratch->file);
    scratch->file = scratch->buffer;
    scratch->size = scratch->capacity;
}

static void destroy_scratch(void *state)
{
    jpeg_scratch *scratch = state;
    jpeg_destroy_compress(&scratch->codec);
    reset_buffer(scratch);
    free(scratch);
}

static void *create_scratch(const tp_encoder *encoder, tp_error *error)
{
    size_t capacity =
        2 * (tp_row_bytes(&encoder->layout) + 64) * (size_t)encoder->block_rows + 4 * TP_KIB;
    jpeg_scratch *volatile scratch = tp_alloc(1, sizeof *scratch + capacity, error);
    if (!scratch)
        return NULL;
    scratch->codec.err = tp_jpeg_trap_init(&scratch->trap);
    scratch->trap.error = error;
    scratch->capacity = capacity;
    scratch->buffer = (uint8_t *)(scratch + 1);
    if (setjmp(scratch->trap.jump) == 0) {
        set_up(scratch, encoder);
        return scratch;
    }
    destroy_scratch(scratch);
    return NULL;
}

static void encode_strip(jpeg_scratch *scratch, const tp_region *region, size_t row_bytes)
{
    j_compress_ptr codec = &scratch->codec;
    reset_buffer(scratch);
    jpeg_mem_dest(codec, &scratch->file, &scratch->size);
    codec->image_height = (JDIMENSION)region->rect.height;
    jpeg_start_compress(codec, TRUE);
    for (int i = 0; i < region->rect.height; i++)
        jpeg_write_scanlines(codec, &(JSAMPROW){(JSAMPROW)region->pixels + row_bytes * (size_t)i},
                             1);
    jpeg_finish_compress(codec);
}

static bool encode(const tp_encoder *encoder, void *state, const tp_region *region, tp_error *error)
{
    jpeg_scratch *scratch = state;
    scratch->trap.error = error;
    if (setjmp(scratch->trap.jump))
        return false;
    encode_strip(scratch, region, tp_row_bytes(&encoder->layout));
    return true;
}

static bool append(tp_encoder *encoder, void *state, const tp_region *region, tp_error *error)
{
    const jpeg_scratch *scratch = state;
    uint8_t *tables = scratch->file + 2, *scan = tables, *end = scratch->file + scratch->size;
    for (int marker = 0; marker != START_OF_SCAN; scan += 2 + tp_get(scan + 2, 2, false)) {
        marker = scan[1];
        if (marker == START_OF_FRAME)
            tp_put(scan + 5, 2, false, (uint64_t)encoder->layout.height);
    }
    /* A restart marker replaces the end-of-image marker, except in the last strip. */
    if (region->rect.y + region->rect.height < encoder->layout.height)
        end[-1] = (uint8_t)(JPEG_RST0 + region->rect.y / encoder->block_rows % 8);
    const uint8_t *start = region->rect.y == 0 ? tables : scan;
    return tp_output_write(encoder->output, start, (size_t)(end - start), error);
}

const tp_format tp_jpeg_format = {
    .name = "jpeg",
    .extensions = {"jpeg", "jpg", "jpe", "jfif"},
    .depths = 1 << TP_DEPTH_U8,
    .channels = 1 << 1 | 1 << 3,
    .holds = TP_HOLDS_COMMON | 1 << TP_ITEM_PHOTOSHOP | 1 << TP_ITEM_JPEG_SEGMENT,
    .container = &tp_series_hooks,
    .signatures = {"\xff\xd8\xff"},
    .open_decoder = tp_jpeg_open_decoder,
    .decode = tp_jpeg_decode,
    .close_decoder = tp_jpeg_close_decoder,
    .open_encoder = open_encoder,
    .create_scratch = create_scratch,
    .encode = encode,
    .append = append,
    .destroy_scratch = destroy_scratch,
};
