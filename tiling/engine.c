#include "tiling/engine.h"

#include "base/host.h"
#include "tiling/ring.h"

#include <stdlib.h>
#include <time.h>

struct tp_engine {
    tp_device *device;
    tp_queues queues;
    tp_ring ring;
    tp_outcome health; /* a failure of the device, after which nothing more is enqueued */

    tp_observer *observer;
    tp_stats *stats;
    tp_crew collector;
    tp_monitor monitor;
    int64_t fed, collected; /* tiles of this run */
    bool ending;
};

void tp_task_fail(tp_task *task, const tp_error *error)
{
    tp_outcome_fail(task->outcome, error);
    for (int i = 0; i < task->plan->graph->source_count; i++)
        tp_window_stop(&task->sources[i]);
    tp_window_stop(task->output);
}

static tp_transfer_mode transfer_mode(const tp_device *device, const tp_options *options)
{
    bool copies = options->transfer == TP_TRANSFER_AUTO && !device->info.shares_memory;
    return copies ? TP_TRANSFER_PINNED : options->transfer;
}

tp_engine *tp_engine_open(tp_device *device, const tp_options *options, tp_error *error)
{
    tp_engine *engine = tp_alloc(1, sizeof *engine, error);
    if (!engine)
        return NULL;
    engine->device = engine->ring.device = device;
    engine->ring.transfer = transfer_mode(device, options);
    engine->ring.polled = options->notify == TP_NOTIFY_MAILBOX;
    engine->monitor = TP_MONITOR;
    if (tp_queues_open(&engine->queues, device, options->queues, options->on_span, error))
        return engine;
    tp_error_prefix(error, "%s", device->info.name);
    tp_engine_close(engine);
    return NULL;
}

void tp_engine_close(tp_engine *engine)
{
    if (!engine)
        return;
    tp_queues_finish(&engine->queues);
    tp_ring_empty(&engine->ring);
    tp_queues_close(&engine->queues);
    free(engine);
}

bool tp_engine_suits(const tp_engine *engine, const tp_options *options)
{
    return !engine->health.failed && engine->queues.mode == options->queues &&
           engine->queues.profiled == (options->on_span != NULL) &&
           engine->ring.transfer == transfer_mode(engine->device, options) &&
           engine->ring.polled == (options->notify == TP_NOTIFY_MAILBOX);
}

tp_limits tp_engine_limits(const tp_engine *engine, const tp_options *options, bool direct)
{
    const tp_device *device = engine->device;
    bool gpu = device->variant == TP_VARIANT_GPU;
    int units = device->info.compute_units;
    return (tp_limits){
        .columns = options->tile_columns,
        .rows = options->tile_rows,
        /* On a GPU a tile must outweigh the host's 50 microseconds for it, but pinning a slot takes
         * half a millisecond a MiB. On a CPU a tile's floats should stay in the cache. */
        .tile_bytes = !gpu     ? TP_MAX(TP_MIB, (size_t)units * 128 * TP_KIB)
                      : direct ? 8 * TP_MIB
                               : 4 * TP_MIB,
        /* Under a second on the slowest compute units: desktop drivers end longer launches. */
        .launch_work = 4e9 * units,
        /* One for each queue. Without copies on the host, one more hides the host's latency. */
        .slots = direct ? TP_MAX_SLOTS : 3,
        .variant = device->variant,
        .groups = units * (gpu ? 4 : 2),
        .device_bytes = options->device_memory ? options->device_memory : device->info.memory / 2,
        .buffer_bytes = device->largest_buffer,
        .host_bytes = options->memory,
        .staged = engine->ring.transfer != TP_TRANSFER_AUTO,
        .shares_memory = device->info.shares_memory,
    };
}

static void fail_device(tp_engine *engine, tp_task *task, tp_error *error)
{
    tp_error_prefix(error, "%s", engine->device->info.name);
    tp_task_fail(task, error);
    tp_outcome_fail(&engine->health, error);
}

/* ---- Collecting ---- */

/* The word says when to look. Only the wait that follows makes the tile's memory safe to read. */
static void watch_mailbox(const tp_slot *slot)
{
    const long longest_nap_ns = 500000;
    struct timespec nap = {.tv_nsec = 10000};
    while (!slot->mailbox->arrived) {
        if (nap.tv_nsec == longest_nap_ns && tp_trail_has_ended(&slot->trail))
            return; /* a failed command sends no word */
        nanosleep(&nap, NULL);
        nap.tv_nsec = TP_MIN(nap.tv_nsec + nap.tv_nsec / 2, longest_nap_ns);
    }
}

/* The first stage that read beyond its halo, or NULL. */
static const tp_stage *find_overreach(const tp_task *task)
{
    const tp_chain *chain = task->plan->graph->chain;
    for (int i = 0; i < chain->count; i++) {
        if (task->notes[chain->stages[i]->number])
            return chain->stages[i];
    }
    return NULL;
}

static void take_notes(tp_slot *slot)
{
    for (int i = 0; i < TP_NOTES && slot->task->plan->graph->reports; i++) {
        slot->has_notes |= slot->mailbox->notes[i] != 0;
        slot->task->notes[i] = TP_MAX(slot->task->notes[i], slot->mailbox->notes[i]);
    }
}

