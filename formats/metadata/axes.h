/* The axes of a hyperstack: which channel, depth and time each frame of a file shows. */
#ifndef TP_FORMATS_METADATA_AXES_H
#define TP_FORMATS_METADATA_AXES_H

#include "base/common.h"

/* The most that the sizes of the three axes may multiply to. */
#define TP_MAX_PLANES (1 << 24)

typedef enum tp_plane_axis {
    TP_PLANE_C,
    TP_PLANE_Z,
    TP_PLANE_T,
    TP_AXES
} tp_plane_axis;

/* A series is one of several images in a file, such as a position of the stage. All count from 0.
 */
typedef struct tp_plane {
    int series;
    int at[TP_AXES];
} tp_plane;

/* A plane's rank is its place if every series had every plane, in `order`. The ranks of a file's
 * frames never decrease. Zero is a file that states no axes, whose frames count as times. */
typedef struct tp_axes {
    int size[TP_AXES];            /* the greatest of any series */
    tp_plane_axis order[TP_AXES]; /* the one that changes from frame to frame comes first */
    const int64_t *ranks;         /* of each frame, or NULL if they are 0, 1, 2 and so on */
} tp_axes;

/* Whether it has more than one plane along some axis. */
bool tp_is_hyperstack(const tp_axes *axes);

static inline int64_t tp_rank_of_frame(const tp_axes *axes, int64_t frame)
{
    return axes->ranks ? axes->ranks[frame] : frame;
}

int64_t tp_rank_of_plane(const tp_axes *axes, tp_plane plane);
tp_plane tp_plane_of_rank(const tp_axes *axes, int64_t rank);

/* By how much the rank grows with a step along that axis. */
int tp_axis_stride(const tp_axes *axes, tp_plane_axis axis);

/* Whether any of the first so many frames of a series differ along that axis. */
bool tp_axis_varies(const tp_axes *axes, int64_t frames, tp_plane_axis axis);

/* Whether two files of so many frames have the same planes in the same order. */
bool tp_same_axes(const tp_axes *a, const tp_axes *b, int64_t frames);

/* For sorting things by their planes. Of equal ranks, the lower index comes first. */
typedef struct tp_ranked {
    int64_t rank, index;
} tp_ranked;

void tp_sort_ranked(tp_ranked *items, size_t count);

#endif
