/* Samples counted in equal bins, for a picture of their spread. */
#ifndef TP_KERNELS_STATISTICS_BINS_H
#define TP_KERNELS_STATISTICS_BINS_H

#include <stdint.h>

enum {
    TP_BINS = 256,
    TP_BINNED_CHANNELS = 3 /* the first ones */
};

typedef struct tp_bins {
    double low, high; /* the range that the bins divide, in the units that stages see */
    struct tp_channel_bins {
        uint64_t counts[TP_BINS]; /* the outer two take what lies beyond the range too */
        uint64_t at_low, at_high; /* of those, the samples at that end or beyond it */
        uint64_t total;           /* which leaves NaN out */
    } channels[TP_BINNED_CHANNELS];
} tp_bins;

#endif
