/* How long a plan will take, roughly: good enough to tell that one plan is several times slower
 * than another of the same graph. */
#ifndef TP_TILING_ESTIMATE_H
#define TP_TILING_ESTIMATE_H

#include "tiling/plan.h"

typedef struct tp_slowdown {
    double factor;     /* against a plan with no such limit */
    bool is_on_device; /* the limit is the device's memory, and not the host's */
    uint64_t limit;    /* as the user knows it */
    uint64_t would_do; /* a limit that costs little time */
} tp_slowdown;

/* True if a memory limit makes the plan several times slower, and that is worth a noticeable time
 * over so many frames. It costs nothing unless the plan comes near a limit. */
bool tp_plan_is_slowed(const tp_plan *plan, double frames, tp_slowdown *slowdown);

#endif
