/* Video that the ffmpeg program decodes and encodes:
 *
 *   ffmpeg.c          the containers
 *   ffmpeg_probe.c    what ffprobe says of a file
 *   ffmpeg_read.c     frames and their times, from an ffmpeg process
 *   ffmpeg_write.c    frames to an ffmpeg process, wrapped by nut.c
 *   ffmpeg_codec.c    choosing the codec, and the tags of the picture
 *   ffmpeg_streams.c  the sound, subtitles and other streams that are copied from the source
 */
#ifndef TP_FORMATS_VIDEO_FFMPEG_H
#define TP_FORMATS_VIDEO_FFMPEG_H

#include "base/child.h"
#include "formats/video/video.h"

typedef enum tp_codec_family {
    TP_CODEC_H264, /* or, for what it cannot hold, the container's `fallback` */
    TP_CODEC_VP9,
    TP_CODEC_FFV1,
    TP_CODEC_PRORES,
    /* These are for 8 bits of 4:2:0 at an even rate. */
    TP_CODEC_MPEG4,
    TP_CODEC_MPEG2,
    TP_CODEC_THEORA,
    TP_CODEC_WMV
} tp_codec_family;

typedef struct tp_ffmpeg_format {
    tp_format format;
    const char *muxer; /* with its options */
    tp_codec_family codec, fallback;
    const char *sound_codecs; /* that it can copy, between spaces; NULL is any, "" is no sound */
    enum {
        TP_BROADCAST = 1, /* a recording may start and end anywhere, so damage is usual */
        TP_UNTAGGED = 2   /* it says nothing of colour */
    } traits;
} tp_ffmpeg_format;

/* The formats that can be written, then NULL. */
const tp_format *tp_ffmpeg_format_at(int index);

enum {
    TP_FFMPEG_SIGNATURE_BYTES = 400
};

/* The format of a file that starts so, or NULL. */
const tp_format *tp_ffmpeg_format_of(const uint8_t *start, size_t size);

#define TP_FFMPEG_MISSING "install FFmpeg for any video but Y4M"

/* Versions of libavformat, as 1000 * major + minor. */
enum {
    TP_FFMPEG_5_1 = 59027,
    TP_FFMPEG_7_0 = 61001,
    TP_FFMPEG_7_1 = 61007
};

/* Parses the first version number in the text. Without one, the version counts as the newest. */
int tp_ffmpeg_version(const char *text);

/* A line handler that collects the lines in a tp_text, each after a newline, up to 4 MiB. */
void tp_keep_line(void *text, const char *line);

/* The `priv` of a video that is read. After its first frame, writers may read all but `decoder`. */
typedef struct tp_movie {
    tp_video video;
    tp_input *file;  /* the container's input is the decoder's pipe */
    tp_text name;    /* as FFmpeg gets it */
    tp_text entries; /* ffprobe's lines of key=value */
    int version, stream;
    tp_yuv stored; /* before any conversion to RGB; `bits` is 0 if it is RGB already */
    tp_child decoder;
    bool warned;
} tp_movie;

/* One of ffprobe's values, or empty. It is cut before anything that FFmpeg takes as a separator. */
tp_short_text tp_probe_entry(const tp_movie *movie, const char *format, ...) TP_PRINTF(2);
tp_short_text tp_stream_entry(const tp_movie *movie, int stream, const char *key);
double tp_entry_number(tp_short_text entry); /* 0 if it is no number */

static inline bool tp_is(tp_short_text entry, const char *value)
{
    return strcmp(entry.text, value) == 0;
}

/* `list` has each name between spaces. */
bool tp_is_among(tp_short_text name, const char *list);

/* Fills in the movie and the container, but for the picture's size and aspect. */
bool tp_movie_probe(tp_container *container, tp_error *error);

/* Appends arguments that open it only as a local file, in a format that refers to no others. */
void tp_movie_add_input(const tp_movie *movie, tp_text *command);

/* When the frame is shown that comes `count` after the one at `start`; INFINITY if none does. */
bool tp_movie_find_end(const tp_movie *movie, const tp_container_writer *container, double start,
                       double *end, tp_error *error);

/* Names the captions and the HDR data that lie inside its first coded frame. */
bool tp_movie_list_side_data(const tp_movie *movie, const tp_container_writer *container,
                             tp_text *names, tp_error *error);

/* The arguments that keep each frame and its time. */
const char *tp_passthrough_words(int version);

/* FFmpeg's name for frames that are stored so. */
tp_short_text tp_pixel_format(const tp_yuv *yuv, const tp_layout *layout);

bool tp_movie_open(tp_container *container, tp_error *error);
bool tp_movie_count(tp_container *container, tp_error *error);
bool tp_movie_advance(tp_container *container, bool *ended, tp_error *error);
bool tp_movie_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_movie_close(void *priv);

/* The `priv` of a video that is written. */
typedef struct tp_movie_writer {
    tp_video_track track;
    const tp_movie *source; /* or NULL */
    tp_text version_text;   /* the output of `ffmpeg -version` */
    int version;
    bool even;    /* the codec has only even rates */
    int base[2];  /* seconds a tick */
    double lead;  /* seconds before the first frame */
    double limit; /* seconds, from which on the encoder would drop frames */
    int64_t tick; /* of the last frame */
    bool delayed; /* that tick was made later than the frame's time, to keep the order */
    tp_child encoder;
    tp_output *pipe, *output; /* to the encoder, and the container's */
} tp_movie_writer;

static inline const tp_ffmpeg_format *tp_ffmpeg_format_for(const tp_format *format)
{
    return (const tp_ffmpeg_format *)format;
}

void tp_movie_writer_choose_yuv(const tp_format *format, const tp_layout *seen, const tp_yuv *input,
                                const tp_options *options, tp_yuv *output);
void tp_movie_writer_add_picture(const tp_movie_writer *writer,
                                 const tp_container_writer *container, tp_text *command);

/* Adds any source as the second input, then the muxer and streams. Sets `lead` and `limit`. */
bool tp_movie_writer_add_streams(tp_movie_writer *writer, const tp_container_writer *container,
                                 tp_text *command, tp_error *error);

bool tp_movie_writer_begin_frame(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error);
bool tp_movie_writer_append(tp_encoder *encoder, void *scratch, const tp_region *region,
                            tp_error *error);
bool tp_movie_writer_end(tp_container_writer *container, tp_error *error);
void tp_movie_writer_close(void *priv);

/* Append NUT's header, and what precedes a frame's samples. A tick is `base` seconds. */
void tp_nut_add_header(tp_text *out, const tp_video *video, const int base[2], const int fps[2]);
void tp_nut_add_frame(tp_text *out, uint64_t tick, size_t bytes);

#endif
