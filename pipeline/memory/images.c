/* tp_run_memory, as a stream of known length. */
#include "pipeline/memory/stream.h"
#include "pipeline/modes/image_job.h"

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
    return true;
}

static tp_memory_plane find_plane(const void *user, int plane)
{
    const images *all = user;
    return (tp_memory_plane){
        all->inputs[plane], all->outputs ? all->outputs[plane] : (tp_image){.pixels = NULL},
        all->outputs != NULL, tp_stream_number(all->stream, (uint64_t)plane), 0};
}

/* The images are the planes of one volume. */
static bool push_volume(const images *all)
{
    tp_stream *stream = all->stream;
    const int planes = (int)TP_MIN(all->count, INT32_MAX);
    tp_error error;
    stream->has_neighbours = true;
    bool ok = check_neighbours(all, &error) &&
              tp_stream_push_track(stream, &(tp_memory_track){planes, 0, planes, find_plane, all},
                                   tp_chain_halo_z(stream->run.chain), &error);
    if (!ok)
        tp_queue_stop(&stream->scheduler.queue, &error);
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
        ok = tp_stream_push_layers(all->stream, &all->inputs[i], layers,
                                   all->outputs ? &all->outputs[i * snapshots] : NULL, NULL);
    return ok;
}

static bool measure_all(void *shared, tp_error *error)
{
    images all = *(const images *)shared;
    all.outputs = NULL;
    push_all(&all);
    return tp_stream_end_pass(all.stream, error);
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
    tp_stream *stream = tp_stream_begin(context, chain, options, error);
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
    tp_stream *stream = tp_stream_begin(NULL, chain, options, error);
    if (!stream)
        return false;
    tp_run *run = &stream->run;
    tp_error cause = {0};
    tp_compiled_chain *compiled =
        run->error.failed ? NULL : tp_stream_compile(stream, input, &cause);
    if (compiled)
        *output = compiled->graph.made.layout;
    else
        tp_first_error_set(&run->error, &cause);
    tp_chain_cache_release(&run->cache, compiled);
    return tp_stream_close(stream, NULL, error);
}
