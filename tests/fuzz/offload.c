/* The readers of scans and of tiles, and the device's JPEG decoder, against the host's: whatever
 * they accept, it must accept too, with the same pixels. Under Oclgrind it also checks the kernels'
 * accesses.
 */
#include "formats/jpeg/jpeg_scan.h"
#include "formats/registry.h"
#include "formats/tiff/tiff_jpeg_tiles.h"
#include "fuzz.h"
#include "tiling/codecs/jpeg_decode.h"

#include <string.h>

static tp_codec_slot *open_slot(tp_observer *observer)
{
    static tp_codec_slot slot = {.limit = 64 * TP_MIB};
    if (!slot.device && !((slot.device = tp_device_open("auto", NULL)) &&
                          tp_queues_open(&slot.queues, slot.device, TP_QUEUES_ONE, false, NULL)))
        abort();
    slot.observer = observer;
    return &slot;
}

/* Fills `pixels` in strips of so many rows of MCUs. */
static bool decode_on_device(const tp_decoder *decoder, const tp_jpeg_scan *scan, int mcu_rows,
                             uint8_t *pixels)
{
    tp_codec_slot *slot = open_slot(decoder->observer);
    tp_scan_data data = {0};
    size_t row_bytes = (size_t)scan->width * (size_t)scan->component_count;
    int rows = decoder->orientation > 1 ? scan->height : mcu_rows * scan->mcu[1];
    tp_jpeg_piece piece = {scan, &data, .orientation = decoder->orientation};
    piece.pixels = tp_device_buffer(slot->device, CL_MEM_READ_WRITE,
                                    row_bytes * (size_t)TP_MIN(rows, scan->height) + 9, NULL, NULL);
    bool ok = piece.pixels && tp_jpeg_read_scan(decoder, scan, &data, scan->most_bytes);
    for (; ok && piece.top < scan->height; piece.top += rows) {
        piece.rows = TP_MIN(rows, scan->height - piece.top);
        if (!tp_jpeg_decode_pieces(slot, &piece, 1, 8, NULL) ||
            !tp_codec_wait(slot,
                           tp_codec_read(slot, pixels + row_bytes * (size_t)piece.top, piece.pixels,
                                         0, row_bytes * (size_t)piece.rows, NULL),
                           NULL))
            abort();
        ok = piece.outcome == TP_PIECE_DECODED;
        if (ok)
            tp_scan_data_drop(&data, piece.position.bit / 8);
        piece.position.bit %= 8;
    }
    tp_release_buffer(&piece.pixels);
    tp_scan_data_free(&data);
    return ok;
}

static void compare_scan(tp_decoder *decoder, const tp_jpeg_scan *scan, int mcu_rows)
{
    size_t bytes = tp_image_bytes(&decoder->layout);
    uint8_t *pixels = malloc(2 * bytes);
    tp_error error;
    if (pixels && decode_on_device(decoder, scan, mcu_rows, pixels) &&
        (!tp_decode_whole(decoder, pixels + bytes, &error) ||
         memcmp(pixels, pixels + bytes, bytes) != 0))
        abort();
    free(pixels);
}

static void compare_tile(tp_decoder *decoder, const tp_jpeg_tile *tile)
{
    tp_codec_slot *slot = open_slot(decoder->observer);
    tp_rect rect = tile->rect;
    size_t stride = tp_pixel_bytes(&decoder->layout) * (size_t)rect.width;
    size_t bytes = stride * (size_t)rect.height;
    uint8_t *pixels = malloc(2 * bytes);
    tp_jpeg_piece piece = {&tile->scan, &tile->data, .rows = tile->scan.height, .orientation = 1,
                           .place = {0, stride, rect.width, rect.height}};
    piece.pixels = tp_device_buffer(slot->device, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    if (!pixels || !piece.pixels || !tp_jpeg_decode_pieces(slot, &piece, 1, 8, NULL) ||
        !tp_codec_wait(slot, tp_codec_read(slot, pixels, piece.pixels, 0, bytes, NULL), NULL))
        abort();
    tp_error error;
    tp_region on_host = {rect, pixels + bytes, .stride = stride};
    if (piece.outcome == TP_PIECE_DECODED &&
        (!tp_decode(decoder, &on_host, &error) || memcmp(pixels, on_host.pixels, bytes) != 0))
        abort();
    tp_release_buffer(&piece.pixels);
    free(pixels);
}

static void compare_tiles(tp_decoder *decoder, const tp_jpeg_scan *usual)
{
    tp_jpeg_tile tiles[8];
    tp_rect whole = tp_whole_rect(&decoder->layout);
    int count = (int)TP_MIN(tp_block_count(whole, usual->width, usual->height), TP_COUNT(tiles));
    size_t size = 0;
    for (int i = 0; i < count; size += tiles[i++].size)
        tp_tiff_find_jpeg_tile(decoder, 0, tp_block_rect(whole, usual->width, usual->height, i),
                               &tiles[i]);
    uint8_t *bytes = size ? malloc(size) : NULL;
    if (!bytes)
        return;
    tp_tiff_load_jpeg_tiles(decoder, 0, usual, tiles, count, bytes);
    for (int i = 0; i < count; i++) {
        if (tiles[i].size)
            compare_tile(decoder, &tiles[i]);
        free(tiles[i].data.restarts);
    }
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3 || (memcmp(data, "\xff\xd8\xff", 3) != 0 && memcmp(data, "II*", 3) != 0))
        return 0;
    tp_options options = {0};
    tp_observer observer;
    tp_observer_init(&observer, &options);
    tp_decoder decoder = {.name = "",
                          .observer = &observer,
                          .threads = 1,
                          .strip_bytes = 4 * TP_KIB,
                          .whole_limit = TP_MIB};
    tp_error error;
    tp_container container;
    tp_jpeg_scan scan;
    bool ended;
    if (tp_open_file(&container, as_file(data, size), &decoder, &error) &&
        tp_container_next(&container, &decoder, &ended, &error) &&
        tp_image_bytes(&decoder.layout) <= TP_MIB) {
        if (tp_jpeg_describe_scan(&decoder, &scan))
            compare_scan(&decoder, &scan, size % 2 ? 1000 : 2);
        else if (tp_tiff_describe_jpeg_tiles(&decoder, tp_whole_rect(&decoder.layout), &scan))
            compare_tiles(&decoder, &scan);
    }
    tp_decoder_close(&decoder);
    tp_container_close(&container);
    return 0;
}
