/* Sizes of images. tp_layout_check is the one overflow check: within its limits an image has
 * at most 2^56 bytes, so sizes and their sums fit a size_t. */
#ifndef TP_BASE_LAYOUT_H
#define TP_BASE_LAYOUT_H

#include "base/common.h"

#include <string.h>

_Static_assert(sizeof(size_t) >= 8, "tilepipe needs a 64-bit target");

enum {
    TP_MAX_WIDTH = 1 << 20,
    TP_MAX_HEIGHT = 1 << 24,
    TP_MAX_BANDS = 1020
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

/* The stored value that reads as 1. */
static inline double tp_full_scale(tp_depth depth)
{
    return depth == TP_DEPTH_U8    ? UINT8_MAX
           : depth == TP_DEPTH_U16 ? UINT16_MAX
           : depth == TP_DEPTH_S16 ? INT16_MAX
                                   : 1;
}

/* True if a sample of that depth can have the value. */
bool tp_is_sample(double value, tp_depth depth);

/* `samples` need not be aligned. */
static inline double tp_sample_at(const uint8_t *samples, size_t index, tp_depth depth)
{
    if (depth == TP_DEPTH_U8)
        return samples[index];
    float real;
    uint16_t whole;
    if (depth == TP_DEPTH_F32)
        return *(float *)memcpy(&real, samples + 4 * index, 4);
    memcpy(&whole, samples + 2 * index, 2);
    return depth == TP_DEPTH_S16 ? (int16_t)whole : whole;
}

static inline void tp_set_sample(uint8_t *samples, size_t index, tp_depth depth, double value)
{
    if (depth == TP_DEPTH_U8)
        samples[index] = (uint8_t)value;
    else if (depth == TP_DEPTH_F32)
        memcpy(samples + 4 * index, &(float){(float)value}, 4);
    else
        memcpy(samples + 2 * index, &(uint16_t){(uint16_t)(int32_t)value}, 2);
}

static inline size_t tp_pixel_bytes(const tp_layout *layout)
{
    return (size_t)(layout->channels + layout->bands) * tp_sample_bytes(layout->depth);
}

static inline size_t tp_row_bytes(const tp_layout *layout)
{
    return (size_t)layout->width * tp_pixel_bytes(layout);
}

/* What crops and resizes do: along each axis, an edge at u goes to (u - origin) * scale. */
typedef struct tp_transform {
    double origin[2], scale[2];
} tp_transform;

#define TP_IDENTITY ((tp_transform){.scale = {1, 1}})

/* One and then the other. Scales stop short of 0 and infinity, which a long iteration would reach.
 */
tp_transform tp_transform_then(tp_transform first, tp_transform second);

static inline uint64_t tp_image_pixels(const tp_layout *layout)
{
    return (uint64_t)layout->width * (uint64_t)layout->height;
}

static inline size_t tp_image_bytes(const tp_layout *layout)
{
    return (size_t)layout->height * tp_row_bytes(layout);
}

/* How many rows fit in `bytes`: at least one, and at most all. */
static inline int tp_rows_in(uint64_t bytes, const tp_layout *layout)
{
    return (int)TP_CLAMP(bytes / tp_row_bytes(layout), 1, (uint64_t)layout->height);
}

static inline tp_rect tp_whole_rect(const tp_layout *layout)
{
    return (tp_rect){0, 0, layout->width, layout->height};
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
           a->depth == b->depth && a->bands == b->bands;
}

#endif
