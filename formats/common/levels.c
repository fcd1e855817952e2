#include "formats/common/levels.h"

#include <math.h>

bool tp_levels_check(const tp_levels *levels, int level, tp_error *error)
{
    if (level < levels->count)
        return true;
    if (levels->count == 1)
        return tp_fail(error, "it has no level %d; its only level is 0, the full size", level);
    tp_text list = {0};
    for (int i = 0; i < levels->count; i++)
        tp_text_printf(&list, "%s%d (%dx%d)", i ? ", " : "", i, levels->sides[i][0],
                       levels->sides[i][1]);
    tp_error_set(error, TP_FAILED, "it has no level %d; its levels are %s", level,
                 tp_text_string(&list));
    tp_text_free(&list);
    return false;
}

static bool divides(const int from[2], const int to[2], double factor)
{
    return factor >= 2 && factor <= INT32_MAX && fabs(from[0] / factor - to[0]) < 1 &&
           fabs(from[1] / factor - to[1]) < 1;
}

/* Several factors may fit a small level, so the usual ones are tried first. */
int tp_levels_factor(const tp_levels *levels, int from, int to)
{
    const int *large = levels->sides[from], *small = levels->sides[to];
    int axis = large[1] > large[0];
    double ratio = (double)large[axis] / small[axis];
    const double factors[] = {exp2(to - from), exp2(round(log2(ratio))), round(ratio)};
    for (int i = 0; i < TP_COUNT(factors); i++) {
        if (divides(large, small, factors[i]))
            return (int)factors[i];
    }
    return 0;
}

tp_level_place tp_levels_place(const tp_levels *levels, int level)
{
    tp_level_place place = {0};
    int factor = level > 0 && !levels->are_stretched ? tp_levels_factor(levels, 0, level) : 0;
    for (int axis = 0; level > 0 && axis < 2; axis++) {
        place.full[axis] = levels->sides[0][axis];
        place.sides[axis] = levels->sides[level][axis];
        place.step[axis] = factor ? factor : (double)place.full[axis] / place.sides[axis];
    }
    return place;
}
