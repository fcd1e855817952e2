/* The encoder's options and filters, for a codec that has been chosen. */
#include "formats/video/ffmpeg_codec.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* From `worst` at quality 0 through `usual` at 90. */
static int scale_quality(int quality, double worst, double usual)
{
    return (int)lround(worst + (usual - worst) * quality / TP_USUAL_QUALITY);
}

/* The source's profile, if the samples still suit it. */
static const char *editing_profile(const tp_codec_choice *c)
{
    tp_short_text before = tp_source_entry(c->container, "profile");
    if (c->codec == TP_CODEC_DNXHR)
        return !c->yuv.shift[0]            ? "dnxhr_444"
               : c->yuv.bits > 8           ? "dnxhr_hqx"
               : tp_is(before, "DNXHR LB") ? "dnxhr_lb"
               : tp_is(before, "DNXHR SQ") ? "dnxhr_sq"
                                           : "dnxhr_hq";
    if (!c->yuv.shift[0])
        return tp_is(before, "XQ") ? "4444xq" : "4444";
    return tp_is(before, "Proxy")      ? "proxy"
           : tp_is(before, "LT")       ? "lt"
           : tp_is(before, "Standard") ? "standard"
                                       : "hq";
}

/* A bit rate is the one setting that all encoders take: here a third of a bit a pixel at the usual
 * quality, and half as much for each 15 below. */
static void add_bit_rate(const tp_codec_choice *c, tp_text *command)
{
    tp_layout seen = tp_seen_layout(&c->video->layout, &c->video->yuv);
    const int *fps = c->writer->track.fps;
    double pixels = fmax((double)seen.width * seen.height * fps[0] / fps[1], 3e6);
    tp_add_words(command, "-b:v %d",
                 (int)fmin(pixels / 3 * exp2((c->quality - TP_USUAL_QUALITY) / 15.0), 2e8));
}

static void add_quality(const tp_codec_choice *c, tp_text *command)
{
    const char *name = c->encoder->name;
    bool lossless = c->quality == TP_LOSSLESS, is_x265 = strcmp(name, "libx265") == 0;
    int quantiser = TP_MAX(scale_quality(c->quality, 31, 2), 1);
    if (is_x265)
        tp_add_words(command, "-x265-params log-level=error%s", lossless ? ":lossless=1" : "");
    if (is_x265 || strcmp(name, "libx264") == 0)
        tp_add_words(command, lossless ? "-qp 0" : "-crf %d", scale_quality(c->quality, 51, 18));
    else if (strcmp(name, "libvpx-vp9") == 0)
        tp_add_words(command, "-row-mt 1 -cpu-used 2 -b:v 0 -crf %d -lossless %d",
                     lossless ? 0 : scale_quality(c->quality, 63, 24), lossless);
    else if (c->encoder != c->usual && strcmp(name, "mpeg4") != 0)
        add_bit_rate(c, command);
    else if (c->encoder != c->usual || (c->codec >= TP_CODEC_MPEG4 && c->codec != TP_CODEC_THEORA))
        tp_add_words(command, "-qmin 1 -q:v %d", quantiser);
    else if (c->codec == TP_CODEC_THEORA)
        tp_add_words(command, "-q:v %d", c->quality / 10);
    else if (tp_is_for_editing(c->codec))
        tp_add_words(command, "-profile:v %s", editing_profile(c));
    /* ProRes that is kept has its profile's bit rate. */
    if (c->encoder == c->usual && c->codec == TP_CODEC_PRORES &&
        (c->container->observer->options->quality ||
         !tp_is(tp_source_entry(c->container, "codec_name"), "prores")))
        tp_add_words(command, "-q:v %d", 2 * quantiser);
}

static void add_codec(const tp_codec_choice *c, tp_text *command)
{
    tp_add_words(command, "-c:v %s", c->encoder->name);
    add_quality(c, command);
    /* Theora writes an empty packet for a repeated frame, which FFmpeg reads as no frame at all. A
     * key frame is never empty. */
    if (strcmp(c->encoder->name, "libtheora") == 0)
        tp_add_words(command, "-g:v 1");
    /* Apple's players refuse FFmpeg's own choice, hev1. */
    if (strcmp(c->encoder->codec, "HEVC") == 0 &&
        tp_ffmpeg_format_for(c->container->format)->traits & TP_QUICKTIME)
        tp_add_words(command, "-tag:v hvc1");
    if (c->interlace != 'p') /* older levels of FFV1 do not state the fields */
        tp_add_words(command,
                     strcmp(c->encoder->name, "ffv1") == 0 ? "-level:v 3" : "-flags:v +ildct+ilme");
}

