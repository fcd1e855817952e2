#include "kernels/statistics/histogram.h"

#include <math.h>
#include <stdlib.h>

static uint64_t order_of(const tp_histogram *histogram, size_t index)
{
    return index < histogram->count
               ? 2 * (uint64_t)histogram->bins[index].key + !histogram->bins[index].is_coarse
               : UINT64_MAX;
}

bool tp_histogram_merge(tp_histogram *histogram, const tp_histogram *more, bool refines,
                        tp_error *error)
{
    tp_histogram all = {.bins =
                            tp_alloc(histogram->count + more->count + 1, sizeof(tp_bin), error)};
    if (!all.bins)
        return false;
    for (size_t i = 0, j = 0; i < histogram->count || j < more->count;) {
        uint64_t own = order_of(histogram, i), other = order_of(more, j);
        tp_bin bin = own <= other ? histogram->bins[i++] : more->bins[j++];
        if (own == other) {
            bin.count += more->bins[j].count;
            for (int k = 0; k < TP_COUNT(bin.sums); k++)
                bin.sums[k] += more->bins[j].sums[k];
            j++;
        }
        if (!(refines && bin.is_coarse && j < more->count &&
              more->bins[j].key >> 16 == bin.key >> 16))
            all.bins[all.count++] = bin;
    }
    free(histogram->bins);
    *histogram = all;
    return true;
}

uint64_t tp_histogram_total(const tp_histogram *histogram)
{
    uint64_t total = 0;
    for (size_t i = 0; i < histogram->count; i++)
        total += histogram->bins[i].count;
    return total;
}

/* Sets *scatter to the sum of the squared distances from that mean. The floats of a coarse bin are
 * evenly spaced, unless it is an infinity's, which it has to itself. */
static long double mean_of(const tp_bin *bin, long double *scatter)
{
    *scatter = 0;
    if (!bin->is_coarse)
        return bin->value;
    double first = tp_value_of_key(bin->key), last = tp_value_of_key(bin->key + UINT16_MAX);
    if (isnan(first) || isnan(last))
        return isnan(first) ? last : first;
    long double step = (last - first) / UINT16_MAX, sum = bin->sums[0];
    long double squares = (long double)bin->sums[2] * TP_KEY_BINS + bin->sums[1];
    *scatter = fmaxl(squares - sum * (sum / bin->count), 0) * step * step;
    return first + step * (sum / bin->count);
}

void tp_histogram_moments(const tp_histogram *histogram, double *mean, double *stddev)
{
    long double total = tp_histogram_total(histogram), sum = 0, squares = 0, scatter;
    const tp_bin *end = histogram->bins + histogram->count;
    for (const tp_bin *bin = histogram->bins; bin < end; bin++)
        sum += mean_of(bin, &scatter) * bin->count;
    *mean = total > 0 ? (double)(sum / total) : NAN;
    for (const tp_bin *bin = histogram->bins; bin < end; bin++) {
        long double distance = mean_of(bin, &scatter) - *mean;
        squares += scatter + distance * distance * bin->count;
    }
    *stddev = total > 0 ? sqrt((double)(squares / total)) : NAN;
}

void tp_histogram_spread(const tp_histogram *histogram, tp_bins *bins, int channel)
{
    struct tp_channel_bins *to = &bins->channels[channel];
    for (const tp_bin *bin = histogram->bins; bin < histogram->bins + histogram->count; bin++) {
        long double scatter, value = mean_of(bin, &scatter);
        long double place = (value - bins->low) / (bins->high - bins->low) * TP_BINS;
        to->counts[place > 0 ? (int)fminl(place, TP_BINS - 1) : 0] += bin->count;
        to->at_low += value <= bins->low ? bin->count : 0;
        to->at_high += value >= bins->high ? bin->count : 0;
        to->total += bin->count;
    }
}

/* Finds the bins of the two samples around a percentile, and returns how far it is between them. */
static double find_around(const tp_histogram *histogram, double percent, const tp_bin *around[2])
{
    uint64_t last = tp_histogram_total(histogram) - 1, passed = 0;
    double place = percent / 100 * (double)last;
    const tp_bin *bin = histogram->bins;
    for (uint64_t i = 0; i < 2; i++) {
        while (passed + bin->count <= TP_MIN((uint64_t)place + i, last))
            passed += bin++->count;
        around[i] = bin;
    }
    return place - floor(place);
}

static int by_size(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

int tp_histogram_unresolved(const tp_histogram *histogram, const tp_question *question,
                            uint32_t *halves)
{
    size_t count = 0;
    for (int i = 0; histogram->count && i < question->percentile_count; i++) {
        const tp_bin *around[2];
        find_around(histogram, question->percentiles[i], around);
        for (int k = 0; k < 2; k++) {
            const tp_bin *first = around[k];
            uint32_t half = first->key >> 16;
            while (first > histogram->bins && first[-1].key >> 16 == half)
                first--;
            if (!first->is_coarse || bsearch(&half, halves, count, sizeof half, by_size))
                continue;
            halves[count++] = half;
            qsort(halves, count, sizeof half, by_size);
        }
    }
    return (int)count;
}

double tp_histogram_percentile(const tp_histogram *histogram, double percent)
{
    if (!histogram->count)
        return NAN;
    const tp_bin *around[2];
    double part = find_around(histogram, percent, around);
    double low = around[0]->value, high = around[1]->value;
    return part == 0 || low == high ? low : (1 - part) * low + part * high;
}
