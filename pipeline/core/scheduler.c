#include "pipeline/core/scheduler.h"

#include "pipeline/core/decoding.h"
#include "pipeline/core/encoding.h"

#include <stdlib.h>

void tp_scheduler_open(tp_scheduler *scheduler, tp_run *run, void *owner, void (*on_stop)(void *),
                       void (*on_failure)(void *, const tp_error *))
{
    *scheduler = (tp_scheduler){
        .queue = {run, owner, on_stop, on_failure, .monitor = TP_MONITOR,
                  .for_devices = PTHREAD_COND_INITIALIZER,
                  .for_encoders = PTHREAD_COND_INITIALIZER},
        .devices = {.queue = &scheduler->queue, .monitor = TP_MONITOR},
        .offloader = {.run = run, .devices = &scheduler->devices, .monitor = TP_MONITOR},
        .codec_threads = run->options.threads,
    };
    for (int i = 0; i < TP_COUNT(scheduler->queue.for_turn); i++)
        scheduler->queue.for_turn[i] = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    tp_context_watch(run->context, tp_queue_stop, &scheduler->queue);
}

void tp_scheduler_close(tp_scheduler *scheduler)
{
    tp_run *run = scheduler->queue.run;
    tp_offloader_drain(&scheduler->offloader);
    tp_queue_close(&scheduler->queue);
    tp_thread_group_join(&scheduler->encoders);
    tp_device_workers_join(&scheduler->devices);
    tp_offloader_close(&scheduler->offloader);
    tp_budget_free_spares(&run->budget);
    tp_budget_set_frame_share(&run->budget, 0);
}

static void finish(tp_frame *frame)
{
    tp_error error;
    if (frame->encoding && !frame->error.failed && !tp_encoding_finish(frame, &error))
        tp_first_error_set(&frame->error, &error);
    tp_queue_retire(frame);
}

static void encode_whole_frames(void *shared, int number)
{
    tp_scheduler *scheduler = shared;
    tp_error error;
    for (tp_frame *frame; (frame = tp_queue_take_computed(&scheduler->queue));) {
        if (frame->encoding && !frame->error.failed) {
            if (tp_encoding_open(scheduler->queue.run, frame, &error))
                tp_encoding_run(frame, number * scheduler->codec_threads);
            else
                tp_first_error_set(&frame->error, &error);
        }
        finish(frame);
    }
}

bool tp_scheduler_allow_whole_frames(tp_scheduler *scheduler, int divisor, int64_t workers,
                                     tp_error *error)
{
    tp_run *run = scheduler->queue.run;
    int count = (int)TP_MIN(workers, tp_budget_codecs(&run->budget, run->options.threads));
    tp_budget_set_frame_share(&run->budget, divisor);
    return scheduler->queue.has_encode_workers =
               tp_thread_group_start(&scheduler->encoders, &run->context->threads, count,
                                     encode_whole_frames, scheduler, error);
}

void tp_scheduler_size(tp_scheduler *scheduler, tp_frame *frame, int64_t frames)
{
    const uint64_t encoder_bytes = 2 * TP_MIB; /* a thread's strips and tables, at the most */
    const tp_run *run = scheduler->queue.run;
    uint64_t output = frame->encoding ? tp_image_bytes(&frame->compiled->graph.made.layout) : 0;
    uint64_t bytes = sizeof *frame + output + TP_MIN(output, encoder_bytes);
    if (frame->sources->decoder) {
        tp_store input = tp_decoded_part(frame, 0);
        bytes += tp_image_bytes(&input.layout) + frame->sources->decoder->held_bytes;
    }
    bytes = tp_offload_reserve(frame, bytes);
    uint64_t at_once = run->budget.frame_limit / bytes / 2; /* half are decoded, half encoded */
    frame->streams = at_once == 0;
    frame->reserved_bytes = frame->streams ? 0 : bytes;
    int workers = tp_budget_codecs(&run->budget, run->options.threads);
    at_once = TP_CLAMP(at_once, 1, (uint64_t)TP_MIN(workers, frames ? frames : workers));
    if (tp_frame_is_raw(frame))
        at_once = TP_MIN(at_once, TP_MOST_RAW_FRAMES / 2);
    scheduler->codec_threads = TP_MAX(run->options.threads / (int)at_once, 1);
    if (frame->encoding) /* the frames of one file are encoded one after the other */
        frame->encoding->threads =
            frame->encoding->path ? scheduler->codec_threads : run->options.threads;
}

