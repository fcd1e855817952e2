/* File to file. Decoding starts first, so that it overlaps the start of OpenCL. */
#include "pipeline/codecs.h"
#include "pipeline/fit.h"
#include "pipeline/run.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct file_job {
    tp_run run;
    tp_setup setup;
    tp_task task;
    tp_change change;
    tp_source sources[TP_MAX_SOURCES];
    int source_count;
    tp_sink sink;

    tp_monitor monitor; /* held while a window is set up or stopped */
    tp_window windows[TP_MAX_SOURCES], output;
} file_job;

static void stop(void *shared, const tp_error *cause)
{
    file_job *job = shared;
    tp_outcome_fail(&job->run.outcome, cause);
    tp_lock(&job->monitor);
    for (int i = 0; i < job->source_count; i++) {
        tp_window_stop(&job->windows[i]);
        if (job->sources[i].reader.input)
            job->sources[i].reader.input->stopped = true;
    }
    tp_window_stop(&job->output);
    tp_unlock(&job->monitor);
}

static bool is_same_file(const struct stat *input, const char *output)
{
    struct stat other;
    int result = strcmp(output, "-") == 0 ? fstat(STDOUT_FILENO, &other) : stat(output, &other);
    return result == 0 && S_ISREG(other.st_mode) && other.st_dev == input->st_dev &&
           other.st_ino == input->st_ino;
}

static bool open_sources(file_job *job, const char *input, const char *output, tp_error *error)
{
    const char *paths[TP_MAX_SOURCES] = {input};
    int count = 1 + tp_chain_files(job->run.chain, paths + 1, error);
    for (int i = 0; i < count; i++) {
        tp_source *source = &job->sources[job->source_count++];
        if (!tp_source_open(source, paths[i], &job->run.observer, count, error))
            return false;
        if (is_same_file(&source->reader.input->status, output) && !job->run.options.in_place)
            return tp_misuse(error, "%s: it is also an input; --in-place allows replacing it",
                             output);
    }
    return count > 0;
}

static bool open_sink(file_job *job, const char *output, const tp_format *format, tp_error *error)
{
    const tp_reader *reader = &job->sources[0].reader;
    const tp_graph *graph = &job->setup.graph;
    job->change = (tp_change){
        .from = reader->layout,
        .to = tp_graph_output(graph)->layout,
        .origin = {graph->origin[0], graph->origin[1]},
        .scale = {graph->scale[0], graph->scale[1]},
        .same_samples = graph->copies && reader->orientation <= 1,
        .strip = graph->options.strip,
    };
    tp_metadata *metadata = &job->sources[0].reader.metadata;
    tp_text lost = {0};
    tp_metadata_adapt(metadata, &job->change, &lost);
    if (lost.length)
        tp_warn(&job->run.observer, "%s: dropped, as it may no longer be true: %s", output,
                lost.data);
    tp_text_free(&lost);
    metadata->has_nodata |= graph->options.has_nodata;
    metadata->nodata = graph->options.nodata;
    return tp_sink_open(&job->sink, output, format, &job->change.to, metadata,
                        &job->run.context->drafts, &job->run.observer, error);
}

/* Everything that can be checked without a device. */
static bool open_files(file_job *job, const char *input, const char *output, tp_error *error)
{
    tp_run *run = &job->run;
    if (!open_sources(job, input, output, error))
        return false;
    tp_reader *reader = &job->sources[0].reader;
    const tp_format *format =
        tp_format_for_output(run->options.format, output, reader->format, error);
    if (!format)
        return tp_fail_in(error, "%s", output);
    tp_picture pictures[TP_MAX_SOURCES];
    for (int i = 0; i < job->source_count; i++) {
        const tp_reader *source = &job->sources[i].reader;
        pictures[i] =
            (tp_picture){source->layout, source->metadata.has_nodata, source->metadata.nodata};
    }
    tp_options options = run->options;
    return tp_fit_output(reader, format, output, &options, error) &&
           tp_graph_build(&job->setup.graph, run->chain, pictures, &options, error) &&
           open_sink(job, output, format, error);
}

