/* A container is a file as a series of frames. A still image is a container of one frame.
 *
 * Each frame is an ordinary tp_decoder or tp_encoder. Where its `yuv` is set, its layout is
 * tp_yuv_storage's and its one block is the whole frame. Errors give the cause without the name. */
#ifndef TP_FORMATS_COMMON_CONTAINER_H
#define TP_FORMATS_COMMON_CONTAINER_H

#include "formats/common/format.h"
#include "formats/common/sidecar_edits.h"
#include "formats/metadata/volume.h"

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
    tp_axes axes;
    tp_levels levels; /* of the first frame, from the full size on, whichever of them is read */
    int series_count; /* if the format itself opens the one that is selected; else 0 */
    const struct tp_description *description; /* of the whole file, or NULL */
    const char *unread; /* names what the file holds beside its frames and cannot be made again */
    bool is_series;     /* its frames are whole files, one after another; see series.h */
    bool open_ended; /* such a series on a pipe, where only reading an image shows what follows */
    int plays;       /* how often an animation is shown; 0 is for ever */

    /* Of a store, in samples along t, c, z, y and x; else zero. `shard` is zero without shards. */
    int chunk[5], shard[5];
    uint64_t cache_bytes; /* the most that it keeps decoded, which is within `cache_limit` */

    struct tp_container_state *state;
} tp_container;

/* Takes ownership of `input`. `settings` has the fields of a tp_decoder that the caller sets; its
 * name must last. Close the container even if this fails, and after all its decoders. Closing
 * accepts a zeroed container. */
bool tp_container_open(tp_container *container, const tp_format *format, tp_input *input,
                       const char *path, const tp_decoder *settings, tp_error *error);
void tp_container_close(tp_container *container);

/* Call it before any frame to set `frames`, which may decode a whole video. Fails on a Y4M pipe. */
bool tp_container_count(tp_container *container, tp_error *error);

/* For a video of unknown length: whether at most one frame is left. It may read a frame ahead. */
bool tp_container_is_at_last(tp_container *container, bool *last, tp_error *error);

/* Opens `decoder` on the next frame, or with NULL skips it, or sets *ended. One call at a
 * time. The caller has set the decoder's first fields, and closes it even if this fails; it need
 * not decode it. In a pipe, this waits for that frame and for nothing after it. */
bool tp_container_next(tp_container *container, tp_decoder *decoder, bool *ended, tp_error *error);

/* For any thread, once the container is open: ends a read that waits on a pipe, and fails later
 * ones. */
void tp_container_stop(tp_container *container);

/* What a format that is a folder must know of the job. */
typedef struct tp_folder_request {
    char record[128]; /* lines of "what is: value", which differ for a job with other pixels */
    bool resumes;     /* what an earlier run has written is kept */
    bool is_shard;    /* other processes write the rest, and a later run finishes it */
    int input_chunk[5], input_shard[5]; /* as in tp_container */
    tp_thread_pool *pool;
    int threads;
    uint64_t memory;
    bool is_reserved; /* the budget has set that aside; else each frame's encoder counts it */
} tp_folder_request;

/* Writes one file, a frame at a time. */
typedef struct tp_container_writer {
    /* Set by the caller. */
    const tp_format *format;
    const char *path; /* must last */
    tp_pending_files *pending;
    tp_observer *observer;
    tp_settings settings;
    int fps[2]; /* the input's; if that is 0, beginning takes the first frame's own */
    /* The input whose times, tags and sound are kept, or NULL. It stays open to the last frame. */
    const tp_container *source;
    int64_t first, count; /* the source's frames that it gets, from 0; a count of 0 is the rest */
    uint64_t planned;     /* frames, or 0 if unknown; TIFF needs it to choose BigTIFF */
    tp_sidecar_edits sidecars; /* made once the file has its name; closing frees them */
    /* For a format with TP_HOLDS_VOLUME: what its frames make up, set before the first of them
     * begins. Frame i of the file is tp_volume_plane(&volume, i). Closing frees it. */
    tp_volume volume;
    tp_folder_request folder;

    uint64_t bytes; /* of the file, once committed */
    struct tp_container_writer_state *state;
} tp_container_writer;

/* Chooses the YUV that the file stores for frames of layout `seen`, which came from the YUV `input`
 * (zero for RGB). The result is zero if it stores them as they are. Any thread may call it. */
void tp_container_choose_yuv(const tp_container_writer *container, const tp_layout *seen,
                             const tp_yuv *input, tp_cicp cicp, tp_yuv *output);

