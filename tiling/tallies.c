#include "tiling/tallies.h"

#include <stdlib.h>

static const tp_command on_compute = {.lane = TP_LANE_COMPUTE};

static bool is_shared(const tp_frame *frame, const tp_tally *tally)
{
    return frame->shared_statistics && tally->question.over_all;
}

static bool is_counted_in_this_pass(const tp_frame *frame, const tp_tally *tally)
{
    const tp_statistics *shared = frame->shared_statistics;
    return tally->asker == shared->asker && tally->round == shared->round;
}

bool tp_needs_tiles(const tp_frame *frame, int target)
{
    const tp_tally *tally = &frame->plan->graph->nodes[target].tally;
    const int round = frame->plan->graph->spec.round;
    if (round && tally->method)
        return tally->turn == round;
    return !is_shared(frame, tally) || is_counted_in_this_pass(frame, tally);
}

int tp_count_sweeps(const tp_frame *frame)
{
    const tp_plan *plan = frame->plan;
    const tp_statistics *shared = frame->shared_statistics;
    const int round = plan->graph->spec.round;
    int count = plan->sweep_count;
    while (round > 0 && plan->graph->nodes[plan->sweeps[count - 1].target].tally.turn != round)
        count--;
    while (tp_is_only_measured(frame) && count > 0) {
        const tp_tally *tally = &plan->graph->nodes[plan->sweeps[count - 1].target].tally;
        if (tally->method && (!shared || !shared->asker ||
                              (tally->asker == shared->asker && tally->round <= shared->round)))
            break;
        count--;
    }
    return count;
}

static cl_mem buffer_of(const tp_ring *ring, const tp_slot *slot)
{
    return ring->buffers[slot->frame->plan->places[slot->place.target].buffer];
}

bool tp_tally_begin(const tp_ring *ring, tp_slot *slot, tp_error *error)
{
    tp_frame *frame = slot->frame;
    const tp_node *node = &frame->plan->graph->nodes[slot->place.target];
    const uint64_t zero = 0;
    if (!node->tally.method || !slot->place.is_first || !tp_needs_tiles(frame, slot->place.target))
        return true;
    size_t bytes =
        tp_tally_bytes(frame->plan, node) * (size_t)(tp_runs_of(node) * tp_layers_of(node));
    return TP_ENQUEUE(&slot->list, on_compute, error, clEnqueueFillBuffer, buffer_of(ring, slot),
                      &zero, sizeof zero, 0, bytes);
}

/* The layers of a stack are its frames, so `over_all` pools them. */
static tp_image_part part_of(const tp_frame *frame, const tp_node *node, int run, int layer)
{
    return (tp_image_part){frame->plane, node->in_band ? 1 + run : 0,
                           node->tally.question.over_all ? 0 : layer};
}

/* Among the counts of an array: the plane's number or, if they are pooled, its channel. */
static int counted_plane(const tp_frame *frame, const tp_node *node)
{
    return node->tally.question.over_all ? frame->plane
           : frame->step.numbers         ? frame->step.numbers[node->delay]
                                         : frame->number;
}

static void fold_copies(const tp_tally *tally, uint64_t *counters, int copies)
{
    for (const uint64_t *copy = counters; --copies > 0;) {
        copy += tally->counters;
        for (int i = 0; i < tally->counters; i++)
            counters[i] = i < tally->peaks ? TP_MAX(counters[i], copy[i]) : counters[i] + copy[i];
    }
}

static bool collect(const tp_ring *ring, tp_slot *slot, tp_statistics *statistics, tp_stats *stats,
                    tp_error *error)
{
    const tp_frame *frame = slot->frame;
    const tp_node *node = &frame->plan->graph->nodes[slot->place.target];
    const size_t bytes = tp_tally_bytes(frame->plan, node);
    const int layers = tp_layers_of(node);
    uint64_t *counters = tp_alloc(bytes, 1, error);
    bool ok = counters != NULL;
    for (int i = 0; ok && i < tp_runs_of(node) * layers; i++) {
        tp_image_part part = part_of(frame, node, i / layers, i % layers);
        /* An iteration asks the same again. */
        if (statistics == &frame->statistics && node->tally.round == 0 && part.layer == i % layers)
            tp_statistics_forget_part(statistics, &node->tally, part);
        ok = TP_ENQUEUE(&slot->list, on_compute, error, clEnqueueReadBuffer, buffer_of(ring, slot),
                        CL_TRUE, (size_t)i * bytes, bytes, counters);
        fold_copies(&node->tally, counters, ok ? tp_plan_copies(frame->plan, node) : 0);
        ok = ok && (frame->counting
                        ? tp_counting_add(frame->counting, &node->tally, counted_plane(frame, node),
                                          part.band, counters, error)
                        : tp_statistics_add(statistics, &node->tally, part, counters, error));
        stats->reads++;
        stats->bytes_from_device += bytes;
    }
    free(counters);
    return ok;
}

static bool answer(tp_slot *slot, tp_statistics *statistics, tp_error *error)
{
    const tp_frame *frame = slot->frame;
    const tp_node *node = &frame->plan->graph->nodes[slot->place.target];
    const tp_tally *tally = &node->tally;
    const int layers = tally->question.over_all ? 1 : tp_layers_of(node),
              parts = tp_runs_of(node) * layers;
    float *words = tp_alloc((size_t)parts * tally->answer_words, sizeof *words, error);
    bool ok = words != NULL;
    for (int i = 0; ok && i < parts; i++)
        ok = tp_statistics_answer(statistics, tally, part_of(frame, node, i / layers, i % layers),
                                  words + (size_t)i * tally->answer_words, error);
    ok = ok && TP_ENQUEUE(&slot->list, on_compute, error, clEnqueueWriteBuffer,
                          frame->program->table, CL_TRUE, tally->answers * sizeof *words,
                          (size_t)parts * tally->answer_words * sizeof *words, words);
    free(words);
    return ok;
}

/* Takes in what all parts of the array have counted for a tally of an earlier round. */
static bool recall(tp_frame *frame, const tp_node *node, tp_error *error)
{
    uint64_t *counters = tp_alloc((size_t)node->tally.counters, sizeof *counters, error);
    bool ok = counters != NULL;
    for (int run = 0; ok && run < tp_runs_of(node); run++) {
        tp_image_part part = part_of(frame, node, run, 0);
        tp_counting_recall(frame->counting, &node->tally, counted_plane(frame, node), part.band,
                           counters);
        ok = tp_statistics_add(&frame->statistics, &node->tally, part, counters, error);
    }
    free(counters);
    return ok;
}

bool tp_tally_end(const tp_ring *ring, tp_slot *slot, tp_stats *stats, tp_error *error)
{
    tp_frame *frame = slot->frame;
    const tp_tally *tally = &frame->plan->graph->nodes[slot->place.target].tally;
    if (!tally->method || !slot->place.is_last)
        return true;
    tp_statistics *statistics =
        is_shared(frame, tally) ? frame->shared_statistics : &frame->statistics;
    const int round = frame->plan->graph->spec.round;
    if (tally->turn == round)
        return collect(ring, slot, statistics, stats, error);
    if (round && !recall(frame, &frame->plan->graph->nodes[slot->place.target], error))
        return false;
    if (!tp_needs_tiles(frame, slot->place.target))
        return answer(slot, statistics, error);
    return collect(ring, slot, statistics, stats, error) &&
           (is_shared(frame, tally) || slot->ends_frame || answer(slot, statistics, error));
}
