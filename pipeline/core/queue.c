#include "pipeline/core/queue.h"

#include "kernels/measuring.h"
#include "pipeline/core/encoding.h"

#include <stdlib.h>

static pthread_cond_t *turn_of(tp_frame_queue *queue, int64_t sequence)
{
    return &queue->for_turn[sequence % TP_COUNT(queue->for_turn)];
}

void tp_queue_stop(void *shared, const tp_error *cause)
{
    tp_frame_queue *queue = shared;
    tp_first_error_set(&queue->error, cause);
    tp_lock(&queue->monitor);
    for (tp_frame *frame = queue->oldest; frame; frame = frame->newer) {
        tp_first_error_set(&frame->error, &queue->error.error);
        /* Earlier its maker is still setting the stores up, and later nobody waits on them. */
        if (frame->state == TP_FRAME_READY || frame->state == TP_FRAME_COMPUTING)
            tp_frame_stop(frame);
    }
    for (int i = 0; i < TP_COUNT(queue->for_turn); i++)
        pthread_cond_broadcast(&queue->for_turn[i]);
    tp_wake_and_unlock(&queue->monitor);
    if (queue->on_stop)
        queue->on_stop(queue->owner);
}

static void keep_measurement(tp_frame *frame)
{
    tp_error error;
    tp_run *run = frame->queue->run;
    if (frame->error.failed || frame->role != TP_ROLE_OUTPUT || !frame->compiled ||
        frame->compiled->graph.spec.measures != TP_MEASURES_FRAME)
        return;
    tp_bins *bins = tp_hooks_of(run->context)->bins;
    if (bins)
        tp_statistics_spread(&frame->statistics, TP_RESULT_ASKER, bins);
    if (!tp_measurements_add(&run->measurements, &frame->statistics, frame->path, frame->order,
                             &error))
        tp_first_error_set(&frame->error, &error);
}

void tp_queue_note_computed(tp_frame *frame)
{
    tp_frame_queue *queue = frame->queue;
    keep_measurement(frame);
    if (frame->error.failed && (frame->ends_run || !queue->on_failure)) {
        if (frame->ends_run && !queue->error.failed)
            queue->ends_run = true;
        tp_queue_stop(queue, &frame->error.error);
    } else if (!frame->error.failed && frame->role == TP_ROLE_INTERNAL && frame->progress_weight) {
        const tp_layout *made = &frame->compiled->graph.made.layout;
        tp_advance(&queue->run->observer, frame->progress_weight * tp_image_pixels(made));
    }
    tp_budget_return_storage(&queue->run->budget, &frame->input_storage);
    bool is_done = !frame->streams && !queue->has_encode_workers;
    tp_lock(&queue->monitor);
    if (frame->state == TP_FRAME_ADMITTED) /* it skips the device, so the next is first in line */
        pthread_cond_broadcast(&queue->for_devices);
    frame->state = TP_FRAME_COMPUTED;
    queue->uncomputed--;
    if (is_done) { /* retiring it wakes the others */
        tp_unlock(&queue->monitor);
        tp_queue_retire(frame);
        return;
    }
    pthread_cond_signal(&queue->for_encoders);
    tp_wake_and_unlock(&queue->monitor);
}

tp_frame *tp_frame_create(tp_frame_queue *queue, int source_count, int number)
{
    tp_error error;
    tp_frame *frame = tp_alloc(1, sizeof *frame + (size_t)source_count * sizeof(tp_source), &error);
    if (!frame) {
        tp_queue_stop(queue, &error);
        return NULL;
    }
    frame->queue = queue;
    frame->source_count = source_count;
    frame->number = number;
    frame->statistics.monitor = TP_MONITOR;
    frame->shared_statistics = queue->run->shares_statistics ? &queue->run->statistics : NULL;
    frame->on_computed = tp_queue_note_computed;
    return frame;
}

void tp_frame_destroy(tp_frame *frame)
{
    tp_encoding_destroy(&frame->encoding);
    for (int i = 0; i < frame->source_count; i++)
        tp_store_destroy(&frame->sources[i].store);
    tp_store_destroy(&frame->output);
    tp_statistics_clear(&frame->statistics);
    free(frame->offloading);
    free(frame->step.numbers);
    tp_chain_cache_release(&frame->queue->run->cache, frame->compiled);
    free(frame);
}

bool tp_frame_is_raw(const tp_frame *frame)
{
    const tp_graph *graph = frame->compiled ? &frame->compiled->graph : NULL;
    return graph && graph->spec.sources->yuv.bits && (graph->made.yuv.bits || !frame->encoding);
}

