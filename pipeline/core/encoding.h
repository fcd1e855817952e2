/* Encoding a frame's output store into a file, on several threads. */
#ifndef TP_PIPELINE_CORE_ENCODING_H
#define TP_PIPELINE_CORE_ENCODING_H

#include "pipeline/core/run.h"

/* The blocks of one strip of an output store on a device, as that has packed them. */
typedef struct tp_packed_strip {
    tp_storage *bytes; /* the budget's */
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

    /* If the store is on a device: those of its strips that are packed and not yet appended, each
     * at its number's place. A whole frame is one strip. */
    int strip_rows;
    tp_packed_strip *strips[2];
    int strips_packed, strips_appended;
    bool has_packed_blocks; /* the device has not left them all to the host */
} tp_encoding;

/* Sets the first fields of the encoder, so that its format can be asked about packing. */
void tp_encoding_prepare(tp_run *run, tp_frame *frame);

/* Begins the frame in its file. That must be this frame's turn. */
bool tp_encoding_open(tp_run *run, tp_frame *frame, tp_error *error);

/* Encodes the rows as they come, up to the last or until the frame has failed. */
void tp_encoding_run(tp_frame *frame, int track);

/* For the thread that packs: waits until another strip may be added. False if encoding has ended.
 */
bool tp_encoding_await_room(tp_encoding *encoding);

/* Takes the next strip. NULL says that there will be none, as the frame has failed. */
void tp_encoding_add_strip(tp_encoding *encoding, tp_packed_strip *strip);

/* Accepts NULL. */
void tp_packed_strip_destroy(tp_packed_strip *strip, tp_budget *budget);

/* Ends the frame in its file, and gives a file of its own its name. */
bool tp_encoding_finish(tp_frame *frame, tp_error *error);

/* Discards a file of its own that was not finished, and leaves NULL. Accepts NULL. */
void tp_encoding_destroy(tp_encoding **encoding);

#endif
