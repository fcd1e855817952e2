/* Video that the ffmpeg program decodes and encodes:
 *
 *   ffmpeg.c            the containers
 *   ffmpeg_probe.c      what ffprobe says of a file
 *   ffmpeg_times.c      where its picture and sound begin and end
 *   ffmpeg_extras.c     the names of what it has beside its frames
 *   ffmpeg_read.c       frames and their times, from an ffmpeg process
 *   ffmpeg_write.c      frames to an ffmpeg process, wrapped by nut.c
 *   ffmpeg_codec.c      choosing the codec
 *   ffmpeg_request.c    the codec that a user names, and the containers that hold it
 *   ffmpeg_settings.c   checking a user's settings against the encoder
 *   ffmpeg_pixels.c     the pixel format for an encoder that is not in the table
 *   ffmpeg_encoders.c   finding an encoder that this ffmpeg has
 *   ffmpeg_arguments.c  that encoder's options, and the tags of the picture
 *   ffmpeg_streams.c    the sound, subtitles and other streams that are copied from the source
 *   ffmpeg_tags.c       the tags, chapters and timecode that are copied from it
 */
#ifndef TP_FORMATS_VIDEO_FFMPEG_H
#define TP_FORMATS_VIDEO_FFMPEG_H

#include "formats/video/child.h"
#include "formats/video/video.h"

typedef enum tp_codec_family {
    TP_CODEC_H264, /* or, for what it cannot hold, the container's `fallback` */
    TP_CODEC_HEVC,
    TP_CODEC_VP9,
    TP_CODEC_FFV1,
    TP_CODEC_AV1, /* from here on, none is lossless */
    TP_CODEC_PRORES,
    TP_CODEC_DNXHR,
    TP_CODEC_OTHER, /* any other encoder, asked for by its name */
    /* These are for 8 bits of 4:2:0 at an even rate. */
    TP_CODEC_MPEG4,
    TP_CODEC_MPEG2,
    TP_CODEC_THEORA,
    TP_CODEC_WMV
} tp_codec_family;

typedef struct tp_codec_request {
    tp_codec_family codec;
    const char *encoder; /* NULL if any of that codec's will do */
} tp_codec_request;

/* What a user's name for a codec means. NULL gives TP_CODEC_OTHER without an encoder. */
tp_codec_request tp_request_of(const char *codec);

bool tp_movie_check_settings(const tp_format *format, const tp_settings *settings, tp_error *error);
void tp_movie_narrow(const char *codec, tp_format *format);

/* A container's traits. */
enum {
    TP_BROADCAST = 1,   /* a recording may start and end anywhere, so damage is usual */
    TP_UNTAGGED = 2,    /* it says nothing of colour */
    TP_MATRIX_ONLY = 4, /* it states no primaries and no transfer curve */
    TP_QUICKTIME = 8,   /* it has edit lists, and keys for any other tag */
    TP_CHAPTERS = 16,
    TP_LAST_DURATION = 32, /* it says how long its last frame is shown */
    TP_NO_LATE_SOUND = 64, /* its sound starts at 0, whatever the times say */
    TP_NO_LATE_PICTURE = 128
};

#define TP_ANY_TAG "*"

typedef struct tp_ffmpeg_format {
    tp_format format;
    const char *muxer; /* with its options */
    tp_codec_family codec, fallback;
    const char *sound_codecs; /* that it can copy, between spaces; NULL is any, "" is no sound */
    unsigned traits;
    /* Each has names between spaces, or is NULL for none. */
    struct {
        const char *masters;                 /* codecs for editing, which are kept */
        const char *file_tags, *stream_tags; /* or TP_ANY_TAG */
        const char *dispositions;
    } holds;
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
    int version;
    int stream, streams; /* the picture's index, and how many there are */
    enum {
        TP_PACE_UNKNOWN,
        TP_PACE_EVEN,
        TP_PACE_VARIABLE
    } pace;          /* as its header shows it */
    int caption_log; /* a file where the decoder notes the first frame with captions, or -1 */
    tp_yuv stored;   /* before any conversion to RGB; `bits` is 0 if it is RGB already */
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

/* Then sets the field order, and adds the entries of its first frame where they may matter. */
bool tp_movie_probe_frame(tp_container *container, tp_error *error);

/* Runs ffprobe on it. */
bool tp_movie_ask(const tp_movie *movie, const char *arguments, tp_line_handler handler,
                  tp_error *error);

/* Makes 0 of a number that FFmpeg has no name for. */
tp_cicp tp_ffmpeg_known_cicp(tp_cicp cicp);

/* Appends arguments that open it only as a local file, in a format that refers to no others. */
void tp_movie_add_input(const tp_movie *movie, tp_text *command);

/* When the frame is shown that comes `count` after the one at `start`; INFINITY if none does. */
bool tp_movie_find_end(const tp_movie *movie, const tp_container_writer *container, double start,
                       double *end, tp_error *error);

/* When its last frame ends, by its header; INFINITY if that does not say. */
double tp_movie_stated_end(const tp_movie *movie);

/* Finds whether an edit list hides the start of its sound. */
bool tp_movie_find_hidden_sound(const tp_movie *movie, const tp_container_writer *container,
                                bool *found, tp_error *error);

/* Sets the video's `extras`. */
bool tp_movie_list_extras(tp_movie *movie, const tp_options *options, tp_error *error);

/* Names the captions, HDR data and the like of the picture's stream and its first frame. */
void tp_movie_list_side_data(const tp_movie *movie, tp_text *names);

/* Names its timecode, chapters and tags. */
void tp_movie_list_tags(const tp_movie *movie, tp_text *names);

/* What a warning calls a stream. NULL for the picture, and for those of a timecode or chapters. */
const char *tp_stream_name(const tp_movie *movie, int stream);

bool tp_movie_has_chapters(const tp_movie *movie);
bool tp_movie_may_have_captions(const tp_movie *movie);
bool tp_movie_found_later_captions(const tp_video *video);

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
    double end;   /* seconds, when the last frame ends; INFINITY if the source does not say */
    int64_t tick; /* of the last frame */
    bool delayed; /* that tick was made later than the frame's time, to keep the order */
    tp_child encoder;
    tp_output *pipe, *output; /* to the encoder, and the container's */
} tp_movie_writer;

