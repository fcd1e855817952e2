/* The frame queue: every frame that is under way, in order, and the changes of their states.
 *
 * Frames are admitted in the order of their sequence numbers, as the budget allows. Device workers
 * take the ready ones in that order, and encode workers the computed ones. A frame that streams has
 * the queue to itself, and is finished by the thread that submitted it. */
#ifndef TP_PIPELINE_CORE_QUEUE_H
#define TP_PIPELINE_CORE_QUEUE_H

#include "pipeline/core/run.h"

enum {
    TP_MOST_OFFLOADED = 256 /* small frames at once */
};

typedef struct tp_frame_queue {
    /* Set before the first frame. */
    tp_run *run;
    void *owner;
    /* Is to end the owner's reads that wait on a pipe. May be NULL. */
    void (*on_stop)(void *owner);
    /* Is told, in its turn, of a frame whose own files have failed, and may stop the queue. If it
     * is NULL, any failure does that at once. */
    void (*on_failure)(void *owner, const tp_error *cause);
    bool has_encode_workers; /* else a whole frame is retired as soon as it is computed */

    tp_first_error error; /* that has stopped it */
    atomic_bool ends_run; /* that error came from a frame that says so */

    tp_monitor monitor; /* its condition wakes those who await frames */
    /* Those who submit frames wait by their sequence numbers, so that a change wakes only one. */
    pthread_cond_t for_turn[64];
    pthread_cond_t for_devices, for_encoders;
    tp_frame *waiting; /* to be admitted, linked by `newer` in the order of their numbers */
    tp_frame *oldest, *newest;
    tp_frame *next_to_compute, *next_to_finish; /* none before these is still to be taken */
    int64_t admitted, made;                     /* frames, and outputs that were finished */
    int outputs, uncomputed;                    /* in the queue */
    bool is_closed;
} tp_frame_queue;

/* A new frame with so many empty sources. On failure it stops the queue, and returns NULL. */
tp_frame *tp_frame_create(tp_frame_queue *queue, int source_count, int number);

/* For a frame that has not been admitted. */
void tp_frame_destroy(tp_frame *frame);

/* True if it comes and goes as YUV, and so needs no codec. Few such frames are in flight, since
 * pinning each takes longer than its whole passage. */
bool tp_frame_is_raw(const tp_frame *frame);

enum {
    TP_MOST_RAW_FRAMES = 7
};

/* Waits for the frame's turn and for its `reserved_bytes`, and takes ownership of it. Frames start
 * in the order of `sequence`, from 0, so a number that is never admitted blocks all later ones
 * until the queue is stopped. */
void tp_queue_admit(tp_frame *frame, int64_t sequence);

/* Offers an admitted frame to the devices. Unless it streams, its maker must not touch it again. */
void tp_queue_offer(tp_frame *frame);

/* For a device worker: waits for the next frame that is ready. NULL once the queue is closed
 * and has no more. */
tp_frame *tp_queue_take_ready(tp_frame_queue *queue);

/* Takes the next frames too, if they are ready and are like `first`, and links them by `gathered`.
 * The plan of `first` says how many fit in its tile. */
void tp_queue_gather(tp_frame *first);

/* Says that no device needs the frame any more. It is a new frame's `on_computed`. */
void tp_queue_note_computed(tp_frame *frame);

/* For an encode worker: waits for the next whole frame to be computed. NULL as above. */
tp_frame *tp_queue_take_computed(tp_frame_queue *queue);

/* Removes a computed frame, accounts for it and destroys it. */
void tp_queue_retire(tp_frame *frame);

/* Waits until at most so many frames have yet to be computed. */
void tp_queue_await_computed(tp_frame_queue *queue, int most);

/* Waits until every frame before that sequence number is retired. */
void tp_queue_await_retired(tp_frame_queue *queue, int64_t sequence);

/* For any thread: fails the queue and all its frames, now and to come. `shared` is a
 * tp_frame_queue.
 */
void tp_queue_stop(void *shared, const tp_error *cause);

/* Lets the workers go once they have taken every frame. No frame may be admitted afterwards. */
void tp_queue_close(tp_frame_queue *queue);

#endif
