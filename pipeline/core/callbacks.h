/* What the caller's callbacks and statistics see of a frame. */
#ifndef TP_PIPELINE_CORE_CALLBACKS_H
#define TP_PIPELINE_CORE_CALLBACKS_H

#include "pipeline/core/queue.h"

/* Makes the calls that come before a planned frame's tiles, and has the engine show those. */
void tp_announce_frame(tp_frame *frame);

#endif
