#include "kernels/statistics/answers.h"

#include <math.h>

/* Grey serves all three colours, and an image without alpha is opaque. */
static void summarise(const tp_samples *samples, const tp_tally *tally, int set, float *words)
{
    double values[4];
    tp_samples_range(samples, values);
    tp_histogram_moments(&samples->first, &values[2], &values[3]);
    for (int i = 0; i < 4; i++, words += 4) {
        for (int channel = set < tally->colours ? set : 3; channel < 4; channel++)
            words[channel] =
                channel < 3 || set == tally->colours ? (float)values[i] : (float)(i < 3);
    }
}

/* Each slot has a high half, or -1. */
static bool find_percentiles(const tp_samples *samples, const tp_tally *tally, int set,
                             float *words, tp_error *error)
{
    double values[TP_MAX_PERCENTILES];
    uint32_t halves[2 * TP_MAX_PERCENTILES];
    if (!tally->is_last) {
        int count = tp_histogram_unresolved(&samples->first, &tally->question, halves);
        for (int slot = 0; slot < tp_tally_slots(tally); slot++)
            words[TP_ANSWER_GUIDE + set * tp_tally_slots(tally) + slot] =
                slot < count ? (float)halves[slot] : -1;
        return true;
    }
    if (!tp_samples_percentiles(samples, &tally->question, values, error))
        return false;
    for (int i = 0; i < tally->question.percentile_count; i++)
        words[TP_ANSWER_VALUES + i] = (float)values[i];
    return true;
}

/* ---- Otsu's level ---- */

typedef struct otsu_class {
    double count, sum, greatest; /* the sum is of the distances from the least sample */
} otsu_class;

/* The least float of a class. */
static float edge_of(const double range[2], int index)
{
    double exact = range[0] + (range[1] - range[0]) * index / TP_OTSU_CLASSES;
    return (float)exact < exact ? nextafterf((float)exact, INFINITY) : (float)exact;
}

/* The device has counted the floats, with their distances from the edge in parts of a class. */
static void fill_classes(const tp_samples *samples, const double range[2], otsu_class *classes)
{
    const double width = (range[1] - range[0]) / TP_OTSU_CLASSES, rounding = 1e-9;
    for (int i = 0; i < TP_OTSU_CLASSES; i++) {
        classes[i] = (otsu_class){.greatest = NAN};
        if (!samples->counters)
            continue;
        const uint64_t *own = samples->counters + TP_OTSU_CLASSES + (ptrdiff_t)2 * i;
        classes[i].count = (double)own[0];
        classes[i].sum =
            (double)own[0] * (edge_of(range, i) - range[0]) + (double)own[1] * width / TP_KEY_BINS;
        classes[i].greatest = tp_value_of_key((uint32_t)samples->counters[i]);
    }
    for (size_t i = 0; i < samples->first.count; i++) {
        const tp_bin *bin = &samples->first.bins[i];
        otsu_class *own =
            &classes[(int)fmin((bin->value - range[0]) / width + rounding, TP_OTSU_CLASSES - 1)];
        own->count += (double)bin->count;
        own->sum += (double)bin->count * (bin->value - range[0]);
        own->greatest = fmax(own->greatest, bin->value);
    }
}

static double otsu_level(const tp_samples *samples, const double range[2])
{
    if (!(range[1] > range[0]))
        return range[1];
    otsu_class classes[TP_OTSU_CLASSES], all = {0}, lower = {.greatest = NAN};
    fill_classes(samples, range, classes);
    for (int i = 0; i < TP_OTSU_CLASSES; i++) {
        all.count += classes[i].count;
        all.sum += classes[i].sum;
    }
    double level = range[0], best = 0;
    for (int i = 0; i < TP_OTSU_CLASSES && lower.count + classes[i].count < all.count; i++) {
        lower = (otsu_class){lower.count + classes[i].count, lower.sum + classes[i].sum,
                             fmax(lower.greatest, classes[i].greatest)};
        double above = all.count - lower.count;
        double gap = (all.sum - lower.sum) / above - lower.sum / lower.count;
        if (lower.count * above * gap * gap > best) {
            best = lower.count * above * gap * gap;
            level = lower.greatest;
        }
    }
    return level;
}

static void find_otsu(const tp_samples *samples, const tp_tally *tally, float *words)
{
    double range[2];
    tp_samples_range(samples, range);
    if (tally->is_last) {
        words[TP_ANSWER_VALUES] = (float)otsu_level(samples, range);
        return;
    }
    words[TP_ANSWER_VALUES] = (float)(TP_OTSU_CLASSES / (range[1] - range[0]));
    for (int i = 0; i < TP_OTSU_CLASSES; i++)
        words[TP_ANSWER_GUIDE + i] = edge_of(range, i);
}

/* ---- Equalisation ---- */

/* What the limit cuts off is spread evenly, and the remainder at equal steps from the first bin.
 * That is how OpenCV spreads it, whose results users compare with. */
static void write_curve(const uint64_t *counts, const tp_question *question, float *curve)
{
    const uint64_t bins = (uint64_t)question->bins;
    uint64_t total = 0, excess = 0, sum = 0;
    for (uint64_t i = 0; i < bins; i++)
        total += counts[i];
    uint64_t most = question->limit > 0
                        ? (uint64_t)fmax(question->limit * (double)total / (double)bins, 1)
                        : total;
    for (uint64_t i = 0; i < bins; i++)
        excess += counts[i] - TP_MIN(counts[i], most);
    const uint64_t share = excess / bins, left = excess % bins, step = left ? bins / left : 1;
    for (uint64_t i = 0, next = 0; i < bins; i++) {
        bool gets_one = i == next && i < left * step;
        next += gets_one ? step : 0;
        sum += TP_MIN(counts[i], most) + share + gets_one;
        curve[i] = total ? (float)((double)sum / (double)total) : NAN;
    }
}

static void equalise(const tp_samples *samples, const tp_tally *tally, float *words)
{
    const int bins = tally->question.bins;
    double range[2] = {0, tally->unit};
    if (tally->round > 0 || !tally->is_last)
        tp_samples_range(samples, range);
    words[TP_ANSWER_VALUES] = (float)range[0];
    words[TP_ANSWER_VALUES + 1] = range[1] > range[0] ? (float)(bins / (range[1] - range[0])) : 0;
    for (int start = 0; tally->is_last && start < tally->counters; start += bins)
        write_curve(samples->counters + start, &tally->question, words + TP_ANSWER_GUIDE + start);
}

bool tp_answer(const tp_samples *samples, const tp_tally *tally, int set, float *words,
               tp_error *error)
{
    if (tally->question.kind == TP_ASKS_SUMMARY)
        summarise(samples, tally, set, words + TP_ANSWER_SUMMARY);
    else if (tally->question.kind == TP_ASKS_OTSU)
        find_otsu(samples, tally, words);
    else if (tally->question.kind == TP_ASKS_EQUALISATION)
        equalise(samples, tally, words);
    bool is_read = tally->question.kind == TP_ASKS_PERCENTILES || !tally->is_last;
    return !is_read || !tally->question.percentile_count ||
           find_percentiles(samples, tally, set, words, error);
}
