/* What Y4M and FFmpeg's formats share: frames of planes, and what is said about them. */
#ifndef TP_FORMATS_VIDEO_VIDEO_H
#define TP_FORMATS_VIDEO_VIDEO_H

#include "formats/common/container.h"

/* The `priv` of every video that is read starts with this. */
typedef struct tp_video {
    tp_yuv yuv;
    tp_layout layout; /* as it is stored */
    int aspect[2];    /* of a pixel; 0 if not stated */
    char interlace;   /* as in Y4M: p, t, b, m or ? */
    tp_cicp cicp;
    tp_text extras; /* names of what its file has beside the frames, with commas */
    /* True if frames after the first had closed captions, which `extras` lacks. May be NULL. */
    bool (*found_later_captions)(const struct tp_video *video);

    uint64_t at;     /* where the current frame starts, if the container is not serial */
    uint64_t unread; /* bytes of the current frame, if it is serial */
} tp_video;

/* True for the curves PQ and HLG. */
static inline bool tp_video_is_hdr(const tp_video *video)
{
    return video->cicp.transfer == 16 || video->cicp.transfer == 18;
}

/* After a job: names what `input` has beside its frames, if it is a video, and the output lacks. A
 * video `writer` with `input` as its source has named the most itself. */
void tp_video_warn_of_extras(const tp_container *input, const tp_container_writer *writer,
                             const char *output);

/* Whether `input` is a video with sound, which `writer` will not carry. */
bool tp_video_loses_sound(const tp_container *input, const tp_container_writer *writer);

/* The bytes of a frame in a file, which lacks the row that pads an odd height in memory. */
size_t tp_video_frame_bytes(const tp_yuv *yuv, const tp_layout *layout);

/* Maps a frame in memory to a file's planes: Y, U, V. The first run is left for a header. */
tp_scatter tp_video_planes(const tp_yuv *yuv, const uint8_t *pixels);

/* The next line of a serial container, without its end. False if it is cut short or too long, with
 * what there was in `line`. */
bool tp_video_read_line(tp_input *input, char *line, size_t room);

/* Skips what is left of a serial container's current frame. */
bool tp_video_skip_rest(tp_container *container, tp_error *error);

/* Says that frame `number` ends after `got` bytes. Returns false. */
bool tp_video_fail_short(const tp_video *video, int64_t number, uint64_t got, tp_error *error);

bool tp_video_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_video_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);

/* ---- Writing ---- */

/* The matrix that players assume without a tag. */
static inline int tp_usual_matrix(int height)
{
    return height >= 720 ? 709 : 601;
}

/* The input's sampling, or else 4:4:4, at the size and depth of `seen`. */
tp_yuv tp_video_nearest(const tp_layout *seen, const tp_yuv *input, const tp_options *options);

/* Sets the chroma shifts. An axis that is newly halved gets MPEG-2's siting. */
void tp_video_subsample(tp_yuv *yuv, int across, int down);

/* The video stream that is written. The `priv` of every video's writer starts with this. */
typedef struct tp_video_track {
    tp_video video;
    const tp_video *source; /* or NULL */
    int fps[2];
    bool timed;   /* frames keep the times that they had in the source */
    double start; /* of the first there */
    int base[2];  /* of those times, if they are kept */
    bool warned_of_rate;
    tp_short_text timecode; /* of the first frame, if that is a still which states one */
} tp_video_track;

/* For each frame: the first sets up `track`, and the others must be like it. */
bool tp_video_track_begin(tp_video_track *track, tp_encoder *encoder, const tp_metadata *metadata,
                          tp_error *error);

/* Seconds from the first frame to the one being written. Warns if that is not its place at an even
 * rate, and the output has `only_even` ones. */
double tp_video_track_time(tp_video_track *track, const tp_container_writer *container,
                           bool only_even);

/* The output's name, for warnings. */
const char *tp_writer_name(const tp_container_writer *container);

#endif