/* For each frame in order: begin, encode and append its blocks, end. The caller sets the encoder's
 * first fields, and closes it even after a failure. The first frame opens the output. Both remove
 * the metadata that the format cannot hold, and name it in `dropped`. `trailer` may be NULL. */
bool tp_container_begin_frame(tp_container_writer *container, tp_encoder *encoder,
                              tp_metadata *metadata, tp_error *error);
bool tp_container_end_frame(tp_container_writer *container, tp_encoder *encoder,
                            tp_metadata *trailer, tp_error *error);

/* After at least one frame: ends the file and gives it its name. */
bool tp_container_commit(tp_container_writer *container, tp_error *error);

/* Discards what was not committed. Accepts a zeroed one. */
void tp_container_writer_close(tp_container_writer *container);

/* ---- For the formats that hold several frames ---- */

/* When each frame is shown. One thread adds to it while a writer's thread reads it. */
typedef struct tp_timing {
    tp_monitor monitor;
    double *times; /* seconds */
    size_t count;
    int base[2]; /* they are multiples of this fraction of a second */
} tp_timing;

/* Presents other frames than a file's own; see formats/select/. */
typedef struct tp_wrapper {
    /* Opens the decoder on the frame at the container's position. */
    bool (*open_frame)(tp_container *container, tp_decoder *decoder, tp_error *error);
    void (*close)(void *priv);
} tp_wrapper;

/* Moves the container to the `wrapped` of a new one in its place, which is like it until the caller
 * corrects it, and must get a number of frames. Takes ownership of `priv`. */
bool tp_container_wrap(tp_container *container, const tp_wrapper *wrapper, void *priv,
                       tp_error *error);

typedef struct tp_container_state {
    tp_decoder settings; /* with the format that it was opened as, which opening may refine */
    const char *path;    /* only while it is being opened */
    tp_input *input;
    int64_t position; /* frames before the current one */
    tp_timing timing;
    struct tp_series *series;
    void *priv; /* the format's */

    /* If it wraps another, `input` and `priv` are that one's. */
    const tp_wrapper *wrapper;
    void *wrapper_priv;
    tp_container *wrapped;
    bool (*pick_samples)(tp_decoder *decoder, tp_error *error); /* for each frame, or NULL */
} tp_container_state;

typedef struct tp_container_writer_state {
    tp_output *output;
    uint64_t frames; /* that have been ended */
    void *priv;      /* the format's */
} tp_container_writer_state;

/* A format's functions for the file as a whole; any may be NULL. Closing is safe after any failure,
 * and without a function for it, `priv` is simply freed. */
typedef struct tp_container_format {
    bool (*open)(tp_container *container, tp_error *error);
    /* It fills in `levels`, gives the level of its settings, and calls tp_levels_check itself. */
    bool reads_levels;
    bool (*count)(tp_container *container, tp_error *error);
    /* Moves on to the frame that the format's open_decoder will open, if it is called. */
    bool (*advance)(tp_container *container, bool *ended, tp_error *error);
    void (*close)(void *priv);
    /* For a pipe that cannot be counted: whether at most one frame is left. */
    bool (*is_at_last)(tp_container *container, bool *last, tp_error *error);

    void (*choose_yuv)(const tp_container_writer *container, const tp_layout *seen,
                       const tp_yuv *input, tp_cicp cicp, tp_yuv *output);
    bool (*end)(tp_container_writer *container, tp_error *error); /* before the commit */
    void (*close_writer)(void *priv);
    size_t writer_bytes; /* of a writer's `priv`, which is zeroed before the first frame */
} tp_container_format;

/* Opens the container's current frame. */
bool tp_decoder_open_frame(tp_decoder *decoder, tp_container *container, tp_error *error);

/* Records when the next frame is shown; looks that up, or is false if the file does not say. One
 * further time, after the last frame's, is when that frame ends. */
bool tp_container_add_time(tp_container *container, double seconds, tp_error *error);
bool tp_container_time(const tp_container *container, int64_t index, double *seconds);

/* The frames a second, as a fraction, of a file whose first frame has begun. */
const int *tp_container_rate(const tp_container_writer *container);

/* For how many seconds an animation shows its frame `index`: as the source does, unless another
 * rate is asked for. The frame after it must have begun, or the source have ended. */
double tp_container_duration(const tp_container_writer *container, int64_t index);

/* Fails unless the frame that is being begun has the size of an animation's first. */
bool tp_container_check_size(const tp_container_writer *container, const tp_layout *first,
                             const tp_layout *now, tp_error *error);

/* The nearest fraction with a denominator of at most 1001, for a positive rate or aspect. */
void tp_nearest_fraction(double value, int fraction[2]);

#endif
