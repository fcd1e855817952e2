#include "pipeline/core/shown.h"

#include "pipeline/core/encoding.h"
#include "pipeline/core/queue.h"

#include <math.h>

static tp_stored_form form_of(const tp_frame *frame)
{
    return frame->encoding ? frame->encoding->metadata.form : (tp_stored_form){0};
}

tp_layout tp_shown_layout(const tp_frame *frame, const tp_image_desc *image)
{
    tp_layout layout = tp_seen(image);
    if (frame->encoding && layout.depth != frame->queue->run->options.depth)
        layout.depth = tp_basic_depth(layout.depth);
    layout.channels += form_of(frame).indexed ? 2 : 0;
    return layout;
}

bool tp_is_shown_as_stored(const tp_frame *frame, const tp_image_desc *image)
{
    tp_layout shown = tp_shown_layout(frame, image);
    tp_stored_form form = form_of(frame);
    return !image->yuv.bits && !form.inverted && !form.premultiplied &&
           tp_same_layout(&shown, &image->layout);
}

/* The two chroma samples around pixel `i` of an axis, and how far it is from the first to the
 * second, as in kernels/lib/yuv.cl. */
typedef struct chroma_taps {
    size_t at[2];
    float part;
} chroma_taps;

static inline chroma_taps taps_around(const tp_yuv *yuv, int axis, int i, int count)
{
    if (!yuv->shift[axis])
        return (chroma_taps){{(size_t)i, (size_t)i}, 0};
    int quarters = 2 * i - yuv->siting[axis] + 4; /* one sample more, to stay above 0 */
    return (chroma_taps){{(size_t)TP_CLAMP(quarters / 4 - 1, 0, count - 1),
                          (size_t)TP_CLAMP((quarters + 3) / 4 - 1, 0, count - 1)},
                         0.25F * (float)(quarters % 4)};
}

static inline float chroma_at(const uint8_t *const rows[2], size_t plane, chroma_taps across,
                              float down, tp_depth depth)
{
    float values[2];
    for (int i = 0; i < 2; i++) {
        float left = (float)tp_sample_at(rows[i], plane + across.at[0], depth);
        values[i] =
            left + across.part * ((float)tp_sample_at(rows[i], plane + across.at[1], depth) - left);
    }
    return values[0] + down * (values[1] - values[0]);
}

/* Chroma is interpolated as the device does it, though only within these rows. It is inlined for
 * each depth. */
static inline void yuv_to_rgb(const tp_yuv *yuv, const uint8_t *from, size_t stride,
                              const tp_image *to, tp_depth depth)
{
    tp_yuv_terms t = tp_terms_of(yuv);
    const int sites[2] = {tp_chroma_side(yuv, 0), TP_DIV_UP(to->layout.height, 1 << yuv->shift[1])};
    size_t width = (size_t)yuv->width, u = width << yuv->shift[1];
    size_t v = u + (size_t)sites[0], channels = (size_t)to->layout.channels;
    double full = tp_full_scale(depth), per_luma = full / t.luma_range;
    double per_blue = full * (2 - 2 * t.blue) / t.chroma_range,
           blue_in_green = t.blue / (1 - t.red - t.blue);
    double per_red = full * (2 - 2 * t.red) / t.chroma_range,
           red_in_green = t.red / (1 - t.red - t.blue);
    for (int y = 0; y < to->layout.height; y++) {
        const uint8_t *row = from + stride * (size_t)(y >> yuv->shift[1]);
        const chroma_taps down = taps_around(yuv, 1, y, sites[1]);
        const uint8_t *const rows[2] = {from + stride * down.at[0], from + stride * down.at[1]};
        uint8_t *out = (uint8_t *)to->pixels + to->stride * (size_t)y;
        for (size_t x = 0; x < width; x++) {
            size_t place = x + width * (size_t)(y & yuv->shift[1]);
            double luma = (tp_sample_at(row, place, depth) - t.black) * per_luma + 0.5;
            double blue = 0, red = 0;
            if (!yuv->mono) {
                chroma_taps across = taps_around(yuv, 0, (int)x, sites[0]);
                blue = (chroma_at(rows, u, across, down.part, depth) - t.neutral) * per_blue;
                red = (chroma_at(rows, v, across, down.part, depth) - t.neutral) * per_red;
            }
            const double rgb[3] = {luma + red, luma - blue_in_green * blue - red_in_green * red,
                                   luma + blue};
            for (size_t c = 0; c < channels && c < 3; c++)
                tp_set_sample(out, channels * x + c, depth, TP_CLAMP(rgb[c], 0, full));
        }
    }
}

static void show_pixel(const tp_frame *frame, const tp_layout *stored, const uint8_t *from,
                       const tp_layout *shown, uint8_t *to)
{
    tp_stored_form form = form_of(frame);
    size_t colours = tp_is_grey(shown) ? 1 : 3, added = form.indexed ? 2 : 0;
    double full = tp_full_scale(stored->depth), top = tp_full_scale(shown->depth);
    const tp_graph_spec *spec = &frame->compiled->graph.spec;
    double gain = spec->raw && !spec->scales_output ? 1 : top / full;
    double alpha = form.premultiplied ? tp_sample_at(from, colours - added, stored->depth) : 0;
    for (size_t c = 0; c < (size_t)shown->channels + (size_t)shown->bands; c++) {
        double value = tp_sample_at(from, c < added ? 0 : c - added, stored->depth);
        if (c < colours && form.indexed)
            value = frame->encoding->palette[c * ((size_t)full + 1) + (size_t)value] * full /
                    UINT16_MAX;
        if (c < colours && form.inverted)
            value = full - value;
        if (c < colours && alpha > 0)
            value *= full / alpha;
        value *= gain;
        tp_set_sample(to, c, shown->depth,
                      tp_is_float(shown->depth) ? value : TP_CLAMP(round(value), -top - 1, top));
    }
}

void tp_show_rows(const tp_frame *frame, const tp_image_desc *image, const uint8_t *from,
                  size_t stride, const tp_image *to)
{
    if (image->yuv.bits) {
        if (to->layout.depth == TP_DEPTH_U8)
            yuv_to_rgb(&image->yuv, from, stride, to, TP_DEPTH_U8);
        else
            yuv_to_rgb(&image->yuv, from, stride, to, TP_DEPTH_U16);
        return;
    }
    tp_stored_form form = form_of(frame);
    bool converts = form.indexed || form.inverted || form.premultiplied ||
                    to->layout.depth != image->layout.depth;
    size_t stored_bytes = tp_pixel_bytes(&image->layout), shown_bytes = tp_pixel_bytes(&to->layout);
    for (size_t y = 0; y < (size_t)to->layout.height; y++) {
        for (size_t x = 0; x < (size_t)to->layout.width; x++) {
            const uint8_t *pixel = from + stride * y + stored_bytes * x;
            uint8_t *shown = (uint8_t *)to->pixels + to->stride * y + shown_bytes * x;
            if (converts)
                show_pixel(frame, &image->layout, pixel, &to->layout, shown);
            else
                memcpy(shown, pixel, shown_bytes);
        }
    }
}
