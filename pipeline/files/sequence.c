#include "pipeline/files/sequence.h"

#include "pipeline/core/units.h"
#include "pipeline/files/forecast.h"
#include "pipeline/files/mixture.h"
#include "pipeline/files/planes.h"
#include "pipeline/files/reduction.h"

#include "pipeline/files/uncounted.h"

#include <stdlib.h>
#include <string.h>

typedef struct sequence {
    tp_job *job;
    bool *nested;
    bool alone;               /* a pipe's first image runs as if no other followed */
    tp_thread_group others;   /* decode workers beside the caller's thread */
    tp_channel_label channel; /* of the first frame, if the chain remembers */
} sequence;

bool tp_is_nested(const tp_job *job, const tp_input_frame *input)
{
    const tp_chain *chain = job->run->chain;
    bool is_still = input->container.frames == 1;
    if (!input->entry || (is_still && (tp_chain_remembers(chain) || tp_chain_goes_along(chain))))
        return false;
    if (job->listing->target != TP_TO_FOLDER)
        return !is_still && job->run->nests;
    const tp_format *format = tp_job_output_format(job, input->container.format, NULL);
    return format && (is_still ? format->is_folder : format->holds_frames);
}

/* The first page of a file describes them all. That of a shared file is taken before any other. */
static bool describe_pages(tp_job *job, tp_frame *frame, tp_input_frame *input,
                           const tp_origin *origin, const tp_graph_spec *spec, tp_error *error)
{
    tp_output_pages pages = {.container = input->entry ? &input->container : &job->input.container,
                             .count = job->shared.path ? (int64_t)job->shared.planned : 1,
                             .first = input->decoder.index};
    if (job->shared.path &&
        job->input.container.is_video) /* it may end before the selection does */
        pages.count = 0;
    if (job->shared.path && job->format->is_folder && job->input.container.open_ended)
        pages.count = 0;
    if (input->entry && pages.count > 1) {
        tp_warn_of_lost_description(job, frame, pages.container);
        pages.container = NULL;
    }
    return job->is_begun || (job->shared.path && input->sequence > 0) ||
           tp_describe_pages(job, frame, &pages, origin, job->run->chain, spec, error);
}

static bool attach(tp_job *job, tp_frame *frame, tp_input_frame *input, tp_error *error)
{
    tp_input_frame_warn_of_the_rest(&job->input, input);
    tp_origin origin = tp_origin_of(input);
    tp_graph_spec spec = tp_spec_with_inputs(job->run, &origin.image, job->aux);
    spec.part = job->part;
    spec.has_neighbours = job->has_neighbours;
    if (!tp_read_units(job->run->chain, &input->decoder, &spec.units, error))
        return false;
    tp_reduce_input(job->run, &input->decoder, spec.sources);
    const tp_axes *axes = &input->decoder.container->axes;
    if (tp_is_hyperstack(axes))
        frame->plane =
            tp_plane_of_rank(axes, tp_rank_of_frame(axes, input->decoder.index)).at[TP_PLANE_C];
    frame->sources->decoder = &input->decoder;
    for (int i = 0; i < job->aux->count; i++)
        frame->sources[1 + i] = tp_aux_source(job->aux, i);
    if (!tp_convert_input(&job->run->colours, &input->decoder, spec.sources, error))
        return false;
    tp_note_mixture(job->run, &spec);
    return tp_attach_file(job, frame, &origin, job->run->chain, &spec, error) &&
           describe_pages(job, frame, input, &origin, &spec, error);
}

bool tp_describe_first_frame(tp_job *job, tp_frame_use *use, void *user, tp_error *error)
{
    int sources = 1 + job->aux->count;
    tp_input_frame input = {0};
    bool ended, ok = tp_job_input_take(&job->input, &input, job->run->options.threads, sources,
                                       &ended, error);
    tp_frame *frame =
        ok && !ended ? tp_frame_create(&job->scheduler.queue, sources, input.number) : NULL;
    ok = ok && tp_first_error_check(&job->scheduler.queue.error, error) &&
         (frame ? attach(job, frame, &input, error) && use(job, frame, user, error)
                : tp_fail(error, "there is no frame"));
    if (frame)
        tp_frame_destroy(frame);
    tp_input_frame_close(&job->input, &input);
    return ok;
}

bool tp_describe_frame(tp_job *job, tp_frame *frame, tp_input_frame *input, tp_error *error)
{
    if (!attach(job, frame, input, error))
        return false;
    if (!job->has_neighbours) /* whose source and output are not of one plane */
        tp_offload_choose(&job->scheduler.offloader, frame, TP_MAX(job->input.count, 0));
    tp_scheduler_size(&job->scheduler, frame, TP_MAX(job->input.count, 0));
    /* The devices open while a whole frame decodes. One that streams starts its decoders first, as
     * no thread starts while a driver is being loaded. */
    return frame->streams || tp_device_workers_start(&job->scheduler.devices, error);
}

static bool describe(sequence *s, tp_frame *frame, tp_input_frame *input, tp_error *error)
{
    if (s->nested && tp_is_nested(s->job, input)) {
        s->nested[input->sequence] = true;
        return true;
    }
    if (input->sequence == 0 && tp_chain_remembers(s->job->run->chain))
        s->channel = tp_channel_of(input);
    return tp_check_channel(input, &s->channel, error) &&
           tp_describe_frame(s->job, frame, input, error);
}

static void decode_frames(void *shared, int number);

