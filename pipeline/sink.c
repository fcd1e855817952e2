#include "base/host.h"
#include "pipeline/codecs.h"

#include <string.h>

bool tp_sink_open(tp_sink *sink, const char *path, const tp_format *format, const tp_layout *layout,
                  tp_metadata *metadata, tp_drafts *drafts, tp_observer *observer, tp_error *error)
{
    sink->name = strcmp(path, "-") == 0 ? "standard output" : path;
    sink->observer = observer;
    sink->monitor = TP_MONITOR;
    sink->writer = (tp_writer){
        .format = format,
        .output = tp_output_open(path, drafts, error),
        .layout = *layout,
        .compression = observer->options->compression,
        .quality = observer->options->quality,
        .whole_limit = observer->options->memory,
        .band_rows = tp_rows_in(tp_band_bytes(tp_codec_share(observer->options)), layout),
    };
    return (sink->writer.output && tp_writer_open(&sink->writer, metadata, error)) ||
           tp_fail_in(error, "%s", sink->name);
}

static int parts_across(const tp_writer *writer)
{
    return TP_DIV_UP(writer->layout.width, writer->part_width);
}

static int64_t count_parts(const tp_writer *writer)
{
    return (int64_t)TP_DIV_UP(writer->layout.height, writer->band_rows) * parts_across(writer);
}

/* False if another thread has failed. */
static bool await_turn(tp_sink *sink, int64_t index)
{
    tp_lock(&sink->monitor);
    while (sink->appended < index && !sink->stopped)
        tp_wait(&sink->monitor);
    bool stopped = sink->stopped;
    tp_unlock(&sink->monitor);
    return !stopped;
}

static bool encode_band(tp_sink *sink, void **encoder, int thread, int64_t index, tp_error *error)
{
    tp_writer *writer = &sink->writer;
    tp_band band = {.x = (int)(index % parts_across(writer)) * writer->part_width,
                    .y = (int)(index / parts_across(writer)) * writer->band_rows};
    band.width = TP_MIN(writer->part_width, writer->layout.width - band.x);
    band.rows = TP_MIN(writer->band_rows, writer->layout.height - band.y);
    int end = band.y + band.rows;
    if (!tp_window_await(sink->window, end, error))
        return false;
    band.pixels = tp_window_row(sink->window, band.y);
    band.above = band.y ? tp_window_row(sink->window, band.y - 1) : NULL;

    double start = tp_now();
    if (!*encoder && writer->format->encode)
        *encoder = writer->format->create_encoder(writer, error);
    if (writer->format->encode &&
        !(*encoder && writer->format->encode(writer, *encoder, &band, error)))
        return tp_fail_in(error, "%s", sink->name);
    tp_record_since(sink->observer, start, TP_LANE_ENCODE, thread, band.y, "encode");
    if (!await_turn(sink, index))
        return true;

    start = tp_now();
    if (!writer->format->append(writer, *encoder, &band, error))
        return tp_fail_in(error, "%s", sink->name);
    tp_record_since(sink->observer, start, TP_LANE_ENCODE, thread, band.y, "save");
    if (band.x + band.width == writer->layout.width) {
        tp_window_release(sink->window, end - 1); /* the next band looks at the row above it */
        uint64_t width = (uint64_t)writer->layout.width;
        tp_progress(sink->observer, width * (uint64_t)end, width * (uint64_t)writer->layout.height);
    }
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
        int64_t index = sink->stopped ? count_parts(&sink->writer) : sink->taken++;
        tp_unlock(&sink->monitor);
        if (index >= count_parts(&sink->writer))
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

bool tp_sink_start(tp_sink *sink, tp_window *window, int rows, tp_alarm alarm, tp_error *error)
{
    tp_writer *writer = &sink->writer;
    /* A thread's band in the window, one waiting there, two in its encoder, and its tables. */
    uint64_t each = 4 * tp_pixel_bytes(&writer->layout) * (size_t)writer->part_width *
                        (size_t)writer->band_rows +
                    320 * TP_KIB;
    const tp_options *options = sink->observer->options;
    int threads = (int)TP_CLAMP(tp_codec_share(options) / each, 1,
                                (uint64_t)TP_MIN(options->threads, count_parts(&sink->writer)));
    sink->window = window;
    sink->alarm = alarm;
    int64_t held = rows + 2 * (int64_t)TP_DIV_UP(threads, parts_across(writer)) * writer->band_rows;
    return tp_window_init(window, &writer->layout, writer->band_rows,
                          (int)TP_MIN(held, writer->layout.height), error) &&
           tp_crew_start(&sink->crew, threads, encode, sink, error);
}

void tp_sink_wait(tp_sink *sink)
{
    tp_crew_join(&sink->crew);
}

bool tp_sink_commit(tp_sink *sink, tp_metadata *trailer, tp_error *error)
{
    tp_writer *writer = &sink->writer;
    if (!tp_writer_finish(writer, trailer, error) || !tp_output_commit(writer->output, error))
        return tp_fail_in(error, "%s", sink->name);
    if (writer->dropped.length)
        tp_warn(sink->observer, "%s: dropped, as %s cannot hold it: %s", sink->name,
                writer->format->name, writer->dropped.data);
    return true;
}

void tp_sink_close(tp_sink *sink)
{
    tp_writer_close(&sink->writer);
}
