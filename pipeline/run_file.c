/* File to file: finds the frames, and runs the kind of job that the options ask for. */
#include "pipeline/core/decoding.h"
#include "pipeline/files/in_place.h"
#include "pipeline/files/layers.h"
#include "pipeline/files/output.h"
#include "pipeline/files/resume.h"
#include "pipeline/files/sequence.h"
#include "pipeline/files/uncounted.h"
#include "pipeline/paths/find.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

/* Returns whether it went well; *ends_run says if a failure would be the next job's too. */
static bool run_job(tp_run *run, tp_aux_inputs *aux, const tp_listing *listing, bool *nested,
                    bool *ends_run, tp_error *error)
{
    tp_job *job = tp_alloc(1, sizeof *job, error);
    *ends_run = true;
    if (!job)
        return false;
    *job = (tp_job){.run = run, .listing = listing, .aux = aux};
    tp_frame_queue *queue = &job->scheduler.queue;
    if (!tp_job_input_open(&job->input, run, listing, nested != NULL, error) ||
        !tp_check_resumed_file(job, error)) {
        tp_first_error_set(&queue->error, error);
    } else if (job->input.count != 0) {
        bool is_image_job = tp_is_image_job(&run->options);
        tp_scheduler_open(&job->scheduler, run, job, stop_reading,
                          is_image_job ? NULL : account_for_failure);
        if (is_image_job)
            tp_run_layers(job);
        else
            tp_run_sequence(job, nested);
        tp_scheduler_close(&job->scheduler);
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
                       bool *ends_run, tp_error *error)
{
    tp_entry *entry = &batch->entries[index];
    tp_listing one = {.entries = entry,
                      .count = 1,
                      .target = TP_TO_FILE,
                      .output = entry->output,
                      .routing = batch->routing};
    *ends_run = false;
    if (tp_make_folders_for(entry->output, error) && run_job(run, aux, &one, NULL, ends_run, error))
        return true;
    if (!*ends_run)
        report_failed_file(run, error);
    return false;
}

static bool run_listing(tp_run *run, tp_aux_inputs *aux, const tp_listing *listing, tp_error *error)
{
    bool *nested = tp_alloc(listing->count, sizeof *nested, error), ends_run = true;
    bool ok = nested && run_job(run, aux, listing, nested, &ends_run, error);
    for (size_t i = 0; !ends_run && i < listing->count; i++) {
        tp_error cause;
        if (nested[i] && !run_nested(run, aux, listing, i, &ends_run, &cause) && (ok || ends_run)) {
            *error = cause;
            ok = false;
        }
    }
    free(nested);
    uint64_t failed = run->stats.failed;
    if (ok || ends_run || !failed)
        return ok;
    error->status = TP_FAILED;
    if (run->options.on_failure) /* it has heard each cause */
        return tp_fail(error, "%" PRIu64 " of %zu files failed", failed, listing->count);
    return tp_fail_in(error, "%" PRIu64 " of %zu files failed; the first", failed, listing->count);
}

bool tp_run_file(tp_context *context, const tp_chain *chain, const char *input, const char *output,
                 const tp_options *options, tp_stats *stats, tp_error *error)
{
    tp_run *run = tp_alloc(1, sizeof *run, error);
    if (!run)
        return false;
    tp_listing listing = {0};
    tp_aux_inputs aux = {0};
    tp_error cause = {0};
    bool ok = tp_run_begin(run, context, chain, options, &cause) &&
              tp_listing_find(&listing, input, output, &run->observer, &cause) &&
              tp_aux_inputs_open(&aux, run, &cause) &&
              tp_listing_route(&listing, output, run->chain, &run->observer, &cause) &&
              tp_check_pattern_in_place(run, &listing, &cause) &&
              tp_skip_finished(run, &listing, &cause);
    run->stats.skipped = listing.skipped;
    if (!ok || !run_listing(run, &aux, &listing, &cause))
        tp_first_error_set(&run->error, &cause);
    tp_listing_free(&listing);
    tp_aux_inputs_close(&aux);
    ok = tp_run_end(run, stats, error);
    free(run);
    return ok;
}

static bool describe_input(tp_run *run, const tp_listing *listing, tp_input_info *info,
                           tp_error *error)
{

    tp_job_input input;
    tp_input_frame frame = {0};
    bool ended, ok = tp_job_input_open(&input, run, listing, false, error) &&
                     tp_job_input_take(&input, &frame, 1, 1, &ended, error);
    if (ok) {
        tp_image_desc image = tp_desc_of(&frame.decoder);
        int64_t frames = TP_MAX(input.count, 0);
        *info = (tp_input_info){
            .layout = tp_seen(&image),
            .has_nodata = image.has_nodata || image.has_mask,
            .is_sequence = frames != 1,
            .frames = frames,
            .first_frame = frame.number,
            .last_frame = listing->is_batch ? listing->entries[frames - 1].number : (int)frames,
            .fps = {input.container.fps[0], input.container.fps[1]},
        };
    }
    tp_input_frame_close(&input, &frame);
    tp_job_input_close(&input);
    return ok;
}

static bool describe_selection(tp_run *run, tp_listing *listing, tp_input_info *info,
                               tp_error *error)
{
    tp_options *options = &run->options;
    options->resume = false;
    options->shard = options->shard_count = 0;
    if ((listing->is_batch && options->has_frames &&
         !tp_listing_route(listing, NULL, NULL, &run->observer, error)) ||
        !describe_input(run, listing, info, error))
        return false;
    int64_t first, end;
    if (listing->is_batch || !options->has_frames)
        return true;
    if (!tp_select_frames(options, info->frames, &first, &end, error))
        return false;
    info->first_frame = (int)first + 1;
    info->last_frame = info->frames ? (int)end : 0;
    info->frames = info->frames ? end - first : 0;
    return true;
}

bool tp_probe(const char *input, const tp_options *options, tp_input_info *info, tp_error *error)
{
    tp_run *run = tp_alloc(1, sizeof *run, error);
    if (!run)
        return false;
    tp_listing listing = {0};
    tp_input_info found;
    tp_error cause;
    if (tp_run_begin(run, NULL, NULL, options, &cause) &&
        tp_listing_find(&listing, input, NULL, &run->observer, &cause) &&
        describe_selection(run, &listing, &found, &cause)) {
        found.size = TP_MIN(info->size, sizeof found);
        memcpy(info, &found, found.size);
    } else {
        tp_first_error_set(&run->error, &cause);
    }
    tp_listing_free(&listing);
    bool ok = tp_run_end(run, NULL, error);
    free(run);
    return ok;
}
