/* The scheduler: the one loop that takes tiles through the device.
 *
 * One thread feeds: it waits for a tile's rows and a free slot, and enqueues the tile. A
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

/* What to plan with for this device. What depends on the job is left 0. */
tp_limits tp_engine_limits(const tp_device *device, const tp_options *options, bool direct);

/* A run: begin, submit any number of tasks, end. */
bool tp_engine_begin(tp_engine *engine, tp_observer *observer, tp_thread_pool *pool,
                     tp_error *error);

/* Waits until a tile could be enqueued. */
void tp_engine_await_slot(tp_engine *engine);

/* Allocates what the task will need, so that it does not hold up the tasks before it. */
bool tp_engine_rehearse(tp_engine *engine, const tp_task *task, tp_error *error);

/* Returns once the last tile of the task, and of those gathered with it, is enqueued, or they have
 * failed. Failures, now or later, go to their outcomes. */
void tp_engine_submit(tp_engine *engine, tp_task *task);

/* Waits until every task is done. */
void tp_engine_drain(tp_engine *engine);

/* Adds the run's counts to `stats`. */
void tp_engine_end(tp_engine *engine, tp_stats *stats);

/* As tp_context_tiles. */
int tp_engine_tiles(tp_engine *engine, tp_tile_state *states, int most);

#endif
