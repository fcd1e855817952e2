#include "tiling/collector.h"

#include <time.h>

/* The word says when to look. Only the wait that follows makes the tile's memory safe to read. */
static void watch_mailbox(const tp_slot *slot)
{
    const long longest_nap_ns = 500000;
    struct timespec nap = {.tv_nsec = 10000};
    while (!slot->mailbox->arrived) {
        if (nap.tv_nsec == longest_nap_ns && tp_commands_has_ended(&slot->list))
            return; /* a failed command sends no word */
        nanosleep(&nap, NULL);
        nap.tv_nsec = TP_MIN(nap.tv_nsec + nap.tv_nsec / 2, longest_nap_ns);
    }
}

/* The first stage that read beyond its halo, or NULL. */
static const tp_stage *find_overreach(const tp_frame *frame)
{
    const tp_chain *chain = frame->plan->graph->chain;
    for (int i = 0; i < chain->all_count; i++) {
        if (frame->notes[chain->all[i]->id])
            return chain->all[i];
    }
    return NULL;
}

static void take_notes(tp_slot *slot, tp_frame *frame)
{
    for (int i = 0; i < TP_NOTES && frame->plan->graph->reports; i++) {
        slot->has_notes |= slot->mailbox->notes[i] != 0;
        frame->notes[i] = TP_MAX(frame->notes[i], slot->mailbox->notes[i]);
    }
}

static bool refuse_overreach(const tp_stage *stage, uint32_t reach, tp_error *error)
{
    if (reach >= TP_NOTE_ALONG_Z)
        return tp_fail(error, "%s: it reads beyond its halo_z of %d; it needs '//! halo_z %u'",
                       stage->filter.name, stage->halo_z, reach - TP_NOTE_ALONG_Z);
    if (reach > TP_MAX_HALO)
        return tp_fail(error,
                       "%s: it reads %u pixels away, beyond its halo of %d; it needs "
                       "'//! halo all'",
                       stage->filter.name, reach, stage->halo);
    return tp_fail(error, "%s: it reads beyond its halo of %d; it needs '//! halo %u'",
                   stage->filter.name, stage->halo, reach);
}

/* Delivers the part of the tile that is the slot's frame number `place`. After a read beyond a halo
 * no tile is delivered, but all still run, to learn the halo needed. */
static bool deliver(const tp_ring *ring, tp_slot *slot, tp_frame *frame, size_t place,
                    tp_error *error)
{
    take_notes(slot, frame);
    const tp_stage *stage = find_overreach(frame);
    if (stage && slot->ends_frame)
        return refuse_overreach(stage, frame->notes[stage->id], error);
    const tp_node *output = tp_graph_output(frame->plan->graph);
    tp_rect rect = slot->rect;
    if (stage || rect.width == 0 || output->on_device || frame->error.failed)
        return true;
    bool is_offloaded = tp_is_offloaded(&frame->output, output);
    bool direct = tp_ring_is_direct(ring, frame, &frame->output);
    uint8_t *host = is_offloaded ? slot->shown : slot->ports[TP_PORT_OUT].host;
    size_t row_bytes = tp_pixel_bytes(&output->layout) * (size_t)rect.width;
    tp_block tile = direct
                        ? tp_block_in(&frame->output, rect)
                        : (tp_block){host ? host + place * row_bytes * (size_t)rect.height : NULL,
                                     .stride = row_bytes};
    int end = rect.y + rect.height;
    if (tp_store_exists(&frame->output) && !direct && !is_offloaded &&
        !(tp_store_claim(&frame->output, end, error) &&
          tp_store_write(&frame->output, rect, tile.start, error)))
        return false;
    if (frame->show)
        frame->show(frame, false, rect, tile.start, tile.stride, slot->ends_frame);
    if (slot->ends_row)
        tp_store_publish(&frame->output, end);
    return true;
}

void tp_engine_fail(tp_engine *engine, tp_frame *frame, tp_error *error)
{
    tp_error_prefix(error, "%s", engine->device->info.name);
    tp_first_error_set(&engine->error, error);
    tp_queues_wait(&engine->queues);
    tp_frame_fail_run(frame, error);
}

static void collect_tile(tp_engine *engine, tp_slot *slot)
{
    tp_error error;
    if (engine->ring.polled)
        watch_mailbox(slot);
    bool ok = tp_commands_wait(&slot->list, &error) &&
              tp_commands_record(&slot->list, engine->observer, slot->number, &error);
    if (!ok)
        tp_engine_fail(engine, slot->frame, &error);
    else if (!(ok = tp_first_error_check(&engine->error, &error)))
        tp_frame_fail_run(slot->frame, &error); /* it may have read what a failed command left */
    size_t place = 0;
    for (tp_frame *frame = slot->frame; ok && frame; frame = frame->gathered) {
        ok = deliver(&engine->ring, slot, frame, place++, &error);
        if (!ok)
            tp_frame_fail_run(frame, &error);
    }
    tp_lock(&engine->monitor);
    slot->is_complete = true;
    int releases = slot->releases;
    tp_unlock(&engine->monitor);
    if (releases)
        tp_store_release(&slot->frame->sources->store, releases);
    tp_commands_clear(&slot->list);
    tp_frame_release(slot->frame);
}

void tp_collect(void *shared, int number)
{
    (void)number;
    tp_engine *engine = shared;
    for (;;) {
        tp_lock(&engine->monitor);
        while (engine->collected == engine->fed && !engine->ending)
            tp_wait(&engine->monitor);
        bool done = engine->collected == engine->fed;
        tp_unlock(&engine->monitor);
        if (done)
            return;
        collect_tile(engine, &engine->ring.slots[engine->collected % engine->ring.slot_count]);
        tp_lock(&engine->monitor);
        engine->collected++;
        tp_wake_and_unlock(&engine->monitor);
    }
}
