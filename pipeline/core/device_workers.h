/* The device workers: a thread for each device, which takes the next frame that is ready, plans it,
 * builds its program and submits it to that device's engine. */
#ifndef TP_PIPELINE_CORE_DEVICE_WORKERS_H
#define TP_PIPELINE_CORE_DEVICE_WORKERS_H

#include "pipeline/core/queue.h"

/* Start it as {.queue = ..., .monitor = TP_MONITOR}. */
typedef struct tp_device_workers {
    tp_frame_queue *queue;
    tp_monitor monitor; /* for starting */
    bool is_started;
    atomic_bool has_begun;
    tp_queues queues; /* a copy of the first engine's, once that has begun */
    tp_thread_group first, others;

    /* A chain that remembers runs on the first device alone, and these are that worker's. */
    tp_history history;
    int series; /* of the frames that it holds */

    /* Set before the first frame of a hyperstack. A frame follows the plane before it along that
     * axis; or, if `planes` is not 0, the same one of so many in the file before. */
    const tp_axes *axes;
    tp_plane_axis along;
    int planes;
} tp_device_workers;

/* For any thread. Unless that has begun, opens the devices and starts work, in the background. */
bool tp_device_workers_start(tp_device_workers *workers, tp_error *error);

/* Starts them, and waits for the first device's queues. NULL if it has failed. */
const tp_queues *tp_device_workers_await(tp_device_workers *workers);

/* The queue must be closed. Waits until every frame is computed. */
void tp_device_workers_join(tp_device_workers *workers);

#endif
