/* Encoding a frame's output store into a file, on several threads. */
#ifndef TP_PIPELINE_CORE_ENCODING_H
#define TP_PIPELINE_CORE_ENCODING_H

#include "pipeline/core/run.h"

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
} tp_encoding;

/* Begins the frame in its file. That must be this frame's turn. */
bool tp_encoding_open(tp_run *run, tp_frame *frame, tp_error *error);

/* Encodes the rows as they come, up to the last or until the frame has failed. */
void tp_encoding_run(tp_frame *frame, int track);

/* Ends the frame in its file, and gives a file of its own its name. */
bool tp_encoding_finish(tp_frame *frame, tp_error *error);

/* Discards a file of its own that was not finished, and leaves NULL. Accepts NULL. */
void tp_encoding_destroy(tp_encoding **encoding);

#endif
