#include "pipeline/iteration.h"

#include <stdlib.h>

/* A work that makes state `to`, or NULL once the job has failed. */
static tp_work *make_step(tp_iteration *it, const tp_chain *chain, const tp_graph_spec *spec,
                          tp_state *to)
{
    tp_job *job = it->job;
    tp_run *run = job->run;
    tp_work *work =
        tp_work_create(job, spec->source_count + TP_MAX(spec->layers, 1) - 1, it->pile.number);
    if (!work)
        return NULL;
    tp_error error;
    tp_frame *frame = &work->frame;
    frame->demands = it->demands;
    frame->setup = tp_setup_take(&run->setups, chain, spec, &run->options, &error);
    if (frame->setup)
        to->picture = frame->setup->graph.made;
    if (frame->setup && tp_state_lend(to, &frame->task.kept_output, &work->output, &error)) {
        frame->task.output = to->memory ? &work->output : NULL;
        return work;
    }
    tp_job_stop(job, &error);
    tp_work_destroy(work);
    return NULL;
}

static void load(tp_iteration *it, tp_state *input)
{
    tp_seconds *seconds = &it->job->run->seconds;
    for (int i = 0; i <= seconds->count; i++) {
        tp_graph_spec spec;
        tp_load_spec(it, i, &spec);
        tp_work *work = make_step(it, it->copy, &spec, i ? &it->states[i] : input);
        if (!work)
            return;
        work->frame.is_hidden = i > 0;
        if (i == 0)
            tp_pile_run(&it->pile, work, it->tickets++, NULL, 0);
        else
            tp_work_run_streaming(work, it->tickets++, (tp_source *[]){&seconds->sources[i - 1]});
    }
}

/* Takes up to `most` passes from *latest, and returns how many. */
static int step(tp_iteration *it, tp_state **latest, int done, int most)
{
    tp_state *from = *latest, *turns[2] = {it->states, it->states + it->source_count};
    tp_state *to = turns[from == turns[0]];
    bool on_device = it->home == TP_ON_DEVICE;
    int passes = on_device                   ? TP_MIN(most, it->passes_a_step)
                 : most >= it->passes_a_step ? it->passes_a_step
                                             : 1;
    tp_graph_spec spec;
    tp_step_spec(it, &from->picture, on_device ? 1 : passes, &spec);
    tp_work *work = make_step(it, it->job->run->chain, &spec, to);
    if (!work)
        return 0;
    tp_task *task = &work->frame.task;
    tp_error error;
    for (int i = 0; i < it->source_count; i++) {
        if (!tp_state_lend(i ? &it->states[i] : from, &task->kept[i], &work->windows[i], &error))
            tp_job_stop(it->job, &error);
    }
    /* Two states can change places only if they are alike, and neither is the original. */
    bool swaps =
        (from == turns[0] || from == turns[1]) && tp_same_desc(&from->picture, &to->picture);
    if (on_device)
        task->passes = passes = swaps ? passes : 1;
    *latest = on_device && passes % 2 == 0 ? from : to;
    for (int i = 0; i < (on_device ? passes : 1); i++)
        it->pile.origin.transform =
            tp_transform_then(it->pile.origin.transform, work->frame.setup->graph.transform);
    task->iteration = done;
    work->frame.is_hidden = true;
    work->pixels = tp_image_pixels(&to->picture.layout) * (uint64_t)passes;
    tp_work_run_whole(work, it->tickets++, NULL);
    return passes;
}

/* An output from `state`, or NULL once the job has failed. */
static tp_work *make_output(tp_iteration *it, const tp_state *state, int number)
{
    tp_job *job = it->job;
    tp_work *work = tp_work_create(job, 1, number);
    if (!work)
        return NULL;
    tp_graph_spec spec = {.sources = {state->picture}, .source_count = 1};
    tp_error error;
    if (!tp_work_settle(work, &it->pile.origin, it->copy, &spec, &error) ||
        !tp_state_lend(state, work->frame.task.kept, work->windows, &error)) {
        tp_job_stop(job, &error);
        tp_work_destroy(work);
        return NULL;
    }
    tp_work_size(work, it->outputs > 1);
    work->frame.is_whole = false;
    work->frame.demands = it->demands;
    /* In one slot, a snapshot leaves the others to the passes after it. */
    work->frame.demands.one_tile = !work->streams && it->home == TP_ON_DEVICE;
    return work;
}

static void emit(tp_iteration *it, const tp_state *state, int number)
{
    tp_work *work = make_output(it, state, number);
    if (!work)
        return;
    tp_error error;
    if (!tp_metadata_copy(&work->trailer, &it->trailer, &error))
        tp_job_stop(it->job, &error);
    if (work->streams)
        tp_work_run_streaming(work, it->tickets++, (tp_source *[]){NULL});
    else
        tp_work_run_whole(work, it->tickets++, NULL);
}

