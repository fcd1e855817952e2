#include "base/host.h"
#include "pipeline/codecs.h"

#include <stdlib.h>
#include <string.h>

/* About what decodes while a GPU's driver starts. */
static const uint64_t most_read_ahead = 128 * TP_MIB;

bool tp_source_open(tp_source *source, const char *path, tp_observer *observer, int sharers,
                    tp_error *error)
{
    const tp_options *options = observer->options;
    source->reader = (tp_reader){
        .name = strcmp(path, "-") == 0 ? "standard input" : path,
        .observer = observer,
        .threads = options->threads,
        .band_bytes = tp_band_bytes(tp_codec_share(options) / (uint64_t)sharers),
        .whole_limit = options->memory,
        .raw = options->raw,
    };
    return tp_reader_open(&source->reader, path, error) ||
           tp_fail_in(error, "%s", source->reader.name);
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
        tp_record_since(reader->observer, start, TP_LANE_DECODE, thread, piece.y, "decode");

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

bool tp_source_start(tp_source *source, tp_window *window, int sharers, tp_alarm alarm,
                     tp_error *error)
{
    const tp_reader *reader = &source->reader;
    uint64_t ahead = TP_MIN(most_read_ahead, tp_codec_share(reader->observer->options) / 2);
    source->window = window;
    source->alarm = alarm;
    source->monitor = TP_MONITOR;
    source->parts_done = tp_alloc((size_t)count_bands(reader), sizeof *source->parts_done, error);
    int64_t parts = (int64_t)count_bands(reader) * reader->parts;
    return source->parts_done &&
           tp_window_init(window, &reader->layout, reader->band_rows,
                          tp_rows_in(ahead / (uint64_t)sharers, &reader->layout), error) &&
           tp_crew_start(&source->crew,
                         reader->concurrent ? (int)TP_MIN(reader->threads, parts) : 1, decode,
                         source, error);
}

void tp_source_wait(tp_source *source)
{
    tp_crew_join(&source->crew);
}

void tp_source_close(tp_source *source)
{
    tp_reader_close(&source->reader);
    free(source->parts_done);
}
