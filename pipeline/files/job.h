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
    bool has_neighbours; /* as in tp_graph_spec */
    tp_scheduler scheduler;
    tp_first_error frame_error; /* of the first frame that failed, where the others go on */

    /* The output. */
    const tp_format *format;    /* NULL if each input decides, or there is none */
    tp_container_writer shared; /* the one file; without a path if each frame has its own */
    char *shared_path;          /* if that file's name was made here */
    tp_sidecars sidecars;
    bool is_begun;      /* that file is a store, which is open and described before any frame */
    bool has_total;     /* its progress has been forecast as a whole */
    tp_rect part;       /* of each frame's result, if only that is to be made; else empty */
    tp_cicp video_cicp; /* of that file, from its first frame on, if it is a video */
} tp_job;

/* What an output takes over from the input. */
typedef struct tp_origin {
    tp_image_desc image;
    const tp_format *format;
    const tp_metadata *metadata;

    const tp_entry *entry;  /* if the output is that one file's; else NULL */
    tp_transform transform; /* by earlier iterations */

    bool mixes_calibrations; /* a stack's layers differ in scale or offset */
} tp_origin;

/* True for a stack or an iteration, whose outputs are not one for each input frame. */
static inline bool tp_is_image_job(const tp_options *options)
{
    return options->iterate || options->stack;
}

#endif