static void offer(tp_scheduler *scheduler, tp_frame *frame)
{
    tp_error error;
    if (frame->compiled && !frame->error.failed &&
        !tp_device_workers_start(&scheduler->devices, &error))
        tp_queue_stop(&scheduler->queue, &error);
    tp_queue_offer(frame);
}

static void take_trailer(tp_frame *frame)
{
    if (frame->error.failed || !frame->encoding || !frame->sources->decoder ||
        frame->compiled->graph.spec.has_neighbours) /* its source is then another plane */
        return;
    tp_metadata *trailer = tp_decoder_trailer(frame->sources->decoder);
    frame->encoding->trailer = *trailer;
    *trailer = (tp_metadata){0};
}

/* ---- Frames that are whole ---- */

/* Only YUV is worth pinning, and waiting for the device to do so: nothing else comes and goes fast
 * enough for a copy to matter. Returns NULL for plain memory. */
static tp_device *pinning_device(tp_run *run, const tp_image_desc *image)
{
    if (!image->yuv.bits || tp_image_bytes(&image->layout) < TP_MIB ||
        run->options.transfer > TP_TRANSFER_PINNED)
        return NULL;
    tp_device *device = tp_run_device(run, NULL);
    return device && !device->info.shares_memory && tp_run_device_count(run) == 1 ? device : NULL;
}

/* Makes `store` a whole one with the place and size of `part`. */
static bool allocate(tp_run *run, const tp_image_desc *image, tp_store part, tp_storage **storage,
                     tp_store *store, tp_error *error)
{
    tp_device *device = pinning_device(run, image);
    *storage = tp_budget_take_storage(&run->budget, tp_image_bytes(&part.layout),
                                      device ? TP_IN_PINNED_MEMORY : TP_IN_MEMORY, device, error);
    if (!*storage)
        return false;
    *store = tp_store_in(*storage, 0, &part.layout);
    store->x = part.x;
    store->y = part.y;
    return true;
}

static bool allocate_output(tp_frame *frame, tp_error *error)
{
    tp_run *run = frame->queue->run;
    const tp_image_desc *made = &frame->compiled->graph.made;
    return !frame->encoding || tp_offload_output(frame) ||
           allocate(run, made, (tp_store){.layout = made->layout}, &frame->output_storage,
                    &frame->output, error);
}

static bool decode_whole(tp_run *run, tp_frame *frame, tp_error *error)
{
    if (!allocate(run, frame->compiled->graph.spec.sources, tp_decoded_part(frame, 0),
                  &frame->input_storage, &frame->sources->store, error))
        return false;
    if (!tp_decoding_run(&(tp_decoding){.source = frame->sources, .error = &frame->error}))
        return tp_first_error_check(&frame->error, error);
    take_trailer(frame);
    return true;
}

/* False if the device's decoder has taken the frame over. The host's goes before the output is
 * allocated, so that a header which promises more than its file holds costs no more memory. */
static bool fill_whole(tp_run *run, tp_frame *frame)
{
    tp_error error;
    bool is_offloaded = frame->offloading && frame->offloading->runs[TP_DECODING];
    bool ok = !is_offloaded || allocate_output(frame, &error);
    if (ok && tp_offload_input(frame))
        return false;
    ok = ok && (!frame->sources->decoder || decode_whole(run, frame, &error));
    if (ok && tp_offload_is_pending(frame))
        frame->make_output = allocate_output;
    else if (!ok || (!is_offloaded && !allocate_output(frame, &error)))
        tp_first_error_set(&frame->error, &error);
    return true;
}

/* ---- Frames that stream ---- */

