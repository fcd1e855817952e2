/* The samples that have been counted, as a sorted list of bins, and what follows from that. */
#ifndef TP_KERNELS_STATISTICS_HISTOGRAM_H
#define TP_KERNELS_STATISTICS_HISTOGRAM_H

#include "kernels/statistics/bins.h"
#include "kernels/statistics/tally.h"

/* An exact bin holds samples of one value. A coarse one holds those whose keys share a high half,
 * and has the lowest such key. */
typedef struct tp_bin {
    uint32_t key;
    bool is_coarse;
    double value; /* of an exact one, which for a file's integer is more exact than its key */
    uint64_t count;
    uint64_t sums[3]; /* of a coarse one, as tp_tally_terms describes them */
} tp_bin;

/* By key, and a coarse bin before an exact one of the same key. Zero is an empty one. */
typedef struct tp_histogram {
    tp_bin *bins;
    size_t count;
} tp_histogram;

/* Adds the bins of `more`. Where that `refines`, they replace the coarse bins that they lie in. */
bool tp_histogram_merge(tp_histogram *histogram, const tp_histogram *more, bool refines,
                        tp_error *error);

uint64_t tp_histogram_total(const tp_histogram *histogram);

/* Both are NaN if there is no sample. */
void tp_histogram_moments(const tp_histogram *histogram, double *mean, double *stddev);

/* Adds the samples to one channel of `bins`. Those of a coarse bin all count as its mean. */
void tp_histogram_spread(const tp_histogram *histogram, tp_bins *bins, int channel);

/* Lists, in rising order, the high halves of the coarse bins that the percentiles lie in. Returns
 * how many, which is at most two for each. */
int tp_histogram_unresolved(const tp_histogram *histogram, const tp_question *question,
                            uint32_t *halves);

/* Interpolated between two samples, as NumPy does by default. */
double tp_histogram_percentile(const tp_histogram *histogram, double percent);

#endif
