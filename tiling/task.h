/* One frame's passage through the engine. */
#ifndef TP_TILING_TASK_H
#define TP_TILING_TASK_H

#include "base/window.h"
#include "tiling/plan.h"
#include "tiling/program.h"

/* It, and all that it points to, must last until the engine is drained. */
typedef struct tp_task {
    const tp_plan *plan;
    const tp_program *program;
    tp_window *sources; /* one for each of the graph's; each holds its place's `tile_rows` */
    tp_window *output;  /* likewise */
    tp_outcome *outcome;
    int frame, iteration;

    uint32_t notes[TP_NOTES]; /* the engine's: the greatest that any tile reported */
} tp_task;

/* Records the failure, unless there was one before, and wakes whoever waits on the windows. */
void tp_task_fail(tp_task *task, const tp_error *error);

#endif
