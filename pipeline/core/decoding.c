#include "pipeline/core/decoding.h"

#include "base/host.h"
#include "pipeline/core/compiled.h"

#include <stdlib.h>

tp_image_desc tp_desc_of(const tp_decoder *decoder)
{
    return (tp_image_desc){.layout = decoder->layout,
                           .yuv = decoder->yuv,
                           .is_physical = decoder->format->is_physical,
                           .is_top_down = decoder->metadata.is_top_down,
                           .has_mask = decoder->metadata.has_mask,
                           .has_nodata = decoder->metadata.has_nodata,
                           .nodata = decoder->metadata.nodata};
}

tp_rect tp_decoded_region(const tp_decoder *decoder, tp_rect needed)
{
    const tp_layout *layout = &decoder->layout;
    if (decoder->order != TP_ORDER_ANY || needed.width == 0)
        return tp_whole_rect(layout);
    int width = decoder->block_width, rows = decoder->row_step;
    int x = needed.x / width * width, y = needed.y / rows * rows;
    int right = TP_MIN(TP_DIV_UP(needed.x + needed.width, width) * width, layout->width);
    int bottom = TP_MIN(TP_DIV_UP(needed.y + needed.height, rows) * rows, layout->height);
    return (tp_rect){x, y, right - x, bottom - y};
}

tp_store tp_decoded_part(const tp_frame *frame, int source)
{
    const tp_graph *graph = &frame->compiled->graph;
    const tp_decoder *decoder = frame->sources[source].decoder;
    tp_rect region =
        tp_decoded_region(decoder, graph->nodes[source < graph->source_count ? source : 0].needed);
    tp_store part = {.layout = decoder->layout, .x = region.x, .y = region.y};
    part.layout.width = region.width;
    part.layout.height = region.height;
    return part;
}

/* A thread takes a piece at a time. That is one block; but for a file it is a strip of blocks,
 * which is put together in memory and written at once. */
static int piece_width(const tp_source *source)
{
    return source->store.location == TP_IN_FILE ? source->store.layout.width
                                                : source->decoder->block_width;
}

static int64_t count_pieces(const tp_source *source)
{
    return tp_block_count(tp_store_rect(&source->store), piece_width(source),
                          source->decoder->block_rows);
}

static bool decode_piece(const tp_source *source, tp_region piece, tp_error *error)
{
    tp_decoder *decoder = source->decoder;
    double start = tp_now();
    for (int x = 0; x < piece.rect.width; x += decoder->block_width) {
        tp_region block = piece;
        block.rect.x += x;
        block.rect.width = TP_MIN(decoder->block_width, piece.rect.width - x);
        block.pixels += tp_pixel_bytes(&decoder->layout) * (size_t)x;
        if (!tp_decode(decoder, &block, error))
            return tp_fail_in(error, "%s", decoder->name);
    }
    if (!decoder->records_spans)
        tp_record_since(decoder->observer, start, TP_LANE_DECODE, source->track + piece.thread,
                        piece.rect.y, "decode");
    return true;
}

/* Publishes the strips that are complete, from the top. */
static void note_done(tp_decoding *decoding, tp_rect piece)
{
    tp_store *store = &decoding->source->store;
    int rows = decoding->source->decoder->block_rows, height = store->layout.height;
    int across = TP_DIV_UP(store->layout.width, piece_width(decoding->source));
    tp_lock(&decoding->monitor);
    decoding->pieces_done[(piece.y - store->y) / rows]++;
    while (decoding->strips_done * rows < height &&
           decoding->pieces_done[decoding->strips_done] == across)
        decoding->strips_done++;
    int end = store->y + TP_MIN(decoding->strips_done * rows, height);
    tp_unlock(&decoding->monitor);
    tp_store_publish(store, end);
}

/* `strip` is this thread's memory for a file's piece. */
static bool fill_piece(tp_decoding *decoding, tp_region piece, uint8_t **strip, tp_error *error)
{
    tp_source *source = decoding->source;
    tp_store *store = &source->store;
    if (store->location == TP_IN_FILE) {
        if (!*strip)
            *strip = tp_alloc((size_t)source->decoder->block_rows, store->stride, error);
        piece.pixels = *strip;
        return *strip && decode_piece(source, piece, error) &&
               tp_store_write(store, piece.rect, *strip, error);
    }
    if (!tp_store_claim(store, piece.rect.y + piece.rect.height, error))
        return false;
    piece.pixels = tp_store_pixel(store, piece.rect.x, piece.rect.y);
    if (!decode_piece(source, piece, error))
        return false;
    note_done(decoding, piece.rect);
    return true;
}

static void fail(tp_decoding *decoding, const tp_error *error)
{
    tp_first_error_set(decoding->error, error);
    if (decoding->frame)
        tp_frame_stop(decoding->frame);
}

static void decode(void *shared, int thread)
{
    tp_decoding *decoding = shared;
    const tp_source *source = decoding->source;
    uint8_t *strip = NULL;
    tp_error error;
    while (!decoding->error->failed) {
        tp_lock(&decoding->monitor);
        int64_t index = decoding->taken++;
        tp_unlock(&decoding->monitor);
        if (index >= count_pieces(source))
            break;
        tp_rect rect = tp_block_rect(tp_store_rect(&source->store), piece_width(source),
                                     source->decoder->block_rows, index);
        tp_region piece = {.rect = rect,
                           .stride = source->store.stride,
                           .thread = thread,
                           .wanted = tp_store_rect(&source->store)};
        if (!fill_piece(decoding, piece, &strip, &error))
            fail(decoding, &error);
    }
    free(strip);
}

/* Returns how many threads it can use, or 0 after a failure. */
static int prepare(tp_decoding *decoding)
{
    const tp_source *source = decoding->source;
    const tp_decoder *decoder = source->decoder;
    size_t strips = (size_t)TP_DIV_UP(source->store.layout.height, decoder->block_rows);
    tp_error error;
    decoding->monitor = TP_MONITOR;
    decoding->pieces_done = tp_alloc(strips, sizeof *decoding->pieces_done, &error);
    if (decoding->pieces_done)
        return decoder->order == TP_ORDER_ANY ? (int)TP_MIN(decoder->threads, count_pieces(source))
                                              : 1;
    fail(decoding, &error);
    return 0;
}

bool tp_decoding_run(tp_decoding *decoding)
{
    int threads = prepare(decoding);
    if (threads)
        tp_run_parallel(decoding->source->decoder->pool, threads, decode, decoding);
    tp_decoding_wait(decoding);
    return !decoding->error->failed;
}

void tp_decoding_start(tp_decoding *decoding)
{
    tp_error error;
    int threads = prepare(decoding);
    if (threads && !tp_thread_group_start(&decoding->threads, decoding->source->decoder->pool,
                                          threads, decode, decoding, &error))
        fail(decoding, &error);
}

void tp_decoding_wait(tp_decoding *decoding)
{
    tp_thread_group_join(&decoding->threads);
    free(decoding->pieces_done);
    decoding->pieces_done = NULL;
}
