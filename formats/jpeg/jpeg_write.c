/* Each strip is encoded as a separate JPEG with the standard Huffman tables, so threads need not
 * wait for each other, and a device can take any of them. With restart markers between them, the
 * scans join into one image. A progressive file is one strip, as each of its scans covers the
 * image. */
#include "formats/common/settings.h"
#include "formats/jpeg/jpeg_coder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SEGMENT_CAPACITY = UINT16_MAX - 2,
    TALLEST_BLOCK = 16,
    DEFAULT_QUALITY = 90
};

typedef struct jpeg_scratch {
    tp_packed scan;
    tp_jpeg_coder coder;
} jpeg_scratch;

/* ---- Metadata ---- */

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

/* ---- Settings ---- */

static int quality_of(const tp_encoder *encoder)
{
    return encoder->quality ? encoder->quality : DEFAULT_QUALITY;
}

static const tp_setting settings[] = {{"chroma", TP_SETTING_CHOICE, .choices = "444|422|420"},
                                      {"progressive", .kind = TP_SETTING_FLAG},
                                      {0}};

/* Luma samples for each of chroma, across (axis 0) or down. A user who asks for high quality does
 * not expect subsampled colour. */
static int sampling_of(const tp_encoder *encoder, int axis)
{
    int halved_axes =
        tp_setting_or(encoder, "chroma", quality_of(encoder) < DEFAULT_QUALITY ? 2 : 0);
    return axis < halved_axes && encoder->layout.channels == 3 ? 2 : 1;
}

static bool is_progressive(const tp_encoder *encoder)
{
    return tp_setting_or(encoder, "progressive", false);
}

static bool fits_jpeg(const tp_layout *layout)
{
    return layout->width <= JPEG_MAX_DIMENSION && layout->height <= JPEG_MAX_DIMENSION;
}

/* A restart interval is at most 65,535 blocks. */
static int strip_rows(const tp_encoder *encoder)
{
    int most_rows = UINT16_MAX / TP_DIV_UP(encoder->layout.width, DCTSIZE) * DCTSIZE;
    bool is_whole = encoder->block_rows >= encoder->layout.height;
    int rows = TP_MIN(encoder->block_rows + (is_whole ? TALLEST_BLOCK - 1 : 0), most_rows);
    return TALLEST_BLOCK * TP_MAX(rows / TALLEST_BLOCK, 1);
}

static tp_jpeg_settings settings_of(const tp_encoder *encoder)
{
    return (tp_jpeg_settings){encoder->layout.width,
                              encoder->layout.channels,
                              quality_of(encoder),
                              {sampling_of(encoder, 0), sampling_of(encoder, 1)},
                              is_progressive(encoder)};
}

static bool describe_packing(const tp_encoder *encoder, const tp_metadata *metadata,
                             tp_packing *packing)
{
    (void)metadata;
    tp_jpeg_settings chosen = settings_of(encoder);
    *packing = (tp_packing){.layout = encoder->layout,
                            .block_width = encoder->layout.width,
                            .block_rows = strip_rows(encoder)};
    return fits_jpeg(&encoder->layout) && tp_jpeg_describe_coding(&chosen, packing);
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const tp_layout *layout = &encoder->layout;
    if (!fits_jpeg(layout))
        return tp_fail(error, "JPEG holds at most %ld pixels a side, not %dx%d; use PNG or TIFF",
                       JPEG_MAX_DIMENSION, layout->width, layout->height);
    bool is_whole = is_progressive(encoder);
    uint64_t needed = 4 * (uint64_t)tp_image_bytes(layout); /* pixels, coefficients and the file */
    if (is_whole && needed > encoder->whole_limit)
        return tp_fail(error, "a progressive JPEG is encoded whole, which needs %s of memory",
                       tp_size_text(needed).text);
    encoder->order = is_whole ? TP_ORDER_WHOLE : TP_ORDER_ROWS;
    encoder->block_rows = strip_rows(encoder);
    tp_jpeg_settings chosen = settings_of(encoder);
    encoder->state = tp_alloc(1, sizeof(tp_jpeg_header), error);
    if (!encoder->state ||
        (!is_whole &&
         !tp_jpeg_make_header(&chosen, layout->height, encoder->block_rows, encoder->state, error)))
        return false;
    bool ok = tp_output_write(encoder->output, "\xff\xd8", 2, error) &&
              write_jfif(encoder, metadata, error);
    for (int exif = 1; exif >= 0; exif--) { /* programs expect EXIF first */
        for (size_t i = 0; ok && i < metadata->count; i++)
            ok = (metadata->items[i].kind == TP_ITEM_EXIF) != exif ||
                 write_item(encoder, &metadata->items[i], error);
    }
    return ok;
}

/* ---- Strips ---- */

static void destroy_scratch(void *state)
{
    tp_jpeg_coder_close(&((jpeg_scratch *)state)->coder);
    free(state);
}

static void *create_scratch(const tp_encoder *encoder, tp_error *error)
{
    jpeg_scratch *scratch = tp_alloc(1, sizeof *scratch, error);
    if (!scratch)
        return NULL;
    scratch->coder.settings = settings_of(encoder);
    scratch->coder.usual_rows = encoder->block_rows;
    return scratch;
}

static bool encode(const tp_encoder *encoder, void *state, const tp_region *region, tp_error *error)
{
    (void)encoder;
    jpeg_scratch *scratch = state;
    return tp_jpeg_code(&scratch->coder, region, region->rect.height, &scratch->scan, error);
}

static bool adopt(const tp_encoder *encoder, void *state, const tp_region *region,
                  const tp_packed *packed, tp_error *error)
{
    (void)encoder, (void)region, (void)error;
    ((jpeg_scratch *)state)->scan = *packed;
    return true;
}

static bool append(tp_encoder *encoder, void *state, const tp_region *region, tp_error *error)
{
    const tp_jpeg_header *header = encoder->state;
    const tp_packed *scan = &((jpeg_scratch *)state)->scan;
    int y = region->rect.y;
    bool is_last = y + region->rect.height == encoder->layout.height;
    uint8_t marker[2] = {0xff,
                         (uint8_t)(is_last ? JPEG_EOI : JPEG_RST0 + y / encoder->block_rows % 8)};
    tp_scatter parts = {{tp_one_run(header->bytes, y == 0 ? header->size : 0),
                         tp_one_run(scan->bytes, scan->size), tp_one_run(marker, sizeof marker)}};
    return tp_output_gather(encoder->output, &parts, error);
}

const tp_format tp_jpeg_format = {
    .name = "jpeg",
    .extensions = {"jpeg", "jpg", "jpe", "jfif"},
    .depths = 1 << TP_DEPTH_U8,
    .channels = 1 << 1 | 1 << 3,
    .holds = TP_HOLDS_COMMON | 1 << TP_ITEM_PHOTOSHOP | 1 << TP_ITEM_JPEG_SEGMENT,
    .container = &tp_series_hooks,
    .signatures = {"\xff\xd8\xff"},
    .settings = settings,
    .open_decoder = tp_jpeg_open_decoder,
    .decode = tp_jpeg_decode,
    .close_decoder = tp_jpeg_close_decoder,
    .open_encoder = open_encoder,
    .create_scratch = create_scratch,
    .encode = encode,
    .append = append,
    .destroy_scratch = destroy_scratch,
    .describe_packing = describe_packing,
    .adopt = adopt,
};
