/* The engine's memory: a ring of slots, each holding one tile in flight, and the buffers that
 * tiles take turns in between their first kernel and their last. */
#ifndef TP_TILING_RING_H
#define TP_TILING_RING_H

#include "tiling/frame.h"
#include "tiling/port.h"

/* Where the words that a tile's kernels report (its notes) arrive from the device, followed by a
 * word that says so. */
typedef struct tp_mailbox {
    uint32_t notes[TP_NOTES];
    volatile uint32_t arrived;
} tp_mailbox;

/* A slot's ports: one for each source, and these. A tile of an offloaded store has a port without
 * host memory, so it may be far larger than those that the host stages. */
enum {
    TP_PORT_OUT = TP_MAX_SOURCES,
    TP_PORT_OFFLOADED_IN,
    TP_PORT_OFFLOADED_OUT,
    TP_PORTS
};

/* Of a tile in its sweep. */
typedef struct tp_sweep_place {
    int target;
    bool is_first, is_last;
} tp_sweep_place;

typedef struct tp_slot {
    tp_port ports[TP_PORTS];
    cl_mem notes;        /* laid out as a tp_mailbox whose tile has arrived */
    tp_mailbox *mailbox; /* NULL while nothing needs it */
    bool has_notes;      /* so they must be cleared before the next tile */
    tp_commands list;

    /* The tile in it. */
    tp_frame *frame; /* the first, if it has gathered several */
    int64_t number;  /* in the run */
    tp_rect rect;    /* of the output; empty in a sweep that leaves its result on the device */
    tp_sweep_place place;
    bool ends_row, ends_frame;
    uint8_t *shown; /* the output's pixels, if they are offloaded but are to be shown */

    /* Under the engine's monitor. */
    bool is_complete; /* its commands may have been released */
    int releases;     /* the row of an offloaded source that no later tile reads above */
} tp_slot;

typedef struct tp_ring {
    tp_device *device;
    tp_transfer_mode transfer; /* as tp_port takes it */
    bool polled;               /* the host watches the mailboxes */

    tp_slot slots[TP_MAX_SLOTS];
    int slot_count;
    cl_mem *buffers;
    size_t *buffer_bytes;
    int buffer_count;
    cl_mem workspace; /* scratch memory for the work-groups of one launch */
    size_t workspace_bytes;
    cl_mem
        history[2]; /* a tile of a history that is on the host: this frame's, and the last one's */
    size_t history_bytes[2];
    tp_mailbox *mailboxes;
} tp_ring;

/* True if the frame can run in the ring as it is, within the frame's budgets. */
bool tp_ring_suits(const tp_ring *ring, const tp_frame *frame);

/* What the frame's plan needs, and what the ring has beyond that from earlier ones. */
uint64_t tp_ring_device_bytes(const tp_ring *ring, const tp_frame *frame);

/* Grows the ring to suit the frame, or starts it afresh if the budgets ask for that. No command may
 * be using it. Empty it even if this fails. */
bool tp_ring_fit(tp_ring *ring, const tp_frame *frame, tp_queues *queues, tp_error *error);

/* No command may be using it. */
void tp_ring_empty(tp_ring *ring);

/* The port of a source, or of the output. */
int tp_port_for(const tp_frame *frame, int node);

/* True if a frame's tiles go straight between this store of it and the device. */
bool tp_ring_is_direct(const tp_ring *ring, const tp_frame *frame, const tp_store *store);

/* Enqueues the slot's tile, whose rectangles are `rects`: its writes, launches and reads. */
bool tp_ring_enqueue(tp_ring *ring, tp_slot *slot, const tp_rect *rects, tp_stats *stats,
                     tp_error *error);

/* Enqueues every tile of each of the frame's `iterations`. `rects` is room for a tile's. */
bool tp_ring_enqueue_iterations(tp_ring *ring, tp_slot *slot, tp_rect *rects, tp_stats *stats,
                                tp_error *error);

#endif
