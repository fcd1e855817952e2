/* Reads DPX: a file's rows in any order and on any thread, and a pipe's as they come. */
#include "formats/common/container.h"
#include "formats/common/series.h"
#include "formats/dpx/dpx.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define HEADER_LIMIT (16 * TP_MIB)
#define READ_BYTES (256 * TP_KIB) /* at a time, so that they are unpacked from the cache */

typedef struct dpx_decoder {
    tp_dpx_rows rows;
    uint64_t start; /* of the first row */
    size_t pitch;   /* from a row to the next */
    int rows_a_read;
    uint8_t header[TP_DPX_GENERIC_BYTES];
} dpx_decoder;

static uint32_t field(const dpx_decoder *dpx, int at, int bytes)
{
    return (uint32_t)tp_get(dpx->header + at, bytes, dpx->rows.little_endian);
}

/* An undefined number counts as 0. */
static uint32_t number(const dpx_decoder *dpx, int at, int bytes)
{
    uint32_t value = field(dpx, at, bytes);
    return value == TP_DPX_UNDEFINED >> (32 - 8 * bytes) ? 0 : value;
}

static bool describe_samples(tp_decoder *decoder, dpx_decoder *dpx, tp_error *error)
{
    int descriptor = dpx->header[TP_DPX_DESCRIPTOR], bits = dpx->header[TP_DPX_BITS];
    int channels = descriptor <= TP_DPX_LUMA || descriptor == TP_DPX_DEPTH  ? 1
                   : descriptor == TP_DPX_RGB                               ? 3
                   : descriptor == TP_DPX_RGBA || descriptor == TP_DPX_ABGR ? 4
                                                                            : 0;
    uint32_t packing = number(dpx, TP_DPX_PACKING, 2);
    uint32_t width = field(dpx, TP_DPX_WIDTH, 4), height = field(dpx, TP_DPX_HEIGHT, 4);
    if (number(dpx, TP_DPX_ELEMENTS, 2) > 1)
        return tp_fail(error, "DPX with several image elements cannot be read");
    if (!channels)
        return tp_fail(error, "DPX with descriptor %d cannot be read, but only grey, RGB and RGBA",
                       descriptor);
    if (bits != 8 && bits != 10 && bits != 12 && bits != 16)
        return tp_fail(error, "DPX of %d bits cannot be read, but only of 8, 10, 12 and 16", bits);
    if (number(dpx, TP_DPX_ENCODING, 2) || field(dpx, TP_DPX_SIGN, 4) == 1)
        return tp_fail(error, "DPX with run-length coding or signed samples cannot be read");
    if (bits % 8 && packing > TP_DPX_FILLED_B)
        return tp_fail(error, "the header is damaged: its packing is %" PRIu32, packing);
    if (!tp_size_check(width, height, error))
        return false;
    decoder->layout =
        (tp_layout){(int)width, (int)height, channels, bits == 8 ? TP_DEPTH_U8 : TP_DEPTH_U16, 0};
    dpx->rows.bits = bits;
    dpx->rows.packing = bits % 8 ? (tp_dpx_packing)packing : TP_DPX_PACKED;
    dpx->rows.is_grey = channels == 1;
    dpx->rows.raw = decoder->raw;
    dpx->rows.samples = (size_t)width * (size_t)channels;
    return true;
}

static bool find_rows(tp_decoder *decoder, dpx_decoder *dpx, tp_error *error)
{
    size_t bytes = tp_dpx_row_bytes(&dpx->rows), height = (size_t)decoder->layout.height;
    uint32_t padding = number(dpx, TP_DPX_ROW_PADDING, 4);
    dpx->start = field(dpx, TP_DPX_IMAGE_AT, 4);
    if (dpx->start < TP_DPX_GENERIC_BYTES || dpx->start > HEADER_LIMIT || padding > TP_MIB)
        return tp_fail(error, "the header is damaged, or it is over the limit of %zu MiB",
                       HEADER_LIMIT / TP_MIB);
    /* Rows should end on a word. Only the stated size shows that a writer has not padded them. */
    dpx->pitch = TP_DIV_UP(bytes + padding, 4) * 4;
    uint64_t stated = field(dpx, TP_DPX_FILE_SIZE, 4);
    if (stated >= dpx->start + (bytes + padding) * height &&
        stated < dpx->start + dpx->pitch * height)
        dpx->pitch = bytes + padding;
    dpx->rows_a_read = (int)TP_CLAMP(READ_BYTES / dpx->pitch, 1, height);
    if (decoder->container->open_ended)
        return true;
    uint64_t size = decoder->input->size - TP_MIN(dpx->start, decoder->input->size);
    decoder->order = TP_ORDER_ANY;
    decoder->row_step = 1;
    return size >= dpx->pitch * height ||
           tp_decoder_fail_short(decoder, (int)(size / dpx->pitch), error);
}

