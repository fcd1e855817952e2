#include "pipeline/volumes/volume.h"

#include "pipeline/files/forecast.h"
#include "pipeline/files/planes.h"
#include "pipeline/files/sequence.h"
#include "pipeline/volumes/neighbours.h"

#include <stdlib.h>

typedef struct volume {
    tp_job *job;
    bool *nested;
    tp_thread_group others; /* decode workers beside the caller's thread */

    tp_monitor monitor; /* for the rest */
    tp_neighbours neighbours;
    bool ended;
    int64_t planes_read, planes_wanted, steps;
    tp_channel_label channel;     /* of the first plane */
    tp_compiled_chain *compiled;  /* that the planes of the current group share */
    bool may_change, has_changed; /* that; the second until a step has told the device */
    /* For each track, the frames that will give out its latest planes, each at the plane's number
     * modulo `depth`. They are described as their planes are read. */
    tp_frame **waiting;
    size_t waiting_count;
    int depth;
} volume;

static tp_frame **waiting_for(const volume *v, const tp_z_step *step, int plane)
{
    return &v->waiting[(size_t)step->track * (size_t)v->depth + (size_t)(plane % v->depth)];
}

static tp_compiled_chain *share(tp_run *run, const tp_compiled_chain *compiled, tp_error *error)
{
    return tp_chain_cache_take(&run->cache, compiled->graph.chain, &compiled->graph.spec, error);
}

static bool check_alike(volume *v, const tp_frame *frame, const tp_input_frame *input,
                        tp_error *error)
{
    tp_run *run = v->job->run;
    bool may_change = v->may_change;
    v->may_change = false;
    if (frame->compiled == v->compiled)
        return true;
    if (may_change) {
        tp_chain_cache_release(&run->cache, v->compiled);
        v->has_changed = true;
        return (v->compiled = share(run, frame->compiled, error)) != NULL;
    }
    const tp_layout own = tp_seen(frame->compiled->graph.spec.sources),
                    before = tp_seen(v->compiled->graph.spec.sources);
    if (own.width != before.width || own.height != before.height)
        tp_fail(error, "it is %dx%d, but its neighbours along the third axis are %dx%d", own.width,
                own.height, before.width, before.height);
    else
        tp_fail(error, "its %s from its neighbours along the third axis",
                tp_same_layout(&own, &before) ? "format, colour space, units or nodata differ"
                                              : "depth or channels differ");
    if (!input->entry)
        tp_error_prefix(error, "frame %d", input->number);
    return tp_fail_in(error, "%s", input->decoder.name);
}

/* If the first file has several frames, each file is a job of its own. */
static bool nest(volume *v, const tp_input_frame *input, tp_error *error)
{
    const tp_listing *listing = v->job->listing;
    if (v->planes_read > 1)
        return tp_fail(error,
                       "%s: it has several frames, but other files have one; filter them apart, so "
                       "that the third axis is clear",
                       input->decoder.name);
    for (size_t i = 0; i < listing->count; i++)
        v->nested[i] = !listing->entries[i].is_neighbour;
    return v->ended = true;
}

/* Opens the step's plane, if there is one, and describes the frame that will give it out. */
static bool read_plane(volume *v, const tp_z_step *step, tp_input_frame *input, tp_error *error)
{
    tp_job *job = v->job;
    bool ended;
    const bool is_wanted = tp_neighbour_is_wanted(&v->neighbours, step->at);
    v->planes_read++;
    input->sequence = is_wanted ? v->planes_wanted++ : INT64_MAX; /* the first describes a file */
    if (!tp_neighbour_open(&v->neighbours, step->at, input, &ended, error))
        return false;
    if (ended)
        return true;
    if (v->nested && tp_is_nested(job, input))
        return nest(v, input, error);
    if (!tp_neighbours_may_replace(&v->neighbours, error))
        return false;
    if (v->planes_read == 1)
        v->channel = tp_channel_of(input);
    tp_frame **waiting = waiting_for(v, step, step->at);
    if (*waiting)
        tp_frame_destroy(*waiting);
    tp_frame *frame = *waiting =
        tp_frame_create(&job->scheduler.queue, 1 + job->aux->count, input->number);
    if (!frame)
        return tp_no_memory(error);
    if ((input->entry && !tp_check_channel(input, &v->channel, error)) ||
        !tp_describe_frame(job, frame, input, error) || !check_alike(v, frame, input, error))
        return false;
    if (is_wanted)
        tp_forecast_frame(job, frame, input);
    return true;
}

/* The frame of a step that gives nothing out. */
static tp_frame *create_loading_frame(volume *v, const tp_z_step *step, tp_error *error)
{
    tp_job *job = v->job;
    const tp_frame *latest = *waiting_for(v, step, TP_MIN(step->at, step->planes - 1));
    tp_frame *frame = tp_frame_create(&job->scheduler.queue, 1 + job->aux->count, latest->number);
    if (!frame) {
        tp_no_memory(error);
        return NULL;
    }
    frame->role = TP_ROLE_LOAD;
    frame->plane = latest->plane;
    frame->streams = latest->streams;
    frame->reserved_bytes = latest->reserved_bytes;
    for (int i = 1; i < frame->source_count; i++)
        frame->sources[i] = tp_aux_source(job->aux, i - 1);
    if ((frame->compiled = share(job->run, v->compiled, error)))
        return frame;
    tp_frame_destroy(frame);
    return NULL;
}