static bool start_decoding(file_job *job, tp_error *error)
{
    bool ok = true;
    tp_lock(&job->monitor);
    for (int i = 0; ok && i < job->source_count; i++)
        ok = tp_source_start(&job->sources[i], &job->windows[i], job->source_count,
                             (tp_alarm){stop, job}, error);
    tp_unlock(&job->monitor);
    return ok;
}

static bool start_encoding(file_job *job, tp_error *error)
{
    const tp_plan *plan = &job->setup.plan;
    int rows = plan->places[plan->graph->node_count - 1].tile_rows;
    tp_lock(&job->monitor);
    bool ok = !job->run.outcome.failed &&
              tp_sink_start(&job->sink, &job->output, rows, (tp_alarm){stop, job}, error);
    tp_unlock(&job->monitor);
    return ok;
}

static bool stream(file_job *job, tp_error *error)
{
    tp_run *run = &job->run;
    const tp_writer *writer = &job->sink.writer;
    uint64_t codec_bytes = tp_least_codec_bytes(
        &writer->layout, writer->band_rows, TP_DIV_UP(writer->layout.width, writer->part_width));
    for (int i = 0; i < job->source_count; i++) {
        const tp_reader *reader = &job->sources[i].reader;
        codec_bytes += tp_least_codec_bytes(&reader->layout, reader->band_rows, reader->parts);
    }
    if (!start_decoding(job, error))
        return false;
    tp_context_watch(run->context, stop, job);
    if (!tp_run_prepare(run, &job->setup, false, codec_bytes, error) || !start_encoding(job, error))
        return false;
    for (int i = 0; i < job->source_count; i++)
        tp_window_widen(&job->windows[i], job->setup.plan.places[i].tile_rows);
    job->task = (tp_task){
        .plan = &job->setup.plan,
        .program = &job->setup.program,
        .sources = job->windows,
        .output = &job->output,
        .outcome = &run->outcome,
        .frame = 1,
    };
    tp_engine_submit(run->engine, &job->task);
    return true;
}

static void wait_for_threads(file_job *job)
{
    tp_run_stop_engine(&job->run);
    if (job->run.outcome.failed)
        stop(job, &(tp_error){0}); /* the engine stops windows, but not a read from a pipe */
    tp_sink_wait(&job->sink);
    for (int i = 0; i < job->source_count; i++)
        tp_source_wait(&job->sources[i]);
    tp_context_watch(job->run.context, NULL, NULL);
}

static bool commit(file_job *job, tp_error *error)
{
    tp_metadata *trailer = tp_reader_trailer(&job->sources[0].reader);
    tp_text lost = {0}; /* nothing that may follow the pixels */
    tp_metadata_adapt(trailer, &job->change, &lost);
    tp_text_free(&lost);
    if (!tp_sink_commit(&job->sink, trailer, error))
        return false;
    tp_run_warn_of_losses(&job->run, &job->task, job->sink.name);
    job->run.stats.frames = 1;
    job->run.stats.output_bytes = job->sink.writer.output->written;
    return true;
}

bool tp_run_file(tp_context *context, const tp_chain *chain, const char *input, const char *output,
                 const tp_options *options, tp_stats *stats, tp_error *error)
{
    file_job *job = tp_alloc(1, sizeof *job, error);
    if (!job)
        return false;
    job->monitor = TP_MONITOR;
    tp_error cause = {0};
    if (!tp_run_begin(&job->run, context, chain, options, &cause) ||
        !open_files(job, input, output, &cause) || !stream(job, &cause))
        stop(job, &cause);
    wait_for_threads(job);
    if (!job->run.outcome.failed && !commit(job, &cause))
        tp_outcome_fail(&job->run.outcome, &cause);

    tp_sink_close(&job->sink);
    tp_window_destroy(&job->output);
    for (int i = 0; i < job->source_count; i++) {
        tp_source_close(&job->sources[i]);
        tp_window_destroy(&job->windows[i]);
    }
    tp_setup_free(&job->setup);
    bool ok = tp_run_end(&job->run, stats, error);
    free(job);
    return ok;
}
