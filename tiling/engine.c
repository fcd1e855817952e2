#include "tiling/engine.h"

#include "base/host.h"
#include "tiling/collector.h"
#include "tiling/tallies.h"

#include <stdlib.h>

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
    return !engine->error.failed && engine->queues.mode == options->queues &&
           engine->queues.profiled == (options->on_span != NULL) &&
           engine->ring.transfer == transfer_mode(engine->device, options) &&
           engine->ring.polled == (options->notify == TP_NOTIFY_MAILBOX);
}

tp_limits tp_engine_limits(const tp_device *device, const tp_options *options, bool direct)
{
    bool gpu = device->variant == TP_VARIANT_GPU;
    int units = device->info.compute_units;
    return (tp_limits){
        .columns = options->tile_columns,
        .rows = options->tile_rows,
        /* On a GPU a tile must outweigh the host's 50 microseconds for it, but pinning a slot takes
         * half a millisecond a MiB. On a CPU a tile's floats should stay in the cache. */
        .tile_bytes = !gpu     ? TP_MAX(TP_MIB, (size_t)units * 128 * TP_KIB)
                      : direct ? 8 * TP_MIB
                               : 2 * TP_MIB,
        /* Under a second on the slowest compute units: desktop drivers end longer launches. */
        .launch_work = 4e9 * units,
        /* One for each queue. Without copies on the host, one more hides the host's latency. */
        .slots = direct ? TP_MAX_SLOTS : 3,
        .gather = options->gather ? options->gather : TP_MOST_GATHERED,
        .variant = device->variant,
        .groups = units * (gpu ? 4 : 2),

        .buffer_bytes = device->largest_buffer,

        .staged = transfer_mode(device, options) != TP_TRANSFER_AUTO,
        .shares_memory = device->info.shares_memory,
    };
}

void tp_limit_offloaded(tp_limits *limits, bool streams, bool input, bool output)
{
    const int most_gathered = 32; /* more would save little, and their buffers are large */
    limits->streams_on_device[0] = streams && input;
    limits->streams_on_device[1] = streams && output;
    if (!input || !output || limits->variant != TP_VARIANT_GPU)
        return;
    limits->tile_bytes = (streams ? 16 : 64) * TP_MIB; /* nothing is pinned for such a tile */
    limits->gather = TP_MIN(limits->gather, most_gathered);
}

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

void tp_engine_free_ring(tp_engine *engine)
{
    tp_engine_drain(engine);
    tp_ring_empty(&engine->ring);
}

const tp_queues *tp_engine_queues(const tp_engine *engine)
{
    return &engine->queues;
}

void tp_engine_await_slot(tp_engine *engine)
{
    await_fewer_in_flight(engine, TP_MAX(engine->ring.slot_count, 1));
}

/* The host has copied the rows of earlier tiles, but the device may not have yet. */
static void release_rows(tp_engine *engine, tp_frame *frame, int source, int end)
{
    tp_store *store = &frame->sources[source].store;
    bool must_wait = false;
    if (store->location == TP_ON_DEVICE && store->strips && engine->ring.slot_count > 0) {
        tp_lock(&engine->monitor);
        tp_slot *latest = &engine->ring.slots[TP_MAX(engine->fed - 1, 0) % engine->ring.slot_count];
        must_wait =
            latest->frame == frame && !latest->is_complete && engine->fed > engine->collected;
        latest->releases = must_wait ? end : latest->releases;
        tp_unlock(&engine->monitor);
    }
    if (!must_wait)
        tp_store_release(store, end);
}

static bool await_rows(tp_engine *engine, tp_frame *frame, const tp_rect *rects, tp_error *error)
{
    const tp_graph *graph = frame->plan->graph;
    for (int i = 0; i < frame->source_count; i++) {
        tp_rect rect = rects[tp_node_of_source(graph, i)];
        if (rect.width > 0 && !graph->nodes[tp_node_of_source(graph, i)].is_revisited)
            release_rows(engine, frame, i, rect.y);
    }
    for (int i = 0; i < frame->source_count; i++) {
        tp_rect rect = rects[tp_node_of_source(graph, i)];
        if (rect.width > 0 &&
            !tp_store_await(&frame->sources[i].store, rect.y + rect.height, error))
            return false;
    }
    return true;
}

