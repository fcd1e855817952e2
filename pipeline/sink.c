#include "base/host.h"
#include "pipeline/codecs.h"

static int parts_across(const tp_encoder *encoder)
{
    return TP_DIV_UP(encoder->layout.width, encoder->block_width);
}

static int64_t count_parts(const tp_encoder *encoder)
{
    return (int64_t)TP_DIV_UP(encoder->layout.height, encoder->block_rows) * parts_across(encoder);
}

bool tp_sink_open(tp_sink *sink, const tp_image_desc *picture, tp_metadata *metadata,
                  tp_error *error)
{
    const tp_options *options = sink->container->observer->options;
    tp_encoder *encoder = &sink->encoder;
    sink->monitor = TP_MONITOR;
    *encoder = (tp_encoder){
        .format = sink->container->format,
        .layout = picture->layout,
        .yuv = picture->yuv,
        .compression = options->compression,
        .quality = options->quality,
        .whole_limit = options->memory,
        .block_rows = tp_rows_in(tp_strip_bytes(tp_codec_share(options)), &picture->layout),
    };
    if (!tp_container_begin_frame(sink->container, encoder, metadata, error))
        return tp_fail_in(error, "%s", sink->name);
    /* A thread's band in the window, one waiting there, two in its scratch, and its tables. */
    uint64_t each = 4 * tp_pixel_bytes(&encoder->layout) * (size_t)encoder->block_width *
                        (size_t)encoder->block_rows +
                    320 * TP_KIB;
    sink->threads = (int)TP_CLAMP(tp_codec_share(options) / each, 1,
                                  (uint64_t)TP_MIN(sink->threads, count_parts(encoder)));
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

static bool encode_band(tp_sink *sink, void **scratch, int thread, int64_t index, tp_error *error)
{
    tp_encoder *encoder = &sink->encoder;
    tp_observer *observer = sink->container->observer;
    tp_region band = {.rect = tp_block_rect(tp_whole_rect(&encoder->layout), encoder->block_width,
                                            encoder->block_rows, index),
                      .stride = sink->window->stride};
    int end = band.rect.y + band.rect.height;
    if (!tp_store_await(sink->window, end, error))
        return false;
    band.pixels =
        tp_store_row(sink->window, band.rect.y) + tp_pixel_bytes(&encoder->layout) * band.rect.x;
    band.above = band.rect.y ? tp_store_row(sink->window, band.rect.y - 1) : NULL;

    double start = tp_now();
    if (!*scratch && encoder->format->encode)
        *scratch = encoder->format->create_scratch(encoder, error);
    if (encoder->format->encode &&
        !(*scratch && encoder->format->encode(encoder, *scratch, &band, error)))
        return tp_fail_in(error, "%s", sink->name);
    tp_record_since(observer, start, TP_LANE_ENCODE, sink->track + thread, band.rect.y, "encode");
    if (!await_turn(sink, index))
        return true;

    start = tp_now();
    if (!encoder->format->append(encoder, *scratch, &band, error))
        return tp_fail_in(error, "%s", sink->name);
    tp_record_since(observer, start, TP_LANE_ENCODE, sink->track + thread, band.rect.y, "save");
    if (band.rect.x + band.rect.width == encoder->layout.width) {
        tp_store_release(sink->window, end - 1); /* the next band looks at the row above it */
        tp_rect rows = {0, band.rect.y, encoder->layout.width, band.rect.height};
        if (sink->worth)
            tp_advance(observer, sink->worth * tp_rect_pixels(tp_seen_rect(rows, &encoder->yuv)));
    }
    tp_lock(&sink->monitor);
    sink->appended++;
    tp_wake_and_unlock(&sink->monitor);
    return true;
}

static void encode(void *shared, int thread)
{
    tp_sink *sink = shared;
    void *scratch = NULL;
    tp_error error;
    for (;;) {
        tp_lock(&sink->monitor);
        int64_t index = sink->stopped ? count_parts(&sink->encoder) : sink->taken++;
        tp_unlock(&sink->monitor);
        if (index >= count_parts(&sink->encoder))
            break;
        if (!encode_band(sink, &scratch, thread, index, &error)) {
            sink->alarm.raise(sink->alarm.job, &error);
            tp_lock(&sink->monitor);
            sink->stopped = true;
            tp_wake_and_unlock(&sink->monitor);
        }
    }
    if (scratch)
        sink->encoder.format->destroy_scratch(scratch);
}

bool tp_sink_window(const tp_sink *sink, tp_store *window, int rows, tp_error *error)
{
    const tp_encoder *encoder = &sink->encoder;
    int64_t held =
        rows + 2 * (int64_t)TP_DIV_UP(sink->threads, parts_across(encoder)) * encoder->block_rows;
    return tp_store_init(window, &encoder->layout, encoder->block_rows,
                         (int)TP_MIN(held, encoder->layout.height), error);
}

void tp_sink_run(tp_sink *sink, tp_store *window, tp_alarm alarm)
{
    sink->window = window;
    sink->alarm = alarm;
    tp_run_parallel(sink->container->observer->pool, sink->threads, encode, sink);
}

bool tp_sink_finish(tp_sink *sink, tp_metadata *trailer, tp_error *error)
{
    tp_encoder *encoder = &sink->encoder;
    if (!tp_container_end_frame(sink->container, encoder, trailer, error))
        return tp_fail_in(error, "%s", sink->name);
    if (encoder->dropped.length)
        tp_warn(sink->container->observer, "%s: dropped, as %s cannot hold it: %s", sink->name,
                encoder->format->name, encoder->dropped.data);
    return !encoder->dropped.failed || tp_no_memory(error);
}

void tp_sink_close(tp_sink *sink)
{
    tp_encoder_close(&sink->encoder);
    sink->encoder = (tp_encoder){0};
}
