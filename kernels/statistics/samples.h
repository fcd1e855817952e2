/* What the tallies have told about one set of samples, and the answers that follow. */
#ifndef TP_KERNELS_STATISTICS_SAMPLES_H
#define TP_KERNELS_STATISTICS_SAMPLES_H

#include "kernels/statistics/histogram.h"

/* Zero is an empty one. The first round's part stays as it is during the second, which it guides.
 */
typedef struct tp_samples {
    tp_histogram first;
    uint32_t least_inverse, greatest; /* keys of the samples that no exact bin holds; 0 if none */

    tp_histogram fine;
    uint64_t *counters; /* of Otsu's classes or of the cells, as the tally has them */
} tp_samples;

/* Adds the tally's set number `set`. */
bool tp_samples_add(tp_samples *samples, const tp_tally *tally, int set, const uint64_t *counters,
                    tp_error *error);
void tp_samples_free(tp_samples *samples);

/* Both are NaN if there is no sample. */
void tp_samples_range(const tp_samples *samples, double range[2]);

/* `values` has room for the question's percentiles. */
bool tp_samples_percentiles(const tp_samples *samples, const tp_question *question, double *values,
                            tp_error *error);

#endif
