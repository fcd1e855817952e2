#include "base/host.h"
#include "pipeline/codecs.h"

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
    };
    return tp_reader_open(&source->reader, path, error) ||
           tp_fail_in(error, "%s", source->reader.name);
}

static bool decode_band(tp_source *source, int y, tp_error *error)
{
    tp_reader *reader = &source->reader;
    tp_window *window = source->window;
    int rows = TP_MIN(window->band_rows, window->layout.height - y);
    if (!tp_window_claim(window, y + rows, error))
        return false;
    double start = tp_now();
    if (!reader->format->read_rows(reader, tp_window_row(window, y), y, rows, error))
        return tp_fail_in(error, "%s", reader->name);
    if (!reader->records_spans)
        tp_record_since(reader->observer, start, TP_LANE_DECODE, 0, y, "decode");
    tp_window_publish(window, y + rows);
    return true;
}

static void decode(void *shared, int number)
{
    (void)number;
    tp_source *source = shared;
    tp_error error;
    for (int y = 0; y < source->window->layout.height; y += source->window->band_rows) {
        if (!decode_band(source, y, &error)) {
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
    return tp_window_init(window, &reader->layout, tp_rows_in(reader->band_bytes, &reader->layout),
                          tp_rows_in(ahead / (uint64_t)sharers, &reader->layout), error) &&
           tp_crew_start(&source->crew, 1, decode, source, error);
}

void tp_source_wait(tp_source *source)
{
    tp_crew_join(&source->crew);
}

void tp_source_close(tp_source *source)
{
    tp_reader_close(&source->reader);
}
