/* Video that the ffmpeg program decodes and encodes:
 *
 *   ffmpeg.c          the containers
 *   ffmpeg_probe.c    what ffprobe says of a file
 *   ffmpeg_read.c     frames and their times, from a decoder
 *   ffmpeg_write.c    frames to an encoder, wrapped by nut.c
 *   ffmpeg_codec.c    choosing the codec, and the tags of the picture
 *   ffmpeg_sound.c    what goes from the source to the output beside the picture
 */
#ifndef TP_FORMATS_VIDEO_FFMPEG_H
#define TP_FORMATS_VIDEO_FFMPEG_H

#include "base/child.h"
#include "formats/video/video.h"

typedef enum tp_codec_family {
    TP_CODEC_H264, /* or, for what it cannot hold, the container's `rich` */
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
    tp_codec_family codec, rich;
    const char *sounds; /* codecs that it takes as they are, each between spaces; NULL for any, and
                           empty if it has no sound */
    enum {
        TP_BROADCAST = 1, /* a recording may start and end anywhere, so damage is usual */
        TP_UNTAGGED = 2   /* it says nothing of colour */
    } traits;
} tp_ffmpeg_format;

/* Those that are written, up to a NULL. */
const tp_format *tp_ffmpeg_format_at(int index);

enum {
    TP_FFMPEG_SIGNATURE_BYTES = 400
};

/* By its first bytes, or NULL. */
const tp_format *tp_ffmpeg_format_of(const uint8_t *start, size_t size);

#define TP_FFMPEG_MISSING "install FFmpeg for any video but Y4M"

/* Versions of libavformat, as 1000 * major + minor. */
enum {
    TP_FFMPEG_5_1 = 59027,
    TP_FFMPEG_7_0 = 61001,
    TP_FFMPEG_7_1 = 61007
};

/* From the first number in the text. One that it does not tell is taken to be new. */
int tp_ffmpeg_version(const char *text);

/* A line handler that collects the lines in a tp_text, each after a newline, up to 4 MiB. */
void tp_keep_line(void *text, const char *line);

/* A container's `own`. Once it has given a frame, an encoder may read all but the decoder. */
typedef struct tp_movie {
    tp_video video;
    tp_input *file; /* the container's input is the decoder's pipe */
    tp_text name;   /* as FFmpeg gets it */
    tp_text facts;  /* ffprobe's lines of key=value */
    int version, stream;
    tp_yuv stored; /* before any conversion to RGB; `bits` is 0 if it is RGB already */
    tp_child decoder;
    bool warned;
} tp_movie;

/* Empty if it is not known. Holds nothing that FFmpeg would take for a separator. */
tp_short_text tp_fact(const tp_movie *movie, const char *format, ...) TP_PRINTF(2);
tp_short_text tp_stream_fact(const tp_movie *movie, int stream, const char *key);
double tp_fact_number(tp_short_text fact); /* 0 if it is none */

static inline bool tp_is(tp_short_text fact, const char *value)
{
    return strcmp(fact.text, value) == 0;
}

/* `list` has each name between spaces. */
bool tp_is_among(tp_short_text name, const char *list);

/* Fills in the movie and the container, but for the picture's size and aspect. */
bool tp_movie_probe(tp_container *container, tp_error *error);

/* The words that open it as a local file of a kind that names no others. */
void tp_movie_add_input(const tp_movie *movie, tp_text *command);

/* When the frame is shown that comes `count` after the one at `start`; INFINITY if none does. */
bool tp_movie_find_end(const tp_movie *movie, const tp_container_writer *container, double start,
                       double *end, tp_error *error);

/* Names the captions and the HDR data that lie inside its first coded frame. */
bool tp_movie_list_inner_data(const tp_movie *movie, const tp_container_writer *container,
                              tp_text *names, tp_error *error);

/* Those that keep each frame and its time. */
const char *tp_passthrough_words(int version);

/* FFmpeg's name for frames that are stored so. */
tp_short_text tp_pixel_format(const tp_yuv *yuv, const tp_layout *layout);

bool tp_movie_open(tp_container *container, tp_error *error);
bool tp_movie_count(tp_container *container, tp_error *error);
bool tp_movie_advance(tp_container *container, bool *ended, tp_error *error);
bool tp_movie_read(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_movie_close(void *own);

/* A container encoder's `own`. */
typedef struct tp_encoding {
    tp_filming filming;
    const tp_movie *source; /* or NULL */
    tp_text about;          /* what ffmpeg says of its version */
    int version;
    bool even;    /* the codec has only even rates */
    int base[2];  /* seconds a tick */
    double lead;  /* seconds before the first frame */
    double limit; /* seconds, from which on the encoder would drop frames */
    int64_t tick; /* of the last frame */
    bool pushed;  /* that was later than its own time */
    tp_child encoder;
    tp_output *pipe, *output; /* to the encoder, and the container's */
} tp_encoding;

static inline const tp_ffmpeg_format *tp_ffmpeg_format_for(const tp_format *format)
{
    return (const tp_ffmpeg_format *)format;
}

void tp_encoding_choose_yuv(const tp_format *format, const tp_layout *seen, const tp_yuv *input,
                            const tp_options *options, tp_yuv *output);
void tp_encoding_add_picture(const tp_encoding *encoding, const tp_container_writer *container,
                             tp_text *command);

/* Adds any source as the second input, then the container and its streams. Sets `lead` and `limit`.
 */
bool tp_encoding_add_sound(tp_encoding *encoding, const tp_container_writer *container,
                           tp_text *command, tp_error *error);

bool tp_encoding_open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error);
bool tp_encoding_append(tp_encoder *encoder, void *scratch, const tp_region *region,
                        tp_error *error);
bool tp_encoding_end(tp_container_writer *container, tp_error *error);
void tp_encoding_close(void *own);

/* Append NUT's header, and what precedes a frame's samples. A tick is `base` seconds. */
void tp_nut_add_header(tp_text *out, const tp_video *video, const int base[2], const int fps[2]);
void tp_nut_add_frame(tp_text *out, uint64_t tick, size_t bytes);

#endif
