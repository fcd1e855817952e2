/* Memory to memory: streams, and tp_run_memory as a stream of known length. */
#include "pipeline/modes/iteration.h"

#include <stdlib.h>

struct tp_stream {
    tp_run run;
    tp_aux_inputs aux;
    tp_scheduler scheduler;
    uint64_t pushed;
};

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
    if (tp_run_only_measures(run))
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
    spec->output.layout = *to;
    frame->compiled = tp_chain_cache_take(&run->cache, chain, spec, error);
    if (!frame->compiled)
        return false;
    const tp_layout *made = &frame->compiled->graph.made.layout;
    frame->output = store_of(run, output);
    return tp_same_layout(made, to) ||
           tp_misuse(error, "the chain makes %dx%d, but the output is %dx%d", made->width,
                     made->height, to->width, to->height);
}

static int next_number(const tp_stream *stream)
{
    const tp_options *options = &stream->run.options;
    return (int)(((options->has_frames ? (uint64_t)options->first_frame : 1) + stream->pushed) &
                 INT32_MAX);
}

static tp_frame *create_frame(tp_stream *stream, const tp_image *input, const tp_image *output,
                              bool has_neighbours, tp_error *error)
{
    tp_run *run = &stream->run;
    tp_frame_queue *queue = &stream->scheduler.queue;
    if (!check_image(input, error))
        return NULL;
    tp_frame *frame = tp_frame_create(queue, 1 + stream->aux.count, next_number(stream));
    if (!frame) {
        tp_first_error_check(&queue->error, error);
        return NULL;
    }
    frame->progress_weight = 1;
    frame->order = (int64_t)stream->pushed;
    frame->sources->store = store_of(run, input);
    for (int i = 0; i < stream->aux.count; i++)
        frame->sources[1 + i] = tp_aux_source(&stream->aux, i);
    tp_graph_spec spec =
        tp_spec_with_inputs(run, &(tp_image_desc){.layout = input->layout}, &stream->aux);
    spec.has_neighbours = has_neighbours;
    if (tp_convert_input(&run->colours, NULL, spec.sources, error) &&
        attach_image(run, frame, output, run->chain, &spec, &input->layout, error))
        return frame;
    tp_frame_destroy(frame);
    return NULL;
}

