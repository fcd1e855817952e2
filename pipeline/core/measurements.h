/* The results of a run that measures, kept until they can be told in the order of their files. */
#ifndef TP_PIPELINE_CORE_MEASUREMENTS_H
#define TP_PIPELINE_CORE_MEASUREMENTS_H

#include "base/observer.h"
#include "kernels/statistics/statistics.h"

/* Zero, with a fresh monitor, is none. */
typedef struct tp_measurements {
    tp_monitor monitor;
    struct tp_measured *results;
    size_t count;
} tp_measurements;

/* Takes what `statistics` has of a chain's result. They are told by `order`, and where that is the
 * same as they came. `path` may be NULL, and must last. Any thread may call it. */
bool tp_measurements_add(tp_measurements *all, tp_statistics *statistics, const char *path,
                         int64_t order, tp_error *error);

/* Hands them to the options' on_measure, unless `observer` is NULL, and frees them. */
void tp_measurements_tell(tp_measurements *all, tp_observer *observer);

#endif
