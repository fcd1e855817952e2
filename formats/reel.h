/* A reel: a file as a series of frames. A still is a reel of one.
 *
 * Each frame is an ordinary tp_reader or tp_writer. Where its `yuv` is set, its layout is
 * tp_yuv_storage's and its one band is the whole frame. Errors give the cause without the name. */
#ifndef TP_FORMATS_REEL_H
#define TP_FORMATS_REEL_H

#include "formats/format.h"

typedef struct tp_reel {
    /* Set by opening. */
    const tp_format *format;
    struct stat status;
    int64_t frames;   /* 0 while unknown */
    int64_t estimate; /* of a video's frames meanwhile, for showing progress; may be 0 */
    bool is_video;    /* Y4M or FFmpeg's, as opposed to pages or an animation */
    int fps[2];       /* 0 if it has no rate */
    /* Each frame's reader must be closed before the next is asked for. Otherwise any number may be
     * open, on any threads. */
    bool serial;

    struct tp_reeling *state;
} tp_reel;

/* `settings` has the fields of a tp_reader that the caller sets; its name must last. Close the reel
 * even if this fails, and after all its readers. Closing accepts a zeroed reel. */
bool tp_reel_open(tp_reel *reel, const char *path, const tp_reader *settings, tp_error *error);
void tp_reel_close(tp_reel *reel);

/* Before any frame: makes `frames` known, whatever it takes. Wrong usage for a pipe of video. */
bool tp_reel_count(tp_reel *reel, tp_error *error);

/* Opens `reader` on the next frame, or with NULL passes over it, or sets *ended. One call at a
 * time. The caller has set the reader's first fields, and closes it even if this fails; it need not
 * read it. A frame in a pipe is waited for, but nothing after it. */
bool tp_reel_next(tp_reel *reel, tp_reader *reader, bool *ended, tp_error *error);

/* For any thread, once the reel is open: ends a read that waits on a pipe, and fails later ones. */
void tp_reel_stop(tp_reel *reel);

typedef struct tp_reel_writer {
    /* Set by the caller. */
    const tp_format *format;
    const char *path; /* must last */
    tp_drafts *drafts;
    tp_observer *observer;
    int fps[2]; /* the input's; 0 if it has none */
    const tp_reel
        *source; /* whose times, tags and sound go along, open until the last frame; or NULL */
    int64_t first, count; /* the source's frames that it gets, from 0; a count of 0 is the rest */
    uint64_t planned;     /* frames, or 0 if unknown; TIFF needs it to choose BigTIFF */

    uint64_t bytes; /* of the file, once committed */
    struct tp_reel_writing *state;
} tp_reel_writer;

/* How a video `format` stores frames that are `seen` as that (the size after the chain, the depth
 * and channels that were settled) and come from `input`, which may be zero. The result is zero if
 * it takes them as they are. It depends on its arguments alone, and any thread may call it. */
bool tp_reel_choose_yuv(const tp_format *format, const char *path, const tp_layout *seen,
                        const tp_yuv *input, const tp_options *options, tp_yuv *output,
                        tp_error *error);

/* A frame, in order and one at a time: begin, encode and append its bands, end. The caller has set
 * the writer's first fields but `output`, which is the reel's, and closes it even after a failure.
 * The first frame creates the draft. In a pipe, ending a frame sends it. */
bool tp_reel_begin_frame(tp_reel_writer *reel, tp_writer *writer, tp_metadata *metadata,
                         tp_error *error);
bool tp_reel_end_frame(tp_reel_writer *reel, tp_writer *writer, tp_metadata *trailer,
                       tp_error *error);

/* After at least one frame: ends the file and gives it its name. */
bool tp_reel_commit(tp_reel_writer *reel, tp_error *error);

/* Discards what was not committed. Accepts a zeroed one. */
void tp_reel_writer_close(tp_reel_writer *reel);

#endif