static bool push_frame(tp_stream *stream, const tp_image *input, const tp_image *output,
                       tp_error *error)
{
    tp_frame *frame = create_frame(stream, input, output, false, error);
    if (frame)
        tp_scheduler_submit_next(&stream->scheduler, frame);
    return frame != NULL;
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
                        .number = next_number(stream),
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

static bool push(tp_stream *stream, const tp_image *inputs, size_t count, const tp_image *outputs,
                 tp_error *error)
{
    const tp_options *options = &stream->run.options;
    tp_frame_queue *queue = &stream->scheduler.queue;
    tp_error cause;
    if (queue->error.failed)
        return tp_first_error_check(&queue->error, error);
    if (options->iterate || options->stack ? push_layers(stream, inputs, count, outputs, &cause)
                                           : push_frame(stream, inputs, outputs, &cause))
        stream->pushed++;
    else
        tp_queue_stop(queue, &cause);
    return tp_first_error_check(&queue->error, error);
}

bool tp_stream_push(tp_stream *stream, const tp_image *input, const tp_image *output,
                    tp_error *error)
{
    return push(stream, input, 1, output, error);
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
    bool ok = tp_run_end(run, stats, error);
    free(stream);
    return ok;
}

/* A stream whose run has failed is still to be closed. Without a context it reads no pixels. */
static tp_stream *open_stream(tp_context *context, const tp_chain *chain, const tp_options *options,
                              tp_error *error)
{
    tp_stream *stream = tp_alloc(1, sizeof *stream, error);
    if (!stream)
        return NULL;
    tp_run *run = &stream->run;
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
    tp_stream *stream = open_stream(context, chain, options, error);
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

/* The caller's images, for one pass over them. */
typedef struct images {
    tp_stream *stream;
    const tp_image *inputs, *outputs;
    size_t count;
} images;

static bool check_neighbours(const images *all, tp_error *error)
{
    for (size_t i = 1; i < all->count; i++) {
        if (!tp_same_layout(&all->inputs[i].layout, &all->inputs->layout) ||
            (all->outputs && !tp_same_layout(&all->outputs[i].layout, &all->outputs->layout)))
            return tp_misuse(
                error,
                "frame %zu has another layout than the first, its neighbour along the third axis",
                i + 1);
    }
    return all->count < TP_UNKNOWN_PLANES || tp_misuse(error, "there are too many frames");
}

/* The images are the planes of one volume. As in pipeline/volumes/volume.h, the step takes in plane
 * `at`, and gives out the one that is `delay` before it. */
static bool push_step(const images *all, int at, int delay, tp_error *error)
{
    tp_stream *stream = all->stream;
    const int planes = (int)all->count, made = TP_MAX(at - delay, 0);
    stream->pushed = (uint64_t)made;
    tp_frame *frame = create_frame(stream, &all->inputs[TP_MIN(at, planes - 1)],
                                   all->outputs ? &all->outputs[made] : NULL, true, error);
    int *numbers = frame ? tp_alloc((size_t)delay + 1, sizeof *numbers, error) : NULL;
    if (!numbers) {
        if (frame)
            tp_frame_destroy(frame);
        return false;
    }
    for (int back = 0; back <= delay; back++)
        numbers[back] = (int)((frame->number + (int64_t)(at - back - made)) & INT32_MAX);
    frame->step = (tp_z_step){at, planes, made, .track_count = 1, .numbers = numbers};
    frame->role = at < delay ? TP_ROLE_LOAD : TP_ROLE_OUTPUT;
    frame->progress_weight = at >= delay;
    tp_scheduler_submit_next(&stream->scheduler, frame);
    return tp_first_error_check(&stream->scheduler.queue.error, error);
}

static bool push_volume(const images *all)
{
    const int delay = tp_chain_halo_z(all->stream->run.chain);
    tp_error error;
    bool ok = check_neighbours(all, &error);
    for (int at = 0; ok && at < (int)all->count + delay; at++)
        ok = push_step(all, at, delay, &error);
    if (!ok)
        tp_queue_stop(&all->stream->scheduler.queue, &error);
    return ok;
}

static bool push_all(const images *all)
{
    const tp_options *options = &all->stream->run.options;
    if (all->stream->run.frames > 1 && tp_chain_goes_along(all->stream->run.chain))
        return push_volume(all);
    const size_t layers = options->stack ? all->count : 1,
                 snapshots = (size_t)tp_count_snapshots(options);
    bool ok = true;
    for (size_t i = 0; ok && i < all->count; i += layers)
        ok = push(all->stream, &all->inputs[i], layers,
                  all->outputs ? &all->outputs[i * snapshots] : NULL, NULL);
    return ok;
}

static bool measure_all(void *shared, tp_error *error)
{
    images all = *(const images *)shared;
    tp_frame_queue *queue = &all.stream->scheduler.queue;
    all.outputs = NULL;
    push_all(&all);
    tp_queue_await_retired(queue, INT64_MAX);
    all.stream->pushed = 0;
    queue->made = 0;
    return tp_first_error_check(&queue->error, error);
}

static bool measure_first(images *all)
{
    tp_run *run = &all->stream->run;
    bool has_several = all->count > 1 && !run->options.stack && !run->options.iterate;
    if (has_several && !tp_run_share_statistics(run, measure_all, all, NULL))
        return false;
    if (!run->options.on_measure)
        return true;
    run->measures = TP_MEASURES_FRAME;
    bool ok = measure_all(all, NULL);
    run->measures = TP_MEASURES_NOTHING;
    tp_measurements_tell(&run->measurements, ok ? &run->observer : NULL);
    return ok;
}

bool tp_run_memory(tp_context *context, const tp_chain *chain, const tp_image *inputs,
                   const tp_image *outputs, size_t frames, const tp_options *options,
                   tp_stats *stats, tp_error *error)
{
    tp_stream *stream = open_stream(context, chain, options, error);
    if (!stream)
        return false;
    tp_run *run = &stream->run;
    if (run->options.stack && frames == 0)
        tp_first_error_set(&run->error, &(tp_error){TP_USAGE, "a stack needs at least one frame"});
    if (frames > 0 && !outputs && !run->options.on_measure)
        tp_first_error_set(&run->error,
                           &(tp_error){TP_USAGE, "there are no outputs, and nothing is measured"});
    images all = {stream, inputs, outputs, frames};
    bool is_sequence = !run->frames;
    run->frames = is_sequence ? (int64_t)frames : run->frames;
    if (!run->error.failed && measure_first(&all) && outputs) {
        uint64_t pixels = 0;
        for (size_t i = 0; is_sequence && i < frames; i++)
            pixels += tp_image_pixels(&outputs[i].layout);
        if (is_sequence)
            tp_expect(&run->observer, pixels);
        push_all(&all);
    }
    return tp_stream_close(stream, stats, error);
}

bool tp_chain_output(const tp_chain *chain, const tp_layout *input, const tp_options *options,
                     tp_layout *output, tp_error *error)
{
    tp_stream *stream = open_stream(NULL, chain, options, error);
    if (!stream)
        return false;
    tp_run *run = &stream->run;
    tp_error cause = {0};
    tp_compiled_chain *compiled = NULL;
    if (!run->error.failed && tp_layout_check(input, &cause)) {
        tp_graph_spec spec =
            tp_spec_with_inputs(run, &(tp_image_desc){.layout = *input}, &stream->aux);
        spec.output = default_output(run, &spec, input);
        spec.layers = run->chain->before_count > 0;
        compiled = tp_chain_cache_take(&run->cache, run->chain, &spec, &cause);
    }
    if (compiled)
        *output = compiled->graph.made.layout;
    else
        tp_first_error_set(&run->error, &cause);
    tp_chain_cache_release(&run->cache, compiled);
    return tp_stream_close(stream, NULL, error);
}
