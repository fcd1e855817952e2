#include "pipeline/core/encoding.h"

#include "base/host.h"
#include "base/places.h"

#include <stdlib.h>

static int64_t count_blocks(const tp_encoder *encoder)
{
    return tp_block_count(tp_whole_rect(&encoder->layout), encoder->block_width,
                          encoder->block_rows);
}

void tp_encoding_prepare(tp_run *run, tp_frame *frame)
{
    tp_encoding *encoding = frame->encoding;
    const tp_image_desc *image = &frame->compiled->graph.made;
    const tp_image_desc *input = frame->compiled->graph.spec.sources;
    encoding->run = run;
    encoding->monitor = TP_MONITOR;
    encoding->has_room = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    encoding->encoder = (tp_encoder){
        .format = encoding->container->format,
        .container = encoding->container,
        .layout = image->layout,
        .yuv = image->yuv,
        .input_depth = input->yuv.bits ? TP_DEPTH_SAME : input->layout.depth,
        .compression = run->options.compression,
        .quality = run->options.quality,
        .settings = encoding->container->settings,
        .whole_limit = run->budget.memory,
        .block_rows = tp_rows_in(tp_budget_strip_bytes(&run->budget, 1), &image->layout),
    };
}

bool tp_encoding_open(tp_run *run, tp_frame *frame, tp_error *error)
{
    tp_encoding *encoding = frame->encoding;
    tp_encoder *encoder = &encoding->encoder;
    if (encoding->path && !tp_make_folders_for(encoding->path, error))
        return false;
    if (!encoding->run)
        tp_encoding_prepare(run, frame);
    encoder->pool = &run->context->threads;
    encoder->threads = TP_MAX(encoding->threads, 1);
    bool ok = tp_container_begin_frame(encoding->container, encoder, &encoding->metadata, error);
    if (encoder->held_bytes) /* closing the encoder releases them, even if it failed to open */
        tp_budget_await_encoder(&run->budget, encoder->held_bytes);
    if (!ok)
        return tp_fail_in(error, "%s", encoding->name);
    encoding->threads = TP_MIN(encoding->threads, encoder->threads);
    /* A thread's block in the store, one waiting there, two in its scratch, and its tables. */
    uint64_t each = 4 * tp_pixel_bytes(&encoder->layout) * (size_t)encoder->block_width *
                        (size_t)encoder->block_rows +
                    320 * TP_KIB;
    /* Tiles are many and small, and one that completes a tile of a level takes far longer. */
    int64_t wanted =
        (int64_t)encoding->threads * (encoder->block_width < encoder->layout.width ? 4 : 1);
    encoding->most_blocks = (int)TP_CLAMP(tp_budget_codec_bytes(&run->budget) / each, 1,
                                          (uint64_t)TP_MIN(wanted, count_blocks(encoder)));
    encoding->threads = TP_MIN(encoding->threads, encoding->most_blocks);
    return true;
}

void tp_encoding_stop(tp_encoding *encoding)
{
    tp_lock(&encoding->monitor);
    encoding->stopped = true;
    pthread_cond_broadcast(&encoding->has_room);
    tp_wake_and_unlock(&encoding->monitor);
}

/* ---- Blocks that a device has packed ---- */

void tp_packed_strip_destroy(tp_packed_strip *strip, tp_budget *budget)
{
    if (!strip)
        return;
    tp_budget_return_storage(budget, &strip->bytes);
    free(strip->pixels);
    free(strip);
}

bool tp_encoding_await_appended(tp_encoding *encoding, int strips)
{
    tp_lock(&encoding->monitor);
    while (encoding->strips_appended < strips && !encoding->stopped)
        tp_wait(&encoding->monitor);
    bool stopped = encoding->stopped;
    tp_unlock(&encoding->monitor);
    return !stopped;
}

