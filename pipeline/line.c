/* The works under way: their admission, their order, and the threads that finish them. */
#include "pipeline/job.h"

#include <stdlib.h>

static void stop_inputs(tp_job *job)
{
    if (!job->listing->is_batch || job->outcome.failed)
        tp_intake_stop(&job->intake);
    const tp_seconds *seconds = &job->run->seconds;
    for (int i = 0; i < seconds->count; i++)
        seconds->sources[i].decoder.input->stopped = true;
}

/* Under the job's monitor. */
static void stop_work(tp_work *work, const tp_error *cause)
{
    tp_first_error_set(&work->outcome, cause);
    for (int i = 0; work->has_windows && i < work->frame.task.window_count; i++)
        tp_store_stop(&work->windows[i]);
    if (work->has_windows)
        tp_store_stop(&work->output);
}

void tp_job_stop(void *shared, const tp_error *cause)
{
    tp_job *job = shared;
    tp_first_error_set(&job->outcome, cause);
    tp_lock(&job->monitor);
    for (tp_work *work = job->first; work; work = work->next)
        stop_work(work, &job->outcome.error);
    stop_inputs(job);
    tp_wake_and_unlock(&job->monitor);
}

void tp_work_fail(void *shared, const tp_error *cause)
{
    tp_work *work = shared;
    tp_job *job = work->job;
    if (!work->outcome.failed)
        work->frame.at_fault = true;
    tp_lock(&job->monitor);
    stop_work(work, cause);
    if (work->streams && work->has_windows && !job->listing->is_batch)
        stop_inputs(job);
    tp_wake_and_unlock(&job->monitor);
}

static void land(tp_task *task)
{
    tp_work *work = (tp_work *)task;
    tp_job *job = work->job;
    if (work->outcome.failed && !work->frame.at_fault) {
        job->ends_run = job->ends_run || !job->outcome.failed;
        tp_job_stop(job, &work->outcome.error);
    } else if (work->outcome.failed) {
        tp_work_fail(work, &work->outcome.error);
        if (job->makes_frames)
            tp_job_stop(job, &work->outcome.error);
    } else if (work->pixels) {
        tp_advance(&job->run->observer, work->pixels);
    }
    tp_pool_give(&job->pool, &work->input_buffer);
    tp_lock(&job->monitor);
    work->has_landed = true;
    job->unlanded--;
    tp_wake_and_unlock(&job->monitor);
}

tp_work *tp_work_create(tp_job *job, int window_count, int number)
{
    tp_error error;
    tp_work *work = tp_alloc(1, sizeof *work + (size_t)window_count * sizeof(tp_store), &error);
    if (!work) {
        tp_job_stop(job, &error);
        return NULL;
    }
    work->job = job;
    work->frame.task = (tp_task){.sources = work->windows,
                                 .window_count = window_count,
                                 .outcome = &work->outcome,
                                 .frame = number,
                                 .done = land};
    return work;
}

void tp_work_destroy(tp_work *work)
{
    tp_job *job = work->job;
    tp_sink_close(&work->sink);
    tp_container_writer_close(&work->own);
    for (int i = 0; i < work->frame.task.window_count; i++)
        tp_store_destroy(&work->windows[i]);
    tp_store_destroy(&work->output);
    tp_pool_give(&job->pool, &work->input_buffer);
    tp_pool_give(&job->pool, &work->output_buffer);
    tp_setup_drop(&job->run->setups, work->frame.setup);
    tp_metadata_free(&work->metadata);
    tp_metadata_free(&work->trailer);
    free(work->path);
    free(work);
}

/* Enough for every thread to decode one and encode another. Small frames get enough to be gathered.
 * Frames that need no codec get few, since pinning each takes longer than its whole passage. */
static int most_outputs(const tp_job *job, const tp_work *work)
{
    const uint64_t small_frames_bytes = 16 * TP_MIB;
    const tp_graph *graph = work->frame.setup ? &work->frame.setup->graph : NULL;
    bool is_raw =
        graph && graph->spec.sources->yuv.bits && (graph->made.yuv.bits || !work->sink.container);
    int busy = TP_MIN(2 * job->run->options.threads + 2, is_raw ? 10 : INT32_MAX);
    int devices = TP_MAX(job->run->context->unit_count, 1);
    uint64_t small = small_frames_bytes / TP_MAX(work->bytes, 1);
    return TP_MAX(busy + 4 * (devices - 1), (int)TP_MIN(small, TP_MAX_SLOTS * TP_MOST_GATHERED));
}

static bool has_room(const tp_job *job, const tp_work *work)
{
    if (!job->first)
        return true;
    if (job->is_streaming || work->streams)
        return false;
    return (job->makes_frames && !work->is_output) ||
           (job->outputs < most_outputs(job, work) && job->bytes + work->bytes <= job->pool.limit);
}

/* Takes a place in the line unless it is an iteration's step, which holds no memory. */
static void count_in(tp_job *job, const tp_work *work, int sign)
{
    job->outputs += sign * (work->is_output || !job->makes_frames);
    job->bytes += (uint64_t)sign * work->bytes;
    job->is_streaming = sign > 0 && work->streams;
}

