/* Sizes of images. tp_layout_check is the one overflow check: within its limits an image has
 * at most 2^58 bytes, so sizes and their sums fit a size_t. */
#ifndef TP_BASE_LAYOUT_H
#define TP_BASE_LAYOUT_H

#include "base/samples.h"

_Static_assert(sizeof(size_t) >= 8, "tilepipe needs a 64-bit target");

enum {
    TP_MAX_WIDTH = 1 << 20,
    TP_MAX_HEIGHT = 1 << 24,
    TP_MAX_BANDS = 1020
};

typedef struct tp_rect {
    int x, y, width, height;
} tp_rect;

/* How an image that was decoded at a lower resolution lies in the full one. Along each axis (x,
 * then y), reduced pixel i stands for `factor` full ones, from i * factor - overhang. Zero is an
 * image that is not reduced. */
typedef struct tp_reduction {
    int factor;
    int full[2]; /* the full width and height */
    /* Not 0 if mirroring has put a partial pixel first, or below 0 if that pixel is left out. */
    int overhang[2];
    /* Unless 0, the reduced image has these sides and covers the full one exactly, so `factor` is
     * only the nearest. */
    int stretched[2];
} tp_reduction;

bool tp_size_check(int64_t width, int64_t height, tp_error *error);
bool tp_layout_check(const tp_layout *layout, tp_error *error);

static inline size_t tp_pixel_bytes(const tp_layout *layout)
{
    return (size_t)(layout->channels + layout->bands) * tp_sample_bytes(layout->depth);
}

static inline size_t tp_row_bytes(const tp_layout *layout)
{
    return (size_t)layout->width * tp_pixel_bytes(layout);
}

/* Where a chain moves the points of its input, with pixels' edges at whole numbers. `origin` is the
 * point that becomes the output's first corner. Along each axis, a point that is u past it, and v
 * past it along the other axis, goes to u * scale + v * skew. Crops, pads and resizes leave no
 * skew, a flip makes a scale negative, and a quarter turn leaves no scale. */
typedef struct tp_transform {
    double origin[2], scale[2], skew[2];
} tp_transform;

#define TP_IDENTITY ((tp_transform){.scale = {1, 1}})

/* One and then the other. Factors stop short of 0 and infinity, which a long iteration would reach,
 * and turns that add up to a right angle give an exact one. */
tp_transform tp_transform_then(tp_transform first, tp_transform second);

/* The same for a stage's geometry, which runs the other way: from its result to its input. */
tp_transform tp_transform_after(tp_transform so_far, const tp_geometry *next);

/* These move a point of the input to the output, and one of the output to the input. */
void tp_transform_point(const tp_transform *transform, double point[2]);
void tp_transform_point_back(const tp_transform *transform, double point[2]);

/* True if it flips or turns, by any angle. */
static inline bool tp_transform_turns(const tp_transform *t)
{
    return t->scale[0] <= 0 || t->scale[1] <= 0 || t->skew[0] != 0 || t->skew[1] != 0;
}

/* True if rows become columns, as in a quarter turn. */
static inline bool tp_transform_swaps(const tp_transform *t)
{
    return t->scale[0] == 0 && t->scale[1] == 0;
}

/* True if rows become neither rows nor columns. */
static inline bool tp_transform_is_oblique(const tp_transform *t)
{
    return (t->skew[0] != 0 || t->skew[1] != 0) && !tp_transform_swaps(t);
}

static inline bool tp_transform_is_identity(const tp_transform *t)
{
    return !tp_transform_turns(t) && t->origin[0] == 0 && t->origin[1] == 0 && t->scale[0] == 1 &&
           t->scale[1] == 1;
}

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

/* The intersection of two rectangles. Its sides are 0 if they do not meet. */
static inline tp_rect tp_overlap(tp_rect a, tp_rect b)
{
    int x = TP_MAX(a.x, b.x), right = TP_MIN(a.x + a.width, b.x + b.width);
    int y = TP_MAX(a.y, b.y), bottom = TP_MIN(a.y + a.height, b.y + b.height);
    return right > x && bottom > y ? (tp_rect){x, y, right - x, bottom - y} : (tp_rect){0};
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
