/* The codec that a user names: what it stands for, and where it may go. */
#include "formats/video/ffmpeg_codec.h"

#include <stdio.h>
#include <strings.h>

static const struct {
    const char *name; /* NULL if only its encoder's name asks for it */
    const char *formats;
} families[] = {
    [TP_CODEC_H264] = {"h264", " mp4 mov mkv ts flv nut "},
    [TP_CODEC_HEVC] = {"hevc", " mp4 mov mkv ts nut "},
    [TP_CODEC_VP9] = {"vp9", " mp4 mkv webm ivf nut "},
    [TP_CODEC_FFV1] = {"ffv1", " mkv mov avi nut "},
    [TP_CODEC_AV1] = {"av1", " mp4 mkv webm ivf "},
    [TP_CODEC_PRORES] = {"prores", " mov mkv "},
    [TP_CODEC_DNXHR] = {"dnxhr", " mov mkv mxf "},
    [TP_CODEC_MPEG4] = {NULL, " mp4 mov mkv ts avi nut wmv "},
    [TP_CODEC_MPEG2] = {NULL, " mp4 mov mkv ts avi nut mpg mxf "},
    [TP_CODEC_THEORA] = {NULL, " ogv mkv "},
    [TP_CODEC_WMV] = {NULL, " wmv avi "},
};

tp_codec_request tp_request_of(const char *codec)
{
    if (codec && strcasecmp(codec, "h265") == 0)
        return (tp_codec_request){.codec = TP_CODEC_HEVC};
    for (int i = 0; codec && i < TP_COUNT(families); i++) {
        if (families[i].name && strcasecmp(codec, families[i].name) == 0)
            return (tp_codec_request){.codec = (tp_codec_family)i};
        if (families[i].formats && strcmp(codec, tp_usual_encoder(i, 8)->name) == 0)
            return (tp_codec_request){(tp_codec_family)i, codec};
    }
    return (tp_codec_request){TP_CODEC_OTHER, codec};
}

/* FFmpeg itself judges other encoders, except in MPEG's streams: there it would write any codec as
 * private data, which nothing plays. */
static bool holds(const tp_format *format, tp_codec_request request)
{
    tp_short_text name;
    snprintf(name.text, sizeof name.text, "%s", format->name);
    if (request.codec != TP_CODEC_OTHER)
        return tp_is_among(name, families[request.codec].formats);
    const char *encoder = request.encoder;
    return !(tp_ffmpeg_format_for(format)->traits & TP_BROADCAST) || strstr(encoder, "mpeg") ||
           strstr(encoder, "264") || strstr(encoder, "hevc");
}

static tp_hint codecs_of(const tp_format *format, const char *typed)
{
    tp_hint hint = {.typed = typed};
    for (int i = 0; i < TP_COUNT(families); i++) {
        if (families[i].formats && holds(format, (tp_codec_request){.codec = (tp_codec_family)i}))
            tp_hint_add(&hint, families[i].name ? families[i].name : tp_usual_encoder(i, 8)->name);
    }
    return hint;
}

bool tp_movie_check_settings(const tp_format *format, const tp_settings *settings, tp_error *error)
{
    static const atomic_bool never;
    tp_codec_request request = tp_request_of(settings->codec);
    if (settings->codec) {
        tp_hint hint = codecs_of(format, settings->codec);
        bool exists = request.codec != TP_CODEC_OTHER;
        if (!exists && !tp_has_encoder(request.encoder, &never, &exists, error))
            return false;
        if (!exists) {
            tp_hint_add(&hint, "or a video encoder that `ffmpeg -encoders` lists");
            return tp_hint_fail(&hint, "codec", error);
        }
        if (!holds(format, request))
            return tp_misuse(error, "the container cannot hold %s. Valid: %s", settings->codec,
                             hint.valid);
    }
    if (!tp_has_settings(settings))
        return true;
    tp_codec_family codec = settings->codec ? request.codec : tp_ffmpeg_format_for(format)->codec;
    return tp_check_encoder_keys(request.encoder ? request.encoder
                                                 : tp_usual_encoder(codec, 8)->name,
                                 settings, &never, error);
}

void tp_movie_narrow(const char *codec, tp_format *format)
{
    tp_codec_family family = tp_request_of(codec).codec;
    unsigned depths = format->depths, channels = format->channels;
    if (family >= TP_CODEC_MPEG4)
        format->depths &= 1 << TP_DEPTH_U8;
    if (family == TP_CODEC_VP9
            ? strcmp(format->name, "nut") == 0
            : family != TP_CODEC_PRORES && family != TP_CODEC_FFV1 && family != TP_CODEC_OTHER)
        format->channels &= ~(1U << 4);
    if (format->depths != depths || format->channels != channels)
        format->name = codec;
}
