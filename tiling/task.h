/* One frame's passage through the engine. */
#ifndef TP_TILING_TASK_H
#define TP_TILING_TASK_H

#include "base/store.h"
#include "tiling/history.h"
#include "tiling/program.h"

/* It, and all that it points to, must last until it is done. */
typedef struct tp_task {
    const tp_plan *plan;
    const tp_program *program;
    /* One for each of the graph's sources, then a stack's frames after its first. Each holds its
     * place's `tile_rows`. */
    tp_store *sources;
    int window_count;
    tp_store *output; /* likewise; NULL if the tiles are only shown, or kept */
    tp_first_error *outcome;
    int frame, iteration;
    tp_history *history;  /* NULL: every stage sees this frame as its first */
    struct tp_task *next; /* the frame after it, gathered into the same tile */

    /* Where the graph's kept sources and output are. */
    cl_mem kept[TP_MAX_SOURCES], kept_output;
    /* Not 0: all is kept, and it runs so many times, the first source and the output changing
     * places in between. */
    int passes;

    /* Is shown each tile of the first source as it is sent, and of the output as it lands. */
    void (*show)(struct tp_task *task, bool is_input, tp_rect rect, const uint8_t *pixels,
                 size_t stride, bool last);
    /* Called once, on any thread, whether or not it failed. */
    void (*done)(struct tp_task *task);

    /* The engine's. */
    uint32_t notes[TP_NOTES]; /* the greatest that any tile reported */
    atomic_int holders;       /* the feeder, and each slot with one of its tiles */
} tp_task;

static inline tp_store *tp_task_window(const tp_task *task, int source, int layer)
{
    return &task->sources[layer ? task->plan->graph->source_count + layer - 1 : source];
}

/* Records the failure in it and in those gathered with it, unless there was one before, and wakes
 * whoever waits on the windows. */
void tp_task_fail(tp_task *task, const tp_error *error);

#endif
