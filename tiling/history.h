/* What stages remember from frame to frame. It stays on the device, in image coordinates and in two
 * copies, because the tiles of one frame overlap. */
#ifndef TP_TILING_HISTORY_H
#define TP_TILING_HISTORY_H

#include "tiling/device.h"
#include "tiling/plan.h"

/* Zero is the one before a first frame. */
typedef struct tp_history {
    cl_mem results[TP_MAX_STAGES][2][2]; /* by stage, then channels or bands, then turn */
    int64_t frames;
    tp_layout first; /* the first frame, as stages see it */
} tp_history;

/* Before each frame. Fails if its size is not the first one's. */
bool tp_history_prepare(tp_history *history, tp_device *device, const tp_graph *graph, int frame,
                        tp_error *error);

/* NULL if the node has none. `history` may be NULL. */
cl_mem tp_history_previous(const tp_history *history, const tp_node *node);
cl_mem tp_history_present(const tp_history *history, const tp_node *node);

/* No command may be using it. */
void tp_history_clear(tp_history *history);

#endif
