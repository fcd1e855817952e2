#include "formats/metadata/axes.h"

#include <stdlib.h>

bool tp_is_hyperstack(const tp_axes *axes)
{
    return axes->size[TP_PLANE_C] > 1 || axes->size[TP_PLANE_Z] > 1 || axes->size[TP_PLANE_T] > 1;
}

int64_t tp_rank_of_plane(const tp_axes *axes, tp_plane plane)
{
    if (axes->size[0] == 0)
        return plane.at[TP_PLANE_T];
    int64_t rank = plane.series;
    for (int i = TP_AXES; i-- > 0;)
        rank = rank * axes->size[axes->order[i]] + plane.at[axes->order[i]];
    return rank;
}

tp_plane tp_plane_of_rank(const tp_axes *axes, int64_t rank)
{
    tp_plane plane = {0};
    if (axes->size[0] == 0) {
        plane.at[TP_PLANE_T] = (int)rank;
        return plane;
    }
    for (int i = 0; i < TP_AXES; i++) {
        plane.at[axes->order[i]] = (int)(rank % axes->size[axes->order[i]]);
        rank /= axes->size[axes->order[i]];
    }
    plane.series = (int)rank;
    return plane;
}

int tp_axis_stride(const tp_axes *axes, tp_plane_axis axis)
{
    tp_plane step = {0};
    step.at[axis] = 1;
    return (int)tp_rank_of_plane(axes, step);
}

bool tp_axis_varies(const tp_axes *axes, int64_t frames, tp_plane_axis axis)
{
    if (!axes->ranks)
        return axes->size[axis] > 1;
    for (int64_t i = 1; i < frames; i++) {
        tp_plane a = tp_plane_of_rank(axes, axes->ranks[i - 1]);
        tp_plane b = tp_plane_of_rank(axes, axes->ranks[i]);
        if (a.series == b.series && a.at[axis] != b.at[axis])
            return true;
    }
    return false;
}

bool tp_same_axes(const tp_axes *a, const tp_axes *b, int64_t frames)
{
    const tp_plane first[2] = {tp_plane_of_rank(a, tp_rank_of_frame(a, 0)),
                               tp_plane_of_rank(b, tp_rank_of_frame(b, 0))};
    for (int64_t i = 0; i < frames; i++) {
        tp_plane p = tp_plane_of_rank(a, tp_rank_of_frame(a, i));
        tp_plane q = tp_plane_of_rank(b, tp_rank_of_frame(b, i));
        /* The files of a set may each hold other times or depths, but must hold the same channels.
         */
        if (p.series - first[0].series != q.series - first[1].series ||
            p.at[TP_PLANE_C] != q.at[TP_PLANE_C])
            return false;
        for (int axis = TP_PLANE_Z; axis < TP_AXES; axis++) {
            if (p.at[axis] - first[0].at[axis] != q.at[axis] - first[1].at[axis])
                return false;
        }
    }
    return true;
}

static int compare_ranked(const void *first, const void *second)
{
    const tp_ranked *a = first, *b = second;
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank)
                              : (a->index > b->index) - (a->index < b->index);
}

void tp_sort_ranked(tp_ranked *items, size_t count)
{
    qsort(items, count, sizeof *items, compare_ranked);
}
