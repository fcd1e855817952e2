#include "tiling/frame.h"

void tp_frame_stop(tp_frame *frame)
{
    for (int i = 0; i < frame->source_count; i++)
        tp_store_stop(&frame->sources[i].store);
    if (frame->has_output)
        tp_store_stop(&frame->output);
}

void tp_frame_fail_run(tp_frame *frame, const tp_error *error)
{
    for (; frame; frame = frame->gathered) {
        if (tp_first_error_set(&frame->error, error))
            frame->ends_run = true;
        tp_frame_stop(frame);
    }
}

void tp_frame_release(tp_frame *frame)
{
    if (atomic_fetch_sub(&frame->holders, 1) > 1)
        return;
    while (frame) {
        tp_frame *next = frame->gathered; /* the call may destroy the frame */
        frame->on_computed(frame);
        frame = next;
    }
}

bool tp_is_due(const tp_frame *frame, int node)
{
    const tp_graph *graph = frame->plan->graph;
    const tp_z_step *step = &frame->step;
    const tp_tally *tally = &graph->nodes[node].tally;
    if (tally->method ? graph->spec.round > 0 && tally->turn > graph->spec.round
                      : graph->nodes[node].needed.width == 0)
        return false;
    if (!graph->spec.has_neighbours || graph->nodes[node].is_constant)
        return true;
    const int delay = graph->nodes[node].delay, plane = step->at - delay;
    return plane >= 0 && plane < step->planes && step->wanted - plane <= graph->delay - delay;
}
