/* Runs on arrays: each of their planes is a frame of one stream. */
#include "kernels/measuring.h"
#include "pipeline/memory/boxes.h"

#include <stdlib.h>

typedef struct array_job {
    tp_stream *stream;
    tp_array input, output;
    bool has_output; /* in the pass in progress */
    tp_box box;      /* the planes of that pass */
    tp_dimension along;
    int delay;
    int at[3]; /* the track in progress */
} array_job;

static uint64_t index_of(const tp_array *array, const int at[3])
{
    return ((uint64_t)at[0] * (uint64_t)array->planes[1] + (uint64_t)at[1]) *
               (uint64_t)array->planes[2] +
           (uint64_t)at[2];
}

static tp_memory_plane find_plane(const void *user, int place)
{
    const array_job *job = user;
    int at[3] = {job->at[0], job->at[1], job->at[2]};
    at[job->along] = place;
    return (tp_memory_plane){
        tp_array_plane(&job->input, at), tp_array_plane(&job->output, at), job->has_output,
        tp_stream_number(job->stream, index_of(&job->input, at)), at[TP_DIMENSION_C]};
}

/* Moves on to the box's next plane along the dimensions that have a bit. False after the last,
 * which leaves `at` at the first again. */
static bool advance(int at[3], const tp_box *box, unsigned dimensions)
{
    for (int d = TP_DIMENSION_C; d >= 0; d--) {
        if (dimensions >> d & 1 && ++at[d] < box->start[d] + box->count[d])
            return true;
        at[d] = dimensions >> d & 1 ? box->start[d] : at[d];
    }
    return false;
}

/* Stacks the planes that the options combine with the current one, or iterates that. */
static bool push_image(array_job *job, tp_error *error)
{
    tp_stream *stream = job->stream;
    const unsigned stacked = tp_stacked_dimensions(&stream->run.options);
    tp_image *layers = NULL, output = tp_array_plane(&job->output, job->at);
    size_t count = 0;
    stream->pushed = index_of(&job->input, job->at);
    do {
        tp_image *more = tp_grow(layers, count, sizeof *layers, error);
        if (!more) {
            free(layers);
            return false;
        }
        layers = more;
        layers[count++] = tp_array_plane(&job->input, job->at);
    } while (advance(job->at, &job->box, stacked));
    bool ok = tp_stream_push_layers(stream, layers, count, job->has_output ? &output : NULL, error);
    free(layers);
    return ok;
}

static bool push_planes(array_job *job, tp_error *error)
{
    tp_stream *stream = job->stream;
    const tp_options *options = &stream->run.options;
    const bool is_image_job = options->stack || options->iterate;
    const unsigned together = is_image_job             ? tp_stacked_dimensions(options)
                              : stream->has_neighbours ? 1U << job->along
                                                       : 0;
    const int first = job->box.start[job->along];
    const tp_memory_track track = {job->input.planes[job->along], first,
                                   first + job->box.count[job->along], find_plane, job};
    memcpy(job->at, job->box.start, sizeof job->at);
    bool ok;
    do {
        const tp_memory_plane plane = find_plane(job, job->at[job->along]);
        ok = is_image_job             ? push_image(job, error)
             : stream->has_neighbours ? tp_stream_push_track(stream, &track, job->delay, error)
                                      : tp_stream_push_plane(stream, &plane, error);
    } while (ok && advance(job->at, &job->box, ~together));
    return ok;
}

/* A pass over all of a whole input that only counts. */
static bool count_all(void *shared, tp_error *error)
{
    array_job job = *(const array_job *)shared;
    job.has_output = false;
    job.box = job.input.box;
    return push_planes(&job, error) && tp_stream_end_pass(job.stream, error);
}

/* The planes of each channel are pooled, as those of a file are. */
static bool measure(array_job *job, bool pools, tp_error *error)
{
    tp_run *run = &job->stream->run;
    run->measures = pools ? TP_MEASURES_ALL : TP_MEASURES_FRAME;
    bool ok = !pools
                  ? count_all(job, error)
                  : tp_run_rounds(run, TP_RESULT_ASKER, count_all, job, error) &&
                        tp_measurements_add(&run->measurements, &run->statistics, NULL, 0, error);
    run->measures = TP_MEASURES_NOTHING;
    tp_measurements_tell(&run->measurements, ok ? &run->observer : NULL);
    return ok;
}