/* After a read beyond a halo no tile is delivered, but all still run, to learn the halo needed. */
static bool deliver(tp_slot *slot, tp_error *error)
{
    tp_task *task = slot->task;
    take_notes(slot);
    const tp_stage *stage = find_overreach(task);
    if (stage && slot->ends_frame) {
        uint32_t reach = task->notes[stage->number];
        if (reach > TP_MAX_HALO)
            return tp_fail(error,
                           "%s: it reads %u pixels away, beyond its halo of %d; it needs "
                           "'//! halo all'",
                           stage->filter.name, reach, stage->halo);
        return tp_fail(error, "%s: it reads beyond its halo of %d; it needs '//! halo %u'",
                       stage->filter.name, stage->halo, reach);
    }
    if (stage || slot->rect.width == 0)
        return true;
    int end = slot->rect.y + slot->rect.height;
    if (!tp_window_claim(task->output, end, error))
        return false;
    tp_port_deliver(&slot->out, task->output, slot->rect);
    if (slot->ends_row)
        tp_window_publish(task->output, end);
    return true;
}

static void collect_tile(tp_engine *engine, tp_slot *slot)
{
    tp_error error;
    if (engine->ring.polled)
        watch_mailbox(slot);
    if (!tp_trail_wait(&slot->trail, &error) ||
        !tp_trail_record(&slot->trail, engine->observer, slot->number, &error))
        fail_device(engine, slot->task, &error);
    else if (!deliver(slot, &error))
        tp_task_fail(slot->task, &error);
    tp_trail_clear(&slot->trail);
}

static void collect(void *shared, int number)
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

/* ---- Feeding ---- */

static void await_fewer_in_flight(tp_engine *engine, int count)
{
    tp_lock(&engine->monitor);
    while (engine->fed - engine->collected >= count)
        tp_wait(&engine->monitor);
    tp_unlock(&engine->monitor);
}

void tp_engine_drain(tp_engine *engine)
{
    await_fewer_in_flight(engine, 1);
}

static bool await_rows(tp_task *task, const tp_rect *rects, tp_error *error)
{
    for (int n = 0; n < task->plan->graph->source_count; n++) {
        if (rects[n].width == 0)
            continue;
        tp_window_release(&task->sources[n], rects[n].y);
        if (!tp_window_await(&task->sources[n], rects[n].y + rects[n].height, error))
            return false;
    }
    return true;
}

static bool fit_ring(tp_engine *engine, const tp_task *task, tp_error *error)
{
    tp_ring *ring = &engine->ring;
    if (!tp_ring_suits(ring, task)) {
        tp_engine_drain(engine);
        double start = tp_now();
        tp_ring_empty(ring);
        if (!tp_ring_fill(ring, task, &engine->queues, error))
            return false;
        tp_record_since(engine->observer, start, TP_LANE_START, 0, 0, "allocate");
    }
    engine->stats->peak_device_bytes = TP_MAX(engine->stats->peak_device_bytes, ring->device_bytes);
    return true;
}

/* False ends the task. */
static bool feed_tile(tp_engine *engine, tp_task *task, const tp_sweep *sweep, int column, int row,
                      tp_rect *rects)
{
    const tp_plan *plan = task->plan;
    tp_error error;
    tp_plan_tile(plan, sweep, column, row, rects);
    if (!await_rows(task, rects, &error)) {
        tp_task_fail(task, &error);
        return false;
    }
    /* Only now, so that a header which promises more than its file holds costs no memory. */
    bool first = sweep == plan->sweeps && column == 0 && row == 0;
    if (first && !fit_ring(engine, task, &error)) {
        fail_device(engine, task, &error);
        return false;
    }
    await_fewer_in_flight(engine, engine->ring.slot_count);
    if (task->outcome->failed)
        return false;

    tp_slot *slot = &engine->ring.slots[engine->fed % engine->ring.slot_count];
    slot->task = task;
    slot->number = engine->fed;
    slot->rect = rects[plan->graph->node_count - 1];
    slot->ends_row = column == sweep->grid[0] - 1;
    slot->ends_frame = slot->rect.width > 0 && slot->ends_row && row == sweep->grid[1] - 1;
    if (!tp_ring_enqueue(&engine->ring, slot, rects, engine->stats, &error)) {
        fail_device(engine, task, &error);
        return false;
    }
    tp_lock(&engine->monitor);
    engine->fed++;
    tp_wake_and_unlock(&engine->monitor);
    return true;
}

void tp_engine_submit(tp_engine *engine, tp_task *task)
{
    const tp_plan *plan = task->plan;
    tp_error error = {TP_FAILED, "the device has failed"};
    tp_rect *rects = engine->health.failed
                         ? NULL
                         : tp_alloc((size_t)plan->graph->node_count, sizeof *rects, &error);
    if (!rects) {
        tp_task_fail(task, &error);
        return;
    }
    bool ok = true;
    for (const tp_sweep *sweep = plan->sweeps; sweep < plan->sweeps + plan->sweep_count; sweep++) {
        for (int row = 0; ok && row < sweep->grid[1]; row++) {
            for (int column = 0; ok && column < sweep->grid[0]; column++)
                ok = feed_tile(engine, task, sweep, column, row, rects);
        }
    }
    for (int n = 0; n < plan->graph->source_count; n++)
        tp_window_release(&task->sources[n], task->sources[n].layout.height);
    free(rects);
}

bool tp_engine_begin(tp_engine *engine, tp_observer *observer, tp_stats *stats, tp_error *error)
{
    engine->observer = observer;
    engine->stats = stats;
    engine->fed = engine->collected = 0;
    engine->ending = false;
    return (tp_queues_set_clock(&engine->queues, engine->device, error) ||
            tp_fail_in(error, "%s", engine->device->info.name)) &&
           tp_crew_start(&engine->collector, 1, collect, engine, error);
}

void tp_engine_end(tp_engine *engine)
{
    tp_lock(&engine->monitor);
    engine->ending = true;
    tp_wake_and_unlock(&engine->monitor);
    tp_crew_join(&engine->collector);
    /* A tile that failed half enqueued may still be using the caller's memory. */
    tp_queues_finish(&engine->queues);
}
