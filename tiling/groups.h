/* Smaller work-groups, for a device or a kernel that cannot take the usual ones. */
#ifndef TP_TILING_GROUPS_H
#define TP_TILING_GROUPS_H

#include "kernels/graph.h"

static inline size_t tp_group_items(const tp_shape *shape)
{
    return (size_t)shape->group[0] * (size_t)shape->group[1];
}

static inline size_t tp_block_count(const tp_shape *shape, tp_rect area)
{
    return (size_t)TP_DIV_UP(area.width, shape->block[0]) *
           (size_t)TP_DIV_UP(area.height, shape->block[1]);
}

/* Halves the group until it has at most `most_items`, and the block where that must follow. The
 * workspace stays large enough, and no pixel depends on a block's size. False if the kernel's code
 * needs more work-items. */
bool tp_shrink_group(tp_shape *shape, size_t most_items);

#endif
