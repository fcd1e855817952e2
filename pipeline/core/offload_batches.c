#include "base/host.h"
#include "formats/jpeg/jpeg_scan.h"
#include "pipeline/core/encoding.h"
#include "pipeline/core/offload.h"

static tp_codec_side side_of(const struct tp_codec_backlog *backlog)
{
    return (tp_codec_side)(backlog - backlog->offloader->sides);
}

/* Larger batches are no faster, and take longer to allocate and to pin for. */
static uint64_t batch_bytes(const struct tp_codec_backlog *backlog)
{
    const tp_offloader *offloader = backlog->offloader;
    return TP_MIN((side_of(backlog) == TP_DECODING ? 192 : 32) * TP_MIB,
                  tp_budget_codec_bytes(&offloader->run->budget) / (uint64_t)offloader->slot_count);
}

/* Under the monitor. Synchronising takes as long for one file as for several, and the compute queue
 * does nothing else meanwhile. So frames pile up while a slot is busy, until they fill another. */
static bool is_due(const struct tp_codec_backlog *backlog)
{
    const int enough_frames = TP_MOST_OFFLOADED / 4;
    return backlog->first && (backlog->busy_slots == 0 || backlog->waiting >= enough_frames ||
                              backlog->waiting_bytes >= batch_bytes(backlog));
}

/* Under the monitor: unlinks the first frames that wait, as many as make a batch. */
static tp_frame *take_batch(struct tp_codec_backlog *backlog, tp_codec_side side)
{
    size_t needs[TP_CODEC_BUFFERS] = {0};
    uint64_t bytes = 0;
    tp_frame *first = backlog->first, *last = NULL;
    for (tp_frame *frame = first; frame; last = frame, frame = frame->offloading->next) {
        const tp_layout *layout = tp_layout_at(frame, side);
        int rows = side == TP_DECODING ? frame->offloading->scan.height : layout->height;
        bytes += tp_image_bytes(layout);
        if ((tp_add_codec_needs(frame, side, rows, needs) > backlog->slots->limit ||
             bytes > batch_bytes(backlog) ||
             (side == TP_ENCODING && tp_packer_for(frame) != tp_packer_for(first))) &&
            last)
            break;
        backlog->waiting--;
        backlog->waiting_bytes -= tp_image_bytes(layout);
    }
    if (last) {
        backlog->busy_slots++;
        backlog->first = last->offloading->next;
        last->offloading->next = NULL;
    }
    if (is_due(backlog))
        pthread_cond_signal(&backlog->has_work);
    return first;
}

static void run_batch(struct tp_codec_backlog *backlog, tp_codec_side side, tp_codec_slot *slot,
                      tp_frame *first)
{
    const double kept = 0.75; /* of the earlier batches' times */
    bool is_warm = slot->program != NULL;
    double start = tp_now(), host_seconds = 0;
    slot->item = first->sequence;
    double saved = (side == TP_DECODING ? tp_decode_batch : tp_pack_batch)(slot, first);
    double spent = tp_now() - start;
    int frames = 0;
    for (tp_frame *frame = first, *next; frame; frame = next, frames++) {
        next = frame->offloading->next;
        host_seconds += frame->offloading->host_seconds[side];
        if (side == TP_ENCODING) {
            tp_queue_note_computed(frame);
            continue;
        }
        frame->close_input(frame->input);
        tp_queue_offer(frame);
    }
    tp_lock(&backlog->offloader->monitor);
    backlog->frames -= frames;
    backlog->busy_slots--;
    backlog->is_unable |= slot->is_unable && !slot->program;
    backlog->host_seconds -= host_seconds;
    if (is_warm) {
        backlog->saved_seconds = kept * backlog->saved_seconds + saved;
        backlog->spent_seconds = kept * backlog->spent_seconds + spent;
    }
    tp_wake_and_unlock(&backlog->offloader->monitor);
}

