#include "base/host.h"
#include "formats/jpeg/jpeg_scan.h"
#include "pipeline/core/decoding.h"
#include "pipeline/core/offload.h"
#include "tiling/codecs/jpeg_decode.h"

#include <stdlib.h>

int tp_most_rounds(const tp_frame *frame)
{
    return frame->queue->run->options.offload == TP_OFFLOAD_ALL ? 256 : 4;
}

/* The bytes that so many rows are likely to take, with those around them. */
static size_t expected_bytes(const tp_jpeg_scan *scan, int rows)
{
    uint64_t share =
        scan->most_bytes * (uint64_t)(rows + 2 * scan->mcu[1]) / (uint64_t)scan->height;
    return TP_MIN(share + share / 4, scan->most_bytes);
}

/* A strip may have more detail than the rest, and reading goes a little beyond what is asked. */
void tp_add_decoding_needs(const tp_frame *frame, int rows, size_t bytes[TP_CODEC_BUFFERS])
{
    const tp_jpeg_scan *scan = &frame->offloading->scan;
    if (frame->offloading->has_tiles[TP_DECODING]) { /* whose batches are cut to fit the slot */
        tp_jpeg_add_needs(scan, scan->height, scan->most_bytes, false, bytes);
        return;
    }
    size_t data = TP_MIN(2 * expected_bytes(scan, rows) + 4 * TP_KIB, scan->most_bytes);
    tp_jpeg_add_needs(scan, rows, data, rows == scan->height, bytes);
}

static tp_jpeg_piece piece_of(tp_frame *frame)
{
    const tp_offloading *offloading = frame->offloading;
    return (tp_jpeg_piece){.scan = &offloading->scan,
                           .data = &offloading->data,
                           .rows = offloading->scan.height,
                           .orientation = frame->sources->decoder->orientation,
                           .outcome = TP_PIECE_UNUSUAL};
}

static bool end_scan(tp_frame *frame, tp_error *error)
{
    tp_run *run = frame->queue->run;
    const tp_decoder *decoder = frame->sources->decoder;
    if (!tp_jpeg_end_scan(decoder, &frame->offloading->scan, &frame->offloading->data, error))
        return tp_fail_in(error, "%s", decoder->name);
    tp_run_count(run, &run->stats.decoded_on_device, 1);
    return true;
}

/* ---- Whole frames ---- */

static void decode_whole_on_host(tp_frame *frame)
{
    tp_budget *budget = &frame->queue->run->budget;
    tp_store part = tp_decoded_part(frame, 0);
    const tp_layout *layout = &part.layout;
    tp_error error;
    tp_budget_return_storage(budget, &frame->input_storage);
    frame->input_storage =
        tp_budget_take_storage(budget, tp_image_bytes(layout), TP_IN_MEMORY, NULL, &error);
    if (!frame->input_storage) {
        tp_first_error_set(&frame->error, &error);
        return;
    }
    frame->sources->store = tp_store_in(frame->input_storage, 0, layout);
    frame->sources->store.x = part.x;
    frame->sources->store.y = part.y;
    tp_decoding_run(&(tp_decoding){.source = frame->sources, .error = &frame->error});
}

double tp_decode_batch(tp_codec_slot *slot, tp_frame *first)
{
    tp_jpeg_piece *pieces = NULL;
    tp_error error;
    int count = 0;
    for (tp_frame *frame = first; frame; frame = frame->offloading->next) {
        tp_jpeg_piece *more = tp_grow(pieces, (size_t)count, sizeof *pieces, NULL);
        pieces = more ? more : pieces;
        if (!more || frame->error.failed || frame->offloading->has_tiles[TP_DECODING] ||
            !tp_take_device_store(frame, TP_DECODING))
            continue;
        pieces[count] = piece_of(frame);
        pieces[count++].pixels = frame->input_storage->buffer;
    }
    bool has_failed = count > 0 &&
                      !tp_jpeg_decode_pieces(slot, pieces, count, tp_most_rounds(first), &error) &&
                      !slot->is_unable;
    double saved = 0;
    const tp_jpeg_piece *piece = pieces;
    for (tp_frame *frame = first; frame; frame = frame->offloading->next) {
        bool is_decoded = frame->input_storage && piece && piece++->outcome == TP_PIECE_DECODED;
        tp_error cause;
        if (has_failed)
            tp_fail_offloaded(frame, slot, error);
        else if (is_decoded && !end_scan(frame, &cause))
            tp_first_error_set(&frame->error, &cause);
        tp_scan_data_free(&frame->offloading->data);
        if (frame->offloading->has_tiles[TP_DECODING] && !frame->error.failed &&
            tp_take_device_store(frame, TP_DECODING)) {
            tp_decode_whole_tiles(slot, frame);
            is_decoded = true;
        }
        if (!is_decoded && !frame->error.failed)
            decode_whole_on_host(frame);
        saved += is_decoded ? frame->offloading->host_seconds[TP_DECODING] : 0;
    }
    free(pieces);
    return saved;
}