/* Enough for every thread to decode one and encode another. Small frames get enough to be gathered,
 * and more to share the launches of a device's codecs. */
static int most_outputs(const tp_run *run, const tp_frame *frame)
{
    const uint64_t small_frames_bytes = 16 * TP_MIB;
    int busy = TP_MIN((frame->offloading ? 3 : 2) * run->options.threads + 2,
                      tp_frame_is_raw(frame) ? TP_MOST_RAW_FRAMES : INT32_MAX);
    int devices = TP_MAX(run->context->device_count, 1);
    uint64_t small =
        (frame->offloading ? 16 : 1) * small_frames_bytes / TP_MAX(frame->reserved_bytes, 1);
    uint64_t most = frame->offloading ? TP_MOST_OFFLOADED : TP_MAX_SLOTS * TP_MOST_GATHERED;
    return TP_MAX(busy + 4 * (devices - 1), (int)TP_MIN(small, most));
}

/* Reserves the frame's memory if it may start now. */
static bool may_start(tp_frame_queue *queue, const tp_frame *frame)
{
    bool must = queue->error.failed || (queue->admitted == frame->sequence && !queue->oldest);
    if (!must &&
        (queue->admitted != frame->sequence || frame->streams || queue->oldest->streams ||
         (frame->role == TP_ROLE_OUTPUT && queue->outputs >= most_outputs(queue->run, frame))))
        return false;
    return tp_budget_reserve_frame(&queue->run->budget, frame->reserved_bytes, must);
}

/* Under the monitor. */
static void admit(tp_frame_queue *queue, tp_frame *frame)
{
    frame->state = TP_FRAME_ADMITTED;
    frame->older = queue->newest;
    *(frame->older ? &frame->older->newer : &queue->oldest) = frame;
    queue->newest = frame;
    queue->next_to_compute = queue->next_to_compute ? queue->next_to_compute : frame;
    queue->next_to_finish = queue->next_to_finish || frame->streams ? queue->next_to_finish : frame;
    queue->admitted++;
    queue->uncomputed++;
    queue->outputs += frame->role == TP_ROLE_OUTPUT;
    if (queue->error.failed)
        tp_first_error_set(&frame->error, &queue->error.error);
    pthread_cond_broadcast(turn_of(queue, frame->sequence));
}

/* Under the monitor. Waking a thread takes longer than a small frame does, so whoever makes room
 * admits every frame that it lets in, and their threads wake side by side. */
static void admit_waiting(tp_frame_queue *queue)
{
    while (queue->waiting && may_start(queue, queue->waiting)) {
        tp_frame *frame = queue->waiting;
        queue->waiting = frame->newer;
        frame->newer = NULL;
        admit(queue, frame);
    }
}

void tp_queue_admit(tp_frame *frame, int64_t sequence)
{
    tp_frame_queue *queue = frame->queue;
    frame->sequence = sequence;
    tp_lock(&queue->monitor);
    tp_frame **link = &queue->waiting;
    while (*link && (*link)->sequence < sequence)
        link = &(*link)->newer;
    frame->newer = *link;
    *link = frame;
    for (admit_waiting(queue); frame->state == TP_FRAME_NEW; admit_waiting(queue))
        pthread_cond_wait(turn_of(queue, sequence), &queue->monitor.mutex);
    tp_unlock(&queue->monitor);
}

void tp_queue_offer(tp_frame *frame)
{
    tp_frame_queue *queue = frame->queue;
    tp_lock(&queue->monitor);
    bool skips = frame->error.failed || !frame->compiled;
    if (!skips) {
        frame->state = TP_FRAME_READY;
        pthread_cond_broadcast(&queue->for_devices);
    }
    tp_unlock(&queue->monitor);
    if (skips) {
        tp_frame_stop(frame);
        tp_queue_note_computed(frame);
    }
}

/* Under the monitor: the next frame for a device, if it is ready. */
static tp_frame *peek_ready(tp_frame_queue *queue)
{
    while (queue->next_to_compute && queue->next_to_compute->state > TP_FRAME_READY)
        queue->next_to_compute = queue->next_to_compute->newer;
    tp_frame *frame = queue->next_to_compute;
    return frame && frame->state == TP_FRAME_READY ? frame : NULL;
}

tp_frame *tp_queue_take_ready(tp_frame_queue *queue)
{
    tp_frame *frame;
    tp_lock(&queue->monitor);
    while (!(frame = peek_ready(queue)) && !queue->is_closed)
        pthread_cond_wait(&queue->for_devices, &queue->monitor.mutex);
    if (frame)
        frame->state = TP_FRAME_COMPUTING;
    tp_unlock(&queue->monitor);
    return frame;
}

