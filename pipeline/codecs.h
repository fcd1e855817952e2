/* The threads between files and windows, and the share of the memory budget that they get. */
#ifndef TP_PIPELINE_CODECS_H
#define TP_PIPELINE_CODECS_H

#include "base/window.h"
#include "formats/format.h"

/* Where a thread's failure goes. It must stop the windows. */
typedef struct tp_alarm {
    void (*raise)(void *job, const tp_error *cause);
    void *job;
} tp_alarm;

/* Fills `window` from a file. Zero is a closed one. */
typedef struct tp_source {
    tp_reader reader;
    tp_window *window;
    tp_alarm alarm;
    tp_crew crew;

    tp_monitor monitor;
    int64_t taken;   /* parts, counted through all bands */
    int *parts_done; /* of each band */
    int complete;    /* bands */
} tp_source;

/* Reads the header. `sharers` is how many sources divide the budget. */
bool tp_source_open(tp_source *source, const char *path, tp_observer *observer, int sharers,
                    tp_error *error);

/* Sets `window` up to hold what may be decoded ahead of the engine, and starts decoding. */
bool tp_source_start(tp_source *source, tp_window *window, int sharers, tp_alarm alarm,
                     tp_error *error);

/* Waits for the end of the file, or for the window to be stopped. */
void tp_source_wait(tp_source *source);
void tp_source_close(tp_source *source);

/* Empties `window` into a file. Zero is a closed one. */
typedef struct tp_sink {
    const char *name;
    tp_observer *observer;
    tp_writer writer;
    tp_window *window;
    tp_alarm alarm;
    tp_crew crew;

    tp_monitor monitor;
    int64_t taken, appended; /* parts, counted through all bands */
    bool stopped;
} tp_sink;

/* Creates the draft and writes its header. Takes out of `metadata` what it cannot hold. */
bool tp_sink_open(tp_sink *sink, const char *path, const tp_format *format, const tp_layout *layout,
                  tp_metadata *metadata, tp_drafts *drafts, tp_observer *observer, tp_error *error);

/* Sets `window` up to hold `rows` and what is being encoded, and starts. */
bool tp_sink_start(tp_sink *sink, tp_window *window, int rows, tp_alarm alarm, tp_error *error);

/* Waits for the last row, or for the window to be stopped. */
void tp_sink_wait(tp_sink *sink);

/* Ends the file and gives it its name. */
bool tp_sink_commit(tp_sink *sink, tp_metadata *trailer, tp_error *error);
void tp_sink_close(tp_sink *sink);

/* The plan leaves a quarter of the budget: half for decoding, half for encoding. */
static inline uint64_t tp_codec_share(const tp_options *options)
{
    return options->memory / 8;
}

/* A band is large enough to compress well and to outweigh a wake-up, and small enough to stay in a
 * core's cache. Either side holds about eight of them at the least. */
static inline size_t tp_band_bytes(uint64_t share)
{
    return TP_MIN(512 * TP_KIB, share / 16);
}

/* What a source or a sink needs at the least. A file's tiles set the height of its bands. */
static inline uint64_t tp_least_codec_bytes(const tp_layout *layout, int band_rows, int parts)
{
    return (parts > 1 ? 4 * (uint64_t)band_rows : 8) * tp_row_bytes(layout) + 400 * TP_KIB;
}

#endif
