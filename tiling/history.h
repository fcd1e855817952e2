/* What stages remember from frame to frame: each one's whole result, as four floats a pixel. There
 * are two copies, the last frame's and this one's, because the tiles of one frame overlap.
 * It also holds the planes that nodes keep along the third axis (kernels/delay.c).
 *
 * Where the frames of several sequences take turns, as a hyperstack's channels do, each sequence
 * has a track: its own part of both copies. */
#ifndef TP_TILING_HISTORY_H
#define TP_TILING_HISTORY_H

#include "base/store.h"
#include "tiling/device.h"
#include "tiling/plan.h"

/* Set `location`, and leave the rest zero. Unless it is on the device, each tile's part is sent
 * there and fetched back. */
typedef struct tp_history {
    tp_location location;
    tp_storage *results[TP_MAX_STAGES][2][2]; /* by stage, then channels or bands, then turn */
    tp_storage **kept;                        /* by node; NULL without such planes */
    int node_count;
    int64_t frames; /* so far, of the current track's sequence */
    bool is_used;   /* some track holds a result */

    int track_count, track; /* both 0 until a track is selected */
    struct tp_track {
        int64_t sequence, frames;
    } * tracks;
    uint64_t reserved_bytes; /* of the host's budget, by its owner */
    tp_layout first;         /* the first frame, as stages see it */
} tp_history;

/* Makes the next frame continue that track, or start it afresh if it last held another `sequence`.
 * `count` must be the same until the history is cleared. */
bool tp_history_select(tp_history *history, int count, int track, int64_t sequence,
                       tp_error *error);

/* Before each frame: fails if its size is not the first one's. */
bool tp_history_check(tp_history *history, const tp_graph *graph, int frame, tp_error *error);

/* Allocates the results that it does not have yet. */
bool tp_history_allocate(tp_history *history, tp_device *device, const tp_graph *graph,
                         tp_error *error);

/* The result of `node`, for one band if it has them, 0 or 1 frames ago. It is no store if there is
 * none. `history` may be NULL. */
tp_store tp_history_store(const tp_history *history, const tp_node *node, int band, int frames_ago);

/* Where a node keeps that plane, for one band if it has them. The node's planes lie one below the
 * other, each with all its bands. */
tp_store tp_kept_plane(const tp_history *history, const tp_graph *graph, int node, int plane,
                       int band);

/* Frees the results of one that is not used yet, so that they can be allocated elsewhere. */
void tp_history_move(tp_history *history, tp_location location);

/* Leaves it zero. No command may be using it. */
void tp_history_clear(tp_history *history);

#endif
