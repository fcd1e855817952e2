/* Chooses the pixel format for an encoder that is known only by its help. */
#include "formats/video/ffmpeg_codec.h"

#include <stdio.h>

/* The best comes first. Only deep frames get those that end in an order of bytes. */
static const char *const with_alpha[] = {"gbrap16le", "rgba64le",     "rgba64be", "gbrap12le",
                                         "gbrap",     "rgba",         "bgra",     "argb",
                                         "yuva444p",  "yuva444p10le", "yuva420p", NULL};
static const char *const opaque[] = {"gbrp16le", "rgb48le", "rgb48be", "gbrp12le",
                                     "gbrp10le", "gbrp",    "rgb24",   "bgr24",
                                     "bgr0",     "rgba",    NULL};

static bool take_first(tp_codec_choice *c, const char *const *names, const char *formats)
{
    bool deep = c->video->layout.depth != TP_DEPTH_U8;
    for (int pass = 0; pass < 2; pass++) {
        for (const char *const *name = names; *name; name++) {
            bool is_deep = (*name)[strlen(*name) - 1] == 'e', is_yuv = **name == 'y';
            snprintf(c->pixels.text, sizeof c->pixels.text, "%s", *name);
            if ((pass == 0 && is_deep != deep) || !tp_is_among(c->pixels, formats))
                continue;
            c->yuv = (tp_yuv){.bits = !is_yuv   ? 0
                                      : is_deep ? 10
                                                : 8,
                              .height = c->yuv.height,
                              .matrix = c->yuv.matrix};
            return true;
        }
    }
    return false;
}

/* Keeps the depth before the sampling. Encoders of JPEG list their full range first, as `yuvj`,
 * and JPEG knows one matrix. */
static bool take_yuv(tp_codec_choice *c, const char *formats)
{
    const int depths[] = {c->yuv.bits, c->yuv.bits > 8 ? 12 : 8, 10, 8};
    const int shifts[][2] = {{c->yuv.shift[0], c->yuv.shift[1]}, {1, 0}, {0, 0}, {1, 1}};
    for (int i = 0; i < TP_COUNT(depths) * TP_COUNT(shifts); i++) {
        tp_yuv yuv = c->yuv;
        yuv.bits = depths[i / TP_COUNT(shifts)];
        yuv.full_range = yuv.bits == 8 && strncmp(formats, " yuvj", 5) == 0;
        yuv.matrix = yuv.full_range ? 601 : yuv.matrix;
        tp_video_subsample(&yuv, shifts[i % TP_COUNT(shifts)][0], shifts[i % TP_COUNT(shifts)][1]);
        tp_layout layout = {.depth = yuv.bits > 8 ? TP_DEPTH_U16 : TP_DEPTH_U8};
        snprintf(c->pixels.text, sizeof c->pixels.text, "yuv%s%.20s", yuv.full_range ? "j" : "",
                 tp_pixel_format(&yuv, &layout).text + 3);
        if (tp_is_among(c->pixels, formats)) {
            c->yuv = yuv;
            return true;
        }
    }
    return false;
}

bool tp_choose_listed_pixels(tp_codec_choice *c, tp_error *error)
{
    static const char heading[] = "Supported pixel formats:";
    const tp_container_writer *container = c->container;
    tp_text help = {0};
    char formats[4096] = " yuv420p yuv422p yuv444p rgb24 rgba "; /* no list means any */
    bool ok = tp_ask_encoder_help(c->encoder->name, &container->pending->abandoned, &help, error);
    const char *list = strstr(tp_text_string(&help), heading);
    if (list) {
        list += strlen(heading);
        snprintf(formats, sizeof formats, "%.*s ", (int)strcspn(list, "\n"), list);
    }
    tp_text_free(&help);
    bool alpha = tp_has_alpha(&c->video->layout);
    if (!ok || (alpha && take_first(c, with_alpha, formats)))
        return ok;
    if (alpha)
        tp_warn(container->observer, "%s: dropped, as %s cannot encode it: alpha",
                tp_writer_name(container), c->encoder->name);
    bool prefers_rgb = !c->video->yuv.bits && formats[1] != 'y' && formats[1] != 'n';
    return (prefers_rgb && take_first(c, opaque, formats)) || take_yuv(c, formats) ||
           take_first(c, opaque, formats) ||
           tp_misuse(error, "%s takes no pixel format that can be made here, only:%s",
                     c->encoder->name, formats);
}