/* What a codec needs at the least, beside the rows of a tile. */
static uint64_t least_codec_bytes(const tp_layout *layout, tp_order order, int block_width,
                                  int block_rows)
{
    int rows = order == TP_ORDER_WHOLE       ? block_rows
               : block_width < layout->width ? 4 * block_rows
                                             : 8;
    return (uint64_t)rows * tp_row_bytes(layout) + 400 * TP_KIB;
}

/* Where a frame keeps the sources that its tiles come back to. */
typedef struct kept_sources {
    uint64_t memory_bytes, file_bytes;
    tp_storage *file;
} kept_sources;

/* Gives such a source a store with all its rows: in memory if the budget allows, else in a file. */
static bool keep_source(tp_run *run, kept_sources *kept, const tp_layout *layout, tp_source *source,
                        tp_error *error)
{
    uint64_t bytes = tp_image_bytes(layout);
    if (tp_budget_place_images(&run->budget, bytes) == TP_IN_MEMORY) {
        kept->memory_bytes += bytes;
        return tp_store_init(&source->store, layout, source->decoder->block_rows, layout->height,
                             error);
    }
    if (!kept->file && !(kept->file = tp_storage_create(TP_IN_FILE, 0, error)))
        return false;
    source->store = tp_store_in(kept->file, kept->file_bytes, layout);
    kept->file_bytes += bytes;
    return true;
}

/* The stores hold what the codecs need, and the engine widens them once it knows the tiles. */
static bool open_inputs(tp_run *run, tp_frame *frame, int decoders, kept_sources *kept,
                        tp_error *error)
{
    const tp_graph *graph = &frame->compiled->graph;
    const uint64_t most_ahead = 128 * TP_MIB; /* about what decodes while a GPU's driver starts */
    const uint64_t most_copied_ahead = 32 * TP_MIB; /* fresh pages cost as much as the copying */
    const uint64_t share =
        TP_MIN(most_ahead, tp_budget_codec_bytes(&run->budget) / 2) / (uint64_t)TP_MAX(decoders, 1);
    for (int i = frame->source_count - 1; i >= 0; i--) {
        const tp_decoder *decoder = frame->sources[i].decoder;
        if (!decoder)
            continue;
        tp_store part = tp_decoded_part(frame, i), *store = &frame->sources[i].store;
        frame->codec_bytes += least_codec_bytes(&part.layout, decoder->order, decoder->block_width,
                                                decoder->block_rows);
        frame->held_bytes += decoder->held_bytes;
        const uint64_t ahead = decoder->only_copies ? TP_MIN(share, most_copied_ahead) : share;
        bool is_offloaded = false;
        if (i == 0 && !tp_offload_stream(frame, TP_DECODING, &is_offloaded, error))
            return false;
        if (!is_offloaded && !(graph->nodes[tp_node_of_source(graph, i)].is_revisited
                                   ? keep_source(run, kept, &part.layout, &frame->sources[i], error)
                                   : tp_store_init(store, &part.layout, decoder->block_rows,
                                                   tp_rows_in(ahead, &part.layout), error)))
            return false;
        store->x = part.x;
        store->y = part.y;
    }
    return true;
}

/* `packer` gets the threads that pack the store, if that is on the device. */
static bool open_output(tp_frame *frame, tp_thread_group *packer, tp_error *error)
{
    const tp_encoder *encoder = &frame->encoding->encoder;
    const tp_layout *layout = &encoder->layout;
    frame->codec_bytes +=
        least_codec_bytes(layout, encoder->order, encoder->block_width, encoder->block_rows);
    bool is_offloaded;
    if (!tp_offload_stream(frame, TP_ENCODING, &is_offloaded, error))
        return false;
    if (is_offloaded)
        return tp_offload_start(frame, TP_ENCODING, packer, error);
    int across = TP_DIV_UP(layout->width, encoder->block_width);
    int64_t rows = 2 * (int64_t)TP_DIV_UP(frame->encoding->threads, across) * encoder->block_rows;
    return tp_store_init(&frame->output, layout, encoder->block_rows,
                         (int)TP_MIN(rows, layout->height), error);
}

