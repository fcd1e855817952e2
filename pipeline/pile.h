/* All of a job's input frames at once, for a stack; or the one frame of an iteration.
 *
 * Some files stay open and stream. The others are decoded into a temporary file first: those beyond
 * a limit on open files, those that cannot stream, and the frames of one file. */
#ifndef TP_PIPELINE_PILE_H
#define TP_PIPELINE_PILE_H

#include "pipeline/job.h"

/* Zero is a closed one. */
typedef struct tp_pile {
    tp_job *job;
    tp_origin origin; /* of the first frame */
    tp_metadata metadata;
    int number; /* of the first frame */
    atomic_int count;

    tp_shot *shots; /* frame i, for i below `most_open`; without a decoder if it is spooled */
    int most_open;
    bool *must_spool; /* for each of those */
    int placed;       /* of those, so far; under the monitor */
    int spoolers;     /* threads */
    int spool;
    bool has_spool;
    tp_monitor monitor;
} tp_pile;

/* Reads the first frame's header, and of a batch checks all the others'. Close it even if this
 * fails. */
bool tp_pile_open(tp_pile *pile, tp_job *job, tp_error *error);

/* Opens or spools the other frames. Failures go to the job. */
bool tp_pile_fill(tp_pile *pile);

/* Streams the pile through a work that has a window for each frame and each of `others`, which are
 * the sources after the first. */
void tp_pile_run(tp_pile *pile, tp_work *work, int64_t ticket, tp_source *others, int other_count);

void tp_pile_close(tp_pile *pile);

#endif
