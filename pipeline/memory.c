/* Memory to memory: streams, and tp_run_memory as a stream of known length. */
#include "pipeline/run.h"

#include <stdlib.h>

/* Enough to fill every slot with gathered frames. */
enum {
    MOST_UNFINISHED = TP_MAX_SLOTS * TP_MOST_GATHERED
};

struct tp_stream {
    tp_run run;
    tp_graph_spec spec;
    uint64_t pushed;

    tp_monitor monitor;
    uint64_t finished;             /* all frames before this one are done */
    bool is_done[MOST_UNFINISHED]; /* of the later ones, since devices may overtake each other */
};

typedef struct pushed {
    tp_frame frame;
    tp_stream *stream;
    uint64_t place;
    tp_store output, sources[];
} pushed;

static void stop(void *shared, const tp_error *cause)
{
    tp_first_error_set(&((tp_stream *)shared)->run.outcome, cause);
}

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
static bool is_pinned(const tp_stream *stream, const tp_image *image)
{
    size_t row = tp_row_bytes(&image->layout), stride = image->stride ? image->stride : row;
    const tp_context *context = stream->run.context;
    return context->unit_count == 1 &&
           tp_device_is_pinned(context->units->device, image->pixels,
                               stride * (image->layout.height - 1U) + row);
}

static void destroy(pushed *p)
{
    for (int i = 0; i < p->frame.task.window_count; i++)
        tp_store_destroy(&p->sources[i]);
    tp_store_destroy(&p->output);
    tp_setup_drop(&p->stream->run.setups, p->frame.setup);
    free(p);
}

static void done(tp_task *task)
{
    pushed *p = (pushed *)task;
    tp_stream *stream = p->stream;
    uint64_t place = p->place;
    destroy(p);
    tp_lock(&stream->monitor);
    stream->is_done[place % MOST_UNFINISHED] = true;
    while (stream->is_done[stream->finished % MOST_UNFINISHED])
        stream->is_done[stream->finished++ % MOST_UNFINISHED] = false;
    tp_wake_and_unlock(&stream->monitor);
}

static void await_finished(tp_stream *stream, uint64_t frames)
{
    tp_lock(&stream->monitor);
    while (stream->finished < frames)
        tp_wait(&stream->monitor);
    tp_unlock(&stream->monitor);
}

static bool set_up(pushed *p, const tp_image *input, const tp_image *output, tp_error *error)
{
    tp_stream *stream = p->stream;
    tp_run *run = &stream->run;
    const tp_layout *to = &output->layout;
    if (to->bands && to->bands != input->layout.bands)
        return tp_misuse(error, "the output has %d further bands, but the input has %d", to->bands,
                         input->layout.bands);
    stream->spec.sources->layout = input->layout;
    stream->spec.output = tp_asked_output(&input->layout, &run->options);
    stream->spec.output.layout = *to;
    p->frame.setup = tp_setup_take(&run->setups, run->chain, &stream->spec, &run->options, error);
    if (!p->frame.setup)
        return false;
    const tp_layout *made = &p->frame.setup->graph.made.layout;
    if (!tp_same_layout(made, to))
        return tp_misuse(error, "the chain makes %dx%d, but the output is %dx%d", made->width,
                         made->height, to->width, to->height);
    bool ok = tp_store_borrow(&p->output, output, is_pinned(stream, output), error) &&
              tp_store_borrow(p->sources, input, is_pinned(stream, input), error);
    for (int i = 0; ok && i < run->seconds.count; i++)
        ok = tp_store_borrow(&p->sources[1 + i], &run->seconds.images[i], false, error);
    p->frame.demands.direct = p->output.pinned && p->sources->pinned;
    return ok;
}

static bool push(tp_stream *stream, const tp_image *input, const tp_image *output, tp_error *error)
{
    tp_run *run = &stream->run;
    if (!check_image(input, error) || !check_image(output, error))
        return false;
    if (stream->pushed >= MOST_UNFINISHED)
        await_finished(stream, stream->pushed - MOST_UNFINISHED + 1);
    int windows = stream->spec.source_count;
    pushed *p = tp_alloc(1, sizeof *p + (size_t)windows * sizeof *p->sources, error);
    if (!p)
        return false;
    uint64_t first = run->options.has_frames ? (uint64_t)run->options.first_frame : 1;
    p->stream = stream;
    p->place = stream->pushed;
    p->frame.is_whole = true;
    p->frame.worth = 1;
    p->frame.task = (tp_task){.sources = p->sources,
                              .window_count = windows,
                              .output = &p->output,
                              .outcome = &run->outcome,
                              .frame = (int)((first + p->place) & INT32_MAX),
                              .done = done};
    if (!set_up(p, input, output, error) || !tp_run_start(run, error)) {
        destroy(p);
        return false;
    }
    stream->pushed++;
    tp_run_send(run, &p->frame);
    return true;
}

