#include "pipeline/files/output.h"

#include "base/places.h"
#include "formats/common/settings.h"
#include "formats/png/png.h"
#include "formats/video/video.h"
#include "pipeline/core/decoding.h"
#include "pipeline/core/encoding.h"
#include "pipeline/files/fit.h"
#include "pipeline/files/in_place.h"
#include "pipeline/files/linear_light.h"
#include "pipeline/files/physical.h"
#include "pipeline/files/recolour.h"
#include "pipeline/files/uncounted.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *output_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard output" : path;
}

const tp_format *tp_job_output_format(const tp_job *job, const tp_format *input, tp_error *error)
{
    const tp_listing *listing = job->listing;
    const char *name = listing->target == TP_TO_FOLDER ? "-" : listing->output;
    const tp_format *format = tp_format_for_output(job->run->options.format, name, input, error);
    if (!format)
        tp_error_prefix(error, "%s", listing->output);
    /* An APNG is mostly named .png, so a name that it hands on does not ask for a still. */
    const tp_options *options = &job->run->options;
    bool own_name =
        listing->target == TP_TO_FOLDER || (listing->target == TP_TO_FILE && !listing->is_batch &&
                                            (listing->entries->output || options->in_place));
    if (format && format->is_folder && listing->target == TP_TO_FILE && !options->format &&
        tp_is_stream(listing->output))
        return tp_format_by_extension("tif");
    if (input == &tp_apng_format && own_name && !options->format &&
        (format == input || format == &tp_png_format))
        return tp_is_image_job(options) ? &tp_png_format : input;
    return format;
}

static const tp_format *first_format(const tp_job *job, tp_error *error)
{
    if (!job->listing->is_batch)
        return job->input.container.format;
    const char *path = job->listing->entries->input;
    tp_input *file = tp_input_open(path, error);
    const tp_format *format = file ? tp_format_of_input(file, error) : NULL;
    tp_input_close(file);
    if (!format)
        tp_error_prefix(error, "%s", path);
    return format;
}

static bool is_there(void *shared, int number)
{
    const tp_job *job = shared;
    bool alone = job->shared_path && (number == 1 || job->format->holds_frames);
    char *path = tp_listing_name(job->listing, number, alone, job->format, NULL);
    bool found = path && access(path, F_OK) == 0;
    free(path);
    return found;
}

/* For a file that holds one image, where there may be more. */
static bool narrow_to_one(tp_job *job, const char *name, tp_error *error)
{
    tp_job_input *input = &job->input;
    bool narrowed = false;
    if (!tp_is_image_job(&job->run->options) && !tp_narrow_uncounted(input, &narrowed, error))
        return false;
    if (narrowed)
        return true;
    if (tp_is_image_job(&job->run->options) || job->listing->is_batch || input->container.is_video)
        return tp_misuse(error,
                         "%s: %s holds one image, but there are several frames; write to a pattern "
                         "such as f%%04d.%s, to a folder, a TIFF or a video%s",
                         name, job->format->name, job->format->extensions[0],
                         tp_is_image_job(&job->run->options) ? "" : ", or select one frame");
    tp_warn(&job->run->observer,
            "%s: only the first frame of %" PRId64
            " is written; a pattern such as f%%04d.%s takes all",
            name, input->count, job->format->extensions[0]);
    input->end = input->first + 1;
    input->count = 1;
    return true;
}

/* For a store that will not be resumed. */
static tp_folder_request request_folder(const tp_job *job, int threads, uint64_t memory)
{
    const uint64_t most = 4096 * TP_MIB; /* larger columns would gain nothing */
    const tp_container *input = &job->input.container;
    tp_folder_request request = {"input is: not known\n", .pool = &job->run->context->threads,
                                 .threads = threads, .memory = TP_MIN(memory, most)};
    memcpy(request.input_chunk, input->chunk, sizeof input->chunk);
    memcpy(request.input_shard, input->shard, sizeof input->shard);
    return request;
}

