/* The threads that take a run's frames to its devices. */
#include "base/host.h"
#include "pipeline/run.h"

#include <stdlib.h>

typedef struct feeder {
    tp_run *run;
    int index; /* of its device */
    tp_engine *engine;
    bool has_fed;
} feeder;

static bool spreads(const tp_run *run)
{
    return run->frames != 1 && !run->options.iterate && !tp_chain_remembers(run->chain);
}

tp_device *tp_run_device(tp_run *run, tp_error *error)
{
    tp_context *context = run->context;
    tp_error cause;
    tp_lock(&run->opening);
    double start = tp_now();
    bool opens = context->unit_count == 0 && !run->health.failed;
    if (opens && !tp_context_device(context, &cause))
        tp_first_error_set(&run->health, &cause);
    tp_unlock(&run->opening);
    if (!tp_first_error_check(&run->health, error))
        return NULL;
    if (opens && context->advice)
        tp_warn(&run->observer, "running on the CPU. %s", context->advice);
    if (opens)
        tp_record_since(&run->observer, start, TP_LANE_START, 0, 0, "open device");
    return context->units->device;
}

tp_device *tp_run_pinning_device(tp_run *run)
{
    tp_device *device = tp_run_device(run, NULL);
    bool is_alone = run->context->unit_count == 1 || !spreads(run);
    bool copies =
        device && !device->info.shares_memory && run->options.transfer <= TP_TRANSFER_PINNED;
    return is_alone && copies ? device : NULL;
}

tp_limits tp_run_limits(const tp_run *run, const tp_device *device, const tp_demands *demands)
{
    tp_limits limits = tp_engine_limits(device, &run->options, demands->direct);
    limits.host_bytes = demands->host_bytes ? demands->host_bytes : tp_run_budget(run);
    if (spreads(run) && !demands->codec_bytes) /* a frame that streams has the host to itself */
        limits.host_bytes /= (uint64_t)TP_MAX(run->context->unit_count, 1);
    limits.codec_bytes = demands->codec_bytes;
    limits.held_bytes = demands->held_bytes;
    limits.one_frame = run->frames == 1 && !run->options.iterate;
    limits.has_history = run->frames != 1;
    if (run->frames)
        limits.gather = (int)TP_MIN(limits.gather, run->frames);
    if (demands->one_tile)
        limits.tile_bytes = SIZE_MAX / 2;
    return limits;
}

static bool start_engine(feeder *f, tp_error *error)
{
    tp_run *run = f->run;
    tp_unit *unit = &run->context->units[f->index];
    if (!unit->engine || !tp_engine_suits(unit->engine, &run->options)) {
        tp_engine *old = unit->engine, *fresh = tp_engine_open(unit->device, &run->options, error);
        tp_lock(&run->context->monitor);
        unit->engine = fresh;
        tp_unlock(&run->context->monitor);
        tp_engine_close(old);
    }
    if (unit->engine && tp_engine_begin(unit->engine, &run->observer, run->observer.pool, error))
        f->engine = unit->engine;
    return f->engine != NULL;
}

static bool same_demands(const tp_demands *a, const tp_demands *b)
{
    return a->direct == b->direct && a->one_tile == b->one_tile && a->host_bytes == b->host_bytes &&
           a->codec_bytes == b->codec_bytes && a->held_bytes == b->held_bytes;
}

static bool plan(feeder *f, tp_frame *frame, tp_ready *ready, tp_error *error)
{
    tp_run *run = f->run;
    if (ready->plan.graph && same_demands(&ready->demands, &frame->demands))
        return true;
    if (ready->plan.graph)
        tp_engine_drain(f->engine);
    tp_plan_free(&ready->plan);
    ready->demands = frame->demands;
    tp_limits limits = tp_run_limits(run, run->context->units[f->index].device, &frame->demands);
    if (!tp_plan_make(&ready->plan, &frame->setup->graph, &limits, error)) {
        tp_plan_free(&ready->plan);
        frame->at_fault = true;
        return false;
    }
    const int *grid = ready->plan.sweeps[ready->plan.sweep_count - 1].grid;
    if (ready->plan.subdivided_for)
        tp_warn(&run->observer, "the tiles are subdivided to %dx%d, to stay within %s", grid[0],
                grid[1], ready->plan.subdivided_for);
    return true;
}

static bool build(feeder *f, const tp_graph *graph, tp_ready *ready, tp_error *error)
{
    tp_run *run = f->run;
    if (ready->program.table)
        return true;
    double start = tp_now();
    if (!tp_program_load(&ready->program, run->context->units[f->index].device, graph, error)) {
        tp_program_free(&ready->program);
        tp_first_error_set(&run->health, error);
        return false;
    }
    tp_record_since(&run->observer, start, TP_LANE_START, 0, 0, "build");
    return true;
}

