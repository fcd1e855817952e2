/* The engine's own thread, which hands each tile on once it is back from the device, and the state
 * that it shares with the thread that feeds the tiles. */
#ifndef TP_TILING_COLLECTOR_H
#define TP_TILING_COLLECTOR_H

#include "tiling/ring.h"

typedef struct tp_engine {
    tp_device *device;
    tp_queues queues;
    tp_ring ring;
    tp_first_error error; /* a failure of the device, after which nothing more is enqueued */

    tp_observer *observer;
    tp_stats counts; /* the device worker's */
    tp_thread_group collector;
    tp_monitor monitor;
    int64_t fed, collected; /* tiles of this run */
    bool ending;
} tp_engine;

/* Fails the frame and the engine. On return no command uses the frame's memory. */
void tp_engine_fail(tp_engine *engine, tp_frame *frame, tp_error *error);

/* Collects the tiles of the engine `shared`, oldest first, until it is `ending`. */
void tp_collect(void *shared, int number);

#endif
