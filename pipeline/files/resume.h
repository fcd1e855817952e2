/* Resuming: which outputs are finished. A file gets its name only when it is complete, so a still
 * is finished if it exists. A file of several frames may stem from a run that selected others. */
#ifndef TP_PIPELINE_FILES_RESUME_H
#define TP_PIPELINE_FILES_RESUME_H

#include "pipeline/files/job.h"

/* Takes the finished entries out of a batch, and counts them as skipped. */
bool tp_skip_finished(tp_run *run, tp_listing *listing, tp_error *error);

/* For a job from one file, once its input is open. If the frames go to one output that exists but
 * is not known to hold just them, it warns and turns resuming off for the run. */
bool tp_check_resumed_file(tp_job *job, tp_error *error);

#endif
