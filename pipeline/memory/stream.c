#include "pipeline/memory/stream.h"

#include "pipeline/modes/iteration.h"

#include <stdlib.h>

static bool check_image(const tp_image *image, tp_error *error)
{
    if (!tp_layout_check(&image->layout, error))
        return false;
    if (!image->pixels)
        return tp_misuse(error, "an image has no pixels");
    return !image->stride || image->stride >= tp_row_bytes(&image->layout) ||
           tp_misuse(error, "a stride of %zu is less than a row's %zu bytes", image->stride,
                     tp_row_bytes(&image->layout));
}

/* Memory is pinned for the first device only, so with several all of it is copied. */
static tp_store store_of(const tp_run *run, const tp_image *image)
{
    const tp_context *context = run->context;
    tp_store store = tp_store_of(image, TP_IN_MEMORY);
    size_t bytes = store.stride * (image->layout.height - 1U) + tp_row_bytes(&image->layout);
    if (context->device_count == 1 &&
        tp_device_is_pinned(context->devices->device, image->pixels, bytes))
        store.location = TP_IN_PINNED_MEMORY;
    store.pool = &run->context->threads; /* no codec needs them, and half are for each way */
    store.copy_threads = TP_MIN(run->options.threads / 2, 4); /* more fill no bus faster */
    return store;
}

static tp_image_desc default_output(const tp_run *run, const tp_graph_spec *spec,
                                    const tp_layout *input)
{
    tp_layout wanted = tp_wanted_layout(run->chain, spec, *input, run->options.has_nodata);
    return tp_asked_output(&wanted, &run->options);
}

/* Fills in the spec's output, and gives the frame its compiled chain and its output store. A pass
 * that only measures leaves `output` alone. */
static bool attach_image(tp_run *run, tp_frame *frame, const tp_image *output,
                         const tp_chain *chain, tp_graph_spec *spec, const tp_layout *input,
                         tp_error *error)
{
    spec->output = default_output(run, spec, input);
    spec->measures = run->measures;
    if (tp_run_only_measures(run) || spec->round > 0)
        return (frame->compiled = tp_chain_cache_take(&run->cache, chain, spec, error)) != NULL;
    if (!output)
        return tp_misuse(error, "an image has no output");
    const tp_layout *to = &output->layout;
    int bands = tp_wanted_layout(run->chain, spec, *input, false).bands;
    if (!check_image(output, error))
        return false;
    if (to->bands && to->bands != bands)
        return tp_misuse(error, "the output has %d further bands, but the %s %d", to->bands,
                         bands == input->bands ? "input has" : "chain makes", bands);
    const tp_yuv *yuv = &tp_hooks_of(run->context)->output_yuv;
    spec->output.layout = tp_seen_layout(to, yuv);
    spec->output.yuv = *yuv;
    spec->output.has_nodata &= !yuv->bits;
    spec->from_yuv = yuv->bits && spec->sources->yuv.bits;
    frame->compiled = tp_chain_cache_take(&run->cache, chain, spec, error);
    if (!frame->compiled)
        return false;
    const tp_layout *made = &frame->compiled->graph.made.layout;
    frame->output = store_of(run, output);
    return tp_same_layout(made, to) ||
           tp_misuse(error, "the chain makes %dx%d, but the output is %dx%d", made->width,
                     made->height, to->width, to->height);
}

int tp_stream_number(const tp_stream *stream, uint64_t index)
{
    const tp_options *options = &stream->run.options;
    return (int)(((options->has_frames ? (uint64_t)options->first_frame : 1) + index) & INT32_MAX);
}

static tp_graph_spec spec_for(tp_stream *stream, const tp_layout *input)
{
    const tp_image_desc image = {*input, .yuv = tp_hooks_of(stream->run.context)->input_yuv};
    tp_graph_spec spec = tp_spec_with_inputs(&stream->run, &image, &stream->aux);
    spec.has_neighbours = stream->has_neighbours;
    spec.round = stream->round;
    *(stream->round > 0 ? &spec.share : &spec.part) = stream->part;
    return spec;
}

tp_compiled_chain *tp_stream_compile(tp_stream *stream, const tp_layout *input, tp_error *error)
{
    tp_run *run = &stream->run;
    if (!tp_layout_check(input, error))
        return NULL;
    tp_graph_spec spec = spec_for(stream, input);
    spec.output = default_output(run, &spec, input);
    spec.layers = run->chain->before_count > 0;
    return tp_chain_cache_take(&run->cache, run->chain, &spec, error);
}

