#include "formats/video/ffmpeg.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    USUAL_QUALITY = 90,
    LOSSLESS = 100
};

/* H.264 cannot halve chroma along an odd side. */
static bool has_odd_side(const tp_yuv *yuv, int across, int down)
{
    return yuv->width & across || yuv->height & down;
}

void tp_movie_writer_choose_yuv(const tp_format *format, const tp_layout *seen, const tp_yuv *input,
                                const tp_options *options, tp_yuv *output)
{
    const tp_ffmpeg_format *movie = tp_ffmpeg_format_for(format);
    bool lossless = movie->codec == TP_CODEC_FFV1 ||
                    (movie->fallback == TP_CODEC_FFV1 && options->quality == LOSSLESS);
    if (tp_has_alpha(seen) || (lossless && !input->bits && !tp_is_grey(seen)))
        return;
    *output = tp_video_nearest(seen, input, options);
    int most = movie->fallback == TP_CODEC_FFV1 ? 16 : 12;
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
    if (movie->codec >= TP_CODEC_MPEG4 || (fresh && options->quality != LOSSLESS))
        tp_video_subsample(output, 1, 1);
    /* What cannot be stated must be as players assume. */
    if (movie->codec >= TP_CODEC_MPEG4 || movie->traits & TP_UNTAGGED)
        output->full_range = false;
    if (movie->traits & TP_UNTAGGED && !options->matrix)
        output->matrix = tp_usual_matrix(seen->height);
    if (movie->codec == TP_CODEC_THEORA) {
        output->matrix = 601;
        output->siting[0] = output->siting[1] = 1;
    }
    if (movie->codec == TP_CODEC_H264 && !lossless && output->bits <= 12 &&
        has_odd_side(output, output->shift[0], output->shift[1]))
        tp_video_subsample(output, 0, 0);
}

typedef struct choice {
    const tp_movie_writer *writer;
    const tp_container_writer *container;
    const tp_video *video;
    int quality;
    tp_codec_family codec;
    tp_yuv yuv; /* as the codec gets it; without `bits` if that is RGB */
    tp_short_text pixels;
} choice;

static void choose(choice *c)
{
    const tp_ffmpeg_format *movie = tp_ffmpeg_format_for(c->container->format);
    const tp_layout *layout = &c->video->layout;
    bool deep = layout->depth != TP_DEPTH_U8, alpha = tp_has_alpha(layout);
    tp_yuv *yuv = &c->yuv;
    *yuv = c->video->yuv;
    bool fallback = !yuv->bits || yuv->bits > 12 ||
                    (c->quality == LOSSLESS && movie->fallback == TP_CODEC_FFV1);
    c->codec = fallback ? movie->fallback : movie->codec;
    if (yuv->mono && c->codec != TP_CODEC_FFV1) { /* few players show grey alone */
        yuv->mono = false;
        yuv->full_range = c->quality == LOSSLESS && c->codec < TP_CODEC_MPEG4;
        if (c->codec != TP_CODEC_H264 || !has_odd_side(yuv, 1, 1))
            tp_video_subsample(yuv, 1, 1);
    }
    c->pixels = tp_pixel_format(yuv, layout);
    if (yuv->bits)
        return;
    const char *name = deep ? (alpha ? "gbrap16le" : "gbrp16le") : alpha ? "bgra" : "bgr0";
    if (c->codec != TP_CODEC_FFV1) {
        int asked = c->container->observer->options->matrix;
        *yuv = (tp_yuv){.bits = c->codec == TP_CODEC_VP9 ? 8 : 10,
                        .height = layout->height,
                        .matrix = asked ? asked : tp_usual_matrix(layout->height)};
        name = c->codec == TP_CODEC_VP9 ? "yuva420p" : "yuva444p10le";
    }
    snprintf(c->pixels.text, sizeof c->pixels.text, "%s", name);
}

static void warn_of_losses(const choice *c)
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
    const tp_movie *movie = c->writer->source;
    if (movie && tp_ffmpeg_format_for(container->format)->traits & TP_UNTAGGED &&
        (*tp_stream_entry(movie, movie->stream, "color_primaries").text ||
         *tp_stream_entry(movie, movie->stream, "color_transfer").text))
        tp_warn(container->observer, "%s: dropped: the colour tags", name);
    if (c->quality == LOSSLESS && c->codec >= TP_CODEC_PRORES)
        tp_warn(container->observer, "%s: it is not lossless even at quality 100; mkv is", name);
}

/* From `worst` at quality 0 through `usual` at 90. */
static int scale_quality(int quality, double worst, double usual)
{
    return (int)lround(worst + (usual - worst) * quality / USUAL_QUALITY);
}

