/* Statistics of an array whose parts are counted apart, as tp_count_array does. The counters of a
 * tally are whole numbers, so those of all parts merge to the very ones of a single run. Only those
 * that are not 0 are listed. */
#ifndef TP_KERNELS_STATISTICS_COUNTS_H
#define TP_KERNELS_STATISTICS_COUNTS_H

#include "base/threads.h"
#include "kernels/statistics/tally.h"

typedef struct tp_counting {
    const tp_count *known; /* of the earlier rounds, merged */
    size_t known_count;

    tp_monitor monitor; /* for the rest */
    tp_count *found;    /* in this round; its owner frees them */
    size_t found_count;
} tp_counting;

/* Adds a tally's counters for one plane and band to those that are found. */
bool tp_counting_add(tp_counting *counting, const tp_tally *tally, int plane, int band,
                     const uint64_t *counters, tp_error *error);

/* Fills them from those that are known. */
void tp_counting_recall(const tp_counting *counting, const tp_tally *tally, int plane, int band,
                        uint64_t *counters);

#endif
