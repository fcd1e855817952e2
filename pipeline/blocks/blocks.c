#include "pipeline/blocks/blocks.h"

#include "formats/png/png.h"
#include "pipeline/blocks/columns.h"
#include "pipeline/blocks/needs.h"
#include "pipeline/blocks/record.h"
#include "pipeline/core/encoding.h"
#include "pipeline/files/forecast.h"
#include "pipeline/files/output.h"
#include "pipeline/files/sequence.h"
#include "pipeline/paths/clashes.h"

typedef struct blocks {
    tp_job *job;
    bool *nested;
    bool resumes;
    tp_needs needs;
    tp_rect *column; /* the needs of the one in progress */
    tp_layout input; /* of the first frame */
} blocks;

static bool reads_pipe(const tp_job *job)
{
    const char *path = job->listing->entries->input;
    return strcmp(path, "-") == 0 || tp_is_stream(path);
}

bool tp_runs_in_blocks(const tp_job *job)
{
    const tp_listing *listing = job->listing;
    const tp_options *options = &job->run->options;
    if (listing->count == 0 || tp_is_image_job(options) ||
        (listing->target != TP_TO_FILE && (listing->target != TP_TO_FOLDER || listing->is_batch)))
        return false;
    const tp_format *format = tp_job_output_format(
        job, listing->is_batch ? &tp_png_format : job->input.container.format, NULL);
    return format && format->is_folder &&
           (!reads_pipe(job) || options->resume || options->shard_count);
}

/* ---- Planning ---- */

static bool open_input_again(const blocks *b, tp_error *error)
{
    tp_job *job = b->job;
    tp_context_watch(job->run->context, NULL, NULL); /* a cancel would stop the closed one */
    tp_job_input_close(&job->input);
    return tp_job_input_open(&job->input, job->run, job->listing, b->nested != NULL, error);
}

static bool begin_store(tp_job *job, tp_frame *first, void *user, tp_error *error)
{
    blocks *b = user;
    const tp_decoder *decoder = first->sources->decoder;
    tp_folder_request *request = &job->shared.folder;
    if ((b->resumes || b->needs.shard_count) && tp_is_input(job->listing, job->shared.path))
        return tp_misuse(error, "%s: it is also an input, so resuming cannot tell if it is done",
                         job->shared.path);
    tp_record_job(job, request);
    request->resumes = b->resumes;
    request->is_shard = b->needs.shard_count > 0;
    memcpy(request->input_chunk, decoder->container->chunk, sizeof request->input_chunk);
    memcpy(request->input_shard, decoder->container->shard, sizeof request->input_shard);
    b->input = tp_seen(first->compiled->graph.spec.sources);
    if (!tp_encoding_open(job->run, first, error))
        return false;
    tp_choose_column(job, first, b->needs.column);
    job->is_begun = true;
    return true;
}

static void look_at_first_frame(tp_job *job, bool *nested)
{
    (void)nested;
    tp_error error;
    void *user = job->input.user;
    if (!tp_job_output_open(job, TP_MAX(job->input.count, 0), &error) ||
        !tp_describe_first_frame(job, begin_store, user, &error))
        tp_queue_stop(&job->scheduler.queue, &error);
}

/* A video is divided by its frames, so they are counted. */
static bool close_open_end(blocks *b, tp_error *error)
{
    tp_job_input *input = &b->job->input;
    if (!open_input_again(b, error))
        return false;
    if (!tp_container_count(&input->container, error))
        return tp_fail_in(error, "%s", input->name);
    tp_zarr_writer_of(&b->job->shared)->image.size.at[TP_ZARR_T] =
        (int)(TP_MIN(input->end, input->container.frames) - input->first);
    return true;
}

/* ---- Running ---- */