/* Builds and allocates for the snapshots now, since doing so later would drain the device. */
static void rehearse_snapshot(tp_iteration *it, const tp_state *state)
{
    tp_work *work = make_output(it, state, it->job->run->options.every);
    if (!work)
        return;
    work->is_output = work->streams = false;
    work->bytes = 0;
    work->sink.container = NULL;
    work->frame.is_rehearsal = true;
    tp_work_run_whole(work, it->tickets++, NULL);
}

static void run_passes(tp_iteration *it)
{
    tp_job *job = it->job;
    const tp_options *options = &job->run->options;
    const tp_layout *layout = &it->states->picture.layout;
    tp_observer *observer = &job->run->observer;
    tp_expect(observer, observer->done + tp_image_pixels(layout) * (uint64_t)options->iterate);
    tp_state *latest = &it->states[it->has_original ? it->source_count - 1 : 0];
    load(it, latest);
    tp_decoder *first = &it->pile.shots->source.decoder;
    tp_error error;
    if (tp_line_await(job, 0) && first->reading &&
        !tp_metadata_copy(&it->trailer, tp_decoder_trailer(first), &error))
        tp_job_stop(job, &error);
    if (it->outputs > 1 && it->home == TP_ON_DEVICE && !job->outcome.failed)
        rehearse_snapshot(it, latest);
    /* On the host, a visit needs all of the one before. */
    int ahead = it->home == TP_ON_DEVICE ? 2 * TP_MAX_SLOTS : 0;
    int every = options->every ? options->every : options->iterate;
    for (int done = 0; done < options->iterate && tp_line_await(job, ahead);) {
        done += step(it, &latest, done, TP_MIN(every - done % every, options->iterate - done));
        if ((done % every == 0 || done == options->iterate) && tp_line_await(job, ahead))
            emit(it, latest, done);
    }
}

/* While the driver starts there is time to get the pages for the first snapshots. */
static void stock_pool(tp_iteration *it)
{
    tp_pool *pool = &it->job->pool;
    tp_layout seen = tp_seen(&it->pile.origin.picture);
    tp_layout made = tp_asked_output(&seen, &it->job->run->options).layout;
    made.width = seen.width;
    made.height = seen.height;
    size_t bytes = tp_image_bytes(&made);
    tp_buffer *buffers[TP_MAX_SLOTS] = {0};
    for (int i = 0; i < TP_MAX_SLOTS && i < it->outputs && (i + 2U) * bytes <= pool->limit; i++)
        buffers[i] = tp_pool_take(pool, bytes, NULL, NULL);
    for (int i = 0; i < TP_MAX_SLOTS; i++)
        tp_pool_give(pool, &buffers[i]);
}

/* Pages count as their first, as they do for a single image. */
static bool pick_one_frame(tp_job *job, tp_error *error)
{
    tp_intake *intake = &job->intake;
    if (job->run->options.stack || intake->count == 1)
        return true;
    if (job->listing->is_batch || intake->container.is_video)
        return tp_misuse(error, "iterating takes one image; select one frame, or stack them");
    tp_warn(intake->observer,
            "%s: only the first of its frames is used; select a frame to use another",
            intake->name);
    intake->count = 1;
    return true;
}

void tp_run_iteration(tp_job *job)
{
    tp_run *run = job->run;
    const tp_options *options = &run->options;
    tp_error error;
    tp_iteration *it = tp_alloc(1, sizeof *it, &error);
    if (!it) {
        tp_job_stop(job, &error);
        return;
    }
    run->frames = 1;
    it->job = job;
    it->outputs = options->every ? TP_DIV_UP((int64_t)options->iterate, options->every) : 1;
    bool ok = (it->copy = tp_run_copy_chain(run, &error)) && pick_one_frame(job, &error) &&
              tp_outlet_open(job, it->outputs, &error) && tp_pile_open(&it->pile, job, &error) &&
              tp_iteration_measure(it, &error) && tp_run_start(run, &error) &&
              tp_line_open(job, it->outputs, it->outputs > 1 ? options->memory / 4 : 0, &error) &&
              (tp_pile_fill(&it->pile) || tp_first_error_check(&job->outcome, &error));
    if (ok)
        stock_pool(it);
    if (ok && tp_iteration_house(it, &error))
        run_passes(it);
    else
        tp_job_stop(job, &error);
    tp_line_close(job);
    for (int i = 0; i <= it->source_count; i++)
        tp_state_free(&it->states[i]);
    tp_metadata_free(&it->trailer);
    tp_pile_close(&it->pile);
    free(it);
}
