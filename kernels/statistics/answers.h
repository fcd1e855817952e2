/* Works out the words that kernels read: the answers to a question, or the next round's guide. */
#ifndef TP_KERNELS_STATISTICS_ANSWERS_H
#define TP_KERNELS_STATISTICS_ANSWERS_H

#include "kernels/statistics/samples.h"

/* Writes the part of the tally's `answer_words` that its set number `set` decides. Call it for each
 * set in turn. */
bool tp_answer(const tp_samples *samples, const tp_tally *tally, int set, float *words,
               tp_error *error);

#endif