void tp_encoding_add_strip(tp_encoding *encoding, int number, tp_packed_strip *strip)
{
    tp_lock(&encoding->monitor);
    encoding->strips[number % TP_MOST_PACKED_STRIPS] = strip;
    while (encoding->strips_packed < encoding->strips_appended + TP_MOST_PACKED_STRIPS &&
           encoding->strips[encoding->strips_packed % TP_MOST_PACKED_STRIPS])
        encoding->strips_packed++;
    tp_wake_and_unlock(&encoding->monitor);
}

/* Gives the block its pixels, if it has no bytes. NULL if encoding has ended. */
static const tp_packed *await_packed(tp_encoding *encoding, int64_t index, tp_region *block)
{
    int across = TP_DIV_UP(encoding->encoder.layout.width, encoding->strip_width);
    int number =
        block->rect.y / encoding->strip_rows * across + block->rect.x / encoding->strip_width;
    tp_lock(&encoding->monitor);
    while (encoding->strips_packed <= number && !encoding->stopped)
        tp_wait(&encoding->monitor);
    const tp_packed_strip *strip =
        encoding->stopped ? NULL : encoding->strips[number % TP_MOST_PACKED_STRIPS];
    tp_unlock(&encoding->monitor);
    const tp_packed *packed = strip ? &strip->blocks[index - strip->first] : NULL;
    if (packed && !packed->bytes) {
        block->pixels = strip->pixels +
                        block->stride * (size_t)(1 + block->rect.y % encoding->strip_rows) +
                        tp_pixel_bytes(&encoding->encoder.layout) * (size_t)block->rect.x;
        block->above = block->rect.y ? block->pixels - block->stride : NULL;
    }
    return packed;
}

/* Says that the block is in the file, as all before it are. */
static void release_block(tp_frame *frame, tp_rect rect)
{
    tp_encoding *encoding = frame->encoding;
    const tp_encoder *encoder = &encoding->encoder;
    int right = rect.x + rect.width, end = rect.y + rect.height;
    bool ends_row = right == encoder->layout.width;
    if (!encoding->strip_rows && ends_row) {
        tp_store_release(&frame->output, end - 1); /* the next block looks at the row above it */
    } else if (encoding->strip_rows && (ends_row || right % encoding->strip_width == 0) &&
               (end % encoding->strip_rows == 0 || end == encoder->layout.height)) {
        tp_lock(&encoding->monitor);
        tp_packed_strip **strip =
            &encoding->strips[encoding->strips_appended++ % TP_MOST_PACKED_STRIPS];
        tp_packed_strip_destroy(*strip, &encoding->run->budget);
        *strip = NULL;
        tp_wake_and_unlock(&encoding->monitor);
    }
    tp_rect rows =
        tp_seen_rect((tp_rect){0, rect.y, encoder->layout.width, rect.height}, &encoder->yuv);
    if (ends_row && frame->progress_weight)
        tp_advance(&encoding->run->observer, frame->progress_weight * tp_rect_pixels(rows));
}

/* ---- Blocks ---- */

typedef struct tp_block_in_flight {
    tp_region region;
    void *scratch;
    bool is_ready; /* to be appended */
} block_in_flight;

/* Waits for room. Returns the block's number, or -1 if there is none left. */
static int64_t take_block(tp_encoding *encoding)
{
    int64_t count = count_blocks(&encoding->encoder), index = -1;
    tp_lock(&encoding->monitor);
    while (encoding->taken - encoding->appended == encoding->most_blocks &&
           encoding->taken < count && !encoding->stopped)
        pthread_cond_wait(&encoding->has_room, &encoding->monitor.mutex);
    if (encoding->taken < count && !encoding->stopped) {
        index = encoding->taken++;
        encoding->blocks[index % encoding->most_blocks].scratch =
            encoding->spare_count ? encoding->spares[--encoding->spare_count] : NULL;
    }
    bool wakes_next = index < 0 || encoding->taken - encoding->appended < encoding->most_blocks;
    tp_unlock(&encoding->monitor);
    if (wakes_next)
        pthread_cond_signal(&encoding->has_room);
    return index;
}

