/* The job that makes one frame of each: a still, a batch, pages or a video. */
#ifndef TP_PIPELINE_FILES_SEQUENCE_H
#define TP_PIPELINE_FILES_SEQUENCE_H

#include "pipeline/files/job.h"

/* Submits every frame; failures go to the queue. Entries that are to be jobs of their own, as they
 * have several frames, are marked in `nested`, which is NULL for such a job. */
void tp_run_sequence(tp_job *job, bool *nested);

/* From folder to folder, a file keeps its own frames, and a store is a job of its own. True if the
 * frame's file is such a one. */
bool tp_is_nested(const tp_job *job, const tp_input_frame *input);

/* Gives a new frame its sources, its compiled chain and its encoding, and decides if it streams. */
bool tp_describe_frame(tp_job *job, tp_frame *frame, tp_input_frame *input, tp_error *error);

/* In place of the job: takes the first frame, gives it its chain and its encoding, and shows it to
 * `use`. Nothing is decoded. The job's output must be open. */
typedef bool tp_frame_use(tp_job *job, tp_frame *frame, void *user, tp_error *error);
bool tp_describe_first_frame(tp_job *job, tp_frame_use *use, void *user, tp_error *error);

#endif
