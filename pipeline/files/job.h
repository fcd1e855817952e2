/* A job from files to files. A run is one job, and one more for each file in a folder that keeps
 * its own several frames. */
#ifndef TP_PIPELINE_FILES_JOB_H
#define TP_PIPELINE_FILES_JOB_H

#include "pipeline/core/aux_inputs.h"
#include "pipeline/core/scheduler.h"
#include "pipeline/files/input.h"
#include "pipeline/files/sidecars.h"

typedef struct tp_job {
    tp_run *run;
    const tp_listing *listing;
    tp_aux_inputs *aux;
    tp_job_input input;
    tp_scheduler scheduler;
    tp_first_error frame_error; /* of the first frame that failed, where the others go on */

    /* The output. */
    const tp_format *format;    /* NULL if each input decides, or there is none */
    tp_container_writer shared; /* the one file; without a path if each frame has its own */
    char *shared_path;          /* if that file's name was made here */
    tp_sidecars sidecars;
    tp_cicp video_cicp; /* of that file, from its first frame on, if it is a video */
} tp_job;

/* True for a stack or an iteration, whose outputs are not one for each input frame. */
static inline bool tp_is_image_job(const tp_options *options)
{
    return options->iterate || options->stack;
}

#endif