static bool share_one_file(tp_job *job, const char *path, int64_t frames, tp_error *error)
{
    tp_run *run = job->run;
    const tp_job_input *input = &job->input;
    if (frames != 1 && !job->format->holds_frames && !tp_takes_series(job, path)) {
        if (!narrow_to_one(job, output_name(path), error))
            return false;
        frames = 1;
    }
    bool follows_container = !job->listing->is_batch && !tp_is_image_job(&job->run->options);
    job->shared = (tp_container_writer){
        .format = job->format,
        .path = path,
        .pending = &run->context->pending,
        .observer = &run->observer,
        .settings = tp_settings_for(&run->options, job->format, job->listing->routing.claimed),
        .fps = {input->container.fps[0], input->container.fps[1]},
        .source = follows_container ? &input->container : NULL,
        .first = input->first,
        .count = input->end == INT64_MAX ? 0 : input->end - input->first,
        .planned = tp_may_be_alone(job) ? 1 : (uint64_t)frames,
        .folder = request_folder(job, run->options.threads, run->budget.memory / 3),
    };
    job->shared.folder.is_reserved =
        job->format->is_folder && tp_budget_reserve_images(&run->budget, job->shared.folder.memory);
    return true;
}

bool tp_job_output_open(tp_job *job, int64_t frames, tp_error *error)
{
    const tp_listing *listing = job->listing;
    const tp_options *options = &job->run->options;
    if (job->is_begun)
        return true;
    tp_sidecars_open(&job->sidecars, listing, &job->run->observer);
    bool each_its_own = listing->is_batch && !tp_is_image_job(&job->run->options);
    if (listing->target == TP_TO_NOWHERE)
        return true;
    if (each_its_own && listing->target != TP_TO_FILE) {
        bool is_named = options->format || listing->target == TP_TO_PATTERN;
        tp_fit_decoders(is_named ? tp_job_output_format(job, NULL, NULL) : NULL, job->run);
        return true;
    }
    const tp_format *first = first_format(job, error);
    job->format = first ? tp_job_output_format(job, first, error) : NULL;
    if (!job->format || (!listing->routing.knows_formats &&
                         !tp_check_settings(options, &job->format, 1, &(uint64_t){0}, error)))
        return false;
    tp_fit_decoders(job->format, job->run);
    if (listing->target == TP_TO_FILE)
        return share_one_file(job, listing->output, frames, error);
    job->input.is_done = options->resume ? is_there : NULL;
    job->input.user = job;
    bool is_still =
        tp_is_image_job(&job->run->options) ? frames == 1 : job->input.container.frames == 1;
    is_still |= tp_may_be_alone(job);
    if (listing->target == TP_TO_PATTERN || !(is_still || job->format->holds_frames))
        return true;
    if (!is_still && options->shard_count)
        return tp_misuse(error, "%s: sharding needs a file for each frame; write to a pattern",
                         listing->output);
    job->shared_path = tp_listing_name(listing, 1, true, job->format, error);
    return job->shared_path && tp_make_folders_for(job->shared_path, error) &&
           share_one_file(job, job->shared_path, is_still ? 1 : frames, error);
}

bool tp_job_allow_whole_frames(tp_job *job, int divisor, int64_t frames, tp_error *error)
{
    bool in_turn = job->shared.path || job->listing->target == TP_TO_NOWHERE;
    return tp_scheduler_allow_whole_frames(&job->scheduler, divisor,
                                           in_turn  ? 1
                                           : frames ? frames
                                                    : INT64_MAX,
                                           error);
}

void tp_job_output_close(tp_job *job)
{
    tp_error error;
    if (job->shared.path && (job->scheduler.queue.made > 0 || job->is_begun) &&
        !job->scheduler.queue.error.failed && !tp_container_commit(&job->shared, &error)) {
        tp_error_prefix(&error, "%s", output_name(job->shared.path));
        tp_first_error_set(&job->scheduler.queue.error, &error);
    }
    if (job->format && job->scheduler.queue.made > 0 && !job->scheduler.queue.error.failed)
        tp_video_warn_of_extras(&job->input.container, &job->shared,
                                output_name(job->listing->output));
    tp_run_count(job->run, &job->run->stats.output_bytes, job->shared.bytes);
    tp_container_writer_close(&job->shared);
    if (job->shared.folder.is_reserved)
        tp_budget_release_images(&job->run->budget, TP_IN_MEMORY, job->shared.folder.memory);
    free(job->shared_path);
    tp_sidecars_close(&job->sidecars);
}

tp_origin tp_origin_of(const tp_input_frame *frame)
{
    const tp_decoder *decoder = &frame->decoder;
    return (tp_origin){.image = tp_desc_of(decoder),
                       .format = decoder->format,
                       .metadata = &decoder->metadata,
                       .entry = frame->entry,
                       .transform = TP_IDENTITY};
}

