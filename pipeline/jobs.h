/* Runs the jobs of a listing: its own, and then one for each file that keeps its several frames. */
#ifndef TP_PIPELINE_JOBS_H
#define TP_PIPELINE_JOBS_H

#include "pipeline/files/job.h"

/* Returns whether it went well; *ends_run says if
 * a failure would be the next job's too. */
typedef bool tp_job_runner(tp_run *run, tp_aux_inputs *aux, const tp_listing *listing, bool *nested,
                           bool *ends_run, tp_error *error);

/* One job. `nested` gets a mark for each file of a batch that is left to a job of its own, and is
 * NULL for such a job. */
tp_job_runner tp_run_job;

/* All of them, each through `runner`. */
bool tp_run_listing(tp_run *run, tp_aux_inputs *aux, const tp_listing *listing,
                    tp_job_runner *runner, bool *ends_run, tp_error *error);

#endif
