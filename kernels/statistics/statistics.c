#include "kernels/statistics/statistics.h"

#include "kernels/statistics/answers.h"

#include <stdlib.h>

enum {
    ASKER,
    KIND,
    PLANE,
    BAND,
    LAYER,
    SET,
    NAME_PARTS
};

/* They are kept in the order of their names. */
typedef struct tp_named_samples {
    int name[NAME_PARTS];
    tp_samples samples;
} named;

static int compare(const named *a, const named *b)
{
    int i = 0;
    while (i < NAME_PARTS - 1 && a->name[i] == b->name[i])
        i++;
    return a->name[i] - b->name[i];
}

static named name_for(const tp_tally *tally, tp_image_part part, int set)
{
    return (named){
        .name = {tally->asker, (int)tally->question.kind, part.plane, part.band, part.layer, set}};
}

/* Under the monitor. One that is not there starts empty. */
static tp_samples *find(tp_statistics *all, const tp_tally *tally, tp_image_part part, int set,
                        tp_error *error)
{
    const named wanted = name_for(tally, part, set);
    size_t at = all->count;
    while (at > 0 && compare(&all->sets[at - 1], &wanted) > 0)
        at--;
    if (at > 0 && compare(&all->sets[at - 1], &wanted) == 0)
        return &all->sets[at - 1].samples;
    named *sets = tp_grow(all->sets, all->count, sizeof *sets, error);
    if (!sets)
        return NULL;
    all->sets = sets;
    memmove(sets + at + 1, sets + at, (all->count++ - at) * sizeof *sets);
    sets[at] = wanted;
    return &sets[at].samples;
}

bool tp_statistics_add(tp_statistics *statistics, const tp_tally *tally, tp_image_part part,
                       const uint64_t *counters, tp_error *error)
{
    bool ok = true;
    tp_lock(&statistics->monitor);
    statistics->needs_round |= !tally->is_last;
    for (int set = 0; ok && set < tp_tally_sets(tally); set++) {
        tp_samples *samples = find(statistics, tally, part, set, error);
        ok = samples && tp_samples_add(samples, tally, set, counters, error);
    }
    tp_unlock(&statistics->monitor);
    return ok;
}

bool tp_statistics_answer(tp_statistics *statistics, const tp_tally *tally, tp_image_part part,
                          float *words, tp_error *error)
{
    bool ok = true;
    tp_lock(&statistics->monitor);
    for (int set = 0; ok && set < tp_tally_sets(tally); set++) {
        const tp_samples *samples = find(statistics, tally, part, set, error);
        ok = samples && tp_answer(samples, tally, set, words, error);
    }
    tp_unlock(&statistics->monitor);
    return ok;
}

/* Drops the sets whose names start with so many parts of that one's. */
static void forget(tp_statistics *statistics, const named *like, size_t parts)
{
    size_t kept = 0;
    for (size_t i = 0; i < statistics->count; i++) {
        named *each = &statistics->sets[i];
        if (memcmp(each->name, like->name, parts * sizeof *like->name) == 0)
            tp_samples_free(&each->samples);
        else
            statistics->sets[kept++] = *each;
    }
    statistics->count = kept;
}

void tp_statistics_forget_part(tp_statistics *statistics, const tp_tally *tally, tp_image_part part)
{
    const named like = name_for(tally, part, 0);
    forget(statistics, &like, SET);
}

void tp_statistics_forget(tp_statistics *statistics, int asker)
{
    forget(statistics, &(named){.name = {asker}}, KIND);
}

void tp_statistics_clear(tp_statistics *statistics)
{
    forget(statistics, &(named){0}, 0);
    free(statistics->sets);
    statistics->sets = NULL;
}

tp_question tp_question_of_channels(void)
{
    return (tp_question){TP_ASKS_SUMMARY, .percentile_count = 5,
                         .percentiles = {50, 0.1, 1, 99, 99.9}};
}

tp_channel_statistics *tp_statistics_of_channels(tp_statistics *statistics, int asker, int *count,
                                                 tp_error *error)
{
    const tp_question question = tp_question_of_channels();
    tp_channel_statistics *channels = tp_alloc(statistics->count + 1, sizeof *channels, error);
    *count = 0;
    for (size_t i = 0; channels && i < statistics->count; i++) {
        const tp_samples *samples = &statistics->sets[i].samples;
        double range[2], at[TP_MAX_PERCENTILES], mean, stddev;
        if (statistics->sets[i].name[ASKER] != asker)
            continue;
        if (!tp_samples_percentiles(samples, &question, at, error)) {
            free(channels);
            return NULL;
        }
        tp_samples_range(samples, range);
        tp_histogram_moments(&samples->first, &mean, &stddev);
        channels[(*count)++] = (tp_channel_statistics){tp_histogram_total(&samples->first),
                                                       range[0],
                                                       range[1],
                                                       mean,
                                                       stddev,
                                                       at[0],
                                                       at[1],
                                                       at[2],
                                                       at[3],
                                                       at[4]};
    }
    return channels;
}

void tp_statistics_spread(const tp_statistics *statistics, int asker, tp_bins *bins)
{
    int channel = 0;
    for (size_t i = 0; i < statistics->count && channel < TP_BINNED_CHANNELS; i++) {
        if (statistics->sets[i].name[ASKER] == asker)
            tp_histogram_spread(&statistics->sets[i].samples.first, bins, channel++);
    }
}
