#include "kernels/statistics/counts.h"

#include <stdlib.h>

/* In an index: the counter keeps its greatest value, and does not add up. */
static const uint32_t is_peak = 1U << 31;

static int compare(const void *first, const void *second)
{
    const tp_count *a = first, *b = second;
    const uint32_t ours[] = {a->round, a->plane, a->band, a->index},
                   theirs[] = {b->round, b->plane, b->band, b->index};
    int i = 0;
    while (i < TP_COUNT(ours) - 1 && ours[i] == theirs[i])
        i++;
    return (ours[i] > theirs[i]) - (ours[i] < theirs[i]);
}

size_t tp_merge_counts(tp_count *counts, size_t count)
{
    if (count == 0)
        return 0;
    qsort(counts, count, sizeof *counts, compare);
    tp_count *last = counts;
    for (const tp_count *next = counts + 1; next < counts + count; next++) {
        if (compare(last, next) != 0)
            *++last = *next;
        else
            last->value = last->index & is_peak ? TP_MAX(last->value, next->value)
                                                : last->value + next->value;
    }
    return (size_t)(last - counts) + 1;
}

bool tp_counting_add(tp_counting *counting, const tp_tally *tally, int plane, int band,
                     const uint64_t *counters, tp_error *error)
{
    bool ok = true;
    tp_lock(&counting->monitor);
    for (int i = 0; ok && i < tally->counters; i++) {
        if (counters[i] == 0)
            continue;
        tp_count *found = tp_grow(counting->found, counting->found_count, sizeof *found, error);
        ok = found != NULL;
        if (ok) {
            counting->found = found;
            found[counting->found_count++] =
                (tp_count){(uint32_t)tally->turn, (uint32_t)plane, (uint32_t)band,
                           (uint32_t)i | (i < tally->peaks ? is_peak : 0), counters[i]};
        }
    }
    tp_unlock(&counting->monitor);
    return ok;
}

void tp_counting_recall(const tp_counting *counting, const tp_tally *tally, int plane, int band,
                        uint64_t *counters)
{
    const tp_count first = {(uint32_t)tally->turn, (uint32_t)plane, (uint32_t)band, 0, 0},
                   last = {first.round, first.plane, first.band, UINT32_MAX, 0};
    size_t low = 0, high = counting->known_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(&counting->known[middle], &first) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    memset(counters, 0, (size_t)tally->counters * sizeof *counters);
    for (; low < counting->known_count && compare(&counting->known[low], &last) <= 0; low++) {
        uint32_t index = counting->known[low].index & ~is_peak;
        if (index < (uint32_t)tally->counters)
            counters[index] = counting->known[low].value;
    }
}