/* The first frame goes alone: its size tells how to share the threads, and wrong usage shows. */
static void start_others(sequence *s)
{
    tp_job *job = s->job;
    tp_run *run = job->run;
    int64_t count = job->input.container.serial ? 1
                    : job->input.count < 0      ? INT64_MAX
                                                : job->input.count;
    int others = (int)TP_MIN(tp_budget_codecs(&run->budget, run->options.threads), count) - 1;
    if (others > 0 && !job->scheduler.queue.error.failed) /* with fewer threads it is only slower */
        tp_thread_group_start(&s->others, &run->context->threads, others, decode_frames, s, NULL);
}

/* A frame that waits for a device's decoder keeps its input after its worker has gone on. */
typedef struct held_input {
    tp_job_input *from;
    tp_input_frame frame;
} held_input;

static void close_input(void *input)
{
    held_input *held = input;
    tp_input_frame_close(held->from, &held->frame);
    free(held);
}

/* False when there are no more. */
static bool decode_frame(sequence *s, int worker)
{
    tp_job *job = s->job;
    int sources = 1 + job->aux->count, threads = job->scheduler.codec_threads;
    tp_error error;
    held_input *held = tp_alloc(1, sizeof *held, &error);
    if (!held) {
        tp_queue_stop(&job->scheduler.queue, &error);
        return false;
    }
    held->from = &job->input;
    tp_input_frame *input = &held->frame;
    bool ended, ok = tp_job_input_take(&job->input, input, threads, sources, &ended, &error);
    if (s->alone && !ended && input->number > 1) {
        s->alone = false;
        tp_end_alone(job);
    }
    tp_frame *frame = ended ? NULL : tp_frame_create(&job->scheduler.queue, sources, input->number);
    if (!frame) {
        close_input(held);
        return false;
    }
    frame->close_input = close_input;
    frame->input = held;
    if (!ok || !describe(s, frame, input, &error))
        tp_first_error_set(&frame->error, &error);
    tp_forecast_frame(job, frame, input);
    frame->sources->track = worker * threads;
    if (input->sequence == 0)
        start_others(s);
    tp_scheduler_submit(&job->scheduler, frame, input->sequence);
    return true;
}

static void decode_frames(void *shared, int number)
{
    while (decode_frame(shared, number + 1))
        continue;
}

/* Tells the device's worker which frame each one follows, if the chain remembers. */
static bool choose_history(tp_job *job, bool is_nested_job, tp_error *error)
{
    tp_run *run = job->run;
    const tp_container *container = &job->input.container;
    tp_device_workers *workers = &job->scheduler.devices;
    if (!is_nested_job)
        run->has_several_files = job->listing->count > 1;
    if (!tp_is_hyperstack(&container->axes) || !tp_chain_remembers(run->chain))
        return true;
    /* With the number of frames, these tell the sizes, their order and the first channel. */
    const tp_axes *axes = &container->axes;
    int steps[TP_AXES + 1] = {[TP_AXES] =
                                  tp_plane_of_rank(axes, tp_rank_of_frame(axes, 0)).at[TP_PLANE_C]};
    for (int axis = 0; axis < TP_AXES; axis++)
        steps[axis] = axes->size[axis] > 1 ? tp_axis_stride(axes, axis) : 0;
    /* The files of a folder are the third axis, unless the options name one that each file has. */
    tp_plane_axis named = run->options.along == TP_ALONG_Z ? TP_PLANE_Z : TP_PLANE_T;
    if (!run->has_several_files ||
        (run->options.along && tp_axis_varies(&container->axes, container->frames, named))) {
        workers->axes = &container->axes;
        return tp_choose_third_axis(&run->options, container, job->input.name, &workers->along,
                                    error);
    }
    if (run->history.tracks && (run->history.track_count != container->frames ||
                                memcmp(run->history_steps, steps, sizeof steps) != 0))
        return tp_fail(error,
                       "%s: its channels, depths or times differ from those of the file before, "
                       "which the chain remembers; name an axis to go along in each file",
                       job->input.name);
    memcpy(run->history_steps, steps, sizeof steps);
    workers->planes = (int)container->frames;
    workers->history = run->history;
    run->history = (tp_history){0};
    return true;
}

void tp_run_sequence(tp_job *job, bool *nested)
{
    tp_run *run = job->run;
    sequence s = {.job = job, .nested = nested};
    tp_forecast_job(job);
    tp_error error;
    bool ok = choose_history(job, !nested, &error) &&
              tp_job_output_open(job, TP_MAX(job->input.count, 0), &error);
    int64_t count = TP_MAX(job->input.count, 0);
    /* A batch of one may turn out to be a video. A nested job leaves the count as its batch set it.
     */
    if (nested)
        run->frames = count == 1 && job->listing->is_batch &&
                              (job->listing->target == TP_TO_FOLDER || run->nests)
                          ? 2
                          : count;
    if (ok && job->listing->is_batch)
        tp_judge_mixture(run, job->listing);
    s.alone = tp_may_be_alone(job) && count != 1;
    ok = ok && (!s.alone || tp_begin_alone(job, &error));
    if (ok && (s.alone || run->frames == 1 ||
               (tp_aux_inputs_load(job->aux, run, &error) &&
                tp_job_allow_whole_frames(job, 2, count, &error))))
        decode_frames(&s, -1);
    else
        tp_queue_stop(&job->scheduler.queue, &error);
    tp_thread_group_join(&s.others);
}