/* Returns how many it has started. */
static int start_decoders(tp_frame *frame, tp_decoding *decodings)
{
    int started = 0;
    for (int i = 0; i < frame->source_count && !frame->error.failed; i++) {
        if (!frame->sources[i].decoder)
            continue;
        tp_decoding *decoding = &decodings[started++];
        *decoding = (tp_decoding){&frame->sources[i], &frame->error, .frame = frame};
        tp_error error;
        if (frame->sources[i].store.location != TP_ON_DEVICE)
            tp_decoding_start(decoding);
        else if (!tp_offload_start(frame, TP_DECODING, &decoding->threads, &error))
            tp_first_error_set(&frame->error, &error);
    }
    return started;
}

/* A store in a file makes nobody wait, so it must be full before the first tile. */
static void await_files(tp_scheduler *scheduler, tp_decoding *decodings, int count)
{
    tp_device_workers_start(&scheduler->devices, NULL);
    for (int i = 0; i < count; i++) {
        if (decodings[i].source->store.location == TP_IN_FILE)
            tp_decoding_wait(&decodings[i]);
    }
}

/* One thread writes the file, and finding room for it is a third of that work. So that is done
 * while the driver starts. The limit is also all that a header which promises too much can claim.
 */
static void reserve_output(const tp_scheduler *scheduler, const tp_encoder *encoder)
{
    const uint64_t most =
        TP_MIN(256 * TP_MIB, tp_budget_codec_bytes(&scheduler->queue.run->budget));
    if (encoder->sure_bytes)
        tp_output_reserve(encoder->output, TP_MIN(encoder->sure_bytes, most));
}

static void stream(tp_scheduler *scheduler, tp_frame *frame)
{
    tp_run *run = scheduler->queue.run;
    tp_error error;
    int count = 0;
    for (int i = 0; i < frame->source_count; i++)
        count += frame->sources[i].decoder != NULL;
    if (frame->role == TP_ROLE_OUTPUT) /* a load leaves those that wait for the snapshots */
        tp_budget_free_spares(&run->budget);
    kept_sources kept = {0};
    tp_decoding *decodings = tp_alloc((size_t)count, sizeof *decodings, &error);
    if (!decodings ||
        (!frame->error.failed && !(open_inputs(run, frame, count, &kept, &error) &&
                                   (!frame->encoding || tp_encoding_open(run, frame, &error)))))
        tp_first_error_set(&frame->error, &error);
    int started = decodings ? start_decoders(frame, decodings) : 0;
    tp_thread_group packer = {0};
    if (frame->encoding && !frame->error.failed && !open_output(frame, &packer, &error))
        tp_first_error_set(&frame->error, &error);
    frame->has_output = true;
    if (kept.file)
        await_files(scheduler, decodings, started);
    offer(scheduler, frame);
    if (frame->encoding && !frame->error.failed) {
        reserve_output(scheduler, &frame->encoding->encoder);
        tp_encoding_run(frame, 0);
    }
    tp_queue_await_computed(&scheduler->queue, 0);
    if (frame->encoding && frame->encoding->strip_rows)
        tp_encoding_stop(frame->encoding);
    tp_thread_group_join(&packer);
    for (int i = 0; i < started && frame->error.failed; i++)
        decodings[i].source->decoder->input->stopped = true; /* it may be waiting on a pipe */
    for (int i = 0; i < started; i++)
        tp_decoding_wait(&decodings[i]);
    free(decodings);
    take_trailer(frame);
    tp_storage_destroy(&kept.file);
    tp_budget_release_images(&run->budget, TP_IN_MEMORY, kept.memory_bytes);
    finish(frame);
}

void tp_scheduler_submit(tp_scheduler *scheduler, tp_frame *frame, int64_t sequence)
{
    void (*close_input)(void *) = frame->close_input;
    void *input = frame->input;
    tp_queue_admit(frame, sequence);
    if (frame->streams)
        stream(scheduler, frame);
    else if (!frame->compiled || frame->error.failed || fill_whole(scheduler->queue.run, frame))
        offer(scheduler, frame);
    else
        return;
    if (close_input)
        close_input(input);
}