static bool open_own_file(const tp_job *job, tp_encoding *encoding, const tp_origin *origin,
                          int number, tp_error *error)
{
    const tp_format *format =
        job->format ? job->format : tp_job_output_format(job, origin->format, error);
    if (!format)
        return false;
    if (!origin->entry)
        encoding->path = tp_listing_name(job->listing, number, false, format, error);
    else if (!(encoding->path = strdup(origin->entry->output)))
        tp_no_memory(error);
    encoding->own_container = (tp_container_writer){.format = format,
                                                    .path = encoding->path,
                                                    .pending = &job->run->context->pending,
                                                    .observer = &job->run->observer,
                                                    .planned = 1};
    encoding->own_container.folder =
        request_folder(job, job->scheduler.codec_threads, job->run->budget.memory / 4);
    encoding->own_container.settings =
        tp_settings_for(&job->run->options, format, job->listing->routing.claimed);
    return encoding->path != NULL;
}

static bool choose_file(tp_job *job, tp_frame *frame, const tp_origin *origin, tp_error *error)
{
    if (job->listing->target == TP_TO_NOWHERE)
        return true;
    tp_encoding *encoding = frame->encoding = tp_alloc(1, sizeof *encoding, error);
    if (!encoding ||
        (!job->shared.path && !open_own_file(job, encoding, origin, frame->number, error)))
        return false;
    encoding->container = job->shared.path ? &job->shared : &encoding->own_container;
    encoding->name = output_name(encoding->container->path);
    const tp_format *own = origin->format;
    tp_error cause;
    if (job->listing->target == TP_TO_FOLDER && !job->run->options.format && own &&
        own->can_write && !own->can_write(&cause))
        tp_warn(&job->run->observer, "%s: it is written as JPEG, as %s", encoding->name,
                cause.message);
    return true;
}

static bool choose_layout(tp_run *run, const tp_encoding *encoding, const tp_origin *origin,
                          tp_graph_spec *spec, tp_error *error)
{
    const tp_image_desc *input = &origin->image;
    tp_image_desc *output = &spec->output;
    tp_options options = run->options;
    tp_format held = {0};
    if (encoding)
        held =
            tp_format_with_codec(encoding->container->format, encoding->container->settings.codec);
    bool marks_holes = input->has_mask || ((input->has_nodata || options.has_nodata) &&
                                           (!encoding || held.holds & TP_HOLDS_NODATA));
    marks_holes |= tp_fit_physical_depth(run, input, encoding ? &held : NULL, &options);
    spec->form = tp_form_for_fills(run->chain, origin->metadata);
    tp_layout seen = tp_wanted_layout(run->chain, spec, tp_seen(input), marks_holes);
    if (encoding && !tp_fit_output(input, &seen, origin->metadata, &held, encoding->name,
                                   &run->observer, &options, error))
        return false;
    tp_fit_result_nodata(run, input, encoding ? &held : NULL,
                         options.depth ? options.depth : seen.depth, &options);
    *output = tp_asked_output(&seen, &options);
    if (encoding && input->has_mask)
        tp_fit_mask(&held, encoding->name, run, output);
    if (!encoding && !output->has_nodata && input->has_nodata &&
        tp_is_sample(input->nodata, output->layout.depth)) {
        output->has_nodata = true;
        output->nodata = input->nodata;
    }
    return true;
}

/* How a video stores a frame depends on its size, which only a graph tells. */
static bool compile(tp_job *job, tp_frame *frame, const tp_origin *origin, const tp_chain *chain,
                    tp_graph_spec *spec, tp_error *error)
{
    tp_run *run = job->run;
    frame->compiled = tp_chain_cache_take(&run->cache, chain, spec, error);
    if (!frame->compiled)
        return origin->entry ? tp_fail_in(error, "%s", origin->entry->input) : false;
    const tp_layout *made = &frame->compiled->graph.made.layout;
    tp_yuv *yuv = &spec->output.yuv;
    tp_cicp cicp = job->video_cicp.primaries ? job->video_cicp : origin->metadata->cicp;
    if (frame->encoding)
        tp_container_choose_yuv(frame->encoding->container, made, &origin->image.yuv, cicp, yuv);
    else
        tp_store_as_target(run, made, spec);
    if (!yuv->bits)
        return true;
    tp_chain_cache_release(&run->cache, frame->compiled);
    spec->output.has_nodata = false;
    spec->from_yuv = origin->image.yuv.bits;
    tp_match_matrix(job, yuv);
    frame->compiled = tp_chain_cache_take(&run->cache, chain, spec, error);
    return frame->compiled != NULL;
}

