#include "base/layout.h"

#include <math.h>

bool tp_size_check(int64_t width, int64_t height, tp_error *error)
{
    if (width < 1 || height < 1)
        return tp_fail(error, "an image of %lldx%lld has no pixels", (long long)width,
                       (long long)height);
    if (width > TP_MAX_WIDTH)
        return tp_fail(error, "width %lld is over the limit of %d", (long long)width, TP_MAX_WIDTH);
    if (height > TP_MAX_HEIGHT)
        return tp_fail(error, "height %lld is over the limit of %d", (long long)height,
                       TP_MAX_HEIGHT);
    return true;
}

bool tp_layout_check(const tp_layout *layout, tp_error *error)
{
    if (layout->channels < 1 || layout->channels > 4)
        return tp_misuse(error, "an image has 1 to 4 channels, not %d", layout->channels);
    if (layout->bands < 0 || layout->bands > TP_MAX_BANDS)
        return tp_misuse(error, "an image has 0 to %d further bands, not %d", TP_MAX_BANDS,
                         layout->bands);
    if (layout->depth < TP_DEPTH_U8 || layout->depth > TP_LAST_DEPTH)
        return tp_misuse(error, "an image's depth must be one of TP_DEPTH_U8 to TP_DEPTH_S64");
    return tp_size_check(layout->width, layout->height, error);
}

static double limited(double factor)
{
    return factor == 0 ? 0 : copysign(TP_CLAMP(fabs(factor), 1e-30, 1e30), factor);
}

/* The sum, or 0 if only rounding keeps the terms from cancelling. */
static double snapped_sum(double a, double b)
{
    return fabs(a + b) < 1e-12 * fabs(a) ? 0 : a + b;
}

/* Never 0, though an iteration that turns and squeezes may leave nothing but rounding of it. */
static double determinant(const double scale[2], const double skew[2])
{
    double area = scale[0] * scale[1] - skew[0] * skew[1];
    return area != 0 ? area : 1e-60;
}

void tp_transform_point(const tp_transform *t, double point[2])
{
    const double past[2] = {point[0] - t->origin[0], point[1] - t->origin[1]};
    for (int axis = 0; axis < 2; axis++)
        point[axis] = past[axis] * t->scale[axis] + past[!axis] * t->skew[axis];
}

/* Along the axes, one division gives what the determinant would round three times. */
void tp_transform_point_back(const tp_transform *t, double point[2])
{
    const double out[2] = {point[0], point[1]};
    for (int axis = 0; axis < 2; axis++) {
        double past = tp_transform_is_oblique(t)
                          ? (out[axis] * t->scale[!axis] - out[!axis] * t->skew[axis]) /
                                determinant(t->scale, t->skew)
                      : tp_transform_swaps(t) ? out[!axis] / t->skew[!axis]
                                              : out[axis] / t->scale[axis];
        point[axis] = t->origin[axis] + past;
    }
}

tp_transform tp_transform_then(tp_transform first, tp_transform second)
{
    tp_transform both = second;
    tp_transform_point_back(&first, both.origin);
    for (int axis = 0; axis < 2; axis++) {
        double own = second.scale[axis], other = second.skew[axis];
        both.scale[axis] = limited(snapped_sum(own * first.scale[axis], other * first.skew[!axis]));
        both.skew[axis] = limited(snapped_sum(own * first.skew[axis], other * first.scale[!axis]));
    }
    return both;
}

tp_transform tp_transform_after(tp_transform so_far, const tp_geometry *next)
{
    tp_transform step = {.origin = {next->origin[0], next->origin[1]}, .scale = {1, 1}};
    if (next->skew[0] == 0 && next->skew[1] == 0) {
        so_far = tp_transform_then(so_far, step);
        for (int axis = 0; axis < 2; axis++) { /* dividing rounds only once */
            so_far.scale[axis] /= next->scale[axis];
            so_far.skew[axis] /= next->scale[axis];
        }
        return so_far;
    }
    double area = determinant(next->scale, next->skew);
    for (int axis = 0; axis < 2; axis++) {
        step.scale[axis] = next->scale[!axis] / area;
        step.skew[axis] = -next->skew[axis] / area;
    }
    return tp_transform_then(so_far, step);
}