static tp_frame *frame_for_step(volume *v, tp_z_step step, tp_error *error)
{
    const int delay = v->depth - 1;
    if (!(step.numbers = tp_alloc((size_t)v->depth, sizeof *step.numbers, error)))
        return NULL;
    for (int back = 0; back <= delay; back++)
        step.numbers[back] =
            tp_neighbour_number(&v->neighbours, TP_CLAMP(step.at - back, 0, step.planes - 1));
    tp_frame *frame;
    if (step.wanted == step.at - delay) {
        frame = *waiting_for(v, &step, step.wanted);
        *waiting_for(v, &step, step.wanted) = NULL;
    } else if (!(frame = create_loading_frame(v, &step, error))) {
        free(step.numbers);
        return NULL;
    }
    step.has_new_graph = v->has_changed;
    v->has_changed = false;
    frame->step = step;
    return frame;
}

/* Under the monitor. Leaves *frame NULL if the next step turns out not to be needed. */
static bool take_step(volume *v, tp_input_frame *input, tp_frame **frame, tp_error *error)
{
    const tp_tracks *tracks = &v->neighbours.tracks;
    if (!tp_neighbours_advance(&v->neighbours, &v->ended, error))
        return false;
    if (v->ended)
        return true;
    if (!v->waiting) {
        size_t count = (size_t)tracks->count * (size_t)v->depth;
        if (!(v->waiting = tp_alloc(count, sizeof(tp_frame *), error)))
            return false;
        v->waiting_count = count;
    }
    v->may_change |= tracks->is_new_group;
    tp_z_step step = tp_tracks_step(tracks);
    if (step.at < step.planes && !read_plane(v, &step, input, error))
        return false;
    step = tp_tracks_step(tracks); /* reading may have found the end */
    if (v->ended || step.wanted >= step.planes)
        return true;
    if (!(*frame = frame_for_step(v, step, error)))
        return false;
    (*frame)->sources->decoder = step.at < step.planes ? &input->decoder : NULL;
    return true;
}

static void run_steps(void *shared, int number);

/* The first step goes alone: its size tells how to share the threads. */
static void start_others(volume *v)
{
    tp_run *run = v->job->run;
    int others = tp_budget_codecs(&run->budget, run->options.threads) - 1;
    if (others > 0 && !v->job->input.container.serial) /* with fewer threads it is only slower */
        tp_thread_group_start(&v->others, &run->context->threads, others, run_steps, v, NULL);
}

static void run_steps(void *shared, int number)
{
    volume *v = shared;
    tp_scheduler *scheduler = &v->job->scheduler;
    for (bool ended = false; !ended;) {
        tp_input_frame input = {0};
        tp_frame *frame = NULL;
        tp_error error;
        tp_lock(&v->monitor);
        bool ok = v->ended || scheduler->queue.error.failed || take_step(v, &input, &frame, &error);
        ended = v->ended |= !ok || scheduler->queue.error.failed;
        const int64_t sequence = v->steps;
        v->steps += frame != NULL;
        tp_unlock(&v->monitor);
        if (!ok)
            tp_queue_stop(&scheduler->queue, &error);
        if (frame && sequence == 0)
            start_others(v);
        if (frame) {
            frame->sources->track = (number + 1) * scheduler->codec_threads;
            tp_scheduler_submit(scheduler, frame, sequence);
        }
        tp_input_frame_close(&v->job->input, &input);
    }
}

static bool begin(volume *v, tp_error *error)
{
    tp_job *job = v->job;
    const int64_t count = TP_MAX(job->input.count, 0);
    job->has_neighbours = true;
    job->scheduler.queue.on_failure = NULL; /* the planes around a damaged one would be wrong */
    job->run->frames = count == 1 ? 0 : count;
    tp_forecast_job(job);
    if (!tp_job_output_open(job, count, error))
        return false;
    tp_neighbours_begin(&v->neighbours);
    v->depth = v->neighbours.tracks.delay + 1;
    return tp_aux_inputs_load(job->aux, job->run, error) &&
           tp_job_allow_whole_frames(job, 2, count, error);
}

void tp_run_frames(tp_job *job, bool *nested)
{
    volume v = {.job = job, .nested = nested, .monitor = TP_MONITOR};
    tp_error error;
    bool ok = tp_neighbours_open(&v.neighbours, job, nested != NULL, &error);
    if (!ok && v.neighbours.kind == TP_PAGES_OF_BATCH) /* every file would say the same */
        job->scheduler.queue.ends_run = true;
    if (!ok || (v.neighbours.kind != TP_NO_NEIGHBOURS && !begin(&v, &error)))
        tp_queue_stop(&job->scheduler.queue, &error);
    else if (v.neighbours.kind == TP_NO_NEIGHBOURS)
        tp_run_sequence(job, nested);
    else
        run_steps(&v, -1);
    tp_thread_group_join(&v.others);
    for (size_t i = 0; i < v.waiting_count; i++) {
        if (v.waiting[i])
            tp_frame_destroy(v.waiting[i]);
    }
    free((void *)v.waiting);
    tp_chain_cache_release(&job->run->cache, v.compiled);
    tp_neighbours_close(&v.neighbours);
}
