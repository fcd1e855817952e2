/* Each band is encoded as a JPEG of its own, with the standard Huffman tables. With a restart
 * marker between them, their scans join into one baseline image, so bands are encoded side by side.
 */
#include "formats/jpeg.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SEGMENT_ROOM = UINT16_MAX - 2,
    TALLEST_BLOCK = 16,
    DEFAULT_QUALITY = 90,
    START_OF_FRAME = 0xc0,
    START_OF_SCAN = 0xda
};

typedef struct jpeg_encoder {
    struct jpeg_compress_struct codec;
    tp_jpeg_trap trap;
    uint8_t *own, *file; /* libjpeg replaces the second if it outgrows the first */
    unsigned long room, size;
} jpeg_encoder;

static bool write_segment(tp_writer *writer, int marker, const void *head, size_t head_size,
                          const void *data, size_t size, tp_error *error)
{
    uint8_t start[4] = {0xff, (uint8_t)marker};
    tp_put(start + 2, 2, false, 2 + head_size + size);
    return tp_output_write(writer->output, start, sizeof start, error) &&
           tp_output_write(writer->output, head, head_size, error) &&
           tp_output_write(writer->output, data, size, error);
}

static bool write_jfif(tp_writer *writer, const tp_metadata *metadata, tp_error *error)
{
    uint8_t data[14] = {'J', 'F', 'I', 'F', 0, 1, 1};
    bool stated = metadata->resolution[0] > 0 && metadata->resolution[1] > 0;
    data[7] = stated && metadata->per_metre; /* 1 is dots an inch */
    for (size_t axis = 0; axis < 2; axis++) {
        double density = metadata->resolution[axis] * (data[7] ? TP_METRES_PER_INCH : 1);
        tp_put(data + 8 + 2 * axis, 2, false, (uint64_t)fmax(1, fmin(round(density), UINT16_MAX)));
    }
    return write_segment(writer, JPEG_APP0, "", 0, data, sizeof data, error);
}

static bool write_item(tp_writer *writer, const tp_item *item, tp_error *error)
{
    static const struct {
        int marker;
        char head[32];
        size_t size;
    } homes[TP_ITEM_KINDS] = {
        [TP_ITEM_PROFILE] = {JPEG_APP0 + 2, TP_JPEG_PROFILE, sizeof TP_JPEG_PROFILE + 2},
        [TP_ITEM_EXIF] = {JPEG_APP0 + 1, TP_JPEG_EXIF, sizeof TP_JPEG_EXIF},
        [TP_ITEM_XMP] = {JPEG_APP0 + 1, TP_JPEG_XMP, sizeof TP_JPEG_XMP},
        [TP_ITEM_PHOTOSHOP] = {JPEG_APP0 + 13, TP_JPEG_PHOTOSHOP, sizeof TP_JPEG_PHOTOSHOP},
        [TP_ITEM_TEXT] = {JPEG_COM, "", 0},
    };
    char head[sizeof item->name + 2];
    memcpy(head, homes[item->kind].head, sizeof homes->head);
    size_t head_size = homes[item->kind].size;
    if (item->kind == TP_ITEM_TEXT && strcmp(item->name, "Comment") != 0)
        head_size = (size_t)snprintf(head, sizeof head, "%s: ", item->name);
    int marker = item->kind == TP_ITEM_JPEG_SEGMENT ? item->code : homes[item->kind].marker;
    size_t room = SEGMENT_ROOM - head_size, segments = TP_DIV_UP(item->size, room);
    if (segments > (item->kind == TP_ITEM_PROFILE ? UINT8_MAX : 1)) {
        tp_list_name(&writer->dropped, item->name);
        return true;
    }
    for (size_t i = 0; i < segments; i++) {
        if (item->kind == TP_ITEM_PROFILE)
            tp_put((uint8_t *)head + head_size - 2, 2, false, (i + 1) << 8 | segments);
        if (!write_segment(writer, marker, head, head_size, item->data + i * room,
                           TP_MIN(room, item->size - i * room), error))
            return false;
    }
    return true;
}