void tp_work_admit(tp_work *work, int64_t ticket)
{
    tp_job *job = work->job;
    tp_lock(&job->monitor);
    while (!job->outcome.failed && (job->admitted != ticket || !has_room(job, work)))
        tp_wait(&job->monitor);
    *(job->first ? &job->last->next : &job->first) = work;
    job->last = work;
    job->unsent = job->unsent ? job->unsent : work;
    job->untaken = job->untaken ? job->untaken : work;
    job->admitted++;
    job->unlanded++;
    count_in(job, work, 1);
    if (job->outcome.failed)
        stop_work(work, &job->outcome.error);
    tp_wake_and_unlock(&job->monitor);
}

void tp_work_ready(tp_work *work)
{
    tp_job *job = work->job;
    tp_error error;
    if (work->frame.setup && !work->outcome.failed && !tp_run_start(job->run, &error))
        tp_job_stop(job, &error);
    tp_lock(&job->monitor);
    work->is_ready = true;
    work->is_decoded = !work->streams;
    for (; job->unsent && job->unsent->is_ready; job->unsent = job->unsent->next) {
        tp_work *next = job->unsent;
        next->has_landed = next->outcome.failed || !next->frame.setup;
        job->unlanded -= next->has_landed;
        if (!next->has_landed)
            tp_run_send(job->run, &next->frame);
    }
    tp_wake_and_unlock(&job->monitor);
}

void tp_work_decoded(tp_work *work)
{
    tp_job *job = work->job;
    tp_lock(&job->monitor);
    work->is_decoded = true;
    tp_wake_and_unlock(&job->monitor);
}

bool tp_line_await(tp_job *job, int most)
{
    tp_lock(&job->monitor);
    while (job->unlanded > most && !job->outcome.failed)
        tp_wait(&job->monitor);
    tp_unlock(&job->monitor);
    return !job->outcome.failed;
}

/* Where frames have files of their own, one that fails takes no other with it. In a batch the
 * rest go on; in one file, those already read do. */
static void account_for_failure(tp_job *job, const tp_work *work)
{
    tp_run *run = job->run;
    const tp_error *cause = &work->outcome.error;
    if (job->outcome.failed || job->shared.path || job->makes_frames) {
        tp_job_stop(job, cause);
        return;
    }
    tp_first_error_set(&job->flaw, cause);
    if (!job->listing->is_batch) {
        tp_intake_stop(&job->intake);
        return;
    }
    TP_NOTIFY(&run->observer, on_failure, cause->message);
    tp_lock(&run->monitor);
    run->stats.failed++;
    tp_unlock(&run->monitor);
}

static tp_work *take_work(tp_job *job)
{
    tp_lock(&job->monitor);
    while (job->untaken ? !job->untaken->has_landed && !job->untaken->is_planned : !job->is_closed)
        tp_wait(&job->monitor);
    tp_work *work = job->untaken;
    if (work)
        job->untaken = work->next;
    tp_unlock(&job->monitor);
    return work;
}

static void retire(tp_job *job, tp_work *work)
{
    tp_sink_close(&work->sink); /* before the next frame of a shared file may begin */
    tp_pool_give(&job->pool, &work->output_buffer);
    tp_lock(&job->monitor);
    tp_work **link = &job->first, *before = NULL;
    for (; *link != work; link = &before->next)
        before = *link;
    *link = work->next;
    job->last = work->next ? job->last : before;
    job->made += work->is_output && !work->outcome.failed;
    count_in(job, work, -1);
    bool is_closed = job->is_closed;
    tp_wake_and_unlock(&job->monitor);
    tp_work_destroy(work);
    if (is_closed) /* unmapping takes long, so it is not left to the end */
        tp_pool_free(&job->pool);
}

static void encode(void *shared, int number)
{
    tp_job *job = shared;
    for (tp_work *work; (work = take_work(job));) {
        tp_work_encode(work, number * job->threads_each);
        tp_lock(&job->monitor);
        while (!work->has_landed || !work->is_decoded)
            tp_wait(&job->monitor);
        tp_unlock(&job->monitor);
        tp_work_finish(work);
        if (work->outcome.failed)
            account_for_failure(job, work);
        retire(job, work);
    }
}

bool tp_line_open(tp_job *job, int64_t frames, uint64_t budget, tp_error *error)
{
    const uint64_t most_bytes =
        2048 * TP_MIB; /* two 4K frames, in and out, for each of 20 threads */
    int threads = job->run->options.threads;
    job->pool.limit = TP_MIN(budget, most_bytes);
    job->threads_each = threads;
    bool in_turn = job->shared.path || job->listing->target == TP_TO_NOWHERE;
    int encoders = in_turn ? 1 : (int)TP_MIN(threads, frames > 0 ? frames : threads);
    return tp_thread_group_start(&job->encoders, job->run->observer.pool, encoders, encode, job,
                                 error);
}

void tp_line_close(tp_job *job)
{
    tp_lock(&job->monitor);
    job->is_closed = true;
    tp_wake_and_unlock(&job->monitor);
    tp_thread_group_join(&job->encoders);
    tp_pool_free(&job->pool);
}
