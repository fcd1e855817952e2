/* Applying the chain to one image many times.
 *
 * The input and each auxiliary input are first loaded into intermediates, which are stores of
 * floats. Steps then go from one of two intermediates to the other, and each snapshot is converted
 * from the latest. Loads, steps and snapshots are all ordinary frames. */
#ifndef TP_PIPELINE_MODES_ITERATION_H
#define TP_PIPELINE_MODES_ITERATION_H

#include "pipeline/modes/image_job.h"

/* Returns once every frame is computed. Failures go to the queue. */
void tp_run_iteration(tp_image_job *job);

#endif
