/* Sizes of images. tp_layout_check is the one overflow check: within its limits an image of 32
 * bytes a pixel has fewer than 2^50 bytes, so sizes and their sums fit a size_t. */
#ifndef TP_BASE_LAYOUT_H
#define TP_BASE_LAYOUT_H

#include "base/common.h"

_Static_assert(sizeof(size_t) >= 8, "tilepipe needs a 64-bit target");

enum {
    TP_MAX_WIDTH = 1 << 20,
    TP_MAX_HEIGHT = 1 << 24
};

typedef struct tp_rect {
    int x, y, width, height;
} tp_rect;

bool tp_size_check(int64_t width, int64_t height, tp_error *error);
bool tp_layout_check(const tp_layout *layout, tp_error *error);

static inline size_t tp_sample_bytes(tp_depth depth)
{
    return depth == TP_DEPTH_U8 ? 1 : depth == TP_DEPTH_F32 ? 4 : 2;
}

static inline size_t tp_pixel_bytes(const tp_layout *layout)
{
    return (size_t)layout->channels * tp_sample_bytes(layout->depth);
}

static inline size_t tp_row_bytes(const tp_layout *layout)
{
    return (size_t)layout->width * tp_pixel_bytes(layout);
}

static inline size_t tp_image_bytes(const tp_layout *layout)
{
    return (size_t)layout->height * tp_row_bytes(layout);
}

static inline size_t tp_rect_pixels(tp_rect rect)
{
    return (size_t)rect.width * (size_t)rect.height;
}

static inline bool tp_has_alpha(const tp_layout *layout)
{
    return layout->channels % 2 == 0;
}

static inline bool tp_is_grey(const tp_layout *layout)
{
    return layout->channels <= 2;
}

static inline bool tp_same_layout(const tp_layout *a, const tp_layout *b)
{
    return a->width == b->width && a->height == b->height && a->channels == b->channels &&
           a->depth == b->depth;
}

#endif
