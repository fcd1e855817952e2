/* Inputs whose number of frames is not known: a stream of video, or images on a pipe.
 *
 * Most pipes hold one image. So the first runs alone, as a single image does, and the job becomes a
 * sequence only when a second arrives. */
#ifndef TP_PIPELINE_FILES_UNCOUNTED_H
#define TP_PIPELINE_FILES_UNCOUNTED_H

#include "pipeline/files/job.h"

/* For a job that can use only one frame. It narrows a pipe of images to the first that is selected,
 * and a video to its only one. Other inputs stay as they are. */
bool tp_narrow_uncounted(tp_job_input *input, bool *narrowed, tp_error *error);

/* Once the job's output is complete: warns of a pipe that has images which were not taken. */
void tp_warn_of_unread_images(tp_job *job);

/* Whether images that came one after another go to `path` in the same way. */
bool tp_takes_series(const tp_job *job, const char *path);

/* Whether the job starts with a pipe's first image, and makes a frame of each image. */
bool tp_may_be_alone(const tp_job *job);

/* The first prepares for that image. The second is for when another has come, and the first is
 * finished; a failure stops the job's queue. */
bool tp_begin_alone(tp_job *job, tp_error *error);
void tp_end_alone(tp_job *job);

#endif
