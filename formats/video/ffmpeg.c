/* The containers. Only a file that starts as one of them ever reaches FFmpeg. */
#include "formats/video/ffmpeg.h"

#include <stdio.h>
#include <string.h>

static const tp_container_format hooks = {
    .open = tp_movie_open,
    .count = tp_movie_count,
    .advance = tp_movie_advance,
    .close = tp_movie_close,
    .choose_yuv = tp_movie_writer_choose_yuv,
    .end = tp_movie_writer_end,
    .close_writer = tp_movie_writer_close,
    .writer_bytes = sizeof(tp_movie_writer),
};

#define READ                                                                                       \
    .is_video = true, .container = &hooks, .open_decoder = tp_video_open_decoder,                  \
    .decode = tp_movie_decode
#define WRITTEN(its_depths, its_channels, first, ...)                                              \
    {                                                                                              \
        READ, .name = (first), .extensions = {first, __VA_ARGS__}, .depths = (its_depths),         \
              .channels = (its_channels), .holds = TP_HOLDS_RESOLUTION | TP_HOLDS_CICP,            \
              .check_settings = tp_movie_check_settings, .narrow = tp_movie_narrow,                \
              .holds_frames = true, .open_encoder = tp_movie_writer_begin_frame,                   \
              .append = tp_movie_writer_append                                                     \
    }

enum {
    SHALLOW = 1 << TP_DEPTH_U8,
    DEEP = SHALLOW | 1 << TP_DEPTH_U16,
    OPAQUE = 1 << 1 | 1 << 3,
    ALPHA = OPAQUE | 1 << 4
};

enum {
    MOVIE = TP_QUICKTIME | TP_CHAPTERS | TP_LAST_DURATION,
    MATROSKA = TP_CHAPTERS | TP_LAST_DURATION
};

#define MOVIE_TAGS " timecode title artist album date comment genre copyright keywords location "

