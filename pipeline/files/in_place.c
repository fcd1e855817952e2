#include "pipeline/files/in_place.h"

#include "formats/metadata/geotiff.h"
#include "formats/metadata/ifd.h"
#include "formats/video/video.h"
#include "pipeline/core/encoding.h"
#include "pipeline/files/survey.h"
#include "pipeline/paths/clashes.h"

static bool refuse_frames(const char *path, const char *why, tp_error *error)
{
    return tp_misuse(error,
                     "%s: replacing it would lose some of its frames, as %s; write to another name",
                     path, why);
}

static bool refuse_loss(const tp_container_writer *file, const char *lost, const char *other_way,
                        tp_error *error)
{
    return tp_misuse(
        error, "%s: replacing it with this %s file would lose its %s; write to another name%s",
        file->path, file->format->name, lost, other_way);
}

static bool check_bands(const tp_job *job, const tp_container_writer *file, const tp_layout *old,
                        const tp_layout *new, tp_error *error)
{
    const char *lost = old->bands > new->bands                   ? "further bands"
                       : tp_has_alpha(old) && !tp_has_alpha(new) ? "alpha"
                       : old->channels > 2 && new->channels <= 2 ? "colour"
                                                                 : NULL;
    return !lost || job->run->options.channels ||
           refuse_loss(file, lost, ", or state the channels to keep", error);
}

/* A world file holds an affine transform, but none of these. */
static bool needs_geotiff(const tp_metadata *metadata)
{
    return tp_find_tiff_tag(metadata, TP_TAG_GEO_KEYS) || tp_find_tiff_tag(metadata, TP_TAG_RPC) ||
           (tp_find_tiff_tag(metadata, TP_TAG_TIE_POINTS) &&
            !tp_geotiff_affine(metadata, &(tp_affine){0}));
}

/* For an output that replaces the file that `origin` comes from. */
static bool check_contents(const tp_job *job, const tp_container_writer *file,
                           const tp_origin *origin, const tp_image_desc *output, tp_error *error)
{
    const tp_options *options = &job->run->options;
    const char *model = origin->metadata->converted_model;
    if (model && !options->channels && !options->profile)
        return tp_misuse(error,
                         "%s: replacing it would turn its %s samples into RGB; write to another "
                         "name, or state the channels",
                         file->path, model);
    if (origin->image.has_mask && !output->has_mask && !output->masks_alpha && !options->channels)
        return refuse_loss(file, "mask", ", or state the channels to keep", error);
    if (needs_geotiff(origin->metadata) && !(file->format->holds & 1U << TP_ITEM_TIFF_TAG))
        return refuse_loss(file, "georeferencing", "", error);
    return options->stack || !tp_video_loses_sound(&job->input.container, file) ||
           refuse_loss(file, "sound", options->fps[0] ? ", or keep the frame rate" : "", error);
}

/* Why the frames that are read of the job's one file do not all reach the output; else NULL. */
static const char *why_frames_part(const tp_job *job, const tp_container_writer *file)
{
    const tp_options *options = &job->run->options;
    if (options->stack)
        return NULL;
    if (options->iterate)
        return "iterating takes one image";
    if (!job->shared.path)
        return "each frame gets a file of its own";
    return file->format->holds_frames ? NULL : "the output's format holds one image";
}

/* For an output that replaces the job's one file. */
static bool check_own_frames(const tp_job *job, const tp_container_writer *file, tp_error *error)
{
    const tp_job_input *input = &job->input;
    const char *why = why_frames_part(job, file);
    if (!why && input->first == 0 && input->end == INT64_MAX)
        return true;
    int64_t frames = input->container.frames;
    if (!frames && input->first == 0 && !tp_count_frames(job->run, file->path, &frames, error))
        return tp_fail_in(error, "%s", file->path);
    return (input->first == 0 && input->end >= frames && (!why || frames == 1)) ||
           refuse_frames(file->path, why ? why : "not all of them are selected", error);
}

/* For one that replaces a file of a batch or a second image. Those give one frame. */
static bool check_other_file(const tp_job *job, const tp_container_writer *file,
                             const tp_layout *new, tp_error *error)
{
    tp_survey survey;
    tp_layout old;
    bool ok = tp_survey_open(&survey, job->run, file->path, error) &&
              tp_survey_count(&survey, error) && tp_survey_layout(&survey, &old, error);
    int64_t frames = survey.container.frames;
    tp_survey_close(&survey);
    if (!ok)
        return tp_fail_in(error, "%s", file->path);
    return (frames == 1 || refuse_frames(file->path, "only the first is used", error)) &&
           check_bands(job, file, &old, new, error);
}

static bool is_own_file(const tp_job *job, const char *path)
{
    const struct stat *own = &job->input.container.status;
    struct stat status;
    return !job->listing->is_batch && stat(path, &status) == 0 && status.st_dev == own->st_dev &&
           status.st_ino == own->st_ino;
}

bool tp_check_in_place(const tp_job *job, const tp_frame *frame, const tp_origin *origin,
                       const tp_image_desc *output, tp_error *error)
{
    const tp_listing *listing = job->listing;
    const tp_container_writer *file = frame->encoding ? frame->encoding->container : NULL;
    if (!job->run->options.in_place || !file || !tp_is_input(listing, file->path))
        return true;
    /* What holds for a whole file is checked at its first frame, as counting may take long. */
    int first = listing->is_batch ? listing->entries->number : (int)job->input.first + 1;
    bool is_later =
        job->shared.path && !tp_is_image_job(&job->run->options) && frame->number != first;
    tp_layout old = tp_seen(&origin->image), new = tp_seen(output);
    bool is_own = is_own_file(job, file->path);
    bool ok = is_own ? (is_later || check_own_frames(job, file, error)) &&
                           check_bands(job, file, &old, &new, error)
                     : is_later || check_other_file(job, file, &new, error);
    if (ok && (is_own || (origin->entry && tp_is_same_place(origin->entry->input, file->path))))
        ok = check_contents(job, file, origin, output, error);
    if (!ok && listing->entries->output && error->status == TP_USAGE)
        error->status = TP_FAILED; /* a batch's file fails alone */
    return ok;
}

bool tp_check_pattern_in_place(tp_run *run, const tp_listing *listing, tp_error *error)
{
    if (!run->options.in_place || listing->target != TP_TO_PATTERN)
        return true;
    for (size_t i = 0; i < listing->count; i++) {
        const char *path = listing->entries[i].output;
        int64_t frames;
        tp_error damage; /* a file that cannot be read fails in its turn */
        if (path && tp_is_input(listing, path) && tp_count_frames(run, path, &frames, &damage) &&
            frames != 1)
            return tp_misuse(error,
                             "%s: replacing it would lose some of its frames, as a pattern takes "
                             "only the first of each file; make the output a folder",
                             path);
    }
    return true;
}
