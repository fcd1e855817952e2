/* The total that a sequence's progress counts towards. A batch's files are opened only in their
 * turn, so until then each is judged by its size. */
#ifndef TP_PIPELINE_FILES_FORECAST_H
#define TP_PIPELINE_FILES_FORECAST_H

#include "pipeline/files/job.h"

/* Call it before the job's first frame. */
void tp_forecast_job(const tp_job *job);

/* Call it for each frame before it is submitted: one that will be made, one that has failed, and
 * one without a chain, whose file gets a job of its own. */
void tp_forecast_frame(const tp_job *job, tp_frame *frame, const tp_input_frame *input);

/* For a job that knows beforehand how many pixels it will make. Those two then do nothing. */
void tp_forecast_blocks(tp_job *job, const tp_layout *input, uint64_t pixels, bool was_deferred);

#endif
