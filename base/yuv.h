/* YUV frames, which cross the bus as they are.
 *
 * In memory one is a grey image with a row for each row of chroma. That row holds the one or two
 * rows of luma that it covers, then U, then V; so any strip of the picture is one block, and
 * stores and slots need know nothing of planes. Below an odd height the second row of luma is
 * unused. */
#ifndef TP_BASE_YUV_H
#define TP_BASE_YUV_H

#include "base/layout.h"

/* Zero is a frame that is not YUV. All fields are ints, so that memcmp compares two. */
typedef struct tp_yuv {
    int bits; /* 8 to 16; above 8, the low bits of 16 */
    int width, height;
    int mono;      /* luma alone; the shifts are then 0 */
    int shift[2];  /* across and down: 1 where chroma has half the samples, else 0 */
    int siting[2]; /* where it is 1: chroma lies on the first (0), between (1), on the second (2) */
    int matrix;    /* 601, 709 or 2020 */
    int full_range;
} tp_yuv;

static inline int tp_chroma_side(const tp_yuv *yuv, int axis)
{
    return TP_DIV_UP(axis ? yuv->height : yuv->width, 1 << yuv->shift[axis]);
}

/* As it lies in memory. */
static inline tp_layout tp_yuv_storage(const tp_yuv *yuv)
{
    int chroma = yuv->mono ? 0 : 2 * tp_chroma_side(yuv, 0);
    return (tp_layout){(yuv->width << yuv->shift[1]) + chroma, tp_chroma_side(yuv, 1), 1,
                       yuv->bits > 8 ? TP_DEPTH_U16 : TP_DEPTH_U8, 0};
}

/* What users and stages see of an image that is stored as `layout`. `yuv` may be zero. */
static inline tp_layout tp_seen_layout(const tp_layout *layout, const tp_yuv *yuv)
{
    return yuv->bits ? (tp_layout){yuv->width, yuv->height, yuv->mono ? 1 : 3, layout->depth, 0}
                     : *layout;
}

/* Likewise for a rectangle, which in YUV is whole rows. */
static inline tp_rect tp_seen_rect(tp_rect rect, const tp_yuv *yuv)
{
    int top = rect.y << yuv->shift[1], rows = rect.height << yuv->shift[1];
    return yuv->bits ? (tp_rect){0, top, yuv->width, TP_MIN(rows, yuv->height - top)} : rect;
}

/* The weights of red and blue in luma, and how samples stand for luma from 0 to 1 and chroma from
 * -0.5 to 0.5. */
typedef struct tp_yuv_terms {
    double red, blue;
    double black, luma_range, neutral, chroma_range;
} tp_yuv_terms;

static inline tp_yuv_terms tp_terms_of(const tp_yuv *yuv)
{
    double step = 1 << (yuv->bits - 8), full = (1 << yuv->bits) - 1;
    return (tp_yuv_terms){
        .red = yuv->matrix == 601   ? 0.299
               : yuv->matrix == 709 ? 0.2126
                                    : 0.2627,
        .blue = yuv->matrix == 601   ? 0.114
                : yuv->matrix == 709 ? 0.0722
                                     : 0.0593,
        .black = yuv->full_range ? 0 : 16 * step,
        .luma_range = yuv->full_range ? full : 219 * step,
        .neutral = 128 * step,
        .chroma_range = yuv->full_range ? full : 224 * step,
    };
}

#endif
