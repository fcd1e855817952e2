/* Each tile is a JPEG of its own, which the device decodes into its place in the store. A thread
 * fills a strip at a time, in batches of tiles, and the host decodes single tiles that are left. */
#include "base/host.h"
#include "formats/tiff/tiff_jpeg_tiles.h"
#include "pipeline/core/offload.h"
#include "tiling/codecs/jpeg_decode.h"

#include <stdlib.h>

typedef struct tile_decoder {
    tp_frame *frame;
    tp_decoder *decoder;
    tp_codec_slot *slot;
    int thread;

    int most_tiles;
    tp_jpeg_tile *tiles;   /* of the batch */
    tp_jpeg_piece *pieces; /* for those that are ordinary */
    uint8_t *bytes;        /* their streams */
    size_t capacity;
    uint8_t *pixels; /* of a tile that the host decodes */
} tile_decoder;

static bool open_decoder(tile_decoder *d, tp_frame *frame, tp_codec_slot *slot, int thread,
                         tp_error *error)
{
    const int64_t enough_tiles = 1024;
    *d = (tile_decoder){frame, frame->sources->decoder, slot, thread, .most_tiles = 1};
    const tp_jpeg_scan *scan = &frame->offloading->scan;
    int64_t each = (int64_t)scan->width * scan->height * scan->component_count;
    int64_t all = tp_block_count(tp_store_rect(&frame->sources->store), scan->width, scan->height);
    d->most_tiles =
        (int)TP_CLAMP((int64_t)tp_tile_batch_bytes(frame) / each, 1, TP_MIN(all, enough_tiles));
    d->tiles = tp_alloc((size_t)d->most_tiles, sizeof *d->tiles, error);
    d->pieces = tp_alloc((size_t)d->most_tiles, sizeof *d->pieces, error);
    return d->tiles && d->pieces;
}

static void close_decoder(tile_decoder *d)
{
    free(d->tiles);
    free(d->pieces);
    free(d->bytes);
    free(d->pixels);
}

/* Finds the strip's tiles from number `first` on, as many as the slot and the host's memory hold,
 * and sets *bytes to the sum of their sizes. */
static int find_batch(tile_decoder *d, tp_rect strip, int64_t first, size_t *bytes)
{
    const tp_decoder *decoder = d->decoder;
    tp_jpeg_scan scan = d->frame->offloading->scan;
    scan.restart_interval = 1; /* as any tile may have */
    int64_t left = tp_block_count(strip, decoder->block_width, decoder->block_rows) - first;
    size_t needs[TP_CODEC_BUFFERS] = {0};
    int count = 0;
    for (*bytes = 0; count < TP_MIN(left, d->most_tiles); *bytes += d->tiles[count++].size) {
        tp_jpeg_tile *tile = &d->tiles[count];
        tp_tiff_find_jpeg_tile(
            decoder, d->thread,
            tp_block_rect(strip, decoder->block_width, decoder->block_rows, first + count), tile);
        tp_jpeg_add_needs(&scan, scan.height, tile->size, false, needs);
        if (count > 0 && (tp_codec_total(d->slot, needs) > d->slot->limit ||
                          *bytes + tile->size > tp_tile_batch_bytes(d->frame) / 2))
            break;
    }
    return count;
}

static bool load_batch(tile_decoder *d, int count, size_t bytes, tp_error *error)
{
    double start = tp_now();
    if (bytes >= d->capacity) {
        free(d->bytes);
        d->capacity = bytes + bytes / 4 + 1;
        if (!(d->bytes = tp_alloc(d->capacity, 1, error)))
            return false;
    }
    tp_tiff_load_jpeg_tiles(d->decoder, d->thread, &d->frame->offloading->scan, d->tiles, count,
                            d->bytes);
    tp_record_since(d->decoder->observer, start, TP_LANE_DECODE,
                    d->frame->sources->track + d->thread, d->tiles->rect.y, "load");
    return true;
}

static tp_device_rows place_of(const tile_decoder *d, tp_rect rect)
{
    const tp_store *store = &d->frame->sources->store;
    tp_device_rows place = tp_store_device_rows(store, rect.y);
    place.offset += tp_pixel_bytes(&store->layout) * (size_t)(rect.x - store->x);
    return place;
}

