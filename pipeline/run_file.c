/* File to file: finds the frames, and runs the kind of job that the options ask for. */
#include "pipeline/core/decoding.h"
#include "pipeline/files/in_place.h"
#include "pipeline/files/resume.h"
#include "pipeline/jobs.h"
#include "pipeline/passes.h"
#include "pipeline/paths/find.h"

#include <stdlib.h>
#include <string.h>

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
    ok = ok && tp_measure_first(run, &aux, &listing, input, &cause);
    if (!ok || ((output || !run->options.on_measure) &&
                !tp_run_listing(run, &aux, &listing, tp_run_job, &(bool){false}, &cause)))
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
