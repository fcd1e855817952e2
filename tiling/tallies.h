/* The host's part in a sweep over a tally: it clears the counters, reads them, and writes what
 * follows from them into the table. Those are commands of the compute queue, so they keep their
 * places among the launches of this frame and of others. */
#ifndef TP_TILING_TALLIES_H
#define TP_TILING_TALLIES_H

#include "tiling/ring.h"

/* False for a tally that an earlier pass over the job's frames has counted. */
bool tp_needs_tiles(const tp_frame *frame, int target);

/* How many of its plan's sweeps the frame runs. One that is only measured stops before the last. */
int tp_count_sweeps(const tp_frame *frame);

/* Call them around the launches of each tile. They do nothing in other sweeps. The second one waits
 * for the device after the last tile. */
bool tp_tally_begin(const tp_ring *ring, tp_slot *slot, tp_error *error);
bool tp_tally_end(const tp_ring *ring, tp_slot *slot, tp_stats *stats, tp_error *error);

#endif
