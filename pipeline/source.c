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

tp_reader tp_reader_settings(const char *path, tp_observer *observer, int threads, int sharers)
{
    const tp_options *options = observer->options;
    return (tp_reader){
        .name = tp_input_name(path),
        .observer = observer,
        .threads = threads,
        .band_bytes = tp_band_bytes(tp_codec_share(options) / (uint64_t)sharers),
        .whole_limit = options->memory,
        .raw = options->raw,
    };
}

tp_picture tp_picture_of(const tp_reader *reader)
{
    return (tp_picture){.layout = reader->layout,
                        .yuv = reader->yuv,
                        .has_nodata = reader->metadata.has_nodata,
                        .nodata = reader->metadata.nodata};
}

static int count_bands(const tp_reader *reader)
{
    return TP_DIV_UP(reader->layout.height, reader->band_rows);
}

static bool decode_part(tp_source *source, int64_t index, int thread, tp_error *error)
{
    tp_reader *reader = &source->reader;
    int band = (int)(index / reader->parts), height = reader->layout.height;
    tp_piece piece = {
        .y = band * reader->band_rows, .part = (int)(index % reader->parts), .thread = thread};
    piece.rows = TP_MIN(reader->band_rows, height - piece.y);
    if (!tp_window_claim(source->window, piece.y + piece.rows, error))
        return false;
    piece.pixels = tp_window_row(source->window, piece.y);
    double start = tp_now();
    if (!tp_reader_read(reader, &piece, error))
        return tp_fail_in(error, "%s", reader->name);
    if (!reader->records_spans)
        tp_record_since(reader->observer, start, TP_LANE_DECODE, source->track + thread, piece.y,
                        "decode");

    tp_lock(&source->monitor);
    source->parts_done[band]++;
    while (source->complete < count_bands(reader) &&
           source->parts_done[source->complete] == reader->parts)
        source->complete++;
    int end = TP_MIN(source->complete * reader->band_rows, height);
    tp_unlock(&source->monitor);
    tp_window_publish(source->window, end);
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
        if (index >= (int64_t)count_bands(&source->reader) * source->reader.parts)
            return;
        if (!decode_part(source, index, thread, &error)) {
            source->alarm.raise(source->alarm.job, &error);
            return;
        }
    }
}

bool tp_source_window(const tp_source *source, tp_window *window, int sharers, tp_error *error)
{
    const tp_reader *reader = &source->reader;
    uint64_t ahead = TP_MIN(most_read_ahead, tp_codec_share(reader->observer->options) / 2);
    return tp_window_init(window, &reader->layout, reader->band_rows,
                          tp_rows_in(ahead / (uint64_t)sharers, &reader->layout), error);
}

/* Returns how many threads it can use, or 0 after raising the alarm. */
static int prepare(tp_source *source, tp_window *window, tp_alarm alarm)
{
    const tp_reader *reader = &source->reader;
    tp_error error;
    source->window = window;
    source->alarm = alarm;
    source->monitor = TP_MONITOR;
    source->parts_done = tp_alloc((size_t)count_bands(reader), sizeof *source->parts_done, &error);
    int64_t parts = (int64_t)count_bands(reader) * reader->parts;
    if (source->parts_done)
        return reader->concurrent ? (int)TP_MIN(reader->threads, parts) : 1;
    alarm.raise(alarm.job, &error);
    return 0;
}

void tp_source_start(tp_source *source, tp_window *window, tp_alarm alarm)
{
    tp_error error;
    int threads = prepare(source, window, alarm);
    if (threads && !tp_crew_start(&source->crew, threads, decode, source, &error))
        alarm.raise(alarm.job, &error);
}

void tp_source_run(tp_source *source, tp_window *window, tp_alarm alarm)
{
    int threads = prepare(source, window, alarm);
    if (threads)
        tp_work_together(threads, decode, source);
}

void tp_source_wait(tp_source *source)
{
    tp_crew_join(&source->crew);
}

void tp_source_close(tp_source *source)
{
    tp_reader_close(&source->reader);
    free(source->parts_done);
    source->parts_done = NULL;
}
