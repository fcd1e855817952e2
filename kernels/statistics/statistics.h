/* All the sets of samples that one frame has counted, or that the frames of a job share. */
#ifndef TP_KERNELS_STATISTICS_STATISTICS_H
#define TP_KERNELS_STATISTICS_STATISTICS_H

#include "base/threads.h"
#include "kernels/statistics/samples.h"

/* Which part of the frames a tally is of. Parts are never pooled. */
typedef struct tp_image_part {
    int plane; /* along a hyperstack's channels */
    int band;  /* 0 for the colour channels, and from 1 for the further bands */
    int layer; /* of a stack */
} tp_image_part;

/* Zero, with a fresh monitor, is an empty one. Any thread may add to it and ask it. */
typedef struct tp_statistics {
    tp_monitor monitor;
    struct tp_named_samples *sets;
    size_t count;

    /* Shared ones are gathered in passes over the job's frames, one for each round of each stage
     * that asks. These say what the pass in progress counts; `asker` is 0 once all are over. */
    int asker, round;
    bool needs_round; /* a frame has found that one more must follow */
} tp_statistics;

bool tp_statistics_add(tp_statistics *statistics, const tp_tally *tally, tp_image_part part,
                       const uint64_t *counters, tp_error *error);

/* Writes the tally's `answer_words`, from what has been added so far. */
bool tp_statistics_answer(tp_statistics *statistics, const tp_tally *tally, tp_image_part part,
                          float *words, tp_error *error);

/* These three are for a time when no other thread uses it. They drop the sets of one tally's part,
 * those of one stage, and all. */
void tp_statistics_forget_part(tp_statistics *statistics, const tp_tally *tally,
                               tp_image_part part);
void tp_statistics_forget(tp_statistics *statistics, int asker);
void tp_statistics_clear(tp_statistics *statistics);

/* The question that tp_channel_statistics answers. */
tp_question tp_question_of_channels(void);

/* Returns its answers for each set, in the order of planes and bands, to be freed. */
tp_channel_statistics *tp_statistics_of_channels(tp_statistics *statistics, int asker, int *count,
                                                 tp_error *error);

/* Adds the samples of the first of those sets to `bins`. */
void tp_statistics_spread(const tp_statistics *statistics, int asker, tp_bins *bins);

#endif
