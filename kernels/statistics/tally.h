/* How a stage learns something about its whole input.
 *
 * It asks a question. The device goes over the input once or twice, and each time fills a tally:
 * counters of whole numbers, which come out the same in any order and so for any tiling. The host
 * gathers those (kernels/statistics/statistics.h) and writes the answers into the graph's table. */
#ifndef TP_KERNELS_STATISTICS_TALLY_H
#define TP_KERNELS_STATISTICS_TALLY_H

#include "base/common.h"

#include <string.h>

enum {
    TP_MAX_PERCENTILES = 8,
    TP_OTSU_CLASSES = 256,
    TP_KEY_BINS = 1 << 16 /* of a key's high half, or of its low one */
};

typedef enum tp_question_kind {
    TP_ASKS_NOTHING,
    TP_ASKS_SUMMARY, /* of each channel; the others pool the colours, and leave alpha out */
    TP_ASKS_PERCENTILES,
    TP_ASKS_OTSU,
    TP_ASKS_EQUALISATION /* of luma, in each cell of a grid */
} tp_question_kind;

typedef struct tp_question {
    tp_question_kind kind;
    bool over_all; /* frames, and not each one alone */
    int percentile_count;
    double percentiles[TP_MAX_PERCENTILES];
    int grid, bins; /* of an equalisation, as is the limit */
    double limit;
} tp_question;

/* Where the answers are among their words. The last part guides the next round or, for an
 * equalisation, holds each cell's curve. */
enum {
    TP_ANSWER_SUMMARY = 0, /* the minimum, maximum, mean and standard deviation, four floats each */
    TP_ANSWER_VALUES = 16, /* percentiles; Otsu's level; or where bins start, and how many a unit */
    TP_ANSWER_GUIDE = TP_ANSWER_VALUES + TP_MAX_PERCENTILES
};

/* A float's key is its bits, changed so that keys are in the order of their floats. */
typedef enum tp_tally_method {
    TP_TALLY_NONE,
    TP_TALLY_LEVELS,  /* the samples are a file's integers, so counting each tells all */
    TP_TALLY_HIGH,    /* the keys' high halves; for a summary, with sums of their low ones */
    TP_TALLY_LOW,     /* the low halves, of the keys whose high ones hold a percentile */
    TP_TALLY_RANGE,   /* only the least and the greatest finite key */
    TP_TALLY_CLASSES, /* Otsu's, between those */
    TP_TALLY_CELLS    /* a histogram for each cell */
} tp_tally_method;

typedef struct tp_tally {
    tp_tally_method method;
    tp_question question;
    int asker;    /* the id of a stage */
    int round;    /* 0 or 1 */
    int turn;     /* the round among all of the chain's; from 1, in their order, with gaps */
    bool is_last; /* no round follows */

    int colours; /* 1 or 3 */
    bool has_alpha;
    int levels, lowest;      /* of the integers */
    double unit, alpha_unit; /* which of them reads as 1 */
    int grid[2];

    /* Counters have 64 bits. The first ones keep their greatest value, and the others add up. */
    int peaks, counters;
    size_t answers, answer_words; /* where the table has the first run's, and how many each has */
} tp_tally;

/* How many sets of samples it keeps apart. */
static inline int tp_tally_sets(const tp_tally *tally)
{
    return tally->question.kind == TP_ASKS_SUMMARY ? tally->colours + tally->has_alpha : 1;
}

/* Of one bin of TP_TALLY_HIGH: the count, the sum, and the sums of each half of the squares. */
static inline int tp_tally_terms(const tp_tally *tally)
{
    return tally->question.kind == TP_ASKS_SUMMARY ? 4 : 1;
}

/* How many high halves TP_TALLY_LOW looks into for one set. A percentile lies between two samples.
 */
static inline int tp_tally_slots(const tp_tally *tally)
{
    return 2 * tally->question.percentile_count;
}

static inline uint32_t tp_key_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

static inline float tp_value_of_key(uint32_t key)
{
    uint32_t bits = key >> 31 ? key ^ 1U << 31 : ~key;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
