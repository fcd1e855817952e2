#include "pipeline/files/uncounted.h"

#include "formats/common/series.h"

#include <stdlib.h>
#include <unistd.h>

static bool is_only_frame(tp_job_input *input, bool *only, tp_error *error)
{
    bool ended = false;
    for (; input->position < input->first && !ended; input->position += !ended) {
        if (!tp_container_next(&input->container, NULL, &ended, error))
            return false;
    }
    *only = ended; /* taking the frame will say that there is none */
    return ended || tp_container_is_at_last(&input->container, only, error);
}

bool tp_narrow_uncounted(tp_job_input *input, bool *narrowed, tp_error *error)
{
    const tp_container *container = &input->container;
    *narrowed = input->is_narrowed = container->open_ended;
    if (container->is_video && container->frames == 0 && !is_only_frame(input, narrowed, error))
        return tp_fail_in(error, "%s", input->name);
    if (*narrowed) {
        input->end = input->first + 1;
        input->count = 1;
    }
    return true;
}

void tp_warn_of_unread_images(tp_job *job)
{
    const double patience = 2; /* seconds; the writer may be waiting for this job to end */
    tp_job_input *input = &job->input;
    bool is_shard = job->run->options.shard_count > 0;
    if (job->scheduler.queue.error.failed)
        return;
    if (input->container.open_ended && (input->is_narrowed || is_shard) &&
        tp_series_has_more(&input->container, patience))
        tp_warn(&job->run->observer, "%s: only the first of its images is used; %s", input->name,
                is_shard ? "sharding needs their number, which a pipe does not tell"
                : job->run->options.iterate ? "select a frame to use another"
                                            : "a pattern such as f%04d.png takes all");
    for (int i = 0; i < job->aux->count; i++) {
        struct tp_aux_input *aux = &job->aux->inputs[i];
        if (aux->container.open_ended && tp_series_has_more(&aux->container, patience))
            tp_warn(&job->run->observer, "%s: only the first of its images is read",
                    aux->decoder.name);
    }
}

bool tp_takes_series(const tp_job *job, const char *path)
{
    return job->input.container.is_series && !tp_is_image_job(&job->run->options) &&
           tp_is_stream(path);
}

bool tp_may_be_alone(const tp_job *job)
{
    return job->input.container.open_ended && job->input.first == 0 && !job->has_neighbours &&
           !tp_is_image_job(&job->run->options);
}

bool tp_begin_alone(tp_job *job, tp_error *error)
{
    tp_run *run = job->run;
    run->frames = tp_chain_remembers(run->chain) ? 0 : 1;
    /* A second image that streams cannot serve another frame, so it does that only if it must. */
    uint64_t bytes = 0;
    for (int i = 0; i < job->aux->count; i++)
        bytes += tp_image_bytes(&job->aux->inputs[i].image.layout) +
                 job->aux->inputs[i].decoder.held_bytes;
    return bytes > run->budget.memory / 4 || tp_aux_inputs_load(job->aux, run, error);
}

static bool copy_draft(const tp_output *draft, tp_output *copy, tp_error *error)
{
    while (copy->written < draft->written) {
        char block[64 * TP_KIB];
        ssize_t got = pread(draft->fd, block, sizeof block, (off_t)copy->written);
        if (got <= 0)
            return tp_fail(error, "cannot read back what was written");
        if (!tp_output_write(copy, block, (size_t)got, error))
            return false;
    }
    return tp_output_commit(copy, error);
}

/* In a folder the first image was begun under a name without a number. */
static bool number_first_output(tp_job *job, tp_error *error)
{
    const tp_output *draft = job->shared.state->output;
    char *path = tp_listing_name(job->listing, 1, false, job->format, error);
    if (!path)
        return false;
    tp_output *copy = tp_output_open(path, job->shared.pending, error);
    bool ok = (copy && copy_draft(draft, copy, error)) || tp_fail_in(error, "%s", path);
    tp_run_count(job->run, &job->run->stats.output_bytes, ok ? draft->written : 0);
    tp_output_close(copy);
    free(path);
    return ok;
}

static bool become_sequence(tp_job *job, tp_error *error)
{
    tp_run *run = job->run;
    if (job->aux->count > 0 && !job->aux->inputs->storage)
        return tp_fail(error,
                       "%s: a second image is needed for every frame, so with images from a pipe "
                       "it must fit a quarter of the memory limit, which is %s",
                       job->aux->inputs->decoder.name, tp_size_text(run->budget.memory).text);
    if (job->shared_path && !job->format->holds_frames) {
        if (job->shared.state && !number_first_output(job, error))
            return false;
        tp_container_writer_close(&job->shared);
        free(job->shared_path);
        job->shared.path = job->shared_path = NULL;
    }
    run->frames = 0;
    bool in_turn = job->shared.path || job->listing->target == TP_TO_NOWHERE;
    return tp_scheduler_allow_whole_frames(&job->scheduler, 2, in_turn ? 1 : INT64_MAX, error);
}

void tp_end_alone(tp_job *job)
{
    tp_frame_queue *queue = &job->scheduler.queue;
    tp_error error;
    if (!queue->error.failed && !become_sequence(job, &error))
        tp_queue_stop(queue, &error);
}