static bool adapt_metadata(tp_run *run, tp_encoding *encoding, const tp_graph *graph,
                           const tp_origin *origin, tp_error *error)
{
    encoding->change = (tp_change){
        .from = tp_seen(&origin->image),
        .to = tp_seen(&graph->made),
        .transform = tp_transform_then(origin->transform, graph->transform),
        .same_samples = graph->copies && origin->metadata->orientation <= 1,
        .gain = graph->spec.raw ? 1
                                : tp_full_scale(graph->made.layout.depth) /
                                      tp_full_scale(origin->image.layout.depth),
        .strip = run->options.strip,
        .orientation = origin->metadata->orientation,
        .linear = graph->linear,
        .makes_grey = tp_true_facts(tp_graph_output(graph)->facts) & TP_GREY,
        .mixes_calibrations = origin->mixes_calibrations,
        .loses_offset = run->options.stack == TP_STACK_SUM || run->options.stack == TP_STACK_STDDEV,
        .rescales = tp_chain_rescales(run->chain, false),
    };
    if (graph->spec.part.width) {
        encoding->change.to.width = graph->whole[0];
        encoding->change.to.height = graph->whole[1];
    }
    tp_change_from_full_size(&encoding->change, origin->metadata);
    if (!tp_metadata_copy(&encoding->metadata, origin->metadata, error))
        return false;
    tp_text lost = {0};
    tp_metadata_adapt(&encoding->metadata, &encoding->change, &lost);
    if (lost.length)
        tp_warn(&run->observer, "%s: dropped, as it may no longer be true: %s", encoding->name,
                lost.data);
    bool told = !lost.failed;
    tp_text_free(&lost);
    encoding->metadata.has_nodata |= graph->made.has_nodata;
    encoding->metadata.nodata = graph->made.nodata;
    if (!graph->moves || graph->made.layout.depth != encoding->metadata.stored_depth)
        encoding->metadata.nodata_text = (tp_short_text){""};
    encoding->metadata.has_mask = graph->made.has_mask;
    const tp_item *palette =
        tp_metadata_find(&encoding->metadata, TP_ITEM_TIFF_TAG, TP_PALETTE_NAME);
    encoding->palette = palette ? (const uint16_t *)palette->data : NULL;
    return told || tp_no_memory(error);
}

int64_t tp_job_frame_index(const tp_job *job, int number)
{
    const tp_listing *listing = job->listing;
    if (!listing->is_batch)
        return number - 1 - job->input.first;
    size_t low = 0;
    for (size_t high = listing->count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (listing->entries[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return (int64_t)low;
}

bool tp_attach_file(tp_job *job, tp_frame *frame, const tp_origin *origin, const tp_chain *chain,
                    tp_graph_spec *spec, tp_error *error)
{
    tp_run *run = job->run;
    const tp_entry *entry = origin->entry ? origin->entry : job->listing->entries;
    spec->measures = run->measures;
    frame->path = entry->input;
    frame->order = entry->number;
    if (!choose_file(job, frame, origin, error) ||
        !choose_layout(run, frame->encoding, origin, spec, error) ||
        !tp_fit_physical_output(run, &origin->image, frame->encoding, spec, error) ||
        !tp_check_in_place(job, frame, origin, &spec->output, error)) {
        if (error->status == TP_USAGE) /* every frame would say the same */
            tp_queue_stop(&job->scheduler.queue, error);
        return false;
    }
    if (frame->encoding)
        tp_warn_of_colour_model(run, origin->metadata, origin->format,
                                frame->encoding->container->format, frame->encoding->name);
    tp_origin tagged = *origin;
    tp_metadata copy = {0};
    bool ok = tp_recolour(job, frame->encoding, &origin->image, &spec->output, &tagged.metadata,
                          &copy, error) &&
              (!frame->encoding || spec->raw ||
               tp_choose_curve(run, &origin->image, origin->metadata,
                               frame->encoding->container->format, &spec->output, error)) &&
              compile(job, frame, &tagged, chain, spec, error) &&
              (!frame->encoding ||
               (adapt_metadata(run, frame->encoding, &frame->compiled->graph, &tagged, error) &&
                tp_sidecars_follow(&job->sidecars, origin->entry, origin->format, frame->encoding,
                                   error)));
    if (ok)
        tp_find_screen_colours(run, frame, origin->metadata, tagged.metadata);
    tp_metadata_free(&copy);
    if (ok && job->is_begun && frame->encoding) {
        const int *whole = frame->compiled->graph.whole;
        frame->encoding->metadata.place = (tp_frame_place){
            tp_job_frame_index(job, frame->number), job->part.x, job->part.y, {whole[0], whole[1]}};
    }
    return ok;
}
