/* What the engine's two threads share. */
#ifndef TP_TILING_WORKINGS_H
#define TP_TILING_WORKINGS_H

#include "tiling/engine.h"
#include "tiling/ring.h"

struct tp_engine {
    tp_device *device;
    tp_queues queues;
    tp_ring ring;
    tp_first_error health; /* a failure of the device, after which nothing more is enqueued */

    tp_observer *observer;
    tp_stats counts; /* the feeder's */
    tp_thread_group collector;
    tp_monitor monitor;
    int64_t fed, collected; /* tiles of this run */
    bool ending;
};

/* Fails the task and the engine. On return no command uses the task's memory. */
void tp_engine_fail(tp_engine *engine, tp_task *task, tp_error *error);

/* Gives up one hold on a task. After the last, it and those gathered with it are done. */
void tp_task_let_go(tp_task *task);

/* The collector's thread. */
void tp_collect(void *shared, int number);

#endif
