#include "pipeline/core/encoding.h"

#include "base/host.h"
#include "pipeline/paths/names.h"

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
    /* A thread's block in the store, one waiting there, two in its scratch, and its tables. */
    uint64_t each = 4 * tp_pixel_bytes(&encoder->layout) * (size_t)encoder->block_width *
                        (size_t)encoder->block_rows +
                    320 * TP_KIB;
    encoding->threads = (int)TP_CLAMP(tp_budget_codec_bytes(&run->budget) / each, 1,
                                      (uint64_t)TP_MIN(encoding->threads, count_blocks(encoder)));
    return true;
}

/* False if another thread has failed. */
static bool await_turn(tp_encoding *encoding, int64_t index)
{
    tp_lock(&encoding->monitor);
    while (encoding->appended < index && !encoding->stopped)
        tp_wait(&encoding->monitor);
    bool stopped = encoding->stopped;
    tp_unlock(&encoding->monitor);
    return !stopped;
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

bool tp_encoding_await_room(tp_encoding *encoding)
{
    tp_lock(&encoding->monitor);
    while (encoding->strips_packed - encoding->strips_appended == TP_COUNT(encoding->strips) &&
           !encoding->stopped)
        tp_wait(&encoding->monitor);
    bool stopped = encoding->stopped;
    tp_unlock(&encoding->monitor);
    return !stopped;
}

void tp_encoding_add_strip(tp_encoding *encoding, tp_packed_strip *strip)
{
    tp_lock(&encoding->monitor);
    if (strip)
        encoding->strips[encoding->strips_packed++ % TP_COUNT(encoding->strips)] = strip;
    encoding->stopped |= !strip;
    tp_wake_and_unlock(&encoding->monitor);
}

/* Gives the block its pixels, if it has no bytes. NULL if encoding has ended. */
static const tp_packed *await_packed(tp_encoding *encoding, int64_t index, tp_region *block)
{
    int number = block->rect.y / encoding->strip_rows;
    tp_lock(&encoding->monitor);
    while (encoding->strips_packed <= number && !encoding->stopped)
        tp_wait(&encoding->monitor);
    const tp_packed_strip *strip =
        encoding->stopped ? NULL : encoding->strips[number % TP_COUNT(encoding->strips)];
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

/* Says that the rows before `end` are in the file. */
static void release_rows(tp_frame *frame, int end)
{
    tp_encoding *encoding = frame->encoding;
    if (!encoding->strip_rows) {
        tp_store_release(&frame->output, end - 1); /* the next block looks at the row above it */
    } else if (end % encoding->strip_rows == 0) {
        tp_lock(&encoding->monitor);
        tp_packed_strip **strip =
            &encoding->strips[encoding->strips_appended++ % TP_COUNT(encoding->strips)];
        tp_packed_strip_destroy(*strip, &encoding->run->budget);
        *strip = NULL;
        tp_unlock(&encoding->monitor);
    }
}

/* ---- Blocks ---- */

static bool encode_block(tp_frame *frame, void **scratch, int thread, int64_t index,
                         tp_error *error)
{
    tp_encoding *encoding = frame->encoding;
    tp_encoder *encoder = &encoding->encoder;
    const tp_format *format = encoder->format;
    tp_observer *observer = &encoding->run->observer;
    tp_store *store = &frame->output;
    tp_rect rect =
        tp_block_rect(tp_store_rect(store), encoder->block_width, encoder->block_rows, index);
    int end = rect.y + rect.height, track = encoding->track + thread;
    tp_region block = {.rect = rect, .stride = store->stride};
    const tp_packed *packed = encoding->strip_rows ? await_packed(encoding, index, &block) : NULL;
    if (encoding->strip_rows && !packed)
        return true;
    if ((!packed && !tp_store_await(store, end, error)) ||
        !tp_first_error_check(&frame->error, error))
        return false;
    if (!packed) {
        block.pixels = tp_store_pixel(store, rect.x, rect.y);
        block.above = rect.y ? tp_store_pixel(store, rect.x, rect.y - 1) : NULL;
    }

    double start = tp_now();
    if (!*scratch && format->encode)
        *scratch = format->create_scratch(encoder, error);
    if (format->encode &&
        !(*scratch &&
          (packed && packed->bytes ? format->adopt(encoder, *scratch, &block, packed, error)
                                   : format->encode(encoder, *scratch, &block, error))))
        return tp_fail_in(error, "%s", encoding->name);
    tp_record_since(observer, start, TP_LANE_ENCODE, track, rect.y, "encode");
    if (!await_turn(encoding, index))
        return true;

    start = tp_now();
    if (!format->append(encoder, *scratch, &block, error))
        return tp_fail_in(error, "%s", encoding->name);
    tp_record_since(observer, start, TP_LANE_ENCODE, track, rect.y, "save");
    if (rect.x + rect.width == encoder->layout.width) {
        release_rows(frame, end);
        tp_rect rows =
            tp_seen_rect((tp_rect){0, rect.y, encoder->layout.width, rect.height}, &encoder->yuv);
        if (frame->progress_weight)
            tp_advance(observer, frame->progress_weight * tp_rect_pixels(rows));
    }
    tp_lock(&encoding->monitor);
    encoding->appended++;
    tp_wake_and_unlock(&encoding->monitor);
    return true;
}

static void encode(void *shared, int thread)
{
    tp_frame *frame = shared;
    tp_encoding *encoding = frame->encoding;
    int64_t count = count_blocks(&encoding->encoder);
    void *scratch = NULL;
    tp_error error;
    for (;;) {
        tp_lock(&encoding->monitor);
        int64_t index = encoding->stopped ? count : encoding->taken++;
        tp_unlock(&encoding->monitor);
        if (index >= count)
            break;
        if (!encode_block(frame, &scratch, thread, index, &error)) {
            tp_first_error_set(&frame->error, &error);
            tp_frame_stop(frame);
            tp_lock(&encoding->monitor);
            encoding->stopped = true;
            tp_wake_and_unlock(&encoding->monitor);
        }
    }
    if (scratch)
        encoding->encoder.format->destroy_scratch(scratch);
}

void tp_encoding_run(tp_frame *frame, int track)
{
    tp_encoding *encoding = frame->encoding;
    encoding->track = track;
    tp_run_parallel(&encoding->run->context->threads, encoding->threads, encode, frame);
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
