/* The job for a chain that reaches along the third axis, of a hyperstack, a video or a batch.
 *
 * Each of its frames is one step (kernels/delay.c): it takes one plane in, and gives out one
 * that was read earlier. The first steps give nothing out, and the last take nothing in. Planes
 * that a shard or resuming leaves out are still read where a wanted one depends on them. */
#ifndef TP_PIPELINE_VOLUMES_VOLUME_H
#define TP_PIPELINE_VOLUMES_VOLUME_H

#include "pipeline/files/job.h"

/* Runs this job if the chain and the input call for it, and else tp_run_sequence. */
void tp_run_frames(tp_job *job, bool *nested);

#endif
