#include "pipeline/jobs.h"

#include "base/places.h"
#include "pipeline/blocks/blocks.h"
#include "pipeline/files/layers.h"
#include "pipeline/files/output.h"
#include "pipeline/files/resume.h"
#include "pipeline/files/uncounted.h"
#include "pipeline/volumes/volume.h"

#include <stdlib.h>

static void stop_reading(void *owner)
{
    tp_job *job = owner;
    tp_job_input_stop(&job->input);
    tp_aux_inputs_stop(job->aux);
}

static void report_failed_file(tp_run *run, const tp_error *cause)
{
    TP_NOTIFY(&run->observer, on_failure, cause->message);
    tp_run_count(run, &run->stats.failed, 1);
}

/* Where frames have files of their own, one that fails takes no other with it. In a batch the
 * rest go on; in one file, those already read do. */
static void account_for_failure(void *owner, const tp_error *cause)
{
    tp_job *job = owner;
    if (job->shared.path) {
        tp_queue_stop(&job->scheduler.queue, cause);
        return;
    }
    tp_first_error_set(&job->frame_error, cause);
    if (job->listing->is_batch)
        report_failed_file(job->run, cause);
    else
        tp_job_input_stop(&job->input);
}

static void schedule(tp_job *job, bool *nested, tp_job_work *work)
{
    tp_scheduler_open(&job->scheduler, job->run, job, stop_reading,
                      tp_is_image_job(&job->run->options) ? NULL : account_for_failure);
    work(job, nested);
    tp_scheduler_close(&job->scheduler);
}

static void make_frames(tp_job *job, bool *nested)
{
    if (tp_is_image_job(&job->run->options))
        tp_run_layers(job);
    else
        tp_run_frames(job, nested);
}

bool tp_run_job(tp_run *run, tp_aux_inputs *aux, const tp_listing *listing, bool *nested,
                bool *ends_run, tp_error *error)
{
    tp_job *job = tp_alloc(1, sizeof *job, error);
    *ends_run = true;
    if (!job)
        return false;
    *job = (tp_job){.run = run, .listing = listing, .aux = aux};
    tp_frame_queue *queue = &job->scheduler.queue;
    bool is_open = tp_job_input_open(&job->input, run, listing, nested != NULL, error);
    bool in_blocks = is_open && tp_runs_in_blocks(job);
    if (!is_open || (!in_blocks && !tp_check_resumed_file(job, error))) {
        tp_first_error_set(&queue->error, error);
    } else if (in_blocks || job->input.count != 0) {
        if (in_blocks)
            tp_run_blocks(job, nested, schedule, make_frames);
        else
            schedule(job, nested, make_frames);
        tp_job_output_close(job);
        tp_warn_of_unread_images(job);
        tp_context_watch(run->context, NULL, NULL);
    }
    tp_job_input_close(&job->input);
    run->stats.frames += job->shared.path && queue->error.failed ? 0 : (uint64_t)queue->made;
    run->stats.skipped += (uint64_t)job->input.skipped;
    bool ok = tp_first_error_check(&queue->error, error) &&
              tp_first_error_check(&job->frame_error, error);
    *ends_run = queue->error.failed && (nested || queue->ends_run || error->status == TP_CANCELLED);
    free(job);
    return ok;
}

static bool run_nested(tp_run *run, tp_aux_inputs *aux, const tp_listing *batch, size_t index,
                       tp_job_runner *runner, bool *ends_run, tp_error *error)
{
    tp_entry *entry = &batch->entries[index];
    tp_listing one = {.entries = entry,
                      .count = 1,
                      .batch = batch,
                      .target = entry->output ? TP_TO_FILE : TP_TO_NOWHERE,
                      .output = entry->output,
                      .routing = batch->routing};
    *ends_run = false;
    if ((!entry->output || tp_make_folders_for(entry->output, error)) &&
        runner(run, aux, &one, NULL, ends_run, error))
        return true;
    if (!*ends_run)
        report_failed_file(run, error);
    return false;
}

bool tp_run_listing(tp_run *run, tp_aux_inputs *aux, const tp_listing *listing,
                    tp_job_runner *runner, bool *ends_run, tp_error *error)
{
    bool *nested = tp_alloc(listing->count, sizeof *nested, error);
    *ends_run = true;
    bool ok = nested && runner(run, aux, listing, nested, ends_run, error);
    for (size_t i = 0; !*ends_run && i < listing->count; i++) {
        tp_error cause;
        if (nested[i] && !run_nested(run, aux, listing, i, runner, ends_run, &cause) &&
            (ok || *ends_run)) {
            *error = cause;
            ok = false;
        }
    }
    free(nested);
    uint64_t failed = run->stats.failed;
    if (ok || *ends_run || !failed)
        return ok;
    error->status = TP_FAILED;
    return tp_fail_batch(run, failed, listing->count, error);
}