static int64_t count_planes(const tp_box *box)
{
    return (int64_t)box->count[0] * box->count[1] * box->count[2];
}

/* Sets the stream up for the job's box, and checks that the input has what that needs. */
static bool take_box(array_job *job, int round, const tp_layout *sides, tp_error *error)
{
    tp_stream *stream = job->stream;
    tp_run *run = &stream->run;
    tp_box needed;
    if (!tp_stream_take_box(stream, &job->input, round, &job->box, sides, error))
        return false;
    /* A chain that remembers has nothing to remember without neighbours. */
    run->frames = stream->has_neighbours           ? 0
                  : tp_chain_remembers(run->chain) ? 1
                                                   : count_planes(&job->box);
    job->delay = tp_chain_halo_z(run->chain);
    if (round == 0)
        return true;
    if (!tp_stream_needs(stream, &job->input, &job->box, &needed, &job->delay, error))
        return false;
    const tp_box *held = &job->input.box;
    for (int d = 0; d < TP_DIMENSIONS; d++) {
        if (needed.start[d] < held->start[d] ||
            needed.start[d] + needed.count[d] > held->start[d] + held->count[d])
            return tp_misuse(
                error, "the input's box lacks some of the %d from %d that are needed along %c",
                needed.count[d], needed.start[d], "tzcyx"[d]);
    }
    return true;
}

static bool read_output(array_job *job, const tp_array *given, tp_error *error)
{
    tp_run *run = &job->stream->run;
    if (!given)
        return run->options.on_measure ||
               tp_misuse(error, "there is no output, and nothing is measured");
    if (!tp_array_read(&job->output, given, error))
        return false;
    for (int d = 0; d < TP_DIMENSION_Y; d++) {
        const int planes = tp_stacked_dimensions(&run->options) >> d & 1 ? 1 : job->input.planes[d];
        if (job->output.planes[d] != planes)
            return tp_misuse(error, "the chain makes %d planes along %c, but the output has %d",
                             planes, "tzc"[d], job -> output.planes[d]);
    }
    return job->has_output = true;
}

typedef struct touching {
    const tp_array *output;
    int threads;
} touching;

static void touch_pages(void *shared, int number)
{
    const size_t page = 4 * TP_KIB;
    const touching *all = shared;
    const tp_box *box = &all->output->box;
    const int64_t rows = box->count[TP_DIMENSION_Y], total = count_planes(box) * rows;
    for (int64_t row = total * number / all->threads; row < total * (number + 1) / all->threads;
         row++) {
        int at[3];
        for (int64_t d = TP_DIMENSION_C, plane = row / rows; d >= 0; plane /= box->count[d--])
            at[d] = box->start[d] + (int)(plane % box->count[d]);
        const tp_image image = tp_array_plane(all->output, at);
        const tp_store store = tp_store_of(&image, TP_IN_MEMORY);
        volatile uint8_t *bytes = tp_store_row(&store, (int)(row % rows));
        for (size_t i = 0; i < tp_row_bytes(&image.layout); i += page)
            bytes[i] = 0;
    }
}

/* A new array has no pages yet, and the one thread that fills it would wait for each in turn. */
static void prepare_output(tp_run *run, const tp_array *output)
{
    const uint64_t bytes_a_thread = 4 * TP_MIB;
    const tp_image first = tp_array_plane(output, output->box.start);
    const uint64_t bytes = tp_image_bytes(&first.layout) * (uint64_t)count_planes(&output->box);
    touching all = {output, (int)TP_MIN(bytes / bytes_a_thread, (uint64_t)run->options.threads)};
    if (all.threads > 1 && first.pixels &&
        (!first.stride || first.stride >= tp_row_bytes(&first.layout)))
        tp_run_parallel(&run->context->threads, all.threads, touch_pages, &all);
}

