#include "pipeline/modes/iteration.h"

#include "pipeline/core/encoding.h"
#include "pipeline/modes/placement.h"

typedef struct iteration {
    tp_image_job *job;
    tp_frame_queue *queue;
    tp_placement placement;
    tp_intermediate *latest;
    int done;               /* iterations that have been submitted */
    tp_transform transform; /* that those make together */
} iteration;

static tp_store store_of(const tp_intermediate *intermediate)
{
    return tp_store_in(intermediate->storage, 0, &intermediate->image.layout);
}

/* Has the frame make `to`. A failure goes to the frame. */
static bool compile(iteration *it, tp_frame *frame, const tp_chain *chain,
                    const tp_graph_spec *spec, tp_intermediate *to)
{
    tp_error error;
    frame->compiled = tp_chain_cache_take(&it->queue->run->cache, chain, spec, &error);
    if (!frame->compiled) {
        tp_first_error_set(&frame->error, &error);
        return false;
    }
    to->image = frame->compiled->graph.made;
    frame->output = store_of(to);
    return true;
}

static void load(iteration *it, int index, tp_intermediate *to)
{
    tp_frame *frame = index ? tp_frame_create(it->queue, 1, it->job->number)
                            : tp_image_job_frame(it->job, it->placement.loading_files);
    if (!frame)
        return;
    if (index)
        frame->sources[0] = tp_aux_source(it->job->aux, index - 1);
    frame->role = index ? TP_ROLE_INTERNAL : TP_ROLE_LOAD;
    frame->streams = true;
    tp_graph_spec spec = tp_load_spec(&it->placement, index);
    compile(it, frame, index ? it->placement.copy : it->placement.loading, &spec, to);
    tp_scheduler_submit_next(it->job->scheduler, frame);
}

/* Submits up to `most` iterations as one frame. */
static void step(iteration *it, int most)
{
    tp_placement *p = &it->placement;
    tp_intermediate *from = it->latest,
                    *turns[2] = {p->intermediates, p->intermediates + p->source_count};
    tp_intermediate *to = turns[from == turns[0]];
    bool on_device = p->location == TP_ON_DEVICE;
    int repeats = !on_device && most >= p->step_iterations ? p->step_iterations : 1;
    tp_frame *frame = tp_frame_create(it->queue, p->source_count, it->job->number);
    if (!frame)
        return;
    frame->role = TP_ROLE_INTERNAL;
    frame->iteration = it->done;
    for (int i = 0; i < p->source_count; i++)
        frame->sources[i].store = store_of(i ? &p->intermediates[i] : from);
    tp_graph_spec spec = tp_step_spec(p, &from->image, repeats);
    if (compile(it, frame, it->queue->run->chain, &spec, to)) {
        /* Two intermediates can change places only if they are alike, and neither is the original.
         */
        bool swaps = on_device && (from == turns[0] || from == turns[1]) &&
                     tp_same_desc(&from->image, &to->image);
        int rounds = swaps ? TP_MIN(most, p->step_iterations) : 1;
        frame->iterations = on_device ? rounds : 0;
        frame->progress_weight = (uint64_t)rounds * (uint64_t)repeats;
        for (int i = 0; i < rounds; i++)
            it->transform = tp_transform_then(it->transform, frame->compiled->graph.transform);
        it->latest = rounds % 2 ? to : from;
        it->done += rounds * repeats;
    }
    tp_scheduler_submit_next(it->job->scheduler, frame);
}

/* A frame that converts the latest intermediate to output number `index`. */
static tp_frame *make_snapshot(iteration *it, int64_t index, int number)
{
    tp_frame *frame = tp_frame_create(it->queue, 1, number);
    if (!frame)
        return NULL;
    frame->sources->store = store_of(it->latest);
    tp_graph_spec spec = tp_spec_with_inputs(it->queue->run, &it->latest->image, NULL);
    tp_error error;
    if (!it->job->attach_output(it->job->owner, frame, index, it->placement.copy, &spec,
                                it->transform, &error))
        tp_first_error_set(&frame->error, &error);
    return frame;
}

/* Builds and allocates for the snapshots now, since doing so later would drain the device. */
static void dry_run_snapshot(iteration *it)
{
    tp_frame *frame = make_snapshot(it, 0, it->queue->run->options.every);
    if (frame && frame->streams) { /* it will drain the device anyway */
        tp_frame_destroy(frame);
    } else if (frame) {
        frame->role = TP_ROLE_DRY_RUN;
        frame->reserved_bytes = 0;
        tp_encoding_destroy(&frame->encoding);
        tp_scheduler_submit_next(it->job->scheduler, frame);
    }
}

/* False once the queue is stopped. On the host, a frame needs all of the one before it. */
static bool await_room(iteration *it)
{
    tp_queue_await_computed(it->queue,
                            it->placement.location == TP_ON_DEVICE ? 2 * TP_MAX_SLOTS : 0);
    return !it->queue->error.failed;
}

static void iterate(iteration *it)
{
    tp_placement *p = &it->placement;
    tp_run *run = it->queue->run;
    int total = run->options.iterate, every = run->options.every ? run->options.every : total;
    tp_expect(&run->observer,
              run->observer.done + it->job->later_pixels +
                  tp_image_pixels(&p->intermediates->image.layout) * (uint64_t)total);
    it->latest = &p->intermediates[p->has_original ? p->source_count - 1 : 0];
    for (int i = 0; i <= it->job->aux->count; i++)
        load(it, i, i ? &p->intermediates[i] : it->latest);
    if (every < total && p->location == TP_ON_DEVICE && await_room(it))
        dry_run_snapshot(it);
    while (it->done < total && await_room(it)) {
        step(it, TP_MIN(every - it->done % every, total - it->done));
        if ((it->done % every != 0 && it->done < total) || !await_room(it))
            continue;
        tp_frame *snapshot = make_snapshot(it, (it->done - 1) / every, it->done);
        if (snapshot)
            tp_scheduler_submit_next(it->job->scheduler, snapshot);
    }
}

void tp_run_iteration(tp_image_job *job)
{
    iteration it = {job, &job->scheduler->queue, {.job = job}, .transform = TP_IDENTITY};
    tp_error error;
    it.placement.copy = tp_run_identity_chain(it.queue->run, &error);
    it.placement.loading = it.placement.copy ? tp_run_loading_chain(it.queue->run, &error) : NULL;
    if (it.placement.loading && tp_placement_measure(&it.placement, &error) &&
        (tp_image_job_start(job) || tp_first_error_check(&it.queue->error, &error)) &&
        tp_placement_allocate(&it.placement, &error))
        iterate(&it);
    else
        tp_queue_stop(it.queue, &error);
    tp_queue_await_computed(it.queue, 0);
    tp_placement_free(&it.placement);
}
