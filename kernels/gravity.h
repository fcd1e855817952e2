/* Where a stage's `gravity` puts one rectangle in another. */
#ifndef TP_KERNELS_GRAVITY_H
#define TP_KERNELS_GRAVITY_H

#include "kernels/graph.h"

enum {
    TP_AT_START,
    TP_AT_CENTRE,
    TP_AT_END
};

/* The choices of `//! gravity` go row by row, from the northwest. */
static inline int tp_gravity_along(const tp_stage *stage, int axis)
{
    int place = (int)tp_stage_argument(stage, "gravity")->number;
    return axis ? place / 3 : place % 3;
}

/* Where the inner one starts, if it is `spare` shorter and is moved so far `inwards`. */
static inline int tp_gravity_start(const tp_stage *stage, int axis, int spare, int inwards)
{
    int gravity = tp_gravity_along(stage, axis);
    return (int)tp_floor_div((int64_t)spare * gravity, 2) +
           (gravity == TP_AT_END ? -inwards : inwards);
}

static inline const tp_argument *tp_side_argument(const tp_stage *stage, int axis)
{
    return tp_stage_argument(stage, axis ? "height" : "width");
}

#endif