bool tp_jpeg_open_writer(tp_writer *writer, const tp_metadata *metadata, tp_error *error)
{
    const tp_layout *layout = &writer->layout;
    if (layout->width > JPEG_MAX_DIMENSION || layout->height > JPEG_MAX_DIMENSION)
        return tp_fail(error, "JPEG holds at most %ld pixels a side, not %dx%d; use PNG or TIFF",
                       JPEG_MAX_DIMENSION, layout->width, layout->height);
    /* A restart interval is at most 65,535 blocks. */
    int most_rows = UINT16_MAX / TP_DIV_UP(layout->width, DCTSIZE) * DCTSIZE;
    writer->band_rows =
        TALLEST_BLOCK * TP_MAX(TP_MIN(writer->band_rows, most_rows) / TALLEST_BLOCK, 1);
    bool ok = tp_output_write(writer->output, "\xff\xd8", 2, error) &&
              write_jfif(writer, metadata, error);
    for (int exif = 1; exif >= 0; exif--) { /* readers expect EXIF first */
        for (size_t i = 0; ok && i < metadata->count; i++)
            ok = (metadata->items[i].kind == TP_ITEM_EXIF) != exif ||
                 write_item(writer, &metadata->items[i], error);
    }
    return ok;
}

static void set_up(jpeg_encoder *encoder, const tp_writer *writer)
{
    j_compress_ptr codec = &encoder->codec;
    int quality = writer->quality ? writer->quality : DEFAULT_QUALITY;
    jpeg_create_compress(codec);
    codec->image_width = (JDIMENSION)writer->layout.width;
    codec->input_components = writer->layout.channels;
    codec->in_color_space = writer->layout.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, quality, TRUE);
    codec->write_JFIF_header = FALSE;
    /* Who asks for high quality would not expect colour at half the resolution. */
    int sampling = quality < DEFAULT_QUALITY && writer->layout.channels == 3 ? 2 : 1;
    codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = sampling;
    codec->restart_in_rows = writer->band_rows / (DCTSIZE * sampling);
}

void *tp_jpeg_create_encoder(const tp_writer *writer, tp_error *error)
{
    jpeg_encoder *volatile encoder = tp_alloc(1, sizeof *encoder, error);
    if (!encoder)
        return NULL;
    encoder->codec.err = tp_jpeg_trap_init(&encoder->trap);
    encoder->trap.error = error;
    encoder->room =
        2 * (tp_row_bytes(&writer->layout) + 64) * (size_t)writer->band_rows + 4 * TP_KIB;
    encoder->own = tp_alloc(encoder->room, 1, error);
    if (encoder->own) {
        if (setjmp(encoder->trap.jump) == 0) {
            set_up(encoder, writer);
            return encoder;
        }
    }
    tp_jpeg_destroy_encoder(encoder);
    return NULL;
}

static void forget_band(jpeg_encoder *encoder)
{
    if (encoder->file != encoder->own)
        free(encoder->file);
    encoder->file = encoder->own;
    encoder->size = encoder->room;
}

void tp_jpeg_destroy_encoder(void *state)
{
    jpeg_encoder *encoder = state;
    jpeg_destroy_compress(&encoder->codec);
    forget_band(encoder);
    free(encoder->own);
    free(encoder);
}

static void encode_band(jpeg_encoder *encoder, const tp_band *band, size_t row_bytes)
{
    j_compress_ptr codec = &encoder->codec;
    forget_band(encoder);
    jpeg_mem_dest(codec, &encoder->file, &encoder->size);
    codec->image_height = (JDIMENSION)band->rows;
    jpeg_start_compress(codec, TRUE);
    for (int i = 0; i < band->rows; i++)
        jpeg_write_scanlines(codec, &(JSAMPROW){(JSAMPROW)band->pixels + row_bytes * (size_t)i}, 1);
    jpeg_finish_compress(codec);
}

bool tp_jpeg_encode(const tp_writer *writer, void *state, const tp_band *band, tp_error *error)
{
    jpeg_encoder *encoder = state;
    encoder->trap.error = error;
    if (setjmp(encoder->trap.jump))
        return false;
    encode_band(encoder, band, tp_row_bytes(&writer->layout));
    return true;
}

bool tp_jpeg_append(tp_writer *writer, void *state, const tp_band *band, tp_error *error)
{
    const jpeg_encoder *encoder = state;
    uint8_t *tables = encoder->file + 2, *scan = tables, *end = encoder->file + encoder->size;
    for (int marker = 0; marker != START_OF_SCAN; scan += 2 + tp_get(scan + 2, 2, false)) {
        marker = scan[1];
        if (marker == START_OF_FRAME)
            tp_put(scan + 5, 2, false, (uint64_t)writer->layout.height);
    }
    if (band->y + band->rows < writer->layout.height) /* in place of the end of the image */
        end[-1] = (uint8_t)(JPEG_RST0 + band->y / writer->band_rows % 8);
    const uint8_t *start = band->y == 0 ? tables : scan;
    return tp_output_write(writer->output, start, (size_t)(end - start), error);
}
