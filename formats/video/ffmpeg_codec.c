/* Chooses how the picture is coded, and warns of what that loses. */
#include "formats/video/ffmpeg_codec.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* H.264 cannot halve chroma along an odd side. */
static bool has_odd_side(const tp_yuv *yuv, int across, int down)
{
    return yuv->width & across || yuv->height & down;
}

tp_short_text tp_source_entry(const tp_container_writer *container, const char *key)
{
    const tp_movie *movie = tp_source_movie(container);
    return movie ? tp_stream_entry(movie, movie->stream, key) : (tp_short_text){""};
}

/* A source in a codec for editing keeps that, unless a quality is asked for. Otherwise it is the
 * container's usual codec. */
static tp_codec_family choose_codec(const tp_container_writer *container, const tp_layout *seen)
{
    const tp_ffmpeg_format *format = tp_ffmpeg_format_for(container->format);
    tp_short_text before = tp_source_entry(container, "codec_name");
    int quality = container->observer->options->quality;
    bool held = format->holds.masters && tp_is_among(before, format->holds.masters);
    if ((held && tp_is(before, "ffv1") && (!quality || quality == TP_LOSSLESS)) ||
        (format->fallback == TP_CODEC_FFV1 && quality == TP_LOSSLESS))
        return TP_CODEC_FFV1;
    if (held && !quality && tp_is(before, "prores"))
        return TP_CODEC_PRORES;
    /* These are the limits of FFmpeg's encoder. */
    if (held && !quality && tp_is(before, "dnxhd") && seen->width >= 256 && seen->height >= 120 &&
        seen->width % 2 == 0 && !tp_has_alpha(seen) &&
        tp_source_movie(container)->video.interlace == 'p')
        return TP_CODEC_DNXHR;
    return format->codec;
}

static int matrix_for_rgb(const tp_container_writer *container, tp_cicp cicp, int height)
{
    const int bt2020 = 9;
    int asked = container->observer->options->matrix;
    return asked ? asked : cicp.primaries == bt2020 ? 2020 : tp_usual_matrix(height);
}

void tp_movie_writer_choose_yuv(const tp_container_writer *container, const tp_layout *seen,
                                const tp_yuv *input, tp_cicp cicp, tp_yuv *output)
{
    const tp_ffmpeg_format *movie = tp_ffmpeg_format_for(container->format);
    const tp_options *options = container->observer->options;
    tp_codec_family codec = choose_codec(container, seen);
    bool lossless = codec == TP_CODEC_FFV1;
    if (tp_has_alpha(seen) || (lossless && !input->bits && !tp_is_grey(seen)))
        return;
    *output = tp_video_nearest(seen, input, options);
    int most = tp_is_for_editing(codec)                       ? 10
               : lossless || movie->fallback == TP_CODEC_FFV1 ? 16
                                                              : 12;
    if (output->bits > 8) /* of stills, as much as players can show */
        output->bits = input->bits > 8 ? TP_MIN(output->bits + output->bits % 2, most)
                       : lossless      ? 16
                                       : 10;
    if (output->bits == 14) /* which no encoder has in grey */
        output->bits += 2 * output->mono;
    output->full_range |= output->mono;
    if (output->mono)
        return;
    bool fresh = !input->bits || input->mono;
    if (fresh)
        output->matrix = matrix_for_rgb(container, cicp, seen->height);
    if (tp_is_for_editing(codec))
        tp_video_subsample(output, output->shift[0], 0);
    else if (codec >= TP_CODEC_MPEG4 || (fresh && options->quality != TP_LOSSLESS))
        tp_video_subsample(output, 1, 1);
    /* What cannot be stated must be as players assume. */
    if (codec >= TP_CODEC_PRORES || movie->traits & TP_UNTAGGED)
        output->full_range = false;
    if (movie->traits & TP_UNTAGGED && !options->matrix)
        output->matrix = tp_usual_matrix(seen->height);
    if (codec == TP_CODEC_THEORA) {
        output->matrix = 601;
        output->siting[0] = output->siting[1] = 1;
    }
    if (codec == TP_CODEC_H264 && output->bits <= 12 &&
        has_odd_side(output, output->shift[0], output->shift[1]))
        tp_video_subsample(output, 0, 0);
}