static bool make_ready(feeder *f, tp_frame *frame, tp_error *error)
{
    tp_run *run = f->run;
    tp_task *task = &frame->task;
    if (!tp_first_error_check(task->outcome, error) || !tp_first_error_check(&run->health, error))
        return false;
    tp_ready **ready = &frame->setup->ready[f->index];
    if (!*ready)
        *ready = tp_alloc(1, sizeof **ready, error);
    if (!*ready || !plan(f, frame, *ready, error) || !build(f, &frame->setup->graph, *ready, error))
        return false;
    task->plan = &(*ready)->plan;
    task->program = &(*ready)->program;
    if (run->frames != 1 && tp_chain_remembers(frame->setup->graph.chain))
        task->history = &run->history;
    return !frame->planned || frame->planned(frame, error);
}

static tp_frame *pop(tp_run *run)
{
    tp_frame *frame = run->first;
    if (frame)
        run->first = frame->queued;
    return frame;
}

/* Takes along the frames that are waiting, and never waits for more. */
static void gather(tp_run *run, tp_frame *first)
{
    tp_frame *last = first;
    tp_lock(&run->monitor);
    for (int count = 1; count < first->task.plan->gather && first->is_whole; count++) {
        const tp_frame *next = run->first;
        if (!next || !next->is_whole || next->setup != first->setup ||
            next->task.frame - 1 != last->task.frame ||
            !same_demands(&next->demands, &first->demands))
            break;
        last->task.next = &run->first->task;
        last = pop(run);
        last->task.plan = first->task.plan;
    }
    tp_unlock(&run->monitor);
}

static void feed_frame(feeder *f, tp_frame *frame)
{
    tp_task *task = &frame->task;
    tp_error error;
    bool ok = make_ready(f, frame, &error) &&
              (!frame->is_rehearsal || tp_engine_rehearse(f->engine, task, &error));
    if (!ok)
        tp_task_fail(task, &error);
    if (!ok || frame->is_rehearsal) {
        task->done(task);
        return;
    }
    gather(f->run, frame);
    for (tp_task *each = task; each; each = each->next)
        tp_frame_announce((tp_frame *)each);
    f->has_fed = true;
    tp_engine_submit(f->engine, task);
}

static void feed(tp_run *run, int index)
{
    feeder f = {.run = run, .index = index};
    tp_error error;
    if (!run->health.failed && !start_engine(&f, &error))
        tp_first_error_set(&run->health, &error);
    for (;;) {
        if (f.engine) /* frames pile up meanwhile, to be gathered or taken by another device */
            tp_engine_await_slot(f.engine);
        tp_lock(&run->monitor);
        while (!run->first && !run->ending)
            tp_wait(&run->monitor);
        tp_frame *frame = pop(run);
        tp_unlock(&run->monitor);
        if (!frame)
            break;
        feed_frame(&f, frame);
    }
    if (!f.engine)
        return;
    tp_engine_drain(f.engine);
    tp_lock(&run->monitor);
    tp_engine_end(f.engine, &run->stats);
    run->stats.devices += f.has_fed;
    tp_unlock(&run->monitor);
}

static void feed_other(void *shared, int number)
{
    feed(shared, number + 1);
}

static void feed_first(void *shared, int number)
{
    tp_run *run = shared;
    tp_error error;
    tp_device *device = tp_run_device(run, NULL);
    int others = device && spreads(run) ? run->context->unit_count - 1 : 0;
    if (others && !tp_thread_group_start(&run->other_feeders, run->observer.pool, others,
                                         feed_other, run, &error))
        tp_first_error_set(&run->health, &error);
    feed(run, number);
    tp_thread_group_join(&run->other_feeders);
}

bool tp_run_start(tp_run *run, tp_error *error)
{
    tp_lock(&run->monitor);
    run->started = run->started || tp_thread_group_start(&run->feeder, run->observer.pool, 1,
                                                         feed_first, run, error);
    bool started = run->started;
    tp_unlock(&run->monitor);
    return started;
}

void tp_run_send(tp_run *run, tp_frame *frame)
{
    frame->run = run;
    tp_lock(&run->monitor);
    *(run->first ? &run->last->queued : &run->first) = frame;
    run->last = frame;
    tp_wake_and_unlock(&run->monitor);
}

void tp_run_stop_feeders(tp_run *run)
{
    tp_lock(&run->monitor);
    run->ending = true;
    tp_wake_and_unlock(&run->monitor);
    tp_thread_group_join(&run->feeder);
}