/* Leaves a size of 0 in each tile that it has not decoded. */
static bool decode_on_device(tile_decoder *d, int count, tp_error *error)
{
    tp_frame *frame = d->frame;
    tp_jpeg_piece *piece = d->pieces;
    for (const tp_jpeg_tile *tile = d->tiles; tile < d->tiles + count; tile++) {
        tp_device_rows to = place_of(d, tile->rect);
        if (tile->size)
            *piece++ = (tp_jpeg_piece){&tile->scan,
                                       &tile->data,
                                       .rows = tile->scan.height,
                                       .orientation = 1,
                                       .pixels = to.buffer,
                                       .place = {to.offset, frame->sources->store.stride,
                                                 tile->rect.width, tile->rect.height},
                                       .outcome = TP_PIECE_UNUSUAL};
    }
    if (piece > d->pieces &&
        !tp_jpeg_decode_pieces(d->slot, d->pieces, (int)(piece - d->pieces), tp_most_rounds(frame),
                               error) &&
        !d->slot->is_unable) {
        tp_fail_offloaded(frame, d->slot, *error);
        return false;
    }
    piece = d->pieces;
    bool has_any = false;
    for (tp_jpeg_tile *tile = d->tiles; tile < d->tiles + count; tile++) {
        if (tile->size && piece++->outcome != TP_PIECE_DECODED)
            tile->size = 0;
        has_any |= tile->size > 0;
    }
    if (has_any)
        frame->offloading->has_decoded_tiles = true;
    return true;
}

static bool decode_on_host(tile_decoder *d, tp_rect rect, tp_error *error)
{
    tp_decoder *decoder = d->decoder;
    size_t pixel = tp_pixel_bytes(&decoder->layout);
    if (!d->pixels && !(d->pixels = tp_alloc((size_t)decoder->block_rows,
                                             pixel * (size_t)decoder->block_width, error)))
        return false;
    double start = tp_now();
    tp_region block = {rect, d->pixels, pixel * (size_t)rect.width, .thread = d->thread};
    if (!tp_decode(decoder, &block, error))
        return tp_fail_in(error, "%s", decoder->name);
    tp_record_since(decoder->observer, start, TP_LANE_DECODE, d->frame->sources->track + d->thread,
                    rect.y, "decode");
    tp_device_rows to = place_of(d, rect);
    bool enqueued =
        tp_codec_write_rows(d->slot, to.buffer, to.offset, d->frame->sources->store.stride,
                            d->pixels, block.stride, (size_t)rect.height, error);
    if (tp_codec_wait(d->slot, enqueued, error))
        return true;
    tp_fail_offloaded(d->frame, d->slot, *error);
    return false;
}

static bool fill_strip(tile_decoder *d, tp_rect strip, tp_error *error)
{
    int64_t all = tp_block_count(strip, d->decoder->block_width, d->decoder->block_rows);
    bool ok = true;
    for (int64_t first = 0; ok && first < all;) {
        size_t bytes;
        int count = find_batch(d, strip, first, &bytes);
        ok = tp_first_error_check(&d->frame->error, error) && load_batch(d, count, bytes, error) &&
             decode_on_device(d, count, error);
        for (tp_jpeg_tile *tile = d->tiles; tile < d->tiles + count; tile++) {
            free(tile->data.restarts);
            ok = ok && (tile->size || decode_on_host(d, tile->rect, error));
        }
        first += count;
    }
    return ok && (tp_input_check(d->decoder->input, true, error) ||
                  tp_fail_in(error, "%s", d->decoder->name));
}

static void count_frame(const tp_frame *frame)
{
    tp_run *run = frame->queue->run;
    tp_run_count(run, &run->stats.decoded_on_device, frame->offloading->has_decoded_tiles);
}

void tp_decode_whole_tiles(tp_codec_slot *slot, tp_frame *frame)
{
    tile_decoder d;
    tp_error error;
    if (open_decoder(&d, frame, slot, 0, &error) &&
        fill_strip(&d, tp_store_rect(&frame->sources->store), &error))
        count_frame(frame);
    else
        tp_first_error_set(&frame->error, &error);
    close_decoder(&d);
}

/* A strip is published once those above it are. */
void tp_offload_decode_tiles(void *shared, int thread)
{
    tp_frame *frame = shared;
    tp_offloading *offloading = frame->offloading;
    tp_store *store = &frame->sources->store;
    tp_rect whole = tp_store_rect(store);
    int64_t count = tp_block_count(whole, whole.width, store->strip_rows);
    tile_decoder d;
    tp_error error;
    bool ok = open_decoder(&d, frame, &offloading->offloader->sides[TP_DECODING].slots[thread],
                           thread, &error);
    for (int number; ok && (number = offloading->taken[TP_DECODING]++) < count;) {
        tp_rect strip = tp_block_rect(whole, whole.width, store->strip_rows, number);
        d.slot->item = number;
        ok = tp_store_claim(store, strip.y + strip.height, &error) &&
             fill_strip(&d, strip, &error) && tp_store_await(store, strip.y, &error);
        if (ok && number == count - 1)
            count_frame(frame);
        if (ok)
            tp_store_publish(store, strip.y + strip.height);
    }
    close_decoder(&d);
    if (!ok) {
        tp_first_error_set(&frame->error, &error);
        tp_frame_stop(frame);
    }
}
