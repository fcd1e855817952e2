/* What the engine's two threads share. */
#ifndef TP_TILING_ENGINE_STATE_H
#define TP_TILING_ENGINE_STATE_H

#include "tiling/engine.h"
#include "tiling/ring.h"

struct tp_engine {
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
};

/* Fails the frame and the engine. On return no command uses the frame's memory. */
void tp_engine_fail(tp_engine *engine, tp_frame *frame, tp_error *error);

/* The collector's thread. */
void tp_collect(void *shared, int number);

#endif
