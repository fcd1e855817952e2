#include "pipeline/core/device_workers.h"

#include "base/host.h"
#include "kernels/codegen.h"
#include "pipeline/core/callbacks.h"
#include "pipeline/core/slowdown.h"

#include <stdlib.h>
#include <string.h>

typedef struct worker {
    tp_device_workers *all;
    tp_run *run;
    int index; /* of its device */
    tp_device *device;
    tp_engine *engine; /* NULL if it could not be started */
    bool has_submitted, has_warned_of_slowdown;
} worker;

static bool start_engine(worker *w, tp_error *error)
{
    tp_context *context = w->run->context;
    const tp_options *options = &w->run->options;
    tp_open_device *slot = &context->devices[w->index];
    if (!slot->engine || !tp_engine_suits(slot->engine, options)) {
        tp_engine *old = slot->engine, *fresh = tp_engine_open(w->device, options, error);
        tp_lock(&context->monitor);
        slot->engine = fresh;
        tp_unlock(&context->monitor);
        tp_engine_close(old);
    }
    if (slot->engine && tp_engine_begin(slot->engine, &w->run->observer, &context->threads, error))
        w->engine = slot->engine;
    return w->engine != NULL;
}

/* Of the limits that can change within a run. */
static bool same_limits(const tp_limits *a, const tp_limits *b)
{
    return a->tile_bytes == b->tile_bytes && a->slots == b->slots &&
           a->host_bytes == b->host_bytes && a->codec_bytes == b->codec_bytes &&
           a->image_bytes == b->image_bytes && a->tile_memory == b->tile_memory &&
           a->device_bytes == b->device_bytes &&
           memcmp(a->streams_on_device, b->streams_on_device, sizeof a->streams_on_device) == 0 &&
           a->history_on_host == b->history_on_host && a->variant == b->variant;
}

/* Of one track. */
static uint64_t history_bytes(const tp_graph *graph)
{
    uint64_t bytes = 0;
    for (int n = 0; n < graph->node_count; n++)
        bytes += tp_node_remembers(&graph->nodes[n]) ? 2 * tp_history_bytes(graph, n) : 0;
    return bytes;
}

/* Of all tracks, and likewise the most for one node. */
static uint64_t kept_bytes(const tp_frame *frame, uint64_t *largest)
{
    const tp_graph *graph = &frame->compiled->graph;
    uint64_t bytes = 0;
    *largest = 0;
    for (const tp_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        uint64_t own = tp_kept_bytes(node) * (uint64_t)frame->history->track_count;
        bytes += own;
        /* Kernels count the rows of a buffer in an int. */
        bool is_too_high =
            own > 0 &&
            own / tp_pixel_bytes(&node->layout) / (uint64_t)node->needed.width > INT32_MAX / 2;
        *largest = TP_MAX(*largest, is_too_high ? UINT64_MAX / 2 : own);
    }
    return bytes;
}

/* Adds to the limits what the plan does not count of a history on the device, which is all but one
 * track of its results. Kept planes must leave room for tiles of a useful size. */
static bool count_history(const tp_frame *frame, tp_limits *limits, tp_error *error)
{
    const uint64_t each = history_bytes(&frame->compiled->graph),
                   others = (uint64_t)frame->history->track_count - 1,
                   room = TP_MIN(limits->device_bytes,
                                 limits->shares_memory ? limits->host_bytes : UINT64_MAX);
    uint64_t largest, kept = kept_bytes(frame, &largest);
    if ((others > 0 && each / 2 > TP_MIN(limits->buffer_bytes, INT32_MAX) / (others + 1)) ||
        largest + TP_BUFFER_SLACK > limits->buffer_bytes ||
        (!frame->history->is_used && kept > room / 4 * 3))
        return tp_fail(error, "the previous planes do not fit the device");
    limits->image_bytes += others * each + kept;
    return true;
}

static bool make_plan(worker *w, const tp_frame *frame, tp_plan *plan, tp_error *error)
{
    tp_limits limits = tp_run_limits(w->run, w->index, frame);
    limits.history_on_host = frame->history && frame->history->location != TP_ON_DEVICE;
    const tp_program *program = &frame->compiled->builds[w->index]->program;
    limits.variant = program->table ? program->variant : limits.variant;
    if (frame->history && !limits.history_on_host && !count_history(frame, &limits, error))
        return false;
    if (plan->graph && same_limits(&plan->limits, &limits))
        return true;
    if (plan->graph) /* frames on the device may still be using it */
        tp_engine_drain(w->engine);
    tp_plan_free(plan);
    if (!tp_plan_make(plan, &frame->compiled->graph, &limits, error)) {
        tp_plan_free(plan);
        return false;
    }
    const int *grid = plan->sweeps[plan->sweep_count - 1].grid;
    if (plan->subdivided_for)
        tp_warn(&w->run->observer, "the tiles are subdivided to %dx%d, to stay within %s", grid[0],
                grid[1], plan->subdivided_for);
    if (w->index == 0 && !w->has_warned_of_slowdown)
        w->has_warned_of_slowdown = tp_warn_if_slowed(w->run, plan);
    return true;
}

