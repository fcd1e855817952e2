/* Memory to memory. */
#include "pipeline/codecs.h"
#include "pipeline/run.h"

#include <stdlib.h>

/* A frame has at least one tile, so this many frames back none is still in a slot. */
enum {
    FRAMES_IN_FLIGHT = TP_MAX_SLOTS + 1
};

typedef struct frame {
    tp_task task;
    tp_window sources[TP_MAX_SOURCES], output;
} frame;

typedef struct memory_job {
    tp_run run;
    tp_setup setup;
    tp_image images[TP_MAX_SOURCES]; /* the input, then second images, decoded once */
    tp_picture pictures[TP_MAX_SOURCES];
    int image_count;
    frame frames[FRAMES_IN_FLIGHT];
} memory_job;

static void stop(void *shared, const tp_error *cause)
{
    tp_outcome_fail(&((memory_job *)shared)->run.outcome, cause);
}

static bool read_image(tp_run *run, const char *path, bool pixels, tp_image *image,
                       tp_picture *picture, tp_error *error)
{
    tp_source source = {0};
    tp_reader *reader = &source.reader;
    bool ok = tp_source_open(&source, path, &run->observer, 1, error);
    image->layout = reader->layout;
    *picture = (tp_picture){reader->layout, reader->metadata.has_nodata, reader->metadata.nodata};
    if (ok && pixels) {
        image->pixels = tp_reader_alloc_whole(reader, "needed for every frame", error);
        ok = (image->pixels && tp_reader_read_whole(reader, image->pixels, error)) ||
             tp_fail_in(error, "%s", path);
    }
    tp_source_close(&source);
    return ok;
}

static bool read_second_images(memory_job *job, bool pixels, tp_error *error)
{
    const char *paths[TP_MAX_SOURCES] = {NULL};
    job->image_count = 1 + tp_chain_files(job->run.chain, paths + 1, error);
    for (int i = 1; i < job->image_count; i++) {
        if (!read_image(&job->run, paths[i], pixels, &job->images[i], &job->pictures[i], error))
            return false;
    }
    return job->image_count > 0;
}

static bool build_graph(memory_job *job, const tp_layout *input, const tp_options *options,
                        tp_error *error)
{
    job->pictures[0] = (tp_picture){.layout = *input};
    return tp_graph_build(&job->setup.graph, job->run.chain, job->pictures, options, error);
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

static bool is_pinned(const memory_job *job, const tp_image *image)
{
    size_t row = tp_row_bytes(&image->layout), stride = image->stride ? image->stride : row;
    const tp_device *device = job->run.context->device;
    return device &&
           tp_device_is_pinned(device, image->pixels, stride * (image->layout.height - 1U) + row);
}

static bool set_up_for(memory_job *job, const tp_image *input, const tp_image *output,
                       tp_error *error)
{
    tp_run *run = &job->run;
    const tp_graph *graph = &job->setup.graph;
    if (graph->nodes && tp_same_layout(&graph->nodes[0].layout, &input->layout) &&
        tp_same_layout(&tp_graph_output(graph)->layout, &output->layout))
        return true;
    if (run->engine)
        tp_engine_drain(run->engine);
    tp_setup_free(&job->setup);
    tp_options options = run->options;
    options.channels = output->layout.bands ? 0 : output->layout.channels;
    options.depth = output->layout.depth;
    if (!build_graph(job, &input->layout, &options, error))
        return false;
    const tp_layout *made = &tp_graph_output(graph)->layout;
    if (!tp_same_layout(made, &output->layout))
        return tp_misuse(
            error, "the chain makes %dx%d with %d+%d samples, but the output is %dx%d with %d+%d",
            made->width, made->height, made->channels, made->bands, output->layout.width,
            output->layout.height, output->layout.channels, output->layout.bands);
    return tp_run_prepare(run, &job->setup, is_pinned(job, input) && is_pinned(job, output), 0,
                          error);
}

static void clear_frame(frame *f, int sources)
{
    for (int i = 0; i < sources; i++)
        tp_window_destroy(&f->sources[i]);
    tp_window_destroy(&f->output);
}

static bool submit_frame(memory_job *job, const tp_image *input, const tp_image *output,
                         size_t index, tp_error *error)
{
    if (!check_image(input, error) || !check_image(output, error) ||
        !set_up_for(job, input, output, error))
        return false;
    frame *f = &job->frames[index % FRAMES_IN_FLIGHT];
    clear_frame(f, job->image_count);
    job->images[0] = *input;
    for (int i = 0; i < job->image_count; i++) {
        if (!tp_window_borrow(&f->sources[i], &job->images[i], is_pinned(job, &job->images[i]),
                              error))
            return false;
    }
    if (!tp_window_borrow(&f->output, output, is_pinned(job, output), error))
        return false;
    f->task = (tp_task){
        .plan = &job->setup.plan,
        .program = &job->setup.program,
        .sources = f->sources,
        .output = &f->output,
        .outcome = &job->run.outcome,
        .frame = (int)index + 1,
    };
    tp_engine_submit(job->run.engine, &f->task);
    job->run.stats.frames++;
    return true;
}

static bool end_job(memory_job *job, tp_stats *stats, tp_error *error)
{
    tp_run_stop_engine(&job->run);
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        clear_frame(&job->frames[i], job->image_count);
    for (int i = 1; i < job->image_count; i++)
        free(job->images[i].pixels);
    tp_setup_free(&job->setup);
    bool ok = tp_run_end(&job->run, stats, error);
    free(job);
    return ok;
}

bool tp_run_memory(tp_context *context, const tp_chain *chain, const tp_image *inputs,
                   const tp_image *outputs, size_t frames, const tp_options *options,
                   tp_stats *stats, tp_error *error)
{
    memory_job *job = tp_alloc(1, sizeof *job, error);
    if (!job)
        return false;
    tp_error cause;
    bool ok = tp_run_begin(&job->run, context, chain, options, &cause) &&
              read_second_images(job, true, &cause);
    job->run.many_frames = frames > 1;
    tp_context_watch(context, stop, job);
    for (size_t i = 0; ok && i < frames && !job->run.outcome.failed; i++)
        ok = submit_frame(job, &inputs[i], &outputs[i], i, &cause);
    if (!ok)
        stop(job, &cause);
    tp_context_watch(context, NULL, NULL);
    return end_job(job, stats, error);
}

bool tp_chain_output(const tp_chain *chain, const tp_layout *input, const tp_options *options,
                     tp_layout *output, tp_error *error)
{
    memory_job *job = tp_alloc(1, sizeof *job, error);
    if (!job)
        return false;
    tp_error cause;
    if (tp_run_begin(&job->run, NULL, chain, options, &cause) && tp_layout_check(input, &cause) &&
        read_second_images(job, false, &cause) &&
        build_graph(job, input, &job->run.options, &cause))
        *output = tp_graph_output(&job->setup.graph)->layout;
    else
        stop(job, &cause);
    return end_job(job, NULL, error);
}
