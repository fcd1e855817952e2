#include "base/layout.h"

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

tp_transform tp_transform_then(tp_transform first, tp_transform second)
{
    for (int axis = 0; axis < 2; axis++) {
        first.origin[axis] += second.origin[axis] / first.scale[axis];
        first.scale[axis] = TP_CLAMP(first.scale[axis] * second.scale[axis], 1e-30, 1e30);
    }
    return first;
}