static bool build_program(worker *w, const tp_graph *graph, tp_program *program, tp_error *error)
{
    if (program->table)
        return true;
    double start = tp_now();
    w->device->out_of_memory = false;
    bool ok = tp_program_load(program, w->device, graph, error);
    if (!ok && w->device->out_of_memory) { /* earlier frames' tiles left no room for its table */
        tp_program_free(program);
        tp_engine_free_ring(w->engine);
        ok = tp_program_load(program, w->device, graph, error);
    }
    if (!ok) {
        tp_program_free(program);
        tp_first_error_set(&w->run->device_error, error);
        return false;
    }
    tp_record_since(&w->run->observer, start, TP_LANE_START, 0, 0, "build");
    return true;
}

/* Puts the history in memory or in a file. False unless it is on the device, and still empty. */
static bool move_history_to_host(worker *w, const tp_frame *frame)
{
    tp_history *history = frame->history;
    if (!history || history->location != TP_ON_DEVICE || history->is_used)
        return false;
    tp_engine_drain(w->engine);
    history->reserved_bytes =
        history_bytes(&frame->compiled->graph) * (uint64_t)history->track_count +
        kept_bytes(frame, &(uint64_t){0});
    tp_history_move(history, tp_budget_place_images(&w->run->budget, history->reserved_bytes));
    tp_budget_cap_tiles(&w->run->budget, w->index, 0);
    return true;
}

static void release_history(tp_device_workers *all)
{
    tp_budget_release_images(&all->queue->run->budget, all->history.location,
                             all->history.reserved_bytes);
    tp_history_clear(&all->history);
}

static void forget_history(worker *w)
{
    tp_engine_drain(w->engine);
    release_history(w->all);
    w->all->history.location = TP_ON_DEVICE;
}

static bool follow_step(worker *w, const tp_z_step *step, tp_error *error)
{
    tp_history *history = &w->all->history;
    if (step->has_new_graph)
        forget_history(w);
    bool ok = tp_history_select(history, step->track_count, step->track, 0, error);
    history->frames = step->at;
    return ok;
}

/* The planes between two steps along the third axis each have a track. Each series starts afresh,
 * and may have another size. */
static bool attach_history(worker *w, tp_frame *frame, tp_error *error)
{
    tp_device_workers *all = w->all;
    frame->history = &all->history;
    if (frame->compiled->graph.spec.has_neighbours)
        return follow_step(w, &frame->step, error);
    if (all->planes)
        return tp_history_select(frame->history, all->planes, frame->number - 1, 0, error);
    if (!all->axes)
        return tp_history_select(frame->history, 1, 0, 0, error);
    int64_t rank = tp_rank_of_frame(all->axes, frame->number - 1);
    int series = tp_plane_of_rank(all->axes, rank).series;
    if (series != all->series) {
        forget_history(w);
        all->series = series;
    }
    int stride = tp_axis_stride(all->axes, all->along);
    return tp_history_select(frame->history, stride, (int)(rank % stride),
                             rank / stride / all->axes->size[all->along], error);
}

/* Plans, builds and allocates. Where the device has less memory than the budget allows, it tries
 * again with tiles of half the size, for as long as they can shrink. Failures go to the frame. */
static bool prepare(worker *w, tp_frame *frame, tp_device_build *build)
{
    tp_plan *plan = &build->plans[frame->sources->store.location == TP_ON_DEVICE &&
                                  frame->output.location == TP_ON_DEVICE];
    tp_error error;
    for (uint64_t too_much = UINT64_MAX;;) {
        if (!make_plan(w, frame, plan, &error)) {
            if (move_history_to_host(w, frame))
                continue;
            tp_first_error_set(&frame->error, &error); /* a smaller frame may still fit */
            tp_frame_stop(frame);
            return false;
        }
        frame->plan = plan;
        frame->program = &build->program;
        bool is_built = build_program(w, &frame->compiled->graph, &build->program, &error);
        if (is_built && build->program.variant != plan->limits.variant)
            continue; /* the other variant needs another workspace */
        tp_readiness readiness =
            is_built ? tp_engine_prepare(w->engine, frame, &error) : TP_ENGINE_FAILED;
        if (readiness == TP_ENGINE_READY) {
            if (too_much != UINT64_MAX)
                tp_warn(&w->run->observer, "%s: it ran out of memory, so the tiles are smaller",
                        w->device->info.name);
            return true;
        }
        if (readiness == TP_NO_ROOM_FOR_TILES && plan->device_bytes < too_much) {
            too_much = plan->device_bytes;
            tp_budget_cap_tiles(&w->run->budget, w->index, plan->tile_memory / 2 + 1);
        } else if (readiness != TP_ENGINE_FAILED && move_history_to_host(w, frame)) {
            too_much = UINT64_MAX;
        } else {
            tp_frame_fail_run(frame, &error);
            return false;
        }
    }
}

