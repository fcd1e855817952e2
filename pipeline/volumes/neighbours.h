/* Where the planes of a volume job come from, and which of them are wanted as outputs. */
#ifndef TP_PIPELINE_VOLUMES_NEIGHBOURS_H
#define TP_PIPELINE_VOLUMES_NEIGHBOURS_H

#include "pipeline/files/job.h"
#include "pipeline/volumes/tracks.h"

typedef struct tp_neighbours {
    tp_job *job;
    enum {
        TP_NO_NEIGHBOURS,
        TP_FRAMES_OF_FILE,
        TP_FILES_OF_BATCH,
        /* The job is one hyperstack of a batch, whose files are the third axis. A plane's
         * neighbours are the same plane of the other files, so each page has a track of its own. */
        TP_PAGES_OF_BATCH
    } kind;
    int64_t page; /* of that track */
    tp_tracks tracks;
} tp_neighbours;

/* Finds the kind and the frames that are seen. Close them even if this fails. `selects` is as for
 * tp_job_input_open. */
bool tp_neighbours_open(tp_neighbours *all, tp_job *job, bool selects, tp_error *error);
void tp_neighbours_close(tp_neighbours *all);

/* Refuses to write a batch in place. A job that failed half way could never be finished. */
bool tp_neighbours_may_replace(const tp_neighbours *all, tp_error *error);

/* Once the job's output is open, which may have narrowed its input: notes the wanted frames. */
void tp_neighbours_begin(tp_neighbours *all);

/* As tp_tracks_advance. */
bool tp_neighbours_advance(tp_neighbours *all, bool *ended, tp_error *error);

/* These take a plane of the current track. Opening comes in the order of the steps, and sets *ended
 * if a video or a pipe turns out to be shorter. Close the frame in every case. */
int tp_neighbour_number(const tp_neighbours *all, int plane);
bool tp_neighbour_is_wanted(const tp_neighbours *all, int plane);
bool tp_neighbour_open(tp_neighbours *all, int plane, tp_input_frame *frame, bool *ended,
                       tp_error *error);

#endif