static inline const tp_ffmpeg_format *tp_ffmpeg_format_for(const tp_format *format)
{
    return (const tp_ffmpeg_format *)format;
}

/* The writer's source, or NULL unless FFmpeg reads that. */
const tp_movie *tp_source_movie(const tp_container_writer *container);

void tp_movie_writer_choose_yuv(const tp_container_writer *container, const tp_layout *seen,
                                const tp_yuv *input, tp_cicp cicp, tp_yuv *output);

/* Adds the encoder and its settings. It may make the ticks coarser. */
bool tp_movie_writer_add_picture(tp_movie_writer *writer, const tp_container_writer *container,
                                 tp_text *command, tp_error *error);

/* One of FFmpeg's video encoders. */
typedef struct tp_ffmpeg_encoder {
    const char *name;
    const char *codec;   /* as people call it */
    int bits;            /* the most that it is given */
    bool only_420;       /* and only limited range */
    bool fields;         /* it codes interlaced frames as such */
    const char *formats; /* in which it may stand in for another codec, between spaces */
} tp_ffmpeg_encoder;

/* The best encoder for `codec` at that depth. */
const tp_ffmpeg_encoder *tp_usual_encoder(tp_codec_family codec, int bits);

/* The table's entry, or NULL. */
const tp_ffmpeg_encoder *tp_known_encoder(const char *name);

/* Whether the output of `ffmpeg -encoders` has a video encoder of that name. */
bool tp_lists_encoder(const tp_text *listing, const char *name);

/* Parts of what encoders print though all is well, up to a NULL. */
extern const char *const tp_harmless_encoder_lines[];

/* `usual` if this ffmpeg has it, else the next best that works and that the user's codec allows. */
const tp_ffmpeg_encoder *tp_find_encoder(const tp_movie_writer *writer,
                                         const tp_container_writer *container,
                                         const tp_ffmpeg_encoder *usual, tp_error *error);

/* Adds any source as the second input, then the muxer and streams. Sets `lead`, `limit` and `end`.
 */
bool tp_movie_writer_add_streams(tp_movie_writer *writer, const tp_container_writer *container,
                                 tp_text *command, tp_error *error);

/* What goes from the source to the output, while the command is composed. */
typedef struct tp_stream_map {
    const tp_movie *movie;
    const tp_container_writer *container;
    bool timed;
    double origin;   /* the source's time at which an output with sound starts */
    int streams;     /* in the output so far */
    bool has_sound;  /* among those */
    bool needs_keys; /* QuickTime's, for a tag that has no atom of its own */
    tp_text words, dropped;
} tp_stream_map;

enum {
    TP_WHOLE_FILE = -1 /* in place of a stream's index */
};

/* Both keep what the output holds, and name the rest in `dropped`. `place` is the stream's index in
 * the output. Only an output that has the `whole` source gets chapters. */
void tp_map_stream_tags(tp_stream_map *map, int stream, int place);
void tp_map_file_tags(tp_stream_map *map, const tp_video_track *track, bool whole);

/* States the timecode that comes `seconds` after this one. With NaN, it is listed as dropped. */
void tp_map_timecode(tp_stream_map *map, const tp_video_track *track, tp_short_text timecode,
                     double seconds);

bool tp_movie_writer_begin_frame(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error);
bool tp_movie_writer_append(tp_encoder *encoder, void *scratch, const tp_region *region,
                            tp_error *error);
bool tp_movie_writer_end(tp_container_writer *container, tp_error *error);
void tp_movie_writer_close(void *priv);

/* Append NUT's header, and what precedes a frame's samples. A tick is `base` seconds. */
void tp_nut_add_header(tp_text *out, const tp_video *video, const int base[2], const int fps[2]);
void tp_nut_add_frame(tp_text *out, uint64_t tick, size_t bytes);

#endif