static void submit(worker *w, tp_frame *frame)
{
    tp_run *run = w->run;
    tp_device_build **build = &frame->compiled->builds[w->index];
    tp_error error;
    const tp_graph *graph = &frame->compiled->graph;
    bool remembers =
        graph->spec.has_neighbours || (run->frames != 1 && tp_chain_remembers(graph->chain));
    bool ok = tp_first_error_check(&frame->error, &error) &&
              tp_first_error_check(&run->device_error, &error) &&
              (!frame->make_output || frame->make_output(frame, &error)) &&
              (!remembers || attach_history(w, frame, &error)) &&
              (*build || (*build = tp_alloc(1, sizeof **build, &error)));
    if (!ok)
        tp_frame_fail_run(frame, &error);
    if (!ok || !prepare(w, frame, *build) || frame->role == TP_ROLE_DRY_RUN) {
        frame->on_computed(frame);
        return;
    }
    tp_queue_gather(frame);
    for (tp_frame *each = frame; each; each = each->gathered)
        tp_announce_frame(each);
    w->has_submitted = true;
    tp_engine_submit(w->engine, frame);
}

static void work(tp_device_workers *all, int index)
{
    tp_run *run = all->queue->run;
    worker w = {all, run, index, .device = run->context->devices[index].device};
    tp_error error;
    if (!run->device_error.failed && !start_engine(&w, &error))
        tp_first_error_set(&run->device_error, &error);
    if (index == 0) {
        tp_lock(&all->monitor);
        all->queues = w.engine ? *tp_engine_queues(w.engine) : all->queues;
        all->has_begun = true;
        tp_wake_and_unlock(&all->monitor);
    }
    for (;;) {
        if (w.engine) /* frames pile up meanwhile, to be gathered or taken by another device */
            tp_engine_await_slot(w.engine);
        tp_frame *frame = tp_queue_take_ready(all->queue);
        if (!frame)
            break;
        submit(&w, frame);
    }
    if (!w.engine)
        return;
    tp_engine_drain(w.engine);
    tp_lock(&run->monitor);
    tp_engine_end(w.engine, &run->stats);
    run->used_devices |= (uint64_t)w.has_submitted << index;
    tp_unlock(&run->monitor);
}

static void work_on_other(void *shared, int number)
{
    work(shared, number + 1);
}

static void work_on_first(void *shared, int number)
{
    tp_device_workers *all = shared;
    tp_run *run = all->queue->run;
    tp_error error;
    int others = tp_run_device(run, NULL) ? tp_run_device_count(run) - 1 : 0;
    if (others && !tp_thread_group_start(&all->others, &run->context->threads, others,
                                         work_on_other, all, &error))
        tp_first_error_set(&run->device_error, &error);
    work(all, number);
    tp_thread_group_join(&all->others);
}

bool tp_device_workers_start(tp_device_workers *workers, tp_error *error)
{
    tp_lock(&workers->monitor);
    if (!workers->is_started) {
        if (!workers->history.tracks)
            workers->history.location = TP_ON_DEVICE;
        workers->is_started =
            tp_thread_group_start(&workers->first, &workers->queue->run->context->threads, 1,
                                  work_on_first, workers, error);
    }
    bool is_started = workers->is_started;
    tp_unlock(&workers->monitor);
    return is_started;
}

const tp_queues *tp_device_workers_await(tp_device_workers *workers)
{
    if (!tp_device_workers_start(workers, NULL))
        return NULL;
    tp_lock(&workers->monitor);
    while (!workers->has_begun)
        tp_wait(&workers->monitor);
    tp_unlock(&workers->monitor);
    return workers->queues.queues[0] ? &workers->queues : NULL;
}

void tp_device_workers_join(tp_device_workers *workers)
{
    tp_thread_group_join(&workers->first);
    if (workers->planes) /* for the next file */
        workers->queue->run->history = workers->history;
    else
        release_history(workers);
}