static tp_frame *create_frame(tp_stream *stream, const tp_memory_plane *plane, tp_error *error)
{
    tp_run *run = &stream->run;
    tp_frame_queue *queue = &stream->scheduler.queue;
    if (!check_image(&plane->input, error))
        return NULL;
    tp_frame *frame = tp_frame_create(queue, 1 + stream->aux.count, plane->number);
    if (!frame) {
        tp_first_error_check(&queue->error, error);
        return NULL;
    }
    frame->progress_weight = stream->round <= 0 && !tp_run_only_measures(run);
    frame->order = queue->admitted;
    frame->plane = plane->channel;
    frame->counting = stream->round ? &stream->counting : NULL;
    frame->sources->store = store_of(run, &plane->input);
    frame->sources->store.x = stream->held.x;
    frame->sources->store.y = stream->held.y;
    for (int i = 0; i < stream->aux.count; i++)
        frame->sources[1 + i] = tp_aux_source(&stream->aux, i);
    const tp_layout *whole = stream->held.width ? &stream->whole : &plane->input.layout;
    tp_graph_spec spec = spec_for(stream, whole);
    if (tp_convert_input(&run->colours, NULL, spec.sources, error) &&
        attach_image(run, frame, plane->has_output ? &plane->output : NULL, run->chain, &spec,
                     whole, error))
        return frame;
    tp_frame_destroy(frame);
    return NULL;
}

bool tp_stream_push_plane(tp_stream *stream, const tp_memory_plane *plane, tp_error *error)
{
    tp_frame *frame = create_frame(stream, plane, error);
    if (frame)
        tp_scheduler_submit_next(&stream->scheduler, frame);
    return frame && tp_first_error_check(&stream->scheduler.queue.error, error);
}

/* As in pipeline/volumes/volume.h, the step takes in plane `at`, and gives out the one that is
 * `delay` before it. */
static bool push_step(tp_stream *stream, const tp_memory_track *track, int at, int delay,
                      tp_error *error)
{
    const int made = TP_MAX(at - delay, track->first), last = track->planes - 1;
    tp_memory_plane plane = track->find(track->user, made);
    plane.input = track->find(track->user, TP_MIN(at, last)).input;
    tp_frame *frame = create_frame(stream, &plane, error);
    if (!frame)
        return false;
    const int depth = tp_graph_output(&frame->compiled->graph)->delay + 1;
    frame->step = (tp_z_step){at,
                              track->planes,
                              made,
                              .track_count = 1,
                              .has_new_graph = stream->starts_pass,
                              .numbers = tp_alloc((size_t)depth, sizeof(int), error)};
    if (!frame->step.numbers) {
        tp_frame_destroy(frame);
        return false;
    }
    for (int back = 0; back < depth; back++)
        frame->step.numbers[back] = track->find(track->user, TP_CLAMP(at - back, 0, last)).number;
    stream->starts_pass = false;
    frame->role = at - delay < made ? TP_ROLE_LOAD : TP_ROLE_OUTPUT;
    frame->progress_weight *= frame->role == TP_ROLE_OUTPUT;
    tp_scheduler_submit_next(&stream->scheduler, frame);
    return tp_first_error_check(&stream->scheduler.queue.error, error);
}

bool tp_stream_push_track(tp_stream *stream, const tp_memory_track *track, int delay,
                          tp_error *error)
{
    bool ok = track->planes < TP_UNKNOWN_PLANES || tp_misuse(error, "there are too many planes");
    for (int at = TP_MAX(track->first - delay, 0); ok && at < track->end + delay; at++)
        ok = push_step(stream, track, at, delay, error);
    return ok;
}

bool tp_stream_end_pass(tp_stream *stream, tp_error *error)
{
    tp_frame_queue *queue = &stream->scheduler.queue;
    tp_queue_await_retired(queue, INT64_MAX);
    stream->pushed = 0;
    stream->starts_pass = true;
    queue->made = 0;
    return tp_first_error_check(&queue->error, error);
}

/* The caller's outputs for one image. */
typedef struct targets {
    tp_run *run;
    const tp_image *images; /* NULL if it is only measured */
    const tp_layout *input;
} targets;

static bool attach_output(void *owner, tp_frame *frame, int64_t index, const tp_chain *chain,
                          tp_graph_spec *spec, tp_transform before, tp_error *error)
{
    const targets *to = owner;
    (void)before; /* memory has no metadata that would follow it */
    return attach_image(to->run, frame, to->images ? &to->images[index] : NULL, chain, spec,
                        to->input, error);
}

static bool check_layers(const tp_image *layers, size_t count, tp_error *error)
{
    if (count > TP_MAX_LAYERS)
        return tp_misuse(error, "the stack is over the limit of %d frames", TP_MAX_LAYERS);
    for (size_t i = 0; i < count; i++) {
        if (!check_image(&layers[i], error))
            return false;
        if (!tp_same_layout(&layers[i].layout, &layers->layout))
            return tp_misuse(error, "frame %zu of the stack has another layout than the first",
                             i + 1);
    }
    return true;
}

