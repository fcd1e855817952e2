#include "base/host.h"
#include "pipeline/codecs.h"

#include <stdlib.h>
#include <string.h>

/* About what decodes while a GPU's driver starts. */
static const uint64_t most_read_ahead = 128 * TP_MIB;

const char *tp_input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

tp_decoder tp_decoder_settings(const char *path, tp_observer *observer, int threads, int sharers)
{
    const tp_options *options = observer->options;
    return (tp_decoder){
        .name = tp_input_name(path),
        .observer = observer,
        .pool = observer->pool,
        .threads = threads,
        .strip_bytes = tp_strip_bytes(tp_codec_share(options) / (uint64_t)sharers),
        .whole_limit = options->memory,
        .raw = options->raw,
    };
}

tp_image_desc tp_desc_of(const tp_decoder *decoder)
{
    return (tp_image_desc){.layout = decoder->layout,
                           .yuv = decoder->yuv,
                           .has_nodata = decoder->metadata.has_nodata,
                           .nodata = decoder->metadata.nodata};
}

static int parts_of(const tp_decoder *d)
{
    return TP_DIV_UP(d->layout.width, d->block_width);
}

static int count_bands(const tp_decoder *decoder)
{
    return TP_DIV_UP(decoder->layout.height, decoder->block_rows);
}

static bool decode_part(tp_source *source, int64_t index, int thread, tp_error *error)
{
    tp_decoder *decoder = &source->decoder;
    int band = (int)(index / parts_of(decoder)), height = decoder->layout.height;
    tp_region piece = {.rect = tp_block_rect(tp_whole_rect(&decoder->layout), decoder->block_width,
                                             decoder->block_rows, index),
                       .stride = source->window->stride,
                       .thread = thread};
    if (!tp_store_claim(source->window, piece.rect.y + piece.rect.height, error))
        return false;
    piece.pixels = tp_store_row(source->window, piece.rect.y) +
                   tp_pixel_bytes(&decoder->layout) * piece.rect.x;
    double start = tp_now();
    if (!tp_decode(decoder, &piece, error))
        return tp_fail_in(error, "%s", decoder->name);
    if (!decoder->records_spans)
        tp_record_since(decoder->observer, start, TP_LANE_DECODE, source->track + thread,
                        piece.rect.y, "decode");

    tp_lock(&source->monitor);
    source->parts_done[band]++;
    while (source->complete < count_bands(decoder) &&
           source->parts_done[source->complete] == parts_of(decoder))
        source->complete++;
    int end = TP_MIN(source->complete * decoder->block_rows, height);
    tp_unlock(&source->monitor);
    tp_store_publish(source->window, end);
    return true;
}

static void decode(void *shared, int thread)
{
    tp_source *source = shared;
    tp_error error;
    for (;;) {
        tp_lock(&source->monitor);
        int64_t index = source->taken++;
        tp_unlock(&source->monitor);
        if (index >= (int64_t)count_bands(&source->decoder) * parts_of(&source->decoder))
            return;
        if (!decode_part(source, index, thread, &error)) {
            source->alarm.raise(source->alarm.job, &error);
            return;
        }
    }
}

bool tp_source_window(const tp_source *source, tp_store *window, int sharers, tp_error *error)
{
    const tp_decoder *decoder = &source->decoder;
    uint64_t ahead = TP_MIN(most_read_ahead, tp_codec_share(decoder->observer->options) / 2);
    return tp_store_init(window, &decoder->layout, decoder->block_rows,
                         tp_rows_in(ahead / (uint64_t)sharers, &decoder->layout), error);
}

/* Returns how many threads it can use, or 0 after raising the alarm. */
static int prepare(tp_source *source, tp_store *window, tp_alarm alarm)
{
    const tp_decoder *decoder = &source->decoder;
    tp_error error;
    source->window = window;
    source->alarm = alarm;
    source->monitor = TP_MONITOR;
    source->parts_done = tp_alloc((size_t)count_bands(decoder), sizeof *source->parts_done, &error);
    int64_t parts = (int64_t)count_bands(decoder) * parts_of(decoder);
    if (source->parts_done)
        return decoder->order == TP_ORDER_ANY ? (int)TP_MIN(decoder->threads, parts) : 1;
    alarm.raise(alarm.job, &error);
    return 0;
}

void tp_source_start(tp_source *source, tp_store *window, tp_alarm alarm)
{
    tp_error error;
    int threads = prepare(source, window, alarm);
    if (threads && !tp_thread_group_start(&source->crew, source->decoder.pool, threads, decode,
                                          source, &error))
        alarm.raise(alarm.job, &error);
}

void tp_source_run(tp_source *source, tp_store *window, tp_alarm alarm)
{
    int threads = prepare(source, window, alarm);
    if (threads)
        tp_run_parallel(source->decoder.pool, threads, decode, source);
}

void tp_source_wait(tp_source *source)
{
    tp_thread_group_join(&source->crew);
}

void tp_source_close(tp_source *source)
{
    tp_decoder_close(&source->decoder);
    tp_container_close(&source->container);
    free(source->parts_done);
    source->parts_done = NULL;
}