static const tp_ffmpeg_format movies[] = {
    {WRITTEN(DEEP, OPAQUE, "mp4", "m4v", "3gp"), "mp4", TP_CODEC_H264, TP_CODEC_H264,
     " aac mp3 mp2 ac3 eac3 alac opus ", .traits = MOVIE,
     .holds =
         {NULL,
          MOVIE_TAGS
          "album_artist composer grouping lyrics description synopsis show episode_id network "
          "episode_sort season_number media_type hd_video gapless_playback compilation track disc ",
          " language ",
          " default dub comment forced hearing_impaired visual_impaired captions descriptions "}},
    {WRITTEN(DEEP, ALPHA, "mov", "qt"), "mov", TP_CODEC_H264, TP_CODEC_PRORES,
     " aac mp3 mp2 ac3 eac3 alac pcm_u8 pcm_s16le pcm_s16be pcm_s24le pcm_s24be pcm_s32le "
     "pcm_s32be pcm_f32le pcm_f32be ",
     .traits = MOVIE,
     .holds = {" prores dnxhd ffv1 ", MOVIE_TAGS "make model ", " language ", " default "}},
    {WRITTEN(DEEP, ALPHA, "mkv", NULL), "matroska", TP_CODEC_H264, TP_CODEC_FFV1, NULL,
     .traits = MATROSKA,
     .holds = {" prores dnxhd ffv1 ", TP_ANY_TAG, TP_ANY_TAG,
               " default dub original comment forced hearing_impaired visual_impaired "}},
    {WRITTEN(DEEP, ALPHA, "webm", NULL), "webm", TP_CODEC_VP9, TP_CODEC_VP9, " opus vorbis ",
     .traits = MATROSKA, .holds = {NULL, TP_ANY_TAG, TP_ANY_TAG, " default forced "}},
    {WRITTEN(SHALLOW, OPAQUE, "avi", NULL), "avi", TP_CODEC_MPEG4, TP_CODEC_MPEG4,
     " mp3 mp2 ac3 pcm_u8 pcm_s16le pcm_s24le ", .traits = TP_UNTAGGED | TP_NO_LATE_SOUND,
     .holds = {" ffv1 ",
               " timecode title artist album comment copyright date genre language track ",
               " title ", NULL}},
    {WRITTEN(DEEP, OPAQUE, "ts", "mts", "m2ts"), "mpegts", TP_CODEC_H264, TP_CODEC_H264,
     " aac mp3 mp2 ac3 eac3 opus ", .traits = TP_BROADCAST,
     .holds = {NULL, NULL, " language ", " hearing_impaired visual_impaired clean_effects "}},
    {WRITTEN(SHALLOW, OPAQUE, "mpg", "mpeg", "vob"), "vob", TP_CODEC_MPEG2, TP_CODEC_MPEG2,
     " mp3 mp2 ac3 ", .traits = TP_BROADCAST},
    {WRITTEN(SHALLOW, OPAQUE, "flv", NULL), "flv -c:a aac", TP_CODEC_H264, TP_CODEC_H264, " aac ",
     .traits = TP_LAST_DURATION, .holds = {.file_tags = TP_ANY_TAG}},
    {WRITTEN(SHALLOW, OPAQUE, "ogv", "ogg"), "ogv", TP_CODEC_THEORA, TP_CODEC_THEORA,
     " vorbis opus flac ", .traits = TP_MATRIX_ONLY | TP_NO_LATE_SOUND | TP_NO_LATE_PICTURE,
     .holds = {NULL, TP_ANY_TAG, TP_ANY_TAG, NULL}},
    {WRITTEN(SHALLOW, OPAQUE, "wmv", "asf"), "asf", TP_CODEC_WMV, TP_CODEC_WMV, " wmav1 wmav2 mp3 ",
     .traits = TP_UNTAGGED | TP_CHAPTERS, .holds = {NULL, TP_ANY_TAG, " language ", NULL}},
    {WRITTEN(SHALLOW, OPAQUE, "mxf", NULL), "mxf -ar 48000", TP_CODEC_MPEG2, TP_CODEC_MPEG2, " ",
     .traits = TP_NO_LATE_SOUND | TP_NO_LATE_PICTURE,
     .holds = {" dnxhd ", " timecode material_package_name ", NULL, NULL}},
    {WRITTEN(DEEP, ALPHA, "nut", NULL), "nut", TP_CODEC_FFV1, TP_CODEC_FFV1, NULL,
     .traits = TP_UNTAGGED | TP_CHAPTERS,
     .holds = {NULL, TP_ANY_TAG, TP_ANY_TAG, " default dub original comment lyrics karaoke "}},
    {WRITTEN(DEEP, OPAQUE, "ivf", NULL), "ivf", TP_CODEC_VP9, TP_CODEC_VP9, "",
     .traits = TP_MATRIX_ONLY},
    {.format = {READ, .name = "video"}}, /* last: all that are only read */
};

/* FFmpeg's names for these. None of them opens another file, as playlists and patterns do. */
static const char demuxers[] = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,mxf,nut,ivf,h264,hevc,"
                               "mpegvideo,m4v,vc1,obu,dv,rm,wtv,gxf,bink,smk,nsv,nuv,dhav,dirac";

#define MAGIC(offset, bytes, container)                                                            \
    {                                                                                              \
        bytes, offset, sizeof(bytes) - 1, container                                                \
    }

