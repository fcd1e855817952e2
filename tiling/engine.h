/* The scheduler: the one loop that takes tiles through the device.
 *
 * The caller's thread feeds: it waits for a tile's rows and a free slot, and enqueues the tile. A
 * second thread collects: it waits for the oldest tile, hands it to the output's window and frees
 * the slot. Neither waits for a frame to end, so the queues stay full from one to the next. */
#ifndef TP_TILING_ENGINE_H
#define TP_TILING_ENGINE_H

#include "base/observer.h"
#include "tiling/task.h"

typedef struct tp_engine tp_engine;

/* Takes the modes from `options`. */
tp_engine *tp_engine_open(tp_device *device, const tp_options *options, tp_error *error);
void tp_engine_close(tp_engine *engine);

/* False if another run needs a new engine: for other modes, or after the device has failed. */
bool tp_engine_suits(const tp_engine *engine, const tp_options *options);

/* What to plan with for this device. `codec_bytes` and `one_frame` are left 0. */
tp_limits tp_engine_limits(const tp_engine *engine, const tp_options *options, bool direct);

/* A run: begin, submit any number of tasks, end. Counts are added to `stats`. */
bool tp_engine_begin(tp_engine *engine, tp_observer *observer, tp_stats *stats, tp_error *error);

/* Returns once the task's last tile is enqueued, or the task has failed. Failures, now or later,
 * go to the task's outcome. */
void tp_engine_submit(tp_engine *engine, tp_task *task);

/* Waits until the engine holds no task. */
void tp_engine_drain(tp_engine *engine);
void tp_engine_end(tp_engine *engine);

#endif
