/* A job on one image, which may be a stack of layers: it is combined, iterated, or both. The job
 * does not know whether its layers and its outputs are files or the caller's memory. */
#ifndef TP_PIPELINE_MODES_IMAGE_JOB_H
#define TP_PIPELINE_MODES_IMAGE_JOB_H

#include "pipeline/core/aux_inputs.h"
#include "pipeline/core/scheduler.h"

typedef struct tp_image_job {
    tp_scheduler *scheduler;
    const tp_aux_inputs *aux;
    tp_image_desc input; /* of each layer */
    tp_units units;      /* of the first */
    int number;          /* of the first */
    const tp_source *layers;
    int layer_count;
    uint64_t later_pixels; /* of progress that is expected after this job */

    void *owner;
    /* Sets `layers` and `layer_count` while the devices open, or stops the queue. NULL if they are
     * set from the start. */
    void (*find_layers)(void *owner);
    /* Makes the frame output number `index`, from 0: fills in the spec's output, and gives the
     * frame its compiled chain and a store or an encoding. `before` is what earlier iterations have
     * done to coordinates. */
    bool (*attach_output)(void *owner, tp_frame *frame, int64_t index, const tp_chain *chain,
                          tp_graph_spec *spec, tp_transform before, tp_error *error);
} tp_image_job;

/* How many frames the options make of one image. */
static inline int64_t tp_count_snapshots(const tp_options *options)
{
    return options->every ? TP_DIV_UP((int64_t)options->iterate, options->every) : 1;
}

/* Starts the devices and finds the layers. False once the queue is stopped. */
bool tp_image_job_start(tp_image_job *job);

/* A frame whose sources are the layers, and the first `aux_count` auxiliary inputs. */
tp_frame *tp_image_job_frame(const tp_image_job *job, int aux_count);

/* Submits the one frame that combines the layers and runs the chain. Failures go to the queue. */
void tp_run_stack(tp_image_job *job);

#endif