typedef struct colour_tags {
    tp_short_text space, primaries, curve;
} colour_tags;

/* A video that had no matrix gets none, unless its height would mislead. */
static colour_tags choose_tags(const tp_codec_choice *c)
{
    const tp_movie *movie = c->writer->source;
    const tp_yuv *yuv = &c->yuv;
    tp_cicp cicp = tp_ffmpeg_known_cicp(tp_choose_cicp(c));
    colour_tags tags = {0};
    bool asked = c->container->observer->options->matrix;
    bool as_before = movie && movie->stored.bits && movie->stored.matrix == yuv->matrix && !asked;
    if (cicp.primaries)
        snprintf(tags.primaries.text, sizeof tags.primaries.text, "%d", cicp.primaries);
    if (cicp.transfer)
        snprintf(tags.curve.text, sizeof tags.curve.text, "%d", cicp.transfer);
    if (!yuv->bits || yuv->mono)
        return tags;
    if (as_before)
        tags.space = tp_stream_entry(movie, movie->stream, "color_space");
    if (tp_is(tags.space, "gbr") ||
        (!*tags.space.text && (!as_before || yuv->matrix != tp_usual_matrix(yuv->height))))
        tags.space = yuv->matrix == 601   ? (tp_short_text){"smpte170m"}
                     : yuv->matrix == 709 ? (tp_short_text){"bt709"}
                                          : (tp_short_text){"bt2020nc"};
    return tags;
}

/* Older versions take tags from the encoder's options, and newer ones from the frames. */
static void add_filters(const tp_codec_choice *c, tp_text *command)
{
    static const char *const places[3][2] = {
        {"topleft", "top"}, {"left", "center"}, {"bottomleft", "bottom"}};
    const tp_yuv *yuv = &c->yuv, *given = &c->video->yuv;
    colour_tags tags = choose_tags(c);
    const char *range = yuv->bits && !yuv->full_range ? "tv" : "pc";
    char interlace = c->interlace;
    tp_text filters = {0};
    if (yuv->bits && (!given->bits || given->mono != yuv->mono))
        tp_text_printf(&filters,
                       "scale=in_range=pc:out_range=%s:out_color_matrix=bt%d"
                       ":flags=bilinear+accurate_rnd+full_chroma_inp,format=%s,",
                       range, yuv->matrix, c->pixels.text);
    else if (yuv->bits && memcmp(yuv, given, sizeof *yuv) != 0)
        tp_text_printf(&filters,
                       "scale=in_range=%s:out_range=%s:flags=bilinear+accurate_rnd,format=%s,",
                       given->full_range ? "pc" : "tv", range, c->pixels.text);
    tp_text_printf(&filters, "setparams=range=%s:field_mode=%s", range,
                   interlace == 't'   ? "tff"
                   : interlace == 'b' ? "bff"
                                      : "prog");
    const struct {
        const char *option, *value;
    } list[] = {{"colorspace", tags.space.text},
                {"color_primaries", tags.primaries.text},
                {"color_trc", tags.curve.text}};
    for (int i = 0; i < TP_COUNT(list); i++) {
        const char *value = list[i].value;
        if (!*value)
            continue;
        tp_text_printf(&filters, ":%s=%s", list[i].option, value);
        tp_add_words(command, "-%s:v %s", list[i].option, value);
    }
    if (yuv->shift[0]) {
        const char *place = places[yuv->shift[1] ? yuv->siting[1] : 1][yuv->siting[0]];
        tp_add_words(command, "-chroma_sample_location:v %s", place);
        if (c->writer->version >= TP_FFMPEG_7_1)
            tp_text_printf(&filters, ":chroma_location=%s", place);
    }
    tp_add_words(command, "-color_range:v %s -pix_fmt %s -vf %s", range, c->pixels.text,
                 tp_text_string(&filters));
    command->failed |= filters.failed;
    tp_text_free(&filters);
}

void tp_add_encoder_arguments(const tp_codec_choice *c, tp_text *command)
{
    add_codec(c, command);
    add_filters(c, command);
}
