/* Encoding a frame's output store into a file, on several threads. */
#ifndef TP_PIPELINE_CORE_ENCODING_H
#define TP_PIPELINE_CORE_ENCODING_H

#include "pipeline/core/run.h"

enum {
    TP_MOST_PACKED_STRIPS = 3
};

/* The blocks of one strip of an output store on a device, as that has packed them. */
typedef struct tp_packed_strip {
    tp_storage *bytes; /* the budget's; NULL if they are still in the slot */
    uint8_t *pixels;   /* the row above the strip, and its rows; valid where a block has no bytes */
    int64_t first;     /* the number of its first block */
    tp_packed blocks[];
} tp_packed_strip;

typedef struct tp_encoding {
    /* Set by the frame's maker. */
    const char *name;               /* for messages */
    tp_container_writer *container; /* `own_container`, or one that the job's frames share */
    tp_container_writer own_container;
    char *path; /* of its own container; else NULL */
    tp_metadata metadata;
    const uint16_t *palette; /* in `metadata`, if the samples are indices into it */
    tp_metadata trailer;     /* what followed the pixels in a pipe */
    tp_change change; /* that the job makes to the image, which the trailer has yet to follow */
    int threads;      /* opening lowers it to what the frame and the budget can use */

    tp_run *run;
    tp_encoder encoder;
    int track; /* of its first thread's spans */
    tp_monitor monitor;
    int64_t taken, appended; /* blocks */
    bool stopped;

    /* The blocks that are taken and not yet appended, each at its number's place. A thread that
     * finds the oldest ready appends it, so no thread waits for its turn. */
    struct tp_block_in_flight *blocks;
    int most_blocks; /* set by opening */
    pthread_cond_t has_room;
    bool is_appending;
    void **spares; /* scratches that no block has */
    int spare_count;

    /* If the store is on a device: those of its strips that are packed and not yet appended, each
     * at its number's place. A whole frame is one strip. A row of tiles may be cut into several. */
    int strip_width, strip_rows;
    tp_packed_strip *strips[TP_MOST_PACKED_STRIPS];
    int most_strips;          /* that its packers let wait there */
    atomic_int strips_packed; /* without a gap */
    int strips_appended;
    atomic_bool has_packed_blocks; /* the device has not left them all to the host */
} tp_encoding;

/* Sets the first fields of the encoder, so that its format can be asked about packing. */
void tp_encoding_prepare(tp_run *run, tp_frame *frame);

/* Begins the frame in its file. That must be this frame's turn. */
bool tp_encoding_open(tp_run *run, tp_frame *frame, tp_error *error);

/* Encodes the rows as they come, up to the last or until the frame has failed. */
void tp_encoding_run(tp_frame *frame, int track);

/* For a thread that packs: waits until so many strips are in the file. False if encoding has ended.
 */
bool tp_encoding_await_appended(tp_encoding *encoding, int strips);

/* Takes a strip, in any order. Fewer than TP_MOST_PACKED_STRIPS before it may be unappended. */
void tp_encoding_add_strip(tp_encoding *encoding, int number, tp_packed_strip *strip);

/* Ends all waiting, as the frame has failed or is done. */
void tp_encoding_stop(tp_encoding *encoding);

/* Accepts NULL. */
void tp_packed_strip_destroy(tp_packed_strip *strip, tp_budget *budget);

/* Ends the frame in its file, and gives a file of its own its name. */
bool tp_encoding_finish(tp_frame *frame, tp_error *error);

/* Discards a file of its own that was not finished, and leaves NULL. Accepts NULL. */
void tp_encoding_destroy(tp_encoding **encoding);

#endif