static bool fit_ring(tp_engine *engine, const tp_frame *frame, tp_error *error)
{
    tp_ring *ring = &engine->ring;
    if (!tp_ring_suits(ring, frame)) {
        tp_engine_drain(engine);
        double start = tp_now();
        if (!tp_ring_fit(ring, frame, &engine->queues, error)) {
            tp_ring_empty(ring);
            return false;
        }
        tp_record_since(engine->observer, start, TP_LANE_START, 0, 0, "allocate");
    }
    uint64_t bytes = tp_ring_device_bytes(ring, frame);
    engine->counts.peak_device_bytes = TP_MAX(engine->counts.peak_device_bytes, bytes);
    return true;
}

static bool await_first_rows(tp_engine *engine, tp_frame *frame, tp_error *error)
{
    const tp_plan *plan = frame->plan;
    const tp_graph *graph = plan->graph;
    for (int i = 0; i < frame->source_count; i++)
        tp_store_widen(&frame->sources[i].store,
                       plan->places[tp_node_of_source(graph, i)].tile_rows);
    tp_store_widen(&frame->output, plan->places[graph->node_count - 1].tile_rows);
    tp_rect *rects = tp_alloc((size_t)graph->node_count, sizeof *rects, error);
    if (rects)
        tp_plan_tile(plan, plan->sweeps, 0, 0, rects);
    bool ok = rects && await_rows(engine, frame, rects, error);
    free(rects);
    return ok;
}

tp_readiness tp_engine_prepare(tp_engine *engine, tp_frame *frame, tp_error *error)
{
    tp_device *device = engine->device;
    tp_history *history = frame->history;
    /* The rows come first, so that a header which promises more than its file holds costs no
     * memory. */
    if (!tp_first_error_check(&engine->error, error) ||
        (history && !tp_history_check(history, frame->plan->graph, frame->number, error)) ||
        (frame->streams && !await_first_rows(engine, frame, error)))
        return TP_ENGINE_FAILED;
    device->out_of_memory = false;
    bool has_history = !history || tp_history_allocate(history, device, frame->plan->graph, error);
    if (has_history && fit_ring(engine, frame, error))
        return TP_ENGINE_READY;
    tp_error_prefix(error, "%s", device->info.name);
    return !device->out_of_memory ? TP_ENGINE_FAILED
           : has_history          ? TP_NO_ROOM_FOR_TILES
                                  : TP_NO_ROOM_FOR_HISTORY;
}

/* The next slot, given to the frame; or NULL if the frame has failed. */
static tp_slot *take_slot(tp_engine *engine, tp_frame *frame)
{
    tp_engine_await_slot(engine);
    if (engine->error.failed)
        tp_frame_fail_run(frame, &engine->error.error);
    if (frame->error.failed) {
        tp_frame_fail_run(frame, &frame->error.error);
        return NULL;
    }
    tp_slot *slot = &engine->ring.slots[engine->fed % engine->ring.slot_count];
    slot->frame = frame;
    slot->number = engine->fed;
    slot->is_complete = false;
    slot->releases = 0;
    return slot;
}

static bool hand_over(tp_engine *engine, tp_slot *slot, bool enqueued, tp_error *error)
{
    if (!enqueued) {
        tp_engine_fail(engine, slot->frame, error);
        return false;
    }
    slot->frame->holders++;
    tp_lock(&engine->monitor);
    engine->fed++;
    tp_wake_and_unlock(&engine->monitor);
    return true;
}

/* Of a frame that has one. */
static const tp_sweep *find_last_sweep(const tp_frame *frame)
{
    const tp_sweep *sweep = &frame->plan->sweeps[tp_count_sweeps(frame) - 1];
    while (!tp_is_due(frame, sweep->target))
        sweep--;
    return sweep;
}

/* False ends the frame. A sweep that needs no tiles has one that is empty. */
static bool feed_tile(tp_engine *engine, tp_frame *frame, const tp_sweep *sweep, int64_t index,
                      int64_t tiles, tp_rect *rects)
{
    const tp_plan *plan = frame->plan;
    const int column = (int)(index % sweep->grid[0]);
    tp_error error;
    if (tp_needs_tiles(frame, sweep->target))
        tp_plan_tile(plan, sweep, column, (int)(index / sweep->grid[0]), rects);
    else
        memset(rects, 0, (size_t)plan->graph->node_count * sizeof *rects);
    tp_rect made = rects[plan->graph->node_count - 1];
    bool claims = made.width > 0 && frame->output.location == TP_ON_DEVICE;
    if (!await_rows(engine, frame, rects, &error) ||
        (claims && !tp_store_claim(&frame->output, made.y + made.height, &error))) {
        tp_frame_fail_run(frame, &error);
        return false;
    }
    tp_slot *slot = take_slot(engine, frame);
    if (!slot)
        return false;
    slot->rect = made;
    slot->ends_row = column == sweep->grid[0] - 1;
    slot->place = (tp_sweep_place){sweep->target, index == 0, index == tiles - 1};
    slot->ends_frame = slot->place.is_last && sweep == find_last_sweep(frame);
    bool ok = tp_ring_enqueue(&engine->ring, slot, rects, &engine->counts, &error);
    return hand_over(engine, slot, ok, &error);
}

