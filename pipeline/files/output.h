/* Where a job's frames go: their files, formats, layouts and metadata. */
#ifndef TP_PIPELINE_FILES_OUTPUT_H
#define TP_PIPELINE_FILES_OUTPUT_H

#include "pipeline/files/job.h"

tp_origin tp_origin_of(const tp_input_frame *frame);

/* Decides where the job's `frames` (0 if unknown) go. It may narrow the input to one frame. */
bool tp_job_output_open(tp_job *job, int64_t frames, tp_error *error);

/* For a job of several frames, as tp_scheduler_allow_whole_frames. */
bool tp_job_allow_whole_frames(tp_job *job, int divisor, int64_t frames, tp_error *error);

/* Once the scheduler is closed: commits the shared file, unless the job has failed. */
void tp_job_output_close(tp_job *job);

/* The format that a batch's file gets in a folder. */
const tp_format *tp_job_output_format(const tp_job *job, const tp_format *input, tp_error *error);

/* The place among the job's frames, from 0, of the one with that number. */
int64_t tp_job_frame_index(const tp_job *job, int number);

/* Fills in the spec's output, and gives the frame its compiled chain and, unless the job writes
 * nothing, its encoding. */
bool tp_attach_file(tp_job *job, tp_frame *frame, const tp_origin *origin, const tp_chain *chain,
                    tp_graph_spec *spec, tp_error *error);

#endif