static void choose(tp_codec_choice *c)
{
    const tp_ffmpeg_format *movie = tp_ffmpeg_format_for(c->container->format);
    const tp_layout *layout = &c->video->layout;
    bool deep = layout->depth != TP_DEPTH_U8, alpha = tp_has_alpha(layout);
    tp_yuv *yuv = &c->yuv;
    *yuv = c->video->yuv;
    tp_layout seen = tp_seen_layout(layout, yuv);
    c->codec = choose_codec(c->container, &seen);
    if (c->codec == movie->codec && (!yuv->bits || yuv->bits > 12))
        c->codec = movie->fallback;
    if (yuv->mono && c->codec != TP_CODEC_FFV1) { /* few players show grey alone */
        yuv->mono = false;
        yuv->full_range = c->quality == TP_LOSSLESS && c->codec < TP_CODEC_MPEG4;
        if (c->codec != TP_CODEC_H264 || !has_odd_side(yuv, 1, 1))
            tp_video_subsample(yuv, 1, !tp_is_for_editing(c->codec));
    }
    if (yuv->bits &&
        (c->codec == TP_CODEC_PRORES || (c->codec == TP_CODEC_DNXHR && !yuv->shift[0])))
        yuv->bits = 10;
    c->pixels =
        tp_pixel_format(yuv, &(tp_layout){.depth = yuv->bits > 8 ? TP_DEPTH_U16 : TP_DEPTH_U8});
    if (yuv->bits)
        return;
    const char *name = deep ? (alpha ? "gbrap16le" : "gbrp16le") : alpha ? "bgra" : "bgr0";
    if (c->codec != TP_CODEC_FFV1) {
        *yuv = (tp_yuv){.bits = c->codec == TP_CODEC_VP9 ? 8 : 10,
                        .height = layout->height,
                        .matrix = matrix_for_rgb(c->container, c->video->cicp, layout->height)};
        name = c->codec == TP_CODEC_VP9 ? "yuva420p" : "yuva444p10le";
    }
    snprintf(c->pixels.text, sizeof c->pixels.text, "%s", name);
}

/* Reduces the samples to what an encoder takes that stands in for the usual one. */
static void fit_substitute(tp_codec_choice *c)
{
    const char *name = tp_writer_name(c->container);
    tp_observer *observer = c->container->observer;
    const tp_layout *layout = &c->video->layout;
    tp_yuv *yuv = &c->yuv;
    if (strcmp(c->encoder->codec, c->usual->codec) != 0)
        tp_warn(observer, "%s: this ffmpeg cannot encode %s (it has no %s), so it is %s", name,
                c->usual->codec, c->usual->name, c->encoder->codec);
    if (tp_has_alpha(layout))
        tp_warn(observer, "%s: dropped, as %s cannot encode it: alpha", name, c->encoder->name);
    if (!yuv->bits)
        *yuv = (tp_yuv){.bits = layout->depth == TP_DEPTH_U8 ? 8 : 10,
                        .height = layout->height,
                        .matrix = matrix_for_rgb(c->container, c->video->cicp, layout->height)};
    if (c->encoder->only_420 && !yuv->shift[1] && !yuv->mono)
        tp_warn(observer, "%s: it is 4:2:0, as this ffmpeg has no %s", name, c->usual->name);
    if (c->encoder->only_420 || yuv->mono) {
        tp_video_subsample(yuv, 1, 1);
        yuv->mono = yuv->full_range = false;
    }
    yuv->bits = TP_MIN(yuv->bits, c->encoder->bits);
    c->pixels =
        tp_pixel_format(yuv, &(tp_layout){.depth = yuv->bits > 8 ? TP_DEPTH_U16 : TP_DEPTH_U8});
}

static void choose_fields(tp_codec_choice *c)
{
    /* In H.264, each field must have whole rows of chroma. */
    bool fits =
        strcmp(c->encoder->codec, "H.264") != 0 || c->yuv.height % (2 << c->yuv.shift[1]) == 0;
    c->interlace = strchr("tb", c->video->interlace) ? c->video->interlace : (char)'p';
    if (c->interlace == 'p' || (c->encoder->fields && fits))
        return;
    tp_warn(c->container->observer,
            "%s: dropped, as %s cannot state it%s: the field order of the interlaced input",
            tp_writer_name(c->container), c->encoder->name, fits ? "" : " at this height");
    c->interlace = 'p';
}

/* Stills are taken for sRGB, unless they say otherwise. */
tp_cicp tp_choose_cicp(const tp_codec_choice *c)
{
    const tp_video *source = c->writer->track.source;
    tp_cicp given = c->video->cicp, srgb = {1, 13};
    if (!given.primaries && !given.transfer)
        return source ? source->cicp : srgb;
    const int unspecified = 2;
    return (tp_cicp){given.primaries == unspecified ? 0 : given.primaries,
                     given.transfer == unspecified ? 0 : given.transfer};
}

static bool loses_colour_tags(const tp_codec_choice *c)
{
    tp_cicp cicp = tp_choose_cicp(c), known = tp_ffmpeg_known_cicp(cicp);
    unsigned traits = tp_ffmpeg_format_for(c->container->format)->traits;
    bool is_assumed = cicp.primaries <= 1 && (cicp.transfer <= 1 || cicp.transfer == 13);
    if (traits & (TP_UNTAGGED | TP_MATRIX_ONLY))
        return c->writer->source ? cicp.primaries || cicp.transfer : !is_assumed;
    return known.primaries != cicp.primaries || known.transfer != cicp.transfer;
}