static bool run_array(array_job *job, const tp_array *output, tp_error *error)
{
    tp_run *run = &job->stream->run;
    const tp_options *options = &run->options;
    const bool is_whole = tp_array_is_whole(&job->input),
               is_image_job = options->stack || options->iterate;
    if (!read_output(job, output, error))
        return false;
    if ((is_image_job && output && !tp_array_is_whole(&job->output)) ||
        (!is_whole && (is_image_job || options->on_measure)))
        return tp_misuse(error, "stacking, iterating and measuring need the whole array");
    job->box = job->input.box;
    const bool has_several = count_planes(&job->box) > 1 && !is_image_job;
    if (is_whole && !is_image_job && !take_box(job, 0, &job->input.layout, error))
        return false;
    if ((is_whole && has_several && !tp_run_share_statistics(run, count_all, job, error)) ||
        (options->on_measure && !measure(job, has_several, error)))
        return false;
    if (!output || is_image_job)
        return !output || push_planes(job, error);
    job->box = job->output.box;
    prepare_output(run, &job->output);
    tp_expect(&run->observer, (uint64_t)count_planes(&job->box) *
                                  (uint64_t)job->box.count[TP_DIMENSION_Y] *
                                  (uint64_t)job->box.count[TP_DIMENSION_X]);
    return take_box(job, is_whole ? 0 : TP_ALL_COUNTED, &job->output.layout, error) &&
           push_planes(job, error);
}

/* End it even if this fails. */
static bool begin(array_job *job, tp_context *context, const tp_chain *chain, const tp_array *input,
                  const tp_options *options, tp_error *error)
{
    *job = (array_job){.stream = tp_stream_begin(context, chain, options, error)};
    if (!job->stream)
        return false;
    tp_run *run = &job->stream->run;
    if (!tp_first_error_check(&run->error, error))
        return false;
    run->keeps_compiled = true;
    tp_chain_cache_hand_over(&context->compiled, &run->cache);
    return (!run->options.every || tp_misuse(error, "an array has no place for snapshots")) &&
           tp_array_read(&job->input, input, error) &&
           tp_array_along(&job->input, &run->options, &job->along, error);
}

static bool end(array_job *job, bool ok, const tp_error *cause, tp_stats *stats, tp_error *error)
{
    tp_stream *stream = job->stream;
    if (!stream && error)
        *error = *cause;
    if (stream && !ok && stream->scheduler.queue.run)
        tp_queue_stop(&stream->scheduler.queue, cause);
    return tp_stream_close(stream, stats, error) && ok;
}

bool tp_run_array(tp_context *context, const tp_chain *chain, const tp_array *input,
                  const tp_array *output, const tp_options *options, tp_stats *stats,
                  tp_error *error)
{
    array_job job;
    tp_error cause;
    bool ok =
        begin(&job, context, chain, input, options, &cause) && run_array(&job, output, &cause);
    return end(&job, ok, &cause, stats, error);
}

bool tp_count_array(tp_context *context, const tp_chain *chain, const tp_array *input,
                    const tp_options *options, int round, const tp_box *box,
                    void (*take)(void *user, const tp_count *counts, size_t count), void *user,
                    tp_error *error)
{
    array_job job;
    tp_error cause;
    bool ok = begin(&job, context, chain, input, options, &cause);
    const tp_options *read = ok ? &job.stream->run.options : NULL;
    ok = ok && (round > 0 || tp_misuse(&cause, "rounds count from 1")) &&
         (!(read->stack || read->iterate) ||
          tp_misuse(&cause, "stacking and iterating need the whole array")) &&
         tp_box_read(&job.box, box, &job.input, &cause) &&
         take_box(&job, round, &job.input.layout, &cause) && push_planes(&job, &cause) &&
         tp_stream_end_pass(job.stream, &cause);
    if (ok) {
        tp_counting *counting = &job.stream->counting;
        take(user, counting->found, tp_merge_counts(counting->found, counting->found_count));
    }
    return end(&job, ok, &cause, NULL, error);
}
