/* The job that makes one frame of each: a still, a batch, pages or a video. */
#ifndef TP_PIPELINE_FILES_SEQUENCE_H
#define TP_PIPELINE_FILES_SEQUENCE_H

#include "pipeline/files/job.h"

/* Submits every frame; failures go to the queue. Entries that are to be jobs of their own, as they
 * have several frames, are marked in `nested`, which is NULL for such a job. */
void tp_run_sequence(tp_job *job, bool *nested);

#endif