static bool has_like_stores(const tp_frame *a, const tp_frame *b)
{
    return !a->make_output &&
           (a->sources->store.location == TP_ON_DEVICE) ==
               (b->sources->store.location == TP_ON_DEVICE) &&
           (a->output.location == TP_ON_DEVICE) == (b->output.location == TP_ON_DEVICE);
}

void tp_queue_gather(tp_frame *first)
{
    tp_frame_queue *queue = first->queue;
    tp_frame *last = first;
    tp_lock(&queue->monitor);
    for (int count = 1; count < first->plan->gather && first->role == TP_ROLE_OUTPUT; count++) {
        /* Kernels work out each frame's number from the first one's. */
        tp_frame *next = peek_ready(queue);
        if (!next || next->streams || next->compiled != first->compiled ||
            next->number - 1 != last->number || !has_like_stores(next, first))
            break;
        next->state = TP_FRAME_COMPUTING;
        next->plan = first->plan;
        last = last->gathered = next;
    }
    tp_unlock(&queue->monitor);
}

tp_frame *tp_queue_take_computed(tp_frame_queue *queue)
{
    tp_frame *frame;
    tp_lock(&queue->monitor);
    for (;;) {
        frame = queue->next_to_finish;
        if (frame && frame->streams) /* after a stop, it is admitted among others */
            queue->next_to_finish = frame->newer;
        else if (frame ? frame->state == TP_FRAME_COMPUTED : queue->is_closed)
            break;
        else
            pthread_cond_wait(&queue->for_encoders, &queue->monitor.mutex);
    }
    if (frame) {
        frame->state = TP_FRAME_FINISHING;
        queue->next_to_finish = frame->newer;
    }
    const tp_frame *next = queue->next_to_finish;
    if (next ? next->state == TP_FRAME_COMPUTED : queue->is_closed)
        pthread_cond_signal(&queue->for_encoders);
    tp_unlock(&queue->monitor);
    return frame;
}

void tp_queue_retire(tp_frame *frame)
{
    tp_frame_queue *queue = frame->queue;
    tp_budget *budget = &queue->run->budget;
    bool failed = frame->error.failed;
    if (failed && frame->compiled && frame->progress_weight) {
        tp_layout made = tp_seen(&frame->compiled->graph.made);
        tp_withdraw(&queue->run->observer, frame->progress_weight * tp_image_pixels(&made));
    }
    if (failed && queue->on_failure && !queue->error.failed)
        queue->on_failure(queue->owner, &frame->error.error);
    else if (failed)
        tp_queue_stop(queue, &frame->error.error);
    tp_encoding_destroy(&frame->encoding); /* before the next frame of a shared file may begin */
    tp_budget_return_storage(budget, &frame->output_storage);
    tp_budget_release_frame(budget, frame->reserved_bytes);

    tp_lock(&queue->monitor);
    *(frame->older ? &frame->older->newer : &queue->oldest) = frame->newer;
    *(frame->newer ? &frame->newer->older : &queue->newest) = frame->older;
    if (queue->next_to_compute == frame)
        queue->next_to_compute = frame->newer;
    if (queue->next_to_finish == frame) {
        queue->next_to_finish = frame->newer;
        pthread_cond_signal(&queue->for_encoders);
    }
    queue->outputs -= frame->role == TP_ROLE_OUTPUT;
    queue->made += frame->role == TP_ROLE_OUTPUT && frame->compiled && !failed;
    /* Unmapping takes long, so it is not left to the end; but unpinning would stall the device. */
    bool frees_spares = queue->is_closed && !tp_frame_is_raw(frame);
    admit_waiting(queue);
    tp_wake_and_unlock(&queue->monitor);
    tp_frame_destroy(frame);
    if (frees_spares)
        tp_budget_free_spares(budget);
}

void tp_queue_await_computed(tp_frame_queue *queue, int most)
{
    tp_lock(&queue->monitor);
    while (queue->uncomputed > most)
        tp_wait(&queue->monitor);
    tp_unlock(&queue->monitor);
}

void tp_queue_await_retired(tp_frame_queue *queue, int64_t sequence)
{
    tp_lock(&queue->monitor);
    while (queue->oldest && queue->oldest->sequence < sequence)
        tp_wait(&queue->monitor);
    tp_unlock(&queue->monitor);
}

void tp_queue_close(tp_frame_queue *queue)
{
    tp_lock(&queue->monitor);
    queue->is_closed = true;
    pthread_cond_broadcast(&queue->for_devices);
    pthread_cond_broadcast(&queue->for_encoders);
    tp_unlock(&queue->monitor);
}