/* IVF has no field for it, and MPEG-2 knows only square pixels and three shapes of picture. */
static bool loses_aspect(const tp_codec_choice *c)
{
    const int *aspect = c->video->aspect;
    const char *format = c->container->format->name;
    if (aspect[0] == aspect[1] || strcmp(format, "mpg") != 0)
        return aspect[0] != aspect[1] && strcmp(format, "ivf") == 0;
    double shape = (double)c->yuv.width * aspect[0] / ((double)c->yuv.height * aspect[1]);
    return fmin(fmin(fabs(shape * 3 / 4 - 1), fabs(shape * 9 / 16 - 1)), fabs(shape / 2.21 - 1)) >
           0.03;
}

/* Codecs that are lossless or code each frame alone, as masters and cameras for editing do.
 * Lossless H.264 has the profile of 4:4:4, so it can be told only if its chroma is subsampled. */
static bool source_is_master(const tp_container_writer *container)
{
    tp_short_text profile = tp_source_entry(container, "profile");
    return strstr(profile.text, "Intra") ||
           (strstr(profile.text, "4:4:4 Predictive") &&
            tp_source_movie(container)->stored.shift[0]) ||
           tp_is_among(
               tp_source_entry(container, "codec_name"),
               " prores dnxhd ffv1 dvvideo cfhd jpeg2000 mjpeg mjpegb huffyuv ffvhuff utvideo "
               "magicyuv lagarith rawvideo v210 v410 v308 r210 r10k avrp avui png apng tiff dpx "
               "exr "
               "qtrle jpegls hap hqx hq_hqa speedhq aic pixlet sheervideo notchlc dirac apv zmbv ");
}

static void warn_of_losses(const tp_codec_choice *c)
{
    const tp_container_writer *container = c->container;
    const tp_video *source = c->writer->track.source;
    const tp_yuv *yuv = &c->yuv;
    const char *name = tp_writer_name(container);
    int bits = source && source->yuv.bits > 8 ? source->yuv.bits : 16;
    if (c->video->layout.depth != TP_DEPTH_U8 && yuv->bits && yuv->bits < bits)
        tp_warn(container->observer, "%s: it has %d bits a sample, and not %d", name, yuv->bits,
                bits);
    if (c->codec == TP_CODEC_H264 && !yuv->shift[0] && has_odd_side(yuv, 1, 1))
        tp_warn(container->observer, "%s: a side is odd, so it is 4:4:4, which some players refuse",
                name);
    if (loses_colour_tags(c))
        tp_warn(container->observer, "%s: dropped: the colour tags", name);
    if (loses_aspect(c))
        tp_warn(container->observer, "%s: dropped: the pixel aspect", name);
    bool is_usual = c->encoder == c->usual;
    bool lossless = is_usual && (c->codec == TP_CODEC_FFV1 ||
                                 (c->quality == TP_LOSSLESS && c->codec < TP_CODEC_PRORES));
    if (c->quality == TP_LOSSLESS && !lossless)
        tp_warn(container->observer, "%s: it is not lossless even at quality 100; mkv is", name);
    tp_short_text before = tp_source_entry(container, "codec_name");
    bool kept = is_usual && tp_is(before, c->codec == TP_CODEC_PRORES  ? "prores"
                                          : c->codec == TP_CODEC_DNXHR ? "dnxhd"
                                                                       : "");
    if (source_is_master(container) && !lossless && !kept)
        tp_warn(container->observer,
                "%s: the input is lossless or made for editing, but its %s becomes %s with lossy "
                "compression; to lose no detail, write mkv at quality 100",
                name, before.text, c->encoder->codec);
}

bool tp_movie_writer_add_picture(tp_movie_writer *writer, const tp_container_writer *container,
                                 tp_text *command, tp_error *error)
{
    int quality = container->observer->options->quality;
    tp_codec_choice c = {.writer = writer,
                         .container = container,
                         .video = &writer->track.video,
                         .quality = quality ? quality : TP_USUAL_QUALITY};
    choose(&c);
    c.usual = tp_usual_encoder(c.codec, c.yuv.bits);
    c.encoder = tp_find_encoder(writer, container, c.usual, error);
    if (!c.encoder)
        return false;
    if (c.encoder != c.usual)
        fit_substitute(&c);
    if (!writer->even && strcmp(c.encoder->name, "mpeg4") == 0) /* it counts ticks in 16 bits */
        writer->base[1] = writer->base[1] > UINT16_MAX ? 60000 : writer->base[1];
    choose_fields(&c);
    warn_of_losses(&c);
    tp_add_encoder_arguments(&c, command);
    return true;
}
