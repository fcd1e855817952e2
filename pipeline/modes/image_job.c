#include "pipeline/modes/image_job.h"

bool tp_image_job_start(tp_image_job *job)
{
    const int least_to_clip = 8;
    tp_frame_queue *queue = &job->scheduler->queue;
    tp_error error;
    if (!tp_device_workers_start(&job->scheduler->devices, &error))
        tp_queue_stop(queue, &error);
    else if (job->find_layers)
        job->find_layers(job->owner);
    if (!queue->error.failed && queue->run->options.stack == TP_STACK_SIGMA &&
        job->layer_count < least_to_clip)
        tp_warn(&queue->run->observer,
                "the stack has fewer than %d frames, among which clipping can hardly tell an "
                "outlier; the median can",
                least_to_clip);
    return !queue->error.failed;
}

tp_frame *tp_image_job_frame(const tp_image_job *job, int aux_count)
{
    tp_frame *frame =
        tp_frame_create(&job->scheduler->queue, aux_count + job->layer_count, job->number);
    for (int i = 0; frame && i < aux_count; i++)
        frame->sources[1 + i] = tp_aux_source(job->aux, i);
    for (int i = 0; frame && i < job->layer_count; i++)
        frame->sources[i ? aux_count + i : 0] = job->layers[i];
    return frame;
}

void tp_run_stack(tp_image_job *job)
{
    tp_run *run = job->scheduler->queue.run;
    tp_frame *frame = tp_image_job_start(job) ? tp_image_job_frame(job, job->aux->count) : NULL;
    if (!frame)
        return;
    tp_graph_spec spec = tp_spec_with_inputs(run, &job->input, job->aux);
    spec.layers = job->layer_count;
    spec.units = job->units;
    frame->progress_weight = (uint64_t)job->layer_count;
    tp_error error;
    if (job->attach_output(job->owner, frame, 0, run->chain, &spec, TP_IDENTITY, &error)) {
        tp_layout made = tp_seen(&frame->compiled->graph.made);
        tp_expect(&run->observer, run->observer.done +
                                      frame->progress_weight * tp_image_pixels(&made) +
                                      job->later_pixels);
    } else {
        tp_first_error_set(&frame->error, &error);
    }
    tp_scheduler_submit_next(job->scheduler, frame);
}