/* The industry's section is optional, and writers fill what they do not know with ones or zeros. */
static void read_timing(const dpx_decoder *dpx, const tp_item *header, tp_film *film)
{
    static const int rates_at[] = {TP_DPX_TELEVISION_RATE, TP_DPX_FILM_RATE};
    if (header->size < TP_DPX_HEADER_BYTES || !number(dpx, TP_DPX_SECTION_SIZES + 4, 4))
        return;
    for (int i = 0; i < TP_COUNT(rates_at); i++) {
        uint32_t bits = (uint32_t)tp_get(header->data + rates_at[i], 4, dpx->rows.little_endian);
        float rate;
        memcpy(&rate, &bits, sizeof rate);
        if (rate >= 1 && rate <= 1000)
            tp_nearest_fraction(rate, film->fps);
    }
    film->timecode = (uint32_t)tp_get(header->data + TP_DPX_TIMECODE, 4, dpx->rows.little_endian);
    film->has_timecode = film->timecode && film->timecode != TP_DPX_UNDEFINED;
}

static bool read_metadata(tp_decoder *decoder, const dpx_decoder *dpx, tp_error *error)
{
    static const int tiff_orientations[] = {1, 2, 4, 3, 5, 6, 8, 7};
    tp_metadata *metadata = &decoder->metadata;
    uint32_t orientation = field(dpx, TP_DPX_ORIENTATION, 2);
    uint32_t across = number(dpx, TP_DPX_ASPECT, 4), down = number(dpx, TP_DPX_ASPECT + 4, 4);
    decoder->orientation = orientation < 8 ? tiff_orientations[orientation] : 1;
    if (across && down && across != down) {
        metadata->resolution[0] = down;
        metadata->resolution[1] = across;
    }
    if (dpx->rows.bits % 8 && !decoder->raw)
        metadata->decoded_gain = UINT16_MAX / (double)((1 << dpx->rows.bits) - 1);
    metadata->film.dpx_bits = dpx->rows.bits;
    metadata->film.dpx_transfer = dpx->header[TP_DPX_TRANSFER];
    metadata->film.dpx_colorimetry = dpx->header[TP_DPX_COLORIMETRY];

    tp_item item = {TP_ITEM_DPX_HEADER, .name = "the DPX header", .size = dpx->start};
    item.code = (int)dpx->pitch;
    item.type = (int)tp_dpx_row_bytes(&dpx->rows);
    item.data = tp_alloc(item.size, 1, error);
    if (!item.data)
        return false;
    memcpy(item.data, dpx->header, sizeof dpx->header);
    size_t rest = item.size - sizeof dpx->header;
    bool ok = (tp_input_read(decoder->input, item.data + sizeof dpx->header, rest) == rest ||
               tp_decoder_fail_short(decoder, 0, error)) &&
              tp_metadata_add(metadata, item, error);
    read_timing(dpx, &item, &metadata->film);
    free(item.data);
    return ok;
}

bool tp_dpx_open_decoder(tp_decoder *decoder, tp_error *error)
{
    dpx_decoder *dpx = decoder->state = tp_alloc(1, sizeof *dpx, error);
    if (!dpx || (!decoder->container->open_ended && !tp_input_make_seekable(decoder->input, error)))
        return false;
    if (tp_input_read(decoder->input, dpx->header, sizeof dpx->header) != sizeof dpx->header)
        return tp_decoder_fail_short(decoder, 0, error);
    dpx->rows.little_endian = *dpx->header == 'X';
    if (!describe_samples(decoder, dpx, error) || !find_rows(decoder, dpx, error))
        return false;
    if (decoder->order != TP_ORDER_ANY)
        decoder->threads = 1;
    decoder->held_bytes = dpx->pitch * (size_t)dpx->rows_a_read * (size_t)decoder->threads;
    return read_metadata(decoder, dpx, error);
}

static void reverse_channels(const tp_layout *layout, uint8_t *row)
{
    size_t bytes = tp_sample_bytes(layout->depth);
    for (int x = 0; x < layout->width; x++, row += 4 * bytes) {
        uint8_t pixel[8];
        memcpy(pixel, row, 4 * bytes);
        for (size_t c = 0; c < 4; c++)
            memcpy(row + c * bytes, pixel + (3 - c) * bytes, bytes);
    }
}

bool tp_dpx_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    const dpx_decoder *dpx = decoder->state;
    uint8_t *stored = tp_alloc((size_t)dpx->rows_a_read, dpx->pitch, error), *to = region->pixels;
    int end = region->rect.y + region->rect.height;
    bool ok = stored != NULL;
    for (int y = region->rect.y; ok && y < end; y += dpx->rows_a_read) {
        size_t size = dpx->pitch * (size_t)TP_MIN(dpx->rows_a_read, end - y);
        size_t got = decoder->order == TP_ORDER_ANY
                         ? tp_input_read_at(decoder->input, dpx->start + dpx->pitch * (size_t)y,
                                            stored, size)
                         : tp_input_read(decoder->input, stored, size);
        ok = got == size || tp_decoder_fail_short(decoder, y + (int)(got / dpx->pitch), error);
        for (size_t at = 0; ok && at < size; at += dpx->pitch, to += region->stride) {
            tp_dpx_unpack(&dpx->rows, stored + at, to);
            if (dpx->header[TP_DPX_DESCRIPTOR] == TP_DPX_ABGR)
                reverse_channels(&decoder->layout, to);
        }
    }
    free(stored);
    if (ok && end == decoder->layout.height)
        tp_series_image_read(decoder, true);
    return ok;
}
