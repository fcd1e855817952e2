/* A container: a file as a series of frames. A still is a container of one.
 *
 * Each frame is an ordinary tp_decoder or tp_encoder. Where its `yuv` is set, its layout is
 * tp_yuv_storage's and its one band is the whole frame. Errors give the cause without the name. */
#ifndef TP_FORMATS_COMMON_CONTAINER_H
#define TP_FORMATS_COMMON_CONTAINER_H

#include "formats/common/format.h"

typedef struct tp_container {
    /* Set by opening. */
    const tp_format *format;
    struct stat status;
    int64_t frames;   /* 0 while unknown */
    int64_t estimate; /* of a video's frames meanwhile, for showing progress; may be 0 */
    bool is_video;    /* Y4M or FFmpeg's, as opposed to pages or an animation */
    int fps[2];       /* 0 if it has no rate */
    /* Each frame's decoder must be closed before the next is asked for. Otherwise any number may be
     * open, on any threads. */
    bool serial;

    struct tp_container_state *state;
} tp_container;

/* Takes ownership of `input`. `settings` has the fields of a tp_decoder that the caller sets; its
 * name must last. Close the container even if this fails, and after all its decoders. Closing
 * accepts a zeroed container. */
bool tp_container_open(tp_container *container, const tp_format *format, tp_input *input,
                       const char *path, const tp_decoder *settings, tp_error *error);
void tp_container_close(tp_container *container);

/* Before any frame: makes `frames` known, whatever it takes. Wrong usage for a pipe of video. */
bool tp_container_count(tp_container *container, tp_error *error);

/* Opens `decoder` on the next frame, or with NULL passes over it, or sets *ended. One call at a
 * time. The caller has set the decoder's first fields, and closes it even if this fails; it need
 * not read it. A frame in a pipe is waited for, but nothing after it. */
bool tp_container_next(tp_container *container, tp_decoder *decoder, bool *ended, tp_error *error);

/* For any thread, once the container is open: ends a read that waits on a pipe, and fails later
 * ones. */
void tp_container_stop(tp_container *container);

typedef struct tp_container_writer {
    /* Set by the caller. */
    const tp_format *format;
    const char *path; /* must last */
    tp_pending_files *pending;
    tp_observer *observer;
    int fps[2]; /* the input's; 0 if it has none */
    const tp_container
        *source; /* whose times, tags and sound go along, open until the last frame; or NULL */
    int64_t first, count; /* the source's frames that it gets, from 0; a count of 0 is the rest */
    uint64_t planned;     /* frames, or 0 if unknown; TIFF needs it to choose BigTIFF */

    uint64_t bytes; /* of the file, once committed */
    struct tp_container_writer_state *state;
} tp_container_writer;

/* How a video `format` stores frames that are `seen` as that (the size after the chain, the depth
 * and channels that were settled) and come from `input`, which may be zero. The result is zero if
 * it takes them as they are. It depends on its arguments alone, and any thread may call it. */
bool tp_container_choose_yuv(const tp_format *format, const char *path, const tp_layout *seen,
                             const tp_yuv *input, const tp_options *options, tp_yuv *output,
                             tp_error *error);

/* A frame, in order and one at a time: begin, encode and append its bands, end. The caller has set
 * the encoder's first fields but `output`, which is the container's, and closes it even after a
 * failure. The first frame creates the draft. In a pipe, ending a frame sends it. */
bool tp_container_begin_frame(tp_container_writer *container, tp_encoder *encoder,
                              tp_metadata *metadata, tp_error *error);
bool tp_container_end_frame(tp_container_writer *container, tp_encoder *encoder,
                            tp_metadata *trailer, tp_error *error);

/* After at least one frame: ends the file and gives it its name. */
bool tp_container_commit(tp_container_writer *container, tp_error *error);

/* Discards what was not committed. Accepts a zeroed one. */
void tp_container_writer_close(tp_container_writer *container);

/* ---- For the formats that hold several frames ---- */

/* Its decoder adds to it while an encoder looks. */
typedef struct tp_timing {
    tp_monitor monitor;
    double *times; /* seconds */
    size_t count;
    int base[2]; /* they are multiples of this fraction of a second */
} tp_timing;

typedef struct tp_container_state {
    tp_decoder settings;
    const char *path; /* only while it is being opened */
    tp_input *input;
    int64_t passed; /* frames before the one at hand */
    tp_timing timing;
    void *own; /* the format's */
} tp_container_state;

typedef struct tp_container_writer_state {
    tp_output *output;
    uint64_t frames; /* that have been ended */
    void *own;       /* the format's */
} tp_container_writer_state;

/* What such a format has beside its decoder and encoder, which find the container in their
 * `container`. Any may be NULL. Closing is safe after any failure; NULL frees `own`. */
typedef struct tp_container_format {
    bool (*open)(tp_container *container, tp_error *error);
    bool (*count)(tp_container *container, tp_error *error);
    /* Moves on to the frame that the format's open_decoder will open, if it is called. */
    bool (*advance)(tp_container *container, bool *ended, tp_error *error);
    void (*close)(void *own);

    void (*choose_yuv)(const tp_format *format, const tp_layout *seen, const tp_yuv *input,
                       const tp_options *options, tp_yuv *output);
    bool (*end)(tp_container_writer *container,
                tp_error *error); /* before the output is committed */
    void (*close_encoder)(void *own);
} tp_container_format;

/* Opens the container's frame at hand. */
bool tp_decoder_open_frame(tp_decoder *decoder, tp_container *container, tp_error *error);

/* When the next frame is shown, and when that one was; false if the container does not say. */
bool tp_container_add_time(tp_container *container, double seconds, tp_error *error);
bool tp_container_time(const tp_container *container, int64_t index, double *seconds);

/* Of small numbers, for a positive rate or aspect. */
void tp_nearest_fraction(double value, int fraction[2]);

#endif
