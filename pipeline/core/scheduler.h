/* The scheduler: a frame queue with its workers. Every kind of run makes frames and submits them
 * here, and differs only in their graphs and in where their stores are. */
#ifndef TP_PIPELINE_CORE_SCHEDULER_H
#define TP_PIPELINE_CORE_SCHEDULER_H

#include "pipeline/core/offload.h"

typedef struct tp_scheduler {
    tp_frame_queue queue;
    tp_device_workers devices;
    tp_offloader offloader;
    tp_thread_group encoders;
    atomic_int codec_threads; /* for each frame, going by the size of the latest */
} tp_scheduler;

/* Starts no thread. The last three are the queue's fields; a cancel stops the queue,
 * until the caller ends that with tp_context_watch. */
void tp_scheduler_open(tp_scheduler *scheduler, tp_run *run, void *owner, void (*on_stop)(void *),
                       void (*on_failure)(void *, const tp_error *));

/* Waits for every frame. No more may be submitted. */
void tp_scheduler_close(tp_scheduler *scheduler);

/* Before the first frame, for a job that writes several: lets frames be whole, within 1 / `divisor`
 * of the memory, and starts up to `workers` threads that each encode one at a time. */
bool tp_scheduler_allow_whole_frames(tp_scheduler *scheduler, int divisor, int64_t workers,
                                     tp_error *error);

/* Decides whether a frame streams or is whole, and how many threads its codecs get: the fewer such
 * frames can be under way at once, the more. The frame must have its compiled chain, its decoders
 * and any encoding. `frames` is how many the job has, or 0 if that is unknown. */
void tp_scheduler_size(tp_scheduler *scheduler, tp_frame *frame, int64_t frames);

/* Takes ownership of the frame, and admits it as number `sequence`. Its sources that have decoders
 * get stores and are decoded. Those decoders are free again on return, unless the frame is
 * offloaded and whole. A frame that streams is finished by then too. Failures go to the frame, and
 * from there to the queue. */
void tp_scheduler_submit(tp_scheduler *scheduler, tp_frame *frame, int64_t sequence);

/* The same for a job whose frames all come from one thread. */
static inline void tp_scheduler_submit_next(tp_scheduler *scheduler, tp_frame *frame)
{
    tp_scheduler_submit(scheduler, frame, scheduler->queue.admitted);
}

#endif