static bool encode_block(tp_frame *frame, int thread, int64_t index, tp_error *error)
{
    tp_encoding *encoding = frame->encoding;
    tp_encoder *encoder = &encoding->encoder;
    const tp_format *format = encoder->format;
    tp_store *store = &frame->output;
    block_in_flight *block = &encoding->blocks[index % encoding->most_blocks];
    tp_region *region = &block->region;
    tp_rect rect =
        tp_block_rect(tp_store_rect(store), encoder->block_width, encoder->block_rows, index);
    *region = (tp_region){.rect = rect, .stride = store->stride};
    const tp_packed *packed = encoding->strip_rows ? await_packed(encoding, index, region) : NULL;
    if (encoding->strip_rows && !packed) {
        tp_error_set(error, TP_CANCELLED, "cancelled");
        return false;
    }
    if ((!packed && !tp_store_await(store, rect.y + rect.height, error)) ||
        !tp_first_error_check(&frame->error, error))
        return false;
    if (!packed) {
        region->pixels = tp_store_pixel(store, rect.x, rect.y);
        region->above = rect.y ? tp_store_pixel(store, rect.x, rect.y - 1) : NULL;
    }

    double start = tp_now();
    if (!block->scratch && format->encode)
        block->scratch = format->create_scratch(encoder, error);
    if (format->encode &&
        !(block->scratch &&
          (packed && packed->bytes ? format->adopt(encoder, block->scratch, region, packed, error)
                                   : format->encode(encoder, block->scratch, region, error))))
        return tp_fail_in(error, "%s", encoding->name);
    tp_record_since(&encoding->run->observer, start, TP_LANE_ENCODE, encoding->track + thread,
                    rect.y, "encode");
    return true;
}

static bool append_block(tp_frame *frame, int thread, const block_in_flight *block, tp_error *error)
{
    tp_encoding *encoding = frame->encoding;
    double start = tp_now();
    if (!encoding->encoder.format->append(&encoding->encoder, block->scratch, &block->region,
                                          error))
        return tp_fail_in(error, "%s", encoding->name);
    tp_record_since(&encoding->run->observer, start, TP_LANE_ENCODE, encoding->track + thread,
                    block->region.rect.y, "save");
    release_block(frame, block->region.rect);
    return true;
}

/* Says that the block is ready, and appends those whose turn it is, unless another thread is at
 * that. Waking a thread is slow, so that waits until there is room for several blocks. */
static bool append_ready(tp_frame *frame, int thread, int64_t index, tp_error *error)
{
    tp_encoding *encoding = frame->encoding;
    int most = encoding->most_blocks, enough = most > encoding->threads ? most / 4 : 1;
    bool ok = true;
    tp_lock(&encoding->monitor);
    encoding->blocks[index % most].is_ready = true;
    while (ok && !encoding->is_appending && !encoding->stopped &&
           encoding->blocks[encoding->appended % most].is_ready) {
        block_in_flight *block = &encoding->blocks[encoding->appended % most];
        encoding->is_appending = true;
        bool wakes = most - (encoding->taken - encoding->appended) >= enough;
        tp_unlock(&encoding->monitor);
        if (wakes)
            pthread_cond_signal(&encoding->has_room);
        ok = append_block(frame, thread, block, error);
        tp_lock(&encoding->monitor);
        encoding->is_appending = !ok; /* nothing may follow a failure */
        encoding->spares[encoding->spare_count++] = block->scratch;
        *block = (block_in_flight){0};
        encoding->appended++;
    }
    tp_unlock(&encoding->monitor);
    return ok;
}

