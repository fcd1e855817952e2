/* How a video's picture is coded. */
#ifndef TP_FORMATS_VIDEO_FFMPEG_CODEC_H
#define TP_FORMATS_VIDEO_FFMPEG_CODEC_H

#include "formats/common/settings.h"
#include "formats/video/ffmpeg.h"

enum {
    TP_USUAL_QUALITY = 90,
    TP_LOSSLESS = 100
};

typedef struct tp_codec_choice {
    const tp_movie_writer *writer;
    const tp_container_writer *container;
    const tp_video *video;
    int quality;
    tp_codec_family codec;
    tp_yuv yuv; /* as the codec gets it; without `bits` if that is RGB */
    tp_short_text pixels;
    const tp_ffmpeg_encoder *usual, *encoder; /* they differ if this ffmpeg lacks the first */
    tp_ffmpeg_encoder other;                  /* what both point at, for TP_CODEC_OTHER */
    char interlace;
} tp_codec_choice;

static inline bool tp_is_for_editing(tp_codec_family codec)
{
    return codec == TP_CODEC_PRORES || codec == TP_CODEC_DNXHR;
}

/* An entry of the source's picture. It is empty unless FFmpeg reads the source. */
tp_short_text tp_source_entry(const tp_container_writer *container, const char *key);

/* The primaries and transfer that the video should state. */
tp_cicp tp_choose_cicp(const tp_codec_choice *c);

void tp_add_encoder_arguments(const tp_codec_choice *c, tp_text *command);

/* For TP_CODEC_OTHER: sets `pixels`, and `yuv` to the nearest that the encoder lists. */
bool tp_choose_listed_pixels(tp_codec_choice *c, tp_error *error);

/* Each of these runs ffmpeg, until `stopped` is set. The last accepts any keys if this ffmpeg lacks
 * the encoder, since another may stand in. */
bool tp_has_encoder(const char *name, const atomic_bool *stopped, bool *found, tp_error *error);
bool tp_ask_encoder_help(const char *name, const atomic_bool *stopped, tp_text *help,
                         tp_error *error);
bool tp_check_encoder_keys(const char *name, const tp_settings *settings,
                           const atomic_bool *stopped, tp_error *error);

/* Where only FFmpeg can judge what the user has asked for, it gets one blank frame first. What it
 * refuses is wrong usage. */
bool tp_try_choice(const tp_codec_choice *c, tp_error *error);

#endif
