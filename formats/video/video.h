/* What Y4M and FFmpeg's formats share: frames of planes, and what is said about them. */
#ifndef TP_FORMATS_VIDEO_VIDEO_H
#define TP_FORMATS_VIDEO_VIDEO_H

#include "formats/common/container.h"

/* The `own` of a video's container starts with one. */
typedef struct tp_video {
    tp_yuv yuv;
    tp_layout layout;      /* as it is stored */
    int aspect[2];         /* of a pixel; 0 if not stated */
    char interlace;        /* as in Y4M: p, t, b, m or ? */
    const char *beside[3]; /* names of what else its file has; any may be NULL */

    uint64_t at;     /* where the frame at hand starts, if the container is not serial */
    uint64_t unread; /* of the frame at hand, if it is */
} tp_video;

/* In a file. */
size_t tp_video_frame_bytes(const tp_yuv *yuv, const tp_layout *layout);

/* Memory's rows of `yuv` in the order of a file: luma, U, V. The first run is left free. */
tp_scatter tp_video_planes(const tp_yuv *yuv, const uint8_t *pixels);

/* The next line of a serial container, without its end. False if it is cut short or too long, with
 * what there was in `line`. */
bool tp_video_read_line(tp_input *input, char *line, size_t room);

/* Takes what is left of a serial container's frame at hand. */
bool tp_video_pass_rest(tp_container *container, tp_error *error);

/* Says that frame `number` ends after `got` bytes. Is false. */
bool tp_video_fail_short(const tp_video *video, int64_t number, uint64_t got, tp_error *error);

bool tp_video_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_video_read(tp_decoder *decoder, const tp_region *region, tp_error *error);

/* ---- Writing ---- */

/* The one that is assumed without a tag. */
static inline int tp_usual_matrix(int height)
{
    return height >= 720 ? 709 : 601;
}

/* The input's sampling, or else 4:4:4, at the size and depth that are seen. */
tp_yuv tp_video_nearest(const tp_layout *seen, const tp_yuv *input, const tp_options *options);

/* Chroma that it did not have halved before lies where MPEG-2 and its heirs put it. */
void tp_video_subsample(tp_yuv *yuv, int across, int down);

/* The `own` of a video's encoder starts with one. */
typedef struct tp_filming {
    tp_video video;
    const tp_video *source; /* or NULL */
    int fps[2];
    bool timed;   /* frames keep the times that they had in the source */
    double start; /* of the first there */
    int base[2];  /* of those times, if they are kept */
    bool warned_of_rate;
} tp_filming;

/* For each frame: the first settles `filming`, and the others must be like it. */
bool tp_filming_begin(tp_filming *filming, tp_encoder *encoder, const tp_metadata *metadata,
                      tp_error *error);

/* Seconds from the first frame to the one being written. Warns if that is not its place at an even
 * rate, and the output has `only_even` ones. */
double tp_filming_time(tp_filming *filming, const tp_container_writer *container, bool only_even);

/* For warnings. */
const char *tp_filming_name(const tp_container_writer *container);

#endif
