/* Where a job's frames go: their files, formats, layouts and metadata. */
#include "pipeline/fit.h"
#include "pipeline/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *output_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard output" : path;
}

const tp_format *tp_outlet_format(const tp_job *job, const tp_format *input, tp_error *error)
{
    const tp_listing *listing = job->listing;
    const char *name = listing->target == TP_TO_FOLDER ? "-" : listing->output;
    const tp_format *format = tp_format_for_output(job->run->options.format, name, input, error);
    if (!format)
        tp_error_prefix(error, "%s", listing->output);
    return format;
}

static const tp_format *first_format(const tp_job *job, tp_error *error)
{
    if (!job->listing->is_batch)
        return job->intake.container.format;
    const char *path = job->listing->entries->input;
    tp_input *input = tp_input_open(path, error);
    const tp_format *format = input ? tp_format_of_input(input, error) : NULL;
    tp_input_close(input);
    if (!format)
        tp_error_prefix(error, "%s", path);
    return format;
}

static bool is_there(void *shared, int number)
{
    const tp_job *job = shared;
    char *path = tp_listing_name(job->listing, number, job->shared_path != NULL, job->format, NULL);
    bool found = path && access(path, F_OK) == 0;
    free(path);
    return found;
}

/* For a file that holds one image, where there may be more. */
static bool narrow_to_one(tp_job *job, const char *name, tp_error *error)
{
    tp_intake *intake = &job->intake;
    if (job->makes_frames || job->listing->is_batch || intake->container.is_video)
        return tp_misuse(error,
                         "%s: %s holds one image, but there are several frames; write to a pattern "
                         "such as f%%04d.%s, to a folder, a TIFF or a video%s",
                         name, job->format->name, job->format->extensions[0],
                         job->makes_frames ? "" : ", or select one frame");
    tp_warn(intake->observer,
            "%s: only the first frame of %" PRId64
            " is written; a pattern such as f%%04d.%s takes all",
            name, intake->count, job->format->extensions[0]);
    intake->end = intake->first + 1;
    intake->count = 1;
    return true;
}

static bool share_one_file(tp_job *job, const char *path, int64_t frames, tp_error *error)
{
    tp_run *run = job->run;
    const tp_intake *intake = &job->intake;
    if (frames != 1 && !job->format->holds_frames) {
        if (!narrow_to_one(job, output_name(path), error))
            return false;
        frames = 1;
    }
    bool follows_container = !job->listing->is_batch && !job->makes_frames;
    job->shared = (tp_container_writer){
        .format = job->format,
        .path = path,
        .pending = &run->context->pending,
        .observer = &run->observer,
        .fps = {intake->container.fps[0], intake->container.fps[1]},
        .source = follows_container ? &intake->container : NULL,
        .first = intake->first,
        .count = intake->end == INT64_MAX ? 0 : intake->end - intake->first,
        .planned = (uint64_t)frames,
    };
    return true;
}

bool tp_outlet_open(tp_job *job, int64_t frames, tp_error *error)
{
    const tp_listing *listing = job->listing;
    const tp_options *options = &job->run->options;
    bool each_its_own = listing->is_batch && !job->makes_frames;
    if (listing->target == TP_TO_NOWHERE || (each_its_own && listing->target != TP_TO_FILE))
        return true;
    const tp_format *input = first_format(job, error);
    job->format = input ? tp_outlet_format(job, input, error) : NULL;
    if (!job->format)
        return false;
    if (listing->target == TP_TO_FILE)
        return share_one_file(job, listing->output, frames, error);
    job->intake.is_done = options->resume ? is_there : NULL;
    job->intake.job = job;
    bool is_still = job->makes_frames ? frames == 1 : job->intake.container.frames == 1;
    if (listing->target == TP_TO_PATTERN || !(is_still || job->format->holds_frames))
        return true;
    if (!is_still && options->shard_count)
        return tp_misuse(error, "%s: sharding needs a file for each frame; write to a pattern",
                         listing->output);
    job->shared_path = tp_listing_name(listing, 1, true, job->format, error);
    return job->shared_path && tp_make_folders_for(job->shared_path, error) &&
           share_one_file(job, job->shared_path, frames, error);
}

void tp_outlet_close(tp_job *job)
{
    tp_error error;
    if (job->shared.path && job->made > 0 && !job->outcome.failed &&
        !tp_container_commit(&job->shared, &error)) {
        tp_error_prefix(&error, "%s", output_name(job->shared.path));
        tp_first_error_set(&job->outcome, &error);
    }
    tp_lock(&job->run->monitor);
    job->run->stats.output_bytes += job->shared.bytes;
    tp_unlock(&job->run->monitor);
    tp_container_writer_close(&job->shared);
    free(job->shared_path);
}

