#include "pipeline/core/measurements.h"

#include "kernels/measuring.h"

#include <stdlib.h>

typedef struct tp_measured {
    tp_measurement result;
    tp_channel_statistics *channels;
    int64_t order;
    size_t arrival;
} measured;

bool tp_measurements_add(tp_measurements *all, tp_statistics *statistics, const char *path,
                         int64_t order, tp_error *error)
{
    int count;
    tp_channel_statistics *channels =
        tp_statistics_of_channels(statistics, TP_RESULT_ASKER, &count, error);
    if (!channels)
        return false;
    tp_lock(&all->monitor);
    measured *results = tp_grow(all->results, all->count, sizeof *results, error);
    if (results) {
        results[all->count] = (measured){
            {sizeof(tp_measurement), path, count, channels}, channels, order, all->count};
        all->results = results;
        all->count++;
    }
    tp_unlock(&all->monitor);
    if (!results)
        free(channels);
    return results != NULL;
}

static int by_order(const void *first, const void *second)
{
    const measured *a = first, *b = second;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

void tp_measurements_tell(tp_measurements *all, tp_observer *observer)
{
    if (all->count)
        qsort(all->results, all->count, sizeof *all->results, by_order);
    for (size_t i = 0; i < all->count; i++) {
        if (observer)
            TP_NOTIFY(observer, on_measure, &all->results[i].result);
        free(all->results[i].channels);
    }
    free(all->results);
    all->results = NULL;
    all->count = 0;
}