bool tp_stream_push(tp_stream *stream, const tp_image *input, const tp_image *output,
                    tp_error *error)
{
    tp_error cause;
    if (!stream->run.outcome.failed && !push(stream, input, output, &cause))
        stop(stream, &cause);
    return tp_first_error_check(&stream->run.outcome, error);
}

bool tp_stream_wait(tp_stream *stream, uint64_t frames, tp_error *error)
{
    await_finished(stream, TP_MIN(frames, stream->pushed));
    return tp_first_error_check(&stream->run.outcome, error) &&
           (frames <= stream->pushed ||
            tp_misuse(error, "fewer frames than that have been pushed"));
}

bool tp_stream_close(tp_stream *stream, tp_stats *stats, tp_error *error)
{
    if (!stream)
        return true;
    await_finished(stream, stream->pushed);
    if (stream->run.context)
        tp_context_watch(stream->run.context, NULL, NULL);
    tp_run_stop_feeders(&stream->run);
    stream->run.stats.frames = stream->run.outcome.failed ? 0 : stream->pushed;
    bool ok = tp_run_end(&stream->run, stats, error);
    free(stream);
    return ok;
}

/* A stream that has failed to open is still to be closed. Without a context it reads no pixels. */
static tp_stream *open_stream(tp_context *context, const tp_chain *chain, const tp_options *options,
                              tp_error *error)
{
    tp_stream *stream = tp_alloc(1, sizeof *stream, error);
    if (!stream)
        return NULL;
    tp_run *run = &stream->run;
    stream->monitor = TP_MONITOR;
    tp_error cause;
    bool ok = tp_run_begin(run, context, chain, options, &cause) &&
              (!context || !(run->options.iterate || run->options.every || run->options.stack) ||
               tp_misuse(&cause, "iterating and stacking are for tp_run_file")) &&
              tp_seconds_open(run, &cause) && (!context || tp_seconds_load(run, &cause));
    if (ok)
        tp_run_spec(run, &(tp_image_desc){0}, &stream->spec);
    else
        stop(stream, &cause);
    if (context)
        tp_context_watch(context, stop, stream);
    return stream;
}

tp_stream *tp_stream_open(tp_context *context, const tp_chain *chain, const tp_options *options,
                          tp_error *error)
{
    tp_stream *stream = open_stream(context, chain, options, error);
    if (!stream || !stream->run.outcome.failed)
        return stream;
    tp_stream_close(stream, NULL, error);
    return NULL;
}

bool tp_run_memory(tp_context *context, const tp_chain *chain, const tp_image *inputs,
                   const tp_image *outputs, size_t frames, const tp_options *options,
                   tp_stats *stats, tp_error *error)
{
    tp_stream *stream = open_stream(context, chain, options, error);
    if (!stream)
        return false;
    stream->run.frames = (int64_t)frames;
    uint64_t pixels = 0;
    for (size_t i = 0; i < frames; i++)
        pixels += (uint64_t)outputs[i].layout.width * (uint64_t)outputs[i].layout.height;
    tp_expect(&stream->run.observer, pixels);
    for (size_t i = 0; i < frames && tp_stream_push(stream, &inputs[i], &outputs[i], NULL);)
        i++;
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
    tp_setup *setup = NULL;
    stream->spec.sources->layout = *input;
    stream->spec.output = tp_asked_output(input, &run->options);
    if (!run->outcome.failed && tp_layout_check(input, &cause))
        setup = tp_setup_take(&run->setups, run->chain, &stream->spec, &run->options, &cause);
    if (setup)
        *output = setup->graph.made.layout;
    else
        stop(stream, &cause);
    tp_setup_drop(&run->setups, setup);
    return tp_stream_close(stream, NULL, error);
}