tp_origin tp_origin_of(const tp_shot *shot)
{
    const tp_decoder *decoder = &shot->source.decoder;
    return (tp_origin){tp_desc_of(decoder),      decoder->format, &decoder->metadata,
                       decoder->orientation > 1, shot->entry,     TP_IDENTITY};
}

static bool choose_file(tp_work *work, const tp_origin *origin, tp_error *error)
{
    tp_job *job = work->job;
    tp_run *run = job->run;
    if (job->shared.path) {
        work->sink.container = &job->shared;
    } else if (job->listing->target != TP_TO_NOWHERE) {
        const tp_format *format =
            job->format ? job->format : tp_outlet_format(job, origin->format, error);
        if (!format)
            return false;
        if (!origin->entry || job->makes_frames)
            work->path =
                tp_listing_name(job->listing, work->frame.task.frame, false, format, error);
        else if (!(work->path = strdup(origin->entry->output)))
            tp_no_memory(error);
        work->own = (tp_container_writer){.format = format,
                                          .path = work->path,
                                          .pending = &run->context->pending,
                                          .observer = &run->observer,
                                          .planned = 1};
        work->sink.container = &work->own;
        if (!work->path)
            return false;
    }
    work->sink.name = work->sink.container ? output_name(work->sink.container->path) : NULL;
    *(work->sink.container ? &work->sink.worth : &work->frame.worth) = job->worth;
    return true;
}

static bool choose_layout(const tp_work *work, const tp_image_desc *input, tp_image_desc *output,
                          tp_error *error)
{
    tp_run *run = work->job->run;
    tp_options options = run->options;
    tp_layout seen = tp_seen(input);
    if (work->sink.container && !tp_fit_output(input, work->sink.container->format, work->sink.name,
                                               &run->observer, &options, error))
        return false;
    *output = tp_asked_output(&seen, &options);
    if (!work->sink.container && !output->has_nodata && input->has_nodata &&
        tp_is_sample(input->nodata, output->layout.depth)) {
        output->has_nodata = true;
        output->nodata = input->nodata;
    }
    return true;
}

/* How a video stores a frame depends on its size, which only a graph tells. */
static bool choose_setup(tp_work *work, const tp_origin *origin, const tp_chain *chain,
                         tp_graph_spec *spec, tp_error *error)
{
    tp_run *run = work->job->run;
    tp_setup **setup = &work->frame.setup;
    const tp_container_writer *container = work->sink.container;
    *setup = tp_setup_take(&run->setups, chain, spec, &run->options, error);
    if (!*setup)
        return origin->entry ? tp_fail_in(error, "%s", origin->entry->input) : false;
    if (!container)
        return true;
    tp_yuv *yuv = &spec->output.yuv;
    if (!tp_container_choose_yuv(container->format, container->path, &(*setup)->graph.made.layout,
                                 &origin->picture.yuv, &run->options, yuv, error))
        return tp_fail_in(error, "%s", work->sink.name);
    if (!yuv->bits)
        return true;
    tp_setup_drop(&run->setups, *setup);
    spec->output.has_nodata = false;
    *setup = tp_setup_take(&run->setups, chain, spec, &run->options, error);
    return *setup != NULL;
}

static bool adapt_metadata(tp_work *work, const tp_origin *origin, tp_error *error)
{
    tp_run *run = work->job->run;
    const tp_graph *graph = &work->frame.setup->graph;
    work->change = (tp_change){
        .from = tp_seen(&origin->picture),
        .to = tp_seen(&graph->made),
        .transform = tp_transform_then(origin->transform, graph->transform),
        .same_samples = graph->copies && !origin->is_turned,
        .strip = run->options.strip,
    };
    if (!tp_metadata_copy(&work->metadata, origin->metadata, error))
        return false;
    tp_text lost = {0};
    tp_metadata_adapt(&work->metadata, &work->change, &lost);
    if (lost.length)
        tp_warn(&run->observer, "%s: dropped, as it may no longer be true: %s", work->sink.name,
                lost.data);
    bool told = !lost.failed;
    tp_text_free(&lost);
    work->metadata.has_nodata |= graph->made.has_nodata;
    work->metadata.nodata = graph->made.nodata;
    return told || tp_no_memory(error);
}

bool tp_work_settle(tp_work *work, const tp_origin *origin, const tp_chain *chain,
                    tp_graph_spec *spec, tp_error *error)
{
    work->is_output = true;
    if (!choose_file(work, origin, error) ||
        !choose_layout(work, &origin->picture, &spec->output, error)) {
        if (error->status == TP_USAGE) /* every frame would say the same */
            tp_job_stop(work->job, error);
        return false;
    }
    return choose_setup(work, origin, chain, spec, error) &&
           (!work->sink.container || adapt_metadata(work, origin, error));
}
