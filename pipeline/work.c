/* One work's own steps: its memory, decoding into it, and encoding from it. */
#include "pipeline/job.h"

static const tp_graph *graph_of(const tp_work *work)
{
    return &work->frame.setup->graph;
}

static size_t input_bytes(const tp_work *work)
{
    const tp_image_desc *input = graph_of(work)->spec.sources;
    return input->is_state ? 0 : tp_image_bytes(&input->layout);
}

void tp_work_size(tp_work *work, bool is_one_of_several)
{
    const uint64_t codec_bytes = 2 * TP_MIB; /* a thread's bands and tables, at the most */
    tp_job *job = work->job;
    const tp_options *options = &job->run->options;
    uint64_t output = work->sink.container ? tp_image_bytes(&graph_of(work)->made.layout) : 0;
    uint64_t bytes = input_bytes(work) + output + TP_MIN(output, codec_bytes) + sizeof *work;
    work->streams = !is_one_of_several || bytes > job->pool.limit / 2;
    work->frame.is_whole = !work->streams;
    work->bytes = work->streams ? 0 : bytes;
    uint64_t at_once = work->streams ? 1 : job->pool.limit / bytes / 2;
    if (job->intake.count > 0 && !job->makes_frames)
        at_once = TP_MIN(at_once, (uint64_t)job->intake.count);
    int threads = (int)TP_MAX((uint64_t)options->threads / at_once, 1);
    job->threads_each = threads;
    work->sink.threads = job->shared.path ? options->threads : threads;
    work->frame.demands.host_bytes =
        tp_run_budget(job->run) - (work->streams ? 0 : job->pool.limit);
}

static bool open_sink(tp_work *work, tp_error *error)
{
    if (work->path && work->job->listing->target != TP_TO_FILE &&
        !tp_make_folders_for(work->path, error))
        return false;
    return tp_sink_open(&work->sink, &graph_of(work)->made, &work->metadata, error);
}

static void take_trailer(tp_work *work, tp_source *source)
{
    if (work->outcome.failed || !work->sink.container)
        return;
    tp_metadata *trailer = tp_decoder_trailer(&source->decoder);
    work->trailer = *trailer;
    *trailer = (tp_metadata){0};
}

/* Only YUV is worth pinning, and waiting for the device to do so: nothing else comes and goes fast
 * enough for a copy to matter. */
static tp_device *pinning_device(const tp_work *work, const tp_image_desc *picture)
{
    bool pays = picture->yuv.bits && tp_image_bytes(&picture->layout) >= TP_MIB;
    return pays ? tp_run_pinning_device(work->job->run) : NULL;
}

static bool borrow(tp_work *work, const tp_image_desc *picture, tp_buffer **buffer,
                   tp_store *window, tp_error *error)
{
    tp_device *device = pinning_device(work, picture);
    *buffer = tp_pool_take(&work->job->pool, tp_image_bytes(&picture->layout), device, error);
    if (!*buffer)
        return false;
    tp_lock(&work->job->monitor); /* another thread may be stopping the windows */
    bool ok = tp_store_borrow(window, &(tp_image){picture->layout, (*buffer)->memory, 0},
                              device != NULL, error);
    work->has_windows = true;
    tp_unlock(&work->job->monitor);
    return ok;
}

void tp_work_run_whole(tp_work *work, int64_t ticket, tp_source *source)
{
    tp_error error;
    tp_work_admit(work, ticket);
    if (source && work->frame.setup && !work->outcome.failed) {
        if (borrow(work, graph_of(work)->spec.sources, &work->input_buffer, work->windows, &error))
            tp_source_run(source, work->windows, (tp_alarm){tp_work_fail, work});
        else
            tp_work_fail(work, &error);
        take_trailer(work, source);
    }
    if (work->sink.container && !work->outcome.failed) {
        work->frame.task.output = &work->output;
        if (!borrow(work, &graph_of(work)->made, &work->output_buffer, &work->output, &error))
            tp_work_fail(work, &error);
        work->frame.demands.direct = source && work->windows->pinned && work->output.pinned;
    }
    tp_work_ready(work);
}