static void add_codec(const choice *c, tp_text *command)
{
    static const char *const names[] = {"libx264", "libvpx-vp9", "ffv1",      "prores_ks",
                                        "mpeg4",   "mpeg2video", "libtheora", "wmv2"};
    bool hevc = c->codec == TP_CODEC_H264 && c->yuv.bits > 10, lossless = c->quality == LOSSLESS;
    const char *name = hevc ? "libx265" : names[c->codec];
    int quantiser = TP_MAX(scale_quality(c->quality, 31, 2), 1);
    char option[32];
    snprintf(option, sizeof option, "--enable-%.*s", (int)strcspn(name, "-"), name);
    if (strncmp(name, "lib", 3) == 0 && !strstr(tp_text_string(&c->writer->version_text), option)) {
        tp_warn(c->container->observer, "%s: this ffmpeg has no %s, so it chooses the codec itself",
                tp_writer_name(c->container), name);
        tp_add_words(command, "-q:v %d", quantiser);
        return;
    }
    tp_add_words(command, "-c:v %s", name);
    if (hevc)
        tp_add_words(command, "-x265-params log-level=error%s", lossless ? ":lossless=1" : "");
    if (c->codec == TP_CODEC_H264 && lossless)
        tp_add_words(command, "-qp 0");
    else if (c->codec == TP_CODEC_H264)
        tp_add_words(command, "-crf %d", scale_quality(c->quality, 51, 18));
    else if (c->codec == TP_CODEC_VP9)
        tp_add_words(command, "-row-mt 1 -cpu-used 2 -b:v 0 -crf %d -lossless %d",
                     lossless ? 0 : scale_quality(c->quality, 63, 24), lossless);
    else if (c->codec == TP_CODEC_PRORES)
        tp_add_words(command, "-profile:v 4444 -q:v %d", 2 * quantiser);
    else if (c->codec == TP_CODEC_THEORA)
        tp_add_words(command, "-q:v %d", c->quality / 10);
    else if (c->codec != TP_CODEC_FFV1)
        tp_add_words(command, "-qmin 1 -q:v %d", quantiser);
    bool fields = c->codec == TP_CODEC_H264 || c->codec == TP_CODEC_MPEG2;
    if (strchr("tb", c->video->interlace) && fields && !hevc && c->yuv.height % 4 == 0)
        tp_add_words(command, "-flags:v +ildct+ilme");
}

typedef struct colour_tags {
    tp_short_text space, primaries, curve;
} colour_tags;

/* A video's are kept, and one that had none gets none unless its height would mislead. Stills are
 * taken for sRGB. */
static colour_tags choose_tags(const choice *c)
{
    const tp_movie *movie = c->writer->source;
    const tp_yuv *yuv = &c->yuv;
    colour_tags tags = {0};
    bool asked = c->container->observer->options->matrix;
    bool as_before = movie && movie->stored.bits && movie->stored.matrix == yuv->matrix && !asked;
    if (movie) {
        tags.primaries = tp_stream_entry(movie, movie->stream, "color_primaries");
        tags.curve = tp_stream_entry(movie, movie->stream, "color_transfer");
    } else if (!c->writer->track.source) {
        tags = (colour_tags){.primaries = {"bt709"}, .curve = {"iec61966-2-1"}};
    }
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
static void add_filters(const choice *c, tp_text *command)
{
    static const char *const places[3][2] = {
        {"topleft", "top"}, {"left", "center"}, {"bottomleft", "bottom"}};
    const tp_yuv *yuv = &c->yuv, *given = &c->video->yuv;
    colour_tags tags = choose_tags(c);
    const char *range = yuv->bits && !yuv->full_range ? "tv" : "pc";
    char interlace = c->video->interlace;
    tp_text filters = {0};
    if (yuv->bits && (!given->bits || given->mono != yuv->mono))
        tp_text_printf(&filters,
                       "scale=in_range=pc:out_range=%s:out_color_matrix=bt%d"
                       ":flags=bilinear+accurate_rnd+full_chroma_inp,format=%s,",
                       range, yuv->matrix, c->pixels.text);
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
        if (i == 2 && strncmp(value, "bt470", 5) == 0) /* the encoder has other names for these */
            value = value[5] == 'm' ? "gamma22" : "gamma28";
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

void tp_movie_writer_add_picture(const tp_movie_writer *writer,
                                 const tp_container_writer *container, tp_text *command)
{
    int quality = container->observer->options->quality;
    choice c = {.writer = writer,
                .container = container,
                .video = &writer->track.video,
                .quality = quality ? quality : USUAL_QUALITY};
    choose(&c);
    warn_of_losses(&c);
    add_codec(&c, command);
    add_filters(&c, command);
}
