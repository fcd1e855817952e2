/* File to file: finds the frames, and runs the kind of job that the options ask for. */
#include "pipeline/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Returns whether it went well; *ends_run says if a failure would be the next job's too. */
static bool run_job(tp_run *run, const tp_listing *listing, bool *nested, bool *ends_run,
                    tp_error *error)
{
    const tp_options *options = &run->options;
    tp_job *job = tp_alloc(1, sizeof *job, error);
    *ends_run = true;
    if (!job)
        return false;
    *job = (tp_job){.run = run,
                    .listing = listing,
                    .monitor = TP_MONITOR,
                    .pool.monitor = TP_MONITOR,
                    .makes_frames = options->iterate || options->stack};
    if (!tp_intake_open(&job->intake, listing, nested != NULL, &run->observer, error)) {
        tp_first_error_set(&job->outcome, error);
    } else if (job->intake.count != 0) {
        tp_context_watch(run->context, tp_job_stop, job);
        if (options->iterate)
            tp_run_iteration(job);
        else if (options->stack)
            tp_run_stack(job);
        else
            tp_run_sequence(job, nested);
        tp_outlet_close(job);
        tp_context_watch(run->context, NULL, NULL);
    }
    tp_intake_close(&job->intake);
    tp_lock(&run->monitor);
    run->stats.frames += job->shared.path && job->outcome.failed ? 0 : (uint64_t)job->made;
    run->stats.skipped += (uint64_t)job->intake.skipped;
    tp_unlock(&run->monitor);
    bool ok = tp_first_error_check(&job->outcome, error) && tp_first_error_check(&job->flaw, error);
    *ends_run = job->outcome.failed && (nested || job->ends_run || error->status == TP_CANCELLED);
    free(job);
    return ok;
}

static bool run_nested(tp_run *run, tp_entry *entry, bool *ends_run, tp_error *error)
{
    tp_listing one = {.entries = entry, .count = 1, .target = TP_TO_FILE, .output = entry->output};
    tp_history_clear(&run->history);
    *ends_run = false;
    if (tp_make_folders_for(entry->output, error) && run_job(run, &one, NULL, ends_run, error))
        return true;
    if (!*ends_run) {
        TP_NOTIFY(&run->observer, on_failure, error->message);
        tp_lock(&run->monitor);
        run->stats.failed++;
        tp_unlock(&run->monitor);
    }
    return false;
}

static bool run_listing(tp_run *run, const tp_listing *listing, tp_error *error)
{
    bool *nested = tp_alloc(listing->count, sizeof *nested, error), ends_run = true;
    bool ok = nested && run_job(run, listing, nested, &ends_run, error);
    for (size_t i = 0; !ends_run && i < listing->count; i++) {
        tp_error cause;
        if (nested[i] && !run_nested(run, &listing->entries[i], &ends_run, &cause) &&
            (ok || ends_run)) {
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
    tp_error cause = {0};
    bool ok = tp_run_begin(run, context, chain, options, &cause) &&
              tp_listing_find(&listing, input, &run->observer, &cause) &&
              tp_seconds_open(run, &cause) &&
              tp_listing_route(&listing, output, run->seconds.paths, run->seconds.count,
                               tp_chain_remembers(run->chain), &run->observer, &cause);
    run->stats.skipped = listing.skipped;
    if (!ok || !run_listing(run, &listing, &cause))
        tp_first_error_set(&run->outcome, &cause);
    tp_listing_free(&listing);
    ok = tp_run_end(run, stats, error);
    free(run);
    return ok;
}

static bool describe_input(tp_run *run, const tp_listing *listing, tp_input_info *info,
                           tp_error *error)
{
    run->options.threads = 1;
    tp_intake intake;
    tp_shot shot = {0};
    bool ended, ok = tp_intake_open(&intake, listing, false, &run->observer, error) &&
                     tp_intake_take(&intake, &shot, 1, 1, &ended, error);
    if (ok) {
        tp_image_desc picture = tp_desc_of(&shot.source.decoder);
        int64_t frames = TP_MAX(intake.count, 0);
        *info = (tp_input_info){
            .layout = tp_seen(&picture),
            .has_nodata = picture.has_nodata,
            .is_sequence = frames != 1,
            .frames = frames,
            .first_frame = shot.number,
            .last_frame = listing->is_batch ? listing->entries[frames - 1].number : (int)frames,
            .fps = {intake.container.fps[0], intake.container.fps[1]},
        };
    }
    tp_shot_close(&intake, &shot);
    tp_intake_close(&intake);
    return ok;
}

static bool describe_selection(tp_run *run, tp_listing *listing, tp_input_info *info,
                               tp_error *error)
{
    tp_options *options = &run->options;
    options->resume = false;
    options->shard = options->shard_count = 0;
    if ((listing->is_batch && options->has_frames &&
         !tp_listing_route(listing, NULL, NULL, 0, false, &run->observer, error)) ||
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
        tp_listing_find(&listing, input, &run->observer, &cause) &&
        describe_selection(run, &listing, &found, &cause)) {
        found.size = TP_MIN(info->size, sizeof found);
        memcpy(info, &found, found.size);
    } else {
        tp_first_error_set(&run->outcome, &cause);
    }
    tp_listing_free(&listing);
    bool ok = tp_run_end(run, NULL, error);
    free(run);
    return ok;
}
