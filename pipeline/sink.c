#include "base/host.h"
#include "pipeline/codecs.h"

#include <string.h>

bool tp_sink_open(tp_sink *sink, const char *path, const tp_format *format, const tp_layout *layout,
                  tp_drafts *drafts, tp_observer *observer, tp_error *error)
{
    sink->name = strcmp(path, "-") == 0 ? "standard output" : path;
    sink->observer = observer;
    sink->monitor = TP_MONITOR;
    sink->writer = (tp_writer){
        .format = format,
        .output = tp_output_open(path, drafts, error),
        .layout = *layout,
        .compression = observer->options->compression,
        .band_rows = tp_rows_in(tp_band_bytes(tp_codec_share(observer->options)), layout),
    };
    return sink->writer.output || tp_fail_in(error, "%s", sink->name);
}

static int count_bands(const tp_sink *sink)
{
    return TP_DIV_UP(sink->writer.layout.height, sink->writer.band_rows);
}

/* False if another thread has failed. */
static bool await_turn(tp_sink *sink, int index)
{
    tp_lock(&sink->monitor);
    while (sink->appended < index && !sink->stopped)
        tp_wait(&sink->monitor);
    bool stopped = sink->stopped;
    tp_unlock(&sink->monitor);
    return !stopped;
}

static bool encode_band(tp_sink *sink, void **encoder, int thread, int index, tp_error *error)
{
    tp_writer *writer = &sink->writer;
    tp_band band = {.y = index * writer->band_rows};
    band.rows = TP_MIN(writer->band_rows, writer->layout.height - band.y);
    int end = band.y + band.rows;
    if (!tp_window_await(sink->window, end, error))
        return false;
    band.pixels = tp_window_row(sink->window, band.y);
    band.above = band.y ? tp_window_row(sink->window, band.y - 1) : NULL;

    double start = tp_now();
    if (!*encoder)
        *encoder = writer->format->create_encoder(writer, error);
    if (!*encoder || !writer->format->encode(writer, *encoder, &band, error))
        return tp_fail_in(error, "%s", sink->name);
    tp_record_since(sink->observer, start, TP_LANE_ENCODE, thread, band.y, "encode");
    if (!await_turn(sink, index))
        return true;

    start = tp_now();
    if (!writer->format->append(writer, *encoder, &band, error))
        return tp_fail_in(error, "%s", sink->name);
    tp_record_since(sink->observer, start, TP_LANE_ENCODE, thread, band.y, "save");
    tp_window_release(sink->window, end - 1); /* the next band looks at the row above it */
    uint64_t width = (uint64_t)writer->layout.width;
    tp_progress(sink->observer, width * (uint64_t)end, width * (uint64_t)writer->layout.height);
    tp_lock(&sink->monitor);
    sink->appended++;
    tp_wake_and_unlock(&sink->monitor);
    return true;
}

static void encode(void *shared, int thread)
{
    tp_sink *sink = shared;
    void *encoder = NULL;
    tp_error error;
    for (;;) {
        tp_lock(&sink->monitor);
        int index = sink->stopped ? count_bands(sink) : sink->taken++;
        tp_unlock(&sink->monitor);
        if (index >= count_bands(sink))
            break;
        if (!encode_band(sink, &encoder, thread, index, &error)) {
            sink->alarm.raise(sink->alarm.job, &error);
            tp_lock(&sink->monitor);
            sink->stopped = true;
            tp_wake_and_unlock(&sink->monitor);
        }
    }
    if (encoder)
        sink->writer.format->destroy_encoder(encoder);
}

bool tp_sink_start(tp_sink *sink, const tp_metadata *metadata, tp_window *window, int rows,
                   tp_alarm alarm, tp_error *error)
{
    tp_writer *writer = &sink->writer;
    if (!writer->format->open_writer(writer, metadata, error))
        return tp_fail_in(error, "%s", sink->name);
    /* A thread's band in the window, one waiting there, two in its encoder, and its tables. */
    uint64_t each = 4 * tp_row_bytes(&writer->layout) * (size_t)writer->band_rows + 320 * TP_KIB;
    const tp_options *options = sink->observer->options;
    int threads = (int)TP_CLAMP(tp_codec_share(options) / each, 1,
                                (uint64_t)TP_MIN(options->threads, count_bands(sink)));
    sink->window = window;
    sink->alarm = alarm;
    int64_t held = rows + 2 * (int64_t)threads * writer->band_rows;
    return tp_window_init(window, &writer->layout, writer->band_rows,
                          (int)TP_MIN(held, writer->layout.height), error) &&
           tp_crew_start(&sink->crew, threads, encode, sink, error);
}

void tp_sink_wait(tp_sink *sink)
{
    tp_crew_join(&sink->crew);
}

bool tp_sink_commit(tp_sink *sink, const tp_metadata *trailer, tp_error *error)
{
    return (sink->writer.format->finish(&sink->writer, trailer, error) &&
            tp_output_commit(sink->writer.output, error)) ||
           tp_fail_in(error, "%s", sink->name);
}

void tp_sink_close(tp_sink *sink)
{
    if (sink->writer.state)
        sink->writer.format->close_writer(&sink->writer);
    tp_output_close(sink->writer.output);
}
