/* A tile's access to a history: to the planes that nodes keep, and to any part of one that is on
 * the host. */
#ifndef TP_TILING_KEPT_H
#define TP_TILING_KEPT_H

#include "tiling/ring.h"

/* A buffer as kernels see it: its first pixel is the image's at the rectangle's corner, and its
 * rows touch. */
typedef struct tp_image_view {
    cl_mem buffer;
    tp_rect rect;
} tp_image_view;

/* Of one plane that a node keeps. `tile` is the slot's rectangle of that node. */
tp_image_view tp_kept_view(const tp_ring *ring, const tp_slot *slot, int node, tp_rect tile,
                           int plane);

/* Moves `area`, which is as wide as the view, between a store on the host and the device. It waits
 * for the transfer, since the next tile needs the same buffer and the next frame the result. */
bool tp_move_remembered(tp_slot *slot, const tp_store *store, tp_image_view view, tp_rect area,
                        bool inbound, tp_stats *stats, tp_error *error);

/* If the planes are kept on the host: before a tile's launches, sends its part of those that they
 * read; and afterwards, takes back the part that they have made. */
bool tp_fetch_kept(const tp_ring *ring, tp_slot *slot, const tp_rect *rects, tp_stats *stats,
                   tp_error *error);
bool tp_save_kept(const tp_ring *ring, tp_slot *slot, const tp_rect *rects, tp_stats *stats,
                  tp_error *error);

#endif