/* Windows hold a tile's rows beyond what their codecs need, and only the plan knows how many. */
static bool open_windows(tp_frame *frame, tp_error *error)
{
    tp_work *work = (tp_work *)frame;
    const tp_plan *plan = frame->task.plan;
    const tp_graph *graph = plan->graph;
    for (int i = 0; i < frame->task.window_count; i++) {
        if (work->windows[i].bands)
            tp_store_widen(&work->windows[i],
                           plan->places[i < graph->source_count ? i : 0].tile_rows);
    }
    tp_lock(&work->job->monitor);
    bool ok = tp_first_error_check(&work->outcome, error) &&
              (!work->sink.container ||
               tp_sink_window(&work->sink, &work->output,
                              plan->places[graph->node_count - 1].tile_rows, error));
    work->is_planned = ok;
    tp_wake_and_unlock(&work->job->monitor);
    return ok;
}

static bool prepare_to_stream(tp_work *work, tp_source *const *sources, tp_error *error)
{
    tp_frame *frame = &work->frame;
    int sharers = 0;
    for (int i = 0; i < frame->task.window_count; i++)
        sharers += sources[i] != NULL;
    for (int i = 0; i < frame->task.window_count; i++) {
        const tp_decoder *decoder = sources[i] ? &sources[i]->decoder : NULL;
        if (decoder && !tp_source_window(sources[i], &work->windows[i], sharers, error))
            return false;
        if (decoder)
            frame->demands.codec_bytes +=
                tp_least_codec_bytes(&decoder->layout, &decoder->yuv, decoder->block_rows,
                                     TP_DIV_UP(decoder->layout.width, decoder->block_width));
    }
    frame->planned = open_windows;
    if (!work->sink.container)
        return true;
    if (!open_sink(work, error))
        return false;
    const tp_encoder *encoder = &work->sink.encoder;
    frame->task.output = &work->output;
    frame->demands.codec_bytes +=
        tp_least_codec_bytes(&encoder->layout, &encoder->yuv, encoder->block_rows,
                             TP_DIV_UP(encoder->layout.width, encoder->block_width));
    return true;
}

void tp_work_run_streaming(tp_work *work, int64_t ticket, tp_source *const *sources)
{
    tp_error error;
    int count = work->frame.task.window_count;
    work->streams = true;
    tp_work_admit(work, ticket);
    if (!work->outcome.failed && !prepare_to_stream(work, sources, &error))
        tp_work_fail(work, &error);
    tp_lock(&work->job->monitor);
    work->has_windows = true;
    tp_unlock(&work->job->monitor);
    for (int i = 0; i < count && !work->outcome.failed; i++) {
        if (sources[i])
            tp_source_start(sources[i], &work->windows[i], (tp_alarm){tp_work_fail, work});
    }
    if (work->outcome.failed) /* wakes any that have started */
        tp_work_fail(work, &work->outcome.error);
    tp_work_ready(work);
    for (int i = 0; i < count; i++) {
        if (sources[i])
            tp_source_wait(sources[i]);
    }
    if (count > 0 && sources[0])
        take_trailer(work, sources[0]);
    tp_work_decoded(work);
}

void tp_work_encode(tp_work *work, int track)
{
    tp_error error;
    if (!work->sink.container || work->outcome.failed)
        return;
    work->sink.track = work->streams ? 0 : track;
    if (work->streams || open_sink(work, &error))
        tp_sink_run(&work->sink, &work->output, (tp_alarm){tp_work_fail, work});
    else
        tp_work_fail(work, &error);
}

void tp_work_finish(tp_work *work)
{
    tp_run *run = work->job->run;
    tp_error error;
    if (!work->sink.container || work->outcome.failed)
        return;
    tp_text lost = {0}; /* nothing that may follow the pixels */
    tp_metadata_adapt(&work->trailer, &work->change, &lost);
    tp_text_free(&lost);
    bool ok = tp_sink_finish(&work->sink, &work->trailer, &error);
    tp_sink_close(&work->sink);
    if (!ok || (work->path && !tp_container_commit(&work->own, &error) &&
                !tp_fail_in(&error, "%s", work->path))) {
        tp_work_fail(work, &error);
        return;
    }
    if (work->frame.task.notes[TP_NOTE_LUMA] && !run->options.channels)
        tp_warn(&run->observer,
                "%s: the result has colour, which is written as grey; rgb channels keep it",
                work->sink.name);
    tp_lock(&run->monitor);
    run->stats.output_bytes += work->own.bytes;
    tp_unlock(&run->monitor);
}