static const struct {
    const char *bytes;
    size_t offset, size;
    const char *container;
} signatures[] = {
    MAGIC(4, "ftypqt", "mov"),
    MAGIC(4, "ftyp", "mp4"),
    MAGIC(4, "moov", "mov"),
    MAGIC(4, "mdat", "mov"),
    MAGIC(0, "\0\0\0\10wide", "mov"),
    MAGIC(0, "\0\0\0\10free", "mov"),
    MAGIC(0, "\x1a\x45\xdf\xa3", "mkv"),
    MAGIC(8, "AVI ", "avi"),
    MAGIC(0, "\0\0\1\xba", "mpg"),
    MAGIC(0, "FLV\1", "flv"),
    MAGIC(0, "OggS", "ogv"),
    MAGIC(0, "\x30\x26\xb2\x75\x8e\x66\xcf\x11", "wmv"),
    MAGIC(0, "\x06\x0e\x2b\x34\x02\x05\x01\x01", "mxf"),
    MAGIC(0, "nut/multimedia", "nut"),
    MAGIC(0, "DKIF", "ivf"),
    MAGIC(0, "\0\0\1\xb3", "video"),   /* bare MPEG-1 and 2 */
    MAGIC(0, "\0\0\1\xb0", "video"),   /* MPEG-4 */
    MAGIC(0, "\0\0\1\x0f", "video"),   /* VC-1 */
    MAGIC(0, "\0\0\0\1\x67", "video"), /* H.264 */
    MAGIC(0, "\0\0\0\1\x27", "video"),
    MAGIC(0, "\0\0\0\1\x09", "video"),
    MAGIC(0, "\0\0\0\1\x06", "video"),
    MAGIC(0, "\0\0\0\1\x40\1", "video"), /* HEVC */
    MAGIC(0, "\0\0\0\1\x46\1", "video"),
    MAGIC(0, "\x12\0\x0a", "video"),             /* AV1 */
    MAGIC(0, "\x1f\x07\0", "video"),             /* DV */
    MAGIC(0, "\xb7\xd8\0\x20\x37\x49", "video"), /* WTV */
    MAGIC(0, "\0\0\0\0\1\xbc", "video"),         /* GXF */
    MAGIC(0, ".RMF", "video"),
    MAGIC(0, "BIKi", "video"),
    MAGIC(0, "SMK2", "video"),
    MAGIC(0, "SMK4", "video"),
    MAGIC(0, "NSVf", "video"),
    MAGIC(0, "NuppelVideo", "video"),
    MAGIC(0, "DHAV", "video"),
    MAGIC(0, "BBCD", "video"),
};

const tp_format *tp_ffmpeg_format_at(int index)
{
    return index < TP_COUNT(movies) - 1 ? &movies[index].format : NULL;
}

static const tp_format *format_named(const char *name)
{
    const tp_ffmpeg_format *movie = movies;
    while (strcmp(movie->format.name, name) != 0)
        movie++;
    return &movie->format;
}

const tp_format *tp_ffmpeg_format_of(const uint8_t *start, size_t size)
{
    for (int i = 0; i < TP_COUNT(signatures); i++) {
        if (size < signatures[i].offset + signatures[i].size ||
            memcmp(start + signatures[i].offset, signatures[i].bytes, signatures[i].size) != 0)
            continue;
        bool webm = strcmp(signatures[i].container, "mkv") == 0 &&
                    memmem(start, TP_MIN(size, 64), "webm", 4);
        return format_named(webm ? "webm" : signatures[i].container);
    }
    /* A transport stream's packets of 188 bytes start with G; a camera's have a time before. */
    for (size_t at = 0; at <= 4 && size >= TP_FFMPEG_SIGNATURE_BYTES; at += 4) {
        if (start[at] == 'G' && start[2 * at + 188] == 'G' && start[3 * at + 376] == 'G' &&
            memchr(start, 0, size))
            return format_named("ts");
    }
    return NULL;
}

const tp_movie *tp_source_movie(const tp_container_writer *container)
{
    const tp_container *source = container->source;
    return source && source->format->container == &hooks ? source->state->priv : NULL;
}

void tp_movie_add_input(const tp_movie *movie, tp_text *command)
{
    tp_add_words(command, "-protocol_whitelist file -format_whitelist %s -i", demuxers);
    tp_add_word(command, "%s", movie->name.data);
}

const char *tp_passthrough_words(int version)
{
    return version >= TP_FFMPEG_5_1 ? "-fps_mode passthrough" : "-vsync passthrough";
}

tp_short_text tp_pixel_format(const tp_yuv *yuv, const tp_layout *layout)
{
    tp_short_text name;
    const char *kind = yuv->mono              ? "gray"
                       : yuv->shift[1]        ? "yuv420p"
                       : yuv->shift[0]        ? "yuv422p"
                       : yuv->bits            ? "yuv444p"
                       : tp_has_alpha(layout) ? "rgba"
                                              : "rgb";
    if (layout->depth != TP_DEPTH_U8)
        snprintf(name.text, sizeof name.text, "%s%dle", kind,
                 yuv->bits ? yuv->bits : 16 * layout->channels);
    else
        snprintf(name.text, sizeof name.text, "%s%s", kind, layout->channels == 3 ? "24" : "");
    return name;
}
