/* A job's input frames, one after the other: the files of a batch, or the frames of one file. */
#ifndef TP_PIPELINE_INTAKE_H
#define TP_PIPELINE_INTAKE_H

#include "pipeline/codecs.h"
#include "pipeline/paths/listing.h"

/* One of them. Zero is a closed one. */
typedef struct tp_shot {
    int64_t ticket; /* its place among those taken, from 0 */
    int number;
    const tp_entry *entry; /* of a batch, or NULL */
    tp_container own;      /* that entry's file */
    tp_source source;
    bool holds_container;
} tp_shot;

/* Zero is a closed one. */
typedef struct tp_intake {
    const tp_listing *listing;
    tp_observer *observer;
    const char *name;       /* of the one file */
    tp_container container; /* that file */
    int64_t first, end;     /* the places that are selected; `end` may be INT64_MAX */
    int64_t count;          /* of those; -1 if unknown */
    /* May be set: true for a frame of the one file that is to be passed over. */
    bool (*is_done)(void *job, int number);
    void *job;

    tp_monitor monitor;
    int64_t place, tickets, skipped;
    bool busy, ended;
} tp_intake;

/* With `selects`, the options' frames and shard apply to the one file. Close it even if this fails.
 */
bool tp_intake_open(tp_intake *intake, const tp_listing *listing, bool selects,
                    tp_observer *observer, tp_error *error);
void tp_intake_close(tp_intake *intake);

/* About how many frames it gives; 0 if nothing tells. */
static inline int64_t tp_intake_estimate(const tp_intake *intake)
{
    return intake->count < 0 ? TP_MAX(intake->container.estimate - intake->first, 0)
                             : intake->count;
}

/* Opens the next frame, or sets *ended. Any thread may call it. A frame that fails has a ticket
 * too. Close the shot in every case, and soon, as the next may have to wait for that. */
bool tp_intake_take(tp_intake *intake, tp_shot *shot, int threads, int sharers, bool *ended,
                    tp_error *error);
void tp_shot_close(tp_intake *intake, tp_shot *shot);

/* Gives no more frames, and ends a read that waits on a pipe. */
void tp_intake_stop(tp_intake *intake);

/* Says that only the first frame of a batch's file counts, if it has others. */
void tp_shot_warn_of_the_rest(const tp_shot *shot);

#endif