/* Stacks or iterates, and returns when the outputs are complete. */
static bool push_layers(tp_stream *stream, const tp_image *layers, size_t count,
                        const tp_image *outputs, tp_error *error)
{
    tp_run *run = &stream->run;
    tp_source *sources =
        check_layers(layers, count, error) ? tp_alloc(count, sizeof *sources, error) : NULL;
    if (!sources)
        return false;
    for (size_t i = 0; i < count; i++)
        sources[i].store = store_of(run, &layers[i]);
    tp_image_job job = {.scheduler = &stream->scheduler,
                        .aux = &stream->aux,
                        .input.layout = layers->layout,
                        .number = tp_stream_number(stream, stream->pushed),
                        .layers = sources,
                        .layer_count = (int)count,
                        .owner = &(targets){run, outputs, &layers->layout},
                        .attach_output = attach_output};
    bool ok = tp_convert_input(&run->colours, NULL, &job.input, error);
    if (ok)
        (run->options.iterate ? tp_run_iteration : tp_run_stack)(&job);
    tp_queue_await_retired(&stream->scheduler.queue, INT64_MAX);
    free(sources);
    return ok;
}

bool tp_stream_push_layers(tp_stream *stream, const tp_image *inputs, size_t count,
                           const tp_image *outputs, tp_error *error)
{
    const tp_options *options = &stream->run.options;
    tp_frame_queue *queue = &stream->scheduler.queue;
    tp_error cause;
    if (queue->error.failed)
        return tp_first_error_check(&queue->error, error);
    const tp_memory_plane plane = {*inputs, outputs ? *outputs : (tp_image){.pixels = NULL},
                                   outputs != NULL, tp_stream_number(stream, stream->pushed), 0};
    if (options->iterate || options->stack ? push_layers(stream, inputs, count, outputs, &cause)
                                           : tp_stream_push_plane(stream, &plane, &cause))
        stream->pushed++;
    else
        tp_queue_stop(queue, &cause);
    return tp_first_error_check(&queue->error, error);
}

bool tp_stream_push(tp_stream *stream, const tp_image *input, const tp_image *output,
                    tp_error *error)
{
    return tp_stream_push_layers(stream, input, 1, output, error);
}

bool tp_stream_wait(tp_stream *stream, uint64_t frames, tp_error *error)
{
    tp_queue_await_retired(&stream->scheduler.queue, (int64_t)TP_MIN(frames, stream->pushed));
    return tp_first_error_check(&stream->scheduler.queue.error, error) &&
           (frames <= stream->pushed ||
            tp_misuse(error, "fewer frames than that have been pushed"));
}

bool tp_stream_close(tp_stream *stream, tp_stats *stats, tp_error *error)
{
    if (!stream)
        return true;
    tp_run *run = &stream->run;
    tp_frame_queue *queue = &stream->scheduler.queue;
    if (queue->run) {
        tp_scheduler_close(&stream->scheduler);
        tp_context_watch(run->context, NULL, NULL);
    }
    if (queue->error.failed)
        tp_first_error_set(&run->error, &queue->error.error);
    run->stats.frames = run->error.failed ? 0 : (uint64_t)queue->made;
    tp_aux_inputs_close(&stream->aux);
    free(stream->counting.found);
    bool ok = tp_run_end(run, stats, error);
    free(stream);
    return ok;
}

tp_stream *tp_stream_begin(tp_context *context, const tp_chain *chain, const tp_options *options,
                           tp_error *error)
{
    tp_stream *stream = tp_alloc(1, sizeof *stream, error);
    if (!stream)
        return NULL;
    tp_run *run = &stream->run;
    stream->counting.monitor = TP_MONITOR;
    tp_error cause;
    if (!tp_run_begin(run, context, chain, options, &cause) ||
        !tp_aux_inputs_open(&stream->aux, run, &cause) ||
        (context && !tp_aux_inputs_load(&stream->aux, run, &cause)))
        tp_first_error_set(&run->error, &cause);
    else if (context)
        tp_scheduler_open(&stream->scheduler, run, NULL, NULL, NULL);
    run->frames = run->options.iterate || run->options.stack; /* each image is on its own */
    return stream;
}

tp_stream *tp_stream_open(tp_context *context, const tp_chain *chain, const tp_options *options,
                          tp_error *error)
{
    tp_stream *stream = tp_stream_begin(context, chain, options, error);
    if (!stream)
        return NULL;
    tp_run *run = &stream->run;
    if (run->options.stack || run->options.every)
        tp_first_error_set(&run->error,
                           &(tp_error){TP_USAGE, "a stream makes one output of each input; stacks "
                                                 "and snapshots need tp_run_memory"});
    if (!run->error.failed && (run->options.on_measure || tp_next_measuring_all(run->chain, 0)))
        tp_first_error_set(&run->error,
                           &(tp_error){TP_USAGE, "a stream sees each frame once; measuring its "
                                                 "results, or all frames, needs tp_run_memory"});
    if (!run->error.failed && !run->options.iterate && tp_chain_goes_along(run->chain))
        tp_first_error_set(&run->error,
                           &(tp_error){TP_USAGE, "a stream has no later frames to look at; a chain "
                                                 "that reaches along the third axis needs "
                                                 "tp_run_memory"});
    if (!run->error.failed && !stream->scheduler.queue.error.failed)
        return stream;
    tp_stream_close(stream, NULL, error);
    return NULL;
}
