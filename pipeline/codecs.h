/* The threads between files and windows, and the share of the memory budget that they get. */
#ifndef TP_PIPELINE_CODECS_H
#define TP_PIPELINE_CODECS_H

#include "base/store.h"
#include "formats/registry.h"
#include "kernels/spec.h"

/* Where a thread's failure goes. It must stop the windows. */
typedef struct tp_alarm {
    void (*raise)(void *job, const tp_error *cause);
    void *job;
} tp_alarm;

/* "-" by what messages call it. */
const char *tp_input_name(const char *path);

/* The fields of a decoder that its caller sets. `sharers` is how many divide the budget. */
tp_decoder tp_decoder_settings(const char *path, tp_observer *observer, int threads, int sharers);

tp_image_desc tp_desc_of(const tp_decoder *decoder);

/* Fills a window from an open decoder. Zero is a closed one. */
typedef struct tp_source {
    tp_decoder decoder;
    tp_container container;
    int track; /* of its first thread's spans */
    tp_store *window;
    tp_alarm alarm;
    tp_thread_group crew;

    tp_monitor monitor;
    int64_t taken;   /* parts, counted through all bands */
    int *parts_done; /* of each band */
    int complete;    /* bands */
} tp_source;

/* Sets `window` up to hold what may be decoded ahead of the engine. */
bool tp_source_window(const tp_source *source, tp_store *window, int sharers, tp_error *error);

/* Both decode into `window`, in the background or until done. Failures go to the alarm. */
void tp_source_start(tp_source *source, tp_store *window, tp_alarm alarm);
void tp_source_run(tp_source *source, tp_store *window, tp_alarm alarm);

/* Waits for the end of the file, or for the window to be stopped. */
void tp_source_wait(tp_source *source);
void tp_source_close(tp_source *source);

/* Empties a window into one frame of a file. Zero is a closed one. */
typedef struct tp_sink {
    /* Set by the caller. */
    const char *name;
    tp_container_writer *container;
    int threads;    /* opening lowers it to what the frame and the budget can use */
    int track;      /* of its first thread's spans */
    uint64_t worth; /* of each pixel, as progress */

    tp_encoder encoder;
    tp_store *window;
    tp_alarm alarm;
    tp_monitor monitor;
    int64_t taken, appended; /* parts, counted through all bands */
    bool stopped;
} tp_sink;

/* Begins the frame. Takes out of `metadata` what it cannot hold. */
bool tp_sink_open(tp_sink *sink, const tp_image_desc *picture, tp_metadata *metadata,
                  tp_error *error);

/* Sets `window` up to hold `rows` and what is being encoded. */
bool tp_sink_window(const tp_sink *sink, tp_store *window, int rows, tp_error *error);

/* Encodes until the last row, or until the window is stopped. Failures go to the alarm. */
void tp_sink_run(tp_sink *sink, tp_store *window, tp_alarm alarm);

/* Ends the frame. */
bool tp_sink_finish(tp_sink *sink, tp_metadata *trailer, tp_error *error);
void tp_sink_close(tp_sink *sink);

/* The plan leaves a quarter of the budget: half for decoding, half for encoding. */
static inline uint64_t tp_codec_share(const tp_options *options)
{
    return options->memory / 8;
}

/* A band is large enough to compress well and to outweigh a wake-up, and small enough to stay in a
 * core's cache. Either side holds about eight of them at the least. */
static inline size_t tp_strip_bytes(uint64_t share)
{
    return TP_MIN(512 * TP_KIB, share / 16);
}

/* What a source or a sink needs at the least. A file's tiles set the height of its bands, and YUV
 * has but one. */
static inline uint64_t tp_least_codec_bytes(const tp_layout *layout, const tp_yuv *yuv,
                                            int block_rows, int parts)
{
    uint64_t rows = yuv->bits ? (uint64_t)block_rows : parts > 1 ? 4 * (uint64_t)block_rows : 8;
    return rows * tp_row_bytes(layout) + 400 * TP_KIB;
}

#endif
