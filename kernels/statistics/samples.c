#include "kernels/statistics/samples.h"

#include <math.h>
#include <stdlib.h>

/* Makes the bins of a dense row of counters, `stride` apart, that are not 0. The caller sets their
 * keys, which start as their places in the row. */
static bool list_bins(tp_histogram *list, const uint64_t *counters, int length, int stride,
                      tp_error *error)
{
    size_t used = 0;
    for (size_t i = 0; i < (size_t)length; i++)
        used += counters[i * (size_t)stride] != 0;
    *list = (tp_histogram){.bins = tp_alloc(used + 1, sizeof(tp_bin), error)};
    for (int i = 0; list->bins && i < length; i++, counters += stride) {
        if (!*counters)
            continue;
        tp_bin *bin = &list->bins[list->count++];
        *bin = (tp_bin){(uint32_t)i, .count = *counters};
        memcpy(bin->sums, counters + 1, (size_t)(stride - 1) * sizeof *counters);
    }
    return list->bins != NULL;
}

static bool add_first_round(tp_samples *samples, const tp_tally *tally, int set,
                            const uint64_t *counters, tp_error *error)
{
    bool is_coarse = tally->method == TP_TALLY_HIGH;
    int length = is_coarse ? TP_KEY_BINS : tally->levels,
        stride = is_coarse ? tp_tally_terms(tally) : 1;
    tp_histogram list;
    if (!list_bins(&list, counters + (ptrdiff_t)set * length * stride, length, stride, error))
        return false;
    double unit = set == tally->colours ? tally->alpha_unit : tally->unit;
    for (tp_bin *bin = list.bins; bin < list.bins + list.count; bin++) {
        bin->is_coarse = is_coarse;
        bin->value =
            is_coarse ? tp_value_of_key(bin->key << 16) : ((int)bin->key + tally->lowest) / unit;
        bin->key = is_coarse ? bin->key << 16 : tp_key_of((float)bin->value);
    }
    if (!samples->first.bins) {
        samples->first = list;
        return true;
    }
    bool ok = tp_histogram_merge(&samples->first, &list, false, error);
    free(list.bins);
    return ok;
}

static bool add_low_halves(tp_samples *samples, const tp_tally *tally, const uint64_t *counters,
                           tp_error *error)
{
    uint32_t halves[2 * TP_MAX_PERCENTILES];
    int count = tp_histogram_unresolved(&samples->first, &tally->question, halves);
    bool ok = true;
    for (int slot = 0; ok && slot < count; slot++, counters += TP_KEY_BINS) {
        tp_histogram list;
        if (!list_bins(&list, counters, TP_KEY_BINS, 1, error))
            return false;
        for (tp_bin *bin = list.bins; bin < list.bins + list.count; bin++) {
            bin->key |= halves[slot] << 16;
            bin->value = tp_value_of_key(bin->key);
        }
        ok = tp_histogram_merge(&samples->fine, &list, false, error);
        free(list.bins);
    }
    return ok;
}

static bool add_counters(tp_samples *samples, const tp_tally *tally, const uint64_t *counters,
                         tp_error *error)
{
    if (!samples->counters)
        samples->counters = tp_alloc((size_t)tally->counters, sizeof *counters, error);
    for (int i = 0; samples->counters && i < tally->counters; i++) {
        uint64_t *own = &samples->counters[i];
        *own = i < tally->peaks ? TP_MAX(*own, counters[i]) : *own + counters[i];
    }
    return samples->counters != NULL;
}

bool tp_samples_add(tp_samples *samples, const tp_tally *tally, int set, const uint64_t *counters,
                    tp_error *error)
{
    if (tally->method == TP_TALLY_CLASSES || tally->method == TP_TALLY_CELLS)
        return add_counters(samples, tally, counters, error);
    if (tally->method == TP_TALLY_LOW)
        return add_low_halves(
            samples, tally, counters + (ptrdiff_t)set * tp_tally_slots(tally) * TP_KEY_BINS, error);
    if (tally->peaks) {
        const uint64_t *own = counters + (ptrdiff_t)2 * set;
        samples->least_inverse = TP_MAX(samples->least_inverse, (uint32_t)own[0]);
        samples->greatest = TP_MAX(samples->greatest, (uint32_t)own[1]);
    }
    return tally->method == TP_TALLY_RANGE ||
           add_first_round(samples, tally, set, counters + tally->peaks, error);
}

void tp_samples_free(tp_samples *samples)
{
    free(samples->first.bins);
    free(samples->fine.bins);
    free(samples->counters);
    *samples = (tp_samples){0};
}

/* The keys that stand for no sample are those of NaNs, which fmin and fmax pass over. */
void tp_samples_range(const tp_samples *samples, double range[2])
{
    range[0] = tp_value_of_key(~samples->least_inverse);
    range[1] = tp_value_of_key(samples->greatest);
    for (size_t i = 0; i < samples->first.count; i++) {
        const tp_bin *bin = &samples->first.bins[i];
        range[0] = bin->is_coarse ? range[0] : fmin(range[0], bin->value);
        range[1] = bin->is_coarse ? range[1] : fmax(range[1], bin->value);
    }
}

bool tp_samples_percentiles(const tp_samples *samples, const tp_question *question, double *values,
                            tp_error *error)
{
    tp_histogram refined = {0};
    bool ok =
        !samples->fine.count || (tp_histogram_merge(&refined, &samples->first, false, error) &&
                                 tp_histogram_merge(&refined, &samples->fine, true, error));
    for (int i = 0; ok && i < question->percentile_count; i++)
        values[i] = tp_histogram_percentile(refined.bins ? &refined : &samples->first,
                                            question->percentiles[i]);
    free(refined.bins);
    return ok;
}