/* ---- Frames that stream ---- */

typedef struct streamer {
    tp_frame *frame;
    tp_store *store;
    tp_codec_slot *slot;
    int done; /* rows that are in the store */
} streamer;

/* False after a failure of the device, which is the frame's then. */
static bool decode_strip(streamer *s, tp_jpeg_piece *piece)
{
    tp_offloading *offloading = s->frame->offloading;
    const tp_decoder *decoder = s->frame->sources->decoder;
    tp_error error;
    piece->outcome = TP_PIECE_NEEDS_DATA;
    for (size_t wanted = expected_bytes(piece->scan, piece->rows) + 1;
         piece->outcome == TP_PIECE_NEEDS_DATA; wanted = 2 * offloading->data.size) {
        double start = tp_now();
        piece->outcome = TP_PIECE_UNUSUAL;
        if (!tp_jpeg_read_scan(decoder, piece->scan, &offloading->data, wanted))
            return true;
        tp_record_since(decoder->observer, start, TP_LANE_DECODE, 0, piece->top, "load");
        s->slot->item = piece->top / s->store->strip_rows;
        if (!tp_jpeg_decode_pieces(s->slot, piece, 1, tp_most_rounds(s->frame), &error) &&
            !s->slot->is_unable) {
            tp_fail_offloaded(s->frame, s->slot, error);
            return false;
        }
    }
    return true;
}

/* Ends early at a strip that the host must do. */
static bool decode_on_device(streamer *s, tp_error *error)
{
    tp_jpeg_piece piece = piece_of(s->frame);
    int height = s->store->layout.height;
    while (s->done < height) {
        int end = TP_MIN(s->done + s->store->strip_rows, height);
        if (!tp_store_claim(s->store, end, error))
            return false;
        piece.top = s->done;
        piece.rows = piece.orientation > 1 ? piece.rows : end - s->done;
        piece.pixels = tp_store_device_rows(s->store, s->done).buffer;
        if (!decode_strip(s, &piece))
            return tp_first_error_check(&s->frame->error, error);
        if (piece.outcome != TP_PIECE_DECODED)
            return true;
        if (end == height && !end_scan(s->frame, error))
            return false;
        tp_scan_data_drop(&s->frame->offloading->data, piece.position.bit / 8);
        piece.position.bit %= 8;
        tp_store_publish(s->store, s->done = end);
    }
    return true;
}

static bool write_rows(streamer *s, const tp_region *block, tp_error *error)
{
    int end = block->rect.y + block->rect.height;
    while (s->done < end) {
        if (!tp_store_claim(s->store, s->done + 1, error))
            return false;
        tp_device_rows to = tp_store_device_rows(s->store, s->done);
        int rows = TP_MIN(to.count, end - s->done);
        const uint8_t *from = block->pixels + block->stride * (size_t)(s->done - block->rect.y);
        bool enqueued = tp_codec_write(s->slot, to.buffer, to.offset, from,
                                       block->stride * (size_t)rows, error);
        if (!tp_codec_wait(s->slot, enqueued, error)) {
            tp_fail_offloaded(s->frame, s->slot, *error);
            return false;
        }
        s->done += rows;
        if (rows == to.count) /* tiles may not read a strip while it is written */
            tp_store_publish(s->store, s->done);
    }
    return true;
}

/* libjpeg starts from the top, and the rows that the device has given are passed over. */
static bool decode_rest_on_host(streamer *s, tp_error *error)
{
    tp_decoder *decoder = s->frame->sources->decoder;
    tp_rect whole = tp_whole_rect(&decoder->layout);
    tp_region block = {.stride = s->store->stride};
    block.pixels = tp_alloc((size_t)decoder->block_rows, block.stride, error);
    bool ok = block.pixels != NULL;
    for (int64_t i = 0; ok && i < tp_block_count(whole, whole.width, decoder->block_rows); i++) {
        double start = tp_now();
        block.rect = tp_block_rect(whole, whole.width, decoder->block_rows, i);
        ok = tp_first_error_check(&s->frame->error, error) &&
             (tp_decode(decoder, &block, error) || tp_fail_in(error, "%s", decoder->name));
        tp_record_since(decoder->observer, start, TP_LANE_DECODE, 0, block.rect.y, "decode");
        ok = ok && write_rows(s, &block, error);
    }
    free(block.pixels);
    return ok;
}

void tp_offload_decode_strips(void *frame, int number)
{
    streamer s = {.frame = frame};
    s.store = &s.frame->sources->store;
    s.slot = &s.frame->offloading->offloader->sides[TP_DECODING].slots[number];
    tp_error error;
    bool ok = decode_on_device(&s, &error);
    tp_scan_data_free(&s.frame->offloading->data);
    if (!ok || (s.done < s.store->layout.height && !decode_rest_on_host(&s, &error))) {
        tp_first_error_set(&s.frame->error, &error);
        tp_frame_stop(s.frame);
    }
}
