#include "pipeline/files/forecast.h"

#include "pipeline/core/decoding.h"

/* A file of any size takes about as long as a few more kilobytes would. */
static double size_of(const tp_entry *entry)
{
    struct stat status;
    return 4 * TP_KIB + (stat(entry->input, &status) == 0 ? (double)status.st_size : 0);
}

void tp_forecast_job(const tp_job *job)
{
    if (!job->run->options.on_progress || !job->listing->is_batch || job->has_total)
        return;
    tp_workload batch = {0};
    for (size_t i = 0; i < job->listing->count; i++)
        batch.unopened +=
            job->listing->entries[i].is_neighbour ? 0 : size_of(&job->listing->entries[i]);
    tp_revise_total(&job->run->observer, batch, 0);
}

static double frames_in(const tp_container *container)
{
    return (double)TP_MAX(container->frames ? container->frames : container->estimate, 1);
}

void tp_forecast_blocks(tp_job *job, const tp_layout *input, uint64_t pixels, bool was_deferred)
{
    double taken = (double)tp_image_pixels(input) * frames_in(&job->input.container);
    job->has_total = true;
    tp_revise_total(&job->run->observer,
                    (tp_workload){(double)pixels, taken, .deferred = was_deferred ? -taken : 0}, 0);
}

/* How many frames of the one file follow this one; negative if nothing tells. */
static double frames_after(const tp_job_input *file, const tp_input_frame *input)
{
    int64_t count = tp_job_input_estimate(file);
    return count > 0 ? (double)TP_MAX(count - (input->number - file->first), 0) : -1;
}

void tp_forecast_frame(const tp_job *job, tp_frame *frame, const tp_input_frame *input)
{
    bool is_sound = !frame->error.failed;
    frame->progress_weight = is_sound && frame->compiled;
    if (!job->run->options.on_progress || job->has_total)
        return;
    tp_workload change = {0};
    if (input->entry) {
        change.unopened = -size_of(input->entry);
        change.opened = is_sound ? -change.unopened : 0;
    }
    if (is_sound) {
        tp_image_desc image = tp_desc_of(&input->decoder);
        tp_layout seen = tp_seen(&image);
        double pixels = (double)tp_image_pixels(&seen);
        if (frame->compiled) {
            tp_layout made = tp_seen(&frame->compiled->graph.made);
            change.made = (double)tp_image_pixels(&made);
            change.taken = pixels;
        } else {
            change.deferred = pixels * frames_in(&input->container);
        }
        if (!input->entry && input->sequence == 0) /* a deferred file's turn has come */
            change.deferred = -pixels * frames_in(&job->input.container);
    }
    tp_revise_total(&job->run->observer, change,
                    input->entry ? 0 : change.made * frames_after(&job->input, input));
}
