#include "base/host.h"
#include "pipeline/codecs.h"

static int parts_across(const tp_writer *writer)
{
    return TP_DIV_UP(writer->layout.width, writer->part_width);
}

static int64_t count_parts(const tp_writer *writer)
{
    return (int64_t)TP_DIV_UP(writer->layout.height, writer->band_rows) * parts_across(writer);
}

bool tp_sink_open(tp_sink *sink, const tp_picture *picture, tp_metadata *metadata, tp_error *error)
{
    const tp_options *options = sink->reel->observer->options;
    tp_writer *writer = &sink->writer;
    sink->monitor = TP_MONITOR;
    *writer = (tp_writer){
        .format = sink->reel->format,
        .layout = picture->layout,
        .yuv = picture->yuv,
        .compression = options->compression,
        .quality = options->quality,
        .whole_limit = options->memory,
        .band_rows = tp_rows_in(tp_band_bytes(tp_codec_share(options)), &picture->layout),
    };
    if (!tp_reel_begin_frame(sink->reel, writer, metadata, error))
        return tp_fail_in(error, "%s", sink->name);
    /* A thread's band in the window, one waiting there, two in its encoder, and its tables. */
    uint64_t each = 4 * tp_pixel_bytes(&writer->layout) * (size_t)writer->part_width *
                        (size_t)writer->band_rows +
                    320 * TP_KIB;
    sink->threads = (int)TP_CLAMP(tp_codec_share(options) / each, 1,
                                  (uint64_t)TP_MIN(sink->threads, count_parts(writer)));
    return true;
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
    tp_observer *observer = sink->reel->observer;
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
    tp_record_since(observer, start, TP_LANE_ENCODE, sink->track + thread, band.y, "encode");
    if (!await_turn(sink, index))
        return true;

    start = tp_now();
    if (!writer->format->append(writer, *encoder, &band, error))
        return tp_fail_in(error, "%s", sink->name);
    tp_record_since(observer, start, TP_LANE_ENCODE, sink->track + thread, band.y, "save");
    if (band.x + band.width == writer->layout.width) {
        tp_window_release(sink->window, end - 1); /* the next band looks at the row above it */
        tp_rect rows = {0, band.y, writer->layout.width, band.rows};
        if (sink->worth)
            tp_advance(observer, sink->worth * tp_rect_pixels(tp_seen_rect(rows, &writer->yuv)));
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

bool tp_sink_window(const tp_sink *sink, tp_window *window, int rows, tp_error *error)
{
    const tp_writer *writer = &sink->writer;
    int64_t held =
        rows + 2 * (int64_t)TP_DIV_UP(sink->threads, parts_across(writer)) * writer->band_rows;
    return tp_window_init(window, &writer->layout, writer->band_rows,
                          (int)TP_MIN(held, writer->layout.height), error);
}

void tp_sink_run(tp_sink *sink, tp_window *window, tp_alarm alarm)
{
    sink->window = window;
    sink->alarm = alarm;
    tp_work_together(sink->threads, encode, sink);
}

bool tp_sink_finish(tp_sink *sink, tp_metadata *trailer, tp_error *error)
{
    tp_writer *writer = &sink->writer;
    if (!tp_reel_end_frame(sink->reel, writer, trailer, error))
        return tp_fail_in(error, "%s", sink->name);
    if (writer->dropped.length)
        tp_warn(sink->reel->observer, "%s: dropped, as %s cannot hold it: %s", sink->name,
                writer->format->name, writer->dropped.data);
    return !writer->dropped.failed || tp_no_memory(error);
}

void tp_sink_close(tp_sink *sink)
{
    tp_writer_close(&sink->writer);
    sink->writer = (tp_writer){0};
}