static bool same_rect(tp_rect a, tp_rect b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static bool is_done(void *user, int number)
{
    const blocks *b = user;
    int64_t slab = tp_slab_of(&b->needs, tp_job_frame_index(b->job, number));
    tp_rect part = b->job->part;
    if (!part.width)
        part = tp_whole_rect(&tp_zarr_writer_of(&b->job->shared)->layout);
    return slab < b->needs.slab_count && !same_rect(b->column[slab], part);
}

/* Makes that rectangle of every slab that needs it in the column, and takes it off their needs. */
static bool run_rect(blocks *b, tp_rect rect, tp_job_scheduling *schedule, tp_job_work *make_frames,
                     tp_error *error)
{
    tp_job *job = b->job;
    const tp_layout *whole = &tp_zarr_writer_of(&job->shared)->layout;
    job->part = same_rect(rect, tp_whole_rect(whole)) ? (tp_rect){0} : rect;
    if (!open_input_again(b, error))
        return false;
    job->input.is_done = is_done;
    job->input.user = b;
    schedule(job, b->nested, make_frames);
    for (int64_t slab = 0; slab < b->needs.slab_count; slab++) {
        if (same_rect(b->column[slab], rect))
            b->column[slab] = (tp_rect){0};
    }
    return tp_first_error_check(&job->scheduler.queue.error, error);
}

static bool run_columns(blocks *b, tp_job_scheduling *schedule, tp_job_work *make_frames,
                        tp_error *error)
{
    tp_job *job = b->job;
    const tp_needs *needs = &b->needs;
    const tp_layout whole = tp_zarr_writer_of(&job->shared)->layout;
    if (!tp_needs_find(&b->needs, error))
        return tp_fail_in(error, "%s", job->shared.path);
    tp_forecast_blocks(job, &b->input, needs->pixels, !b->nested);
    bool ok = needs->column_count == 1 || tp_aux_inputs_load(job->aux, job->run, error);
    for (int64_t i = 0; ok && i < needs->column_count * needs->slab_count; i++) {
        b->column = needs->rects + i / needs->slab_count * needs->slab_count;
        ok = !needs->rects[i].width || run_rect(b, needs->rects[i], schedule, make_frames, error);
    }
    job->scheduler.queue.made = needs->made;
    job->input.skipped = needs->skipped;
    job->run->stats.input = b->input;
    job->run->stats.output = whole;
    return ok;
}

static bool run(blocks *b, tp_job_scheduling *schedule, tp_job_work *make_frames, tp_error *error)
{
    tp_job *job = b->job;
    bool is_parted = b->resumes || b->needs.shard_count;
    if (reads_pipe(job))
        return tp_misuse(error,
                         "a store cannot be %s from a pipe, as nothing tells that the input is "
                         "the same each time",
                         b->resumes ? "resumed" : "sharded");
    if (b->needs.shard_count && !open_input_again(b, error))
        return false;
    job->input.user = b;
    schedule(job, b->nested, look_at_first_frame);
    if (!tp_first_error_check(&job->scheduler.queue.error, error))
        return false;
    if (!job->shared.volume.is_open_ended || is_parted)
        return (!job->shared.volume.is_open_ended || close_open_end(b, error)) &&
               run_columns(b, schedule, make_frames, error);
    if (!open_input_again(b, error))
        return false;
    schedule(job, b->nested, make_frames);
    return true;
}

/* The files of a batch have been sharded already. */
void tp_run_blocks(tp_job *job, bool *nested, tp_job_scheduling *schedule, tp_job_work *make_frames)
{
    tp_options *options = &job->run->options;
    const int shard_count = options->shard_count, shard = options->shard;
    blocks b = {job, nested, options->resume,
                .needs = {&job->shared, .shard = shard, .shard_count = nested ? shard_count : 0}};
    options->resume = false;
    options->shard = options->shard_count = 0;
    tp_error error;
    if (!run(&b, schedule, make_frames, &error))
        tp_first_error_set(&job->scheduler.queue.error, &error);
    tp_needs_free(&b.needs);
    options->resume = b.resumes;
    options->shard = shard;
    options->shard_count = shard_count;
}
