/* The engine: the loop that takes a frame's tiles through one device.
 *
 * The thread that submits a frame feeds its tiles: for each it waits for the rows and for a free
 * slot, copies the rows in, and enqueues the write, the launches and the read. The engine's own
 * thread collects them: it waits for the oldest tile, copies it to the output's store and frees the
 * slot. The next frame's tiles follow without a pause, unless the ring must grow for them. */
#ifndef TP_TILING_ENGINE_H
#define TP_TILING_ENGINE_H

#include "base/observer.h"
#include "tiling/frame.h"
#include "tiling/queues.h"

typedef struct tp_engine tp_engine;

/* Takes the modes from `options`. */
tp_engine *tp_engine_open(tp_device *device, const tp_options *options, tp_error *error);
void tp_engine_close(tp_engine *engine);

/* False if another run needs a new engine: for other modes, or after the device has failed. */
bool tp_engine_suits(const tp_engine *engine, const tp_options *options);

/* What to plan with for this device. The budgets and what depends on the job are left 0.
 * `direct` says that the frame is in pinned memory, so that the host copies nothing. */
tp_limits tp_engine_limits(const tp_device *device, const tp_options *options, bool direct);

/* Adapts them to a frame whose input, output or both are offloaded stores. */
void tp_limit_offloaded(tp_limits *limits, bool streams, bool input, bool output);

/* A run: begin, prepare and submit any number of frames, end. */
bool tp_engine_begin(tp_engine *engine, tp_observer *observer, tp_thread_pool *pool,
                     tp_error *error);

/* Once a run has begun and before its first frame: the queues, for codec slots to copy. */
const tp_queues *tp_engine_queues(const tp_engine *engine);

/* Waits until a tile could be enqueued. */
void tp_engine_await_slot(tp_engine *engine);

typedef enum tp_readiness {
    TP_ENGINE_READY,
    TP_ENGINE_FAILED,
    /* The device is out of memory. The engine is sound, and another plan may be tried. */
    TP_NO_ROOM_FOR_TILES,
    TP_NO_ROOM_FOR_HISTORY
} tp_readiness;

/* Waits for the rows of the frame's first tile, and allocates all that its plan needs. */
tp_readiness tp_engine_prepare(tp_engine *engine, tp_frame *frame, tp_error *error);

/* Takes a prepared frame and those gathered with it. Returns once the last tile is enqueued, or
 * they have failed. Failures, now or later, go to the frames' errors. */
void tp_engine_submit(tp_engine *engine, tp_frame *frame);

/* Waits until every submitted frame is computed. */
void tp_engine_drain(tp_engine *engine);

/* Does the same, and then frees the ring, to make room on the device. */
void tp_engine_free_ring(tp_engine *engine);

/* Adds the run's counts to `stats`. */
void tp_engine_end(tp_engine *engine, tp_stats *stats);

/* As tp_context_tiles. */
int tp_engine_tiles(tp_engine *engine, tp_tile_state *states, int most);

#endif