static void take_batches(void *shared, int number)
{
    struct tp_codec_backlog *backlog = shared;
    tp_offloader *offloader = backlog->offloader;
    tp_codec_side side = side_of(backlog);
    for (;;) {
        tp_lock(&offloader->monitor);
        while (!is_due(backlog) && !offloader->is_closing)
            pthread_cond_wait(&backlog->has_work, &offloader->monitor.mutex);
        tp_frame *first = take_batch(backlog, side);
        tp_unlock(&offloader->monitor);
        if (!first)
            return;
        run_batch(backlog, side, &backlog->slots[number], first);
    }
}

/* The host takes a frame if it would have it done well before the device had cleared its backlog.
 * In a near tie the device is better, as the host's pixels must cross the bus and share no launch.
 */
static bool goes_to_device(const tp_frame *frame, tp_codec_side side)
{
    const tp_offloading *offloading = frame->offloading;
    if (!offloading || !offloading->runs[side])
        return false;
    tp_offloader *offloader = offloading->offloader;
    tp_run *run = offloader->run;
    struct tp_codec_backlog *backlog = &offloader->sides[side];
    tp_lock(&offloader->monitor);
    if (!backlog->has_threads)
        backlog->has_threads =
            tp_thread_group_start(&backlog->threads, &run->context->threads, offloader->slot_count,
                                  take_batches, backlog, NULL);
    double on_host = 2 * offloading->host_seconds[side] + 0.01;
    bool is_sooner = backlog->frames < offloader->slot_count ||
                     backlog->host_seconds * backlog->spent_seconds <=
                         on_host * backlog->saved_seconds * offloader->slot_count;
    bool goes = backlog->has_threads && !backlog->is_unable &&
                (is_sooner || run->options.offload == TP_OFFLOAD_ALL);
    tp_unlock(&offloader->monitor);
    return goes;
}

static void add_to_backlog(tp_frame *frame, tp_codec_side side)
{
    tp_offloader *offloader = frame->offloading->offloader;
    struct tp_codec_backlog *backlog = &offloader->sides[side];
    frame->offloading->next = NULL;
    tp_lock(&offloader->monitor);
    while (side == TP_DECODING && backlog->frames >= offloader->most_inputs)
        tp_wait(&offloader->monitor);
    *(backlog->first ? &backlog->last->offloading->next : &backlog->first) = frame;
    backlog->last = frame;
    backlog->frames++;
    backlog->host_seconds += frame->offloading->host_seconds[side];
    backlog->waiting++;
    backlog->waiting_bytes += tp_image_bytes(tp_layout_at(frame, side));
    if (is_due(backlog))
        pthread_cond_signal(&backlog->has_work);
    tp_unlock(&offloader->monitor);
}

static void pack_when_computed(tp_frame *frame)
{
    if (frame->error.failed) {
        tp_queue_note_computed(frame);
        return;
    }
    tp_budget_return_storage(&frame->queue->run->budget, &frame->input_storage);
    add_to_backlog(frame, TP_ENCODING);
}

bool tp_offload_output(tp_frame *frame)
{
    const tp_layout *layout = tp_layout_at(frame, TP_ENCODING);
    tp_offload_confirm_late(frame);
    if (!goes_to_device(frame, TP_ENCODING) || !tp_take_device_store(frame, TP_ENCODING))
        return false;
    frame->encoding->strip_rows = layout->height;
    frame->encoding->strip_width = layout->width;
    frame->on_computed = pack_when_computed;
    return true;
}

bool tp_offload_input(tp_frame *frame)
{
    if (!goes_to_device(frame, TP_DECODING))
        return false;
    tp_offloading *offloading = frame->offloading;
    const tp_decoder *decoder = frame->sources->decoder;
    double start = tp_now();
    if (!offloading->has_tiles[TP_DECODING] &&
        !tp_jpeg_read_scan(decoder, &offloading->scan, &offloading->data,
                           offloading->scan.most_bytes)) {
        tp_scan_data_free(&offloading->data);
        return false;
    }
    tp_record_since(decoder->observer, start, TP_LANE_DECODE, frame->sources->track, 0, "load");
    add_to_backlog(frame, TP_DECODING);
    return true;
}

void tp_offloader_drain(tp_offloader *offloader)
{
    tp_lock(&offloader->monitor);
    while (offloader->sides[TP_DECODING].frames > 0)
        tp_wait(&offloader->monitor);
    tp_unlock(&offloader->monitor);
}
