/* The job that writes a sequence into one store. It looks at the first frame, works out which of
 * the store's files this process has to make (needs.h), and runs the sequence once for each
 * rectangle that has some, on just the frames that it needs. */
#ifndef TP_PIPELINE_BLOCKS_BLOCKS_H
#define TP_PIPELINE_BLOCKS_BLOCKS_H

#include "pipeline/files/job.h"

/* For a job whose input is open: whether it is such a one. */
bool tp_runs_in_blocks(const tp_job *job);

/* Runs `work` on the job, with a scheduler that is open meanwhile. */
typedef void tp_job_work(tp_job *job, bool *nested);
typedef void tp_job_scheduling(tp_job *job, bool *nested, tp_job_work *work);

/* `nested` is as for tp_run_sequence, which `make_frames` is like. Afterwards the job's queue and
 * input tell of all its frames, and its output is still to be closed. */
void tp_run_blocks(tp_job *job, bool *nested, tp_job_scheduling *schedule,
                   tp_job_work *make_frames);

#endif