static void feed_tiles(tp_engine *engine, tp_frame *frame, tp_rect *rects)
{
    const tp_plan *plan = frame->plan;
    bool ok = true;
    for (const tp_sweep *sweep = plan->sweeps; sweep < plan->sweeps + tp_count_sweeps(frame);
         sweep++) {
        if (!tp_is_due(frame, sweep->target))
            continue;
        int64_t tiles =
            tp_needs_tiles(frame, sweep->target) ? (int64_t)sweep->grid[0] * sweep->grid[1] : 1;
        for (int64_t i = 0; ok && i < tiles; i++)
            ok = feed_tile(engine, frame, sweep, i, tiles, rects);
    }
    for (int i = 0; i < frame->source_count; i++)
        release_rows(engine, frame, i, TP_MAX_HEIGHT);
    if (ok && frame->history)
        frame->history->frames++;
}

/* Iterations move no pixels, so one slot takes them all. */
static void feed_iterations(tp_engine *engine, tp_frame *frame, tp_rect *rects)
{
    tp_slot *slot = take_slot(engine, frame);
    if (!slot)
        return;
    slot->rect = tp_graph_output(frame->plan->graph)->needed;
    slot->ends_frame = false; /* no tally among the iterations is the last thing to come */
    tp_error error;
    bool ok = tp_ring_enqueue_iterations(&engine->ring, slot, rects, &engine->counts, &error);
    slot->ends_row = slot->ends_frame = true;
    hand_over(engine, slot, ok, &error);
}

void tp_engine_submit(tp_engine *engine, tp_frame *frame)
{
    const tp_graph *graph = frame->plan->graph;
    tp_error error;
    frame->holders = 1;
    tp_rect *rects = tp_alloc((size_t)graph->node_count, sizeof *rects, &error);
    if (!rects)
        tp_frame_fail_run(frame, &error);
    else if (frame->iterations)
        feed_iterations(engine, frame, rects);
    else
        feed_tiles(engine, frame, rects);
    free(rects);
    tp_frame_release(frame);
}

bool tp_engine_begin(tp_engine *engine, tp_observer *observer, tp_thread_pool *pool,
                     tp_error *error)
{
    engine->observer = observer;
    engine->counts = (tp_stats){0};
    tp_lock(&engine->monitor);
    engine->fed = engine->collected = 0;
    engine->ending = false;
    tp_unlock(&engine->monitor);
    return (tp_queues_set_clock(&engine->queues, engine->device, error) ||
            tp_fail_in(error, "%s", engine->device->info.name)) &&
           tp_thread_group_start(&engine->collector, pool, 1, tp_collect, engine, error);
}

void tp_engine_end(tp_engine *engine, tp_stats *stats)
{
    tp_lock(&engine->monitor);
    engine->ending = true;
    tp_wake_and_unlock(&engine->monitor);
    tp_thread_group_join(&engine->collector);
    tp_queues_finish(&engine->queues);
    const tp_stats *counts = &engine->counts;
    tp_add_commands(stats, counts);
    stats->peak_device_bytes = TP_MAX(stats->peak_device_bytes, counts->peak_device_bytes);
}

int tp_engine_tiles(tp_engine *engine, tp_tile_state *states, int most)
{
    int count = 0;
    tp_lock(&engine->monitor);
    for (int64_t i = engine->collected; i < engine->fed && count < most; i++) {
        const tp_slot *slot = &engine->ring.slots[i % engine->ring.slot_count];
        const tp_command *at = slot->is_complete ? NULL : tp_commands_position(&slot->list);
        if (!at || slot->rect.width == 0)
            continue;
        tp_rect rect = tp_seen_rect(slot->rect, &slot->frame->plan->graph->made.yuv);
        states[count++] = (tp_tile_state){slot->frame->number, rect.x,   rect.y,   rect.width,
                                          rect.height,         at->lane, at->track};
    }
    tp_unlock(&engine->monitor);
    return count;
}