static void encode(void *shared, int thread)
{
    tp_frame *frame = shared;
    tp_error error;
    for (int64_t index; (index = take_block(frame->encoding)) >= 0;) {
        if (!encode_block(frame, thread, index, &error) ||
            !append_ready(frame, thread, index, &error)) {
            tp_first_error_set(&frame->error, &error);
            tp_frame_stop(frame);
            tp_encoding_stop(frame->encoding);
        }
    }
}

static void destroy_scratch(const tp_encoding *encoding, void *scratch)
{
    if (scratch)
        encoding->encoder.format->destroy_scratch(scratch);
}

void tp_encoding_run(tp_frame *frame, int track)
{
    tp_encoding *encoding = frame->encoding;
    size_t most = (size_t)encoding->most_blocks;
    tp_error error;
    encoding->track = track;
    encoding->blocks = tp_alloc(most, sizeof *encoding->blocks + sizeof *encoding->spares, &error);
    if (!encoding->blocks) {
        tp_first_error_set(&frame->error, &error);
        tp_frame_stop(frame);
        return;
    }
    encoding->spares = (void **)(encoding->blocks + most);
    tp_run_parallel(&encoding->run->context->threads, encoding->threads, encode, frame);
    for (size_t i = 0; i < most; i++)
        destroy_scratch(encoding, encoding->blocks[i].scratch);
    for (int i = 0; i < encoding->spare_count; i++)
        destroy_scratch(encoding, encoding->spares[i]);
    free(encoding->blocks);
}

static void close_encoder(tp_encoding *encoding)
{
    uint64_t held_bytes = encoding->encoder.held_bytes;
    tp_encoder_close(&encoding->encoder);
    if (held_bytes)
        tp_budget_release_encoder(&encoding->run->budget, held_bytes);
    encoding->encoder = (tp_encoder){0};
}

bool tp_encoding_finish(tp_frame *frame, tp_error *error)
{
    tp_encoding *encoding = frame->encoding;
    tp_encoder *encoder = &encoding->encoder;
    tp_run *run = encoding->run;
    tp_text lost = {0};
    if (encoding->metadata.orientation > 1) /* else one that follows the pixels is still true */
        encoding->trailer.orientation = encoding->metadata.orientation;
    tp_metadata_adapt(&encoding->trailer, &encoding->change, &lost);
    if (lost.length)
        tp_warn(&run->observer, "%s: dropped, as it may no longer be true: %s", encoding->name,
                lost.data);
    tp_text_free(&lost);
    if (!tp_container_end_frame(encoding->container, encoder, &encoding->trailer, error))
        return tp_fail_in(error, "%s", encoding->name);
    if (encoder->dropped.length)
        tp_warn(&run->observer, "%s: dropped, as %s cannot hold it: %s", encoding->name,
                encoder->format->name, encoder->dropped.data);
    if (encoder->dropped.failed)
        return tp_no_memory(error);
    close_encoder(encoding);
    if (encoding->path && !tp_container_commit(&encoding->own_container, error))
        return tp_fail_in(error, "%s", encoding->path);
    if (frame->notes[TP_NOTE_LUMA] && !run->options.channels)
        tp_warn(&run->observer,
                "%s: the result has colour, which is written as grey; rgb channels keep it",
                encoding->name);
    if (encoding->has_packed_blocks)
        tp_run_count(run, &run->stats.encoded_on_device, 1);
    tp_run_count(run, &run->stats.output_bytes, encoding->own_container.bytes);
    return true;
}

void tp_encoding_destroy(tp_encoding **encoding)
{
    tp_encoding *old = *encoding;
    if (!old)
        return;
    close_encoder(old);
    for (int i = 0; old->run && i < TP_COUNT(old->strips); i++)
        tp_packed_strip_destroy(old->strips[i], &old->run->budget);
    tp_container_writer_close(&old->own_container);
    tp_metadata_free(&old->metadata);
    tp_metadata_free(&old->trailer);
    free(old->path);
    free(old);
    *encoding = NULL;
}
