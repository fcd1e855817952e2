/* A probe takes a short stretch of the data, and adds up the bits that matches into the window
 * before it would save over a code for single bytes. */
#include "formats/deflate/deflate.h"
#include "formats/deflate/deflate_codes.h"
#include "formats/deflate/deflate_pack.h"

#include <stdlib.h>

enum {
    PROBE_BYTES = 1024,
    PROBE_PERIOD = 128 * 1024,
    BLANK_BYTES = 128,
    STRIDE = 13, /* of the places remembered in the window; a prime, so it suits any pixel size */
    HASH_BITS = 12,
    WORD = 8,
    BIT = 16,
    MATCH_COST = 20 * BIT, /* or thereabouts */
    RUN_BYTES = 10 /* tp_pack spends about as much on a whole run as on so many of its bytes */
};

/* In sixteenths of a bit, like all costs here. */
typedef struct tally {
    int64_t cost, saved;
} tally;

static unsigned hash(const uint8_t *at)
{
    return (unsigned)(tp_load_le64(at) * 0x9e3779b97f4a7c15U >> (64 - HASH_BITS));
}

/* The logarithm to base 2, taken as straight between powers of two. */
static int cost_of_choice(unsigned among)
{
    int whole = 31 - __builtin_clz(among | 1);
    return BIT * (whole - 1) + (int)(BIT * among >> whole);
}

/* What tp_pack would spend on the stretch before each of its bytes, and on all. */
static void add_up_costs(const uint8_t *data, size_t size, int *before)
{
    uint16_t counts[256] = {0};
    int costs[256];
    for (size_t i = 0; i < size; i++)
        counts[data[i]]++;
    for (int i = 0; i < 256; i++)
        costs[i] = TP_MAX(BIT, cost_of_choice((unsigned)size) - cost_of_choice(counts[i]));
    before[0] = 0;
    for (size_t i = 0, same = 0; i < size; i++) {
        same = i > 0 && data[i] == data[i - 1] ? same + 1 : 0;
        before[i + 1] = before[i] + (same < RUN_BYTES ? costs[data[i]] : 0);
    }
}

/* The stretch is the end of `window`, from `first`. */
static void probe(const uint8_t *window, size_t first, size_t size, tally *sums)
{
    uint16_t seen[1 << HASH_BITS] = {0};
    int before[PROBE_BYTES + 1];
    add_up_costs(window + first, size - first, before);
    sums->cost += before[size - first];
    for (size_t at = 0; at < first && at + WORD <= size; at += STRIDE)
        seen[hash(window + at)] = (uint16_t)at;
    for (size_t at = first, floor = first; at + WORD <= size; at++) {
        uint16_t *slot = &seen[hash(window + at)];
        size_t distance = at - *slot, start = at, end = at + WORD;
        *slot = (uint16_t)at;
        if (distance == 0 || memcmp(window + at, window + at - distance, WORD) != 0)
            continue;
        while (start > TP_MAX(floor, distance) && window[start - 1] == window[start - 1 - distance])
            start--;
        while (end < size && window[end] == window[end - distance])
            end++;
        int saved = before[end - first] - before[start - first] - MATCH_COST;
        sums->saved += TP_MAX(saved, 0);
        floor = end;
        at = end - 1;
    }
}

/* A margin or a row's filter byte says nothing about the rest. */
static bool is_blank(const uint8_t *data)
{
    uint8_t changes = 0;
    for (int i = 0; i < BLANK_BYTES; i++)
        changes += data[i] != data[i + 1];
    return changes < BLANK_BYTES / 8;
}

bool tp_repeats_itself(const uint8_t *in, size_t size)
{
    const int least_percent = 15; /* a matcher also takes matches that do not pay */
    size_t probes = TP_DIV_UP(size, PROBE_PERIOD);
    tally sums = {0, 0};
    for (size_t i = 0; i < probes; i++) {
        size_t at = size * (2 * i + 1) / (2 * probes), stop = size * (i + 1) / probes;
        while (at + BLANK_BYTES < stop && is_blank(in + at))
            at += BLANK_BYTES;
        size_t end = TP_MIN(size, at + PROBE_BYTES), span = TP_MIN(end, TP_WINDOW_BYTES);
        probe(in + end - span, span - TP_MIN(span, PROBE_BYTES), span, &sums);
    }
    return 100 * sums.saved > least_percent * sums.cost;
}

bool tp_is_speckled(const uint8_t *pixels, size_t width, size_t rows, size_t stride, size_t step)
{
    const size_t overhead = 2 * BIT * step; /* of a match, beyond the choice among the colours */
    size_t samples = TP_MIN((width - 1) * rows, 1024), colours = 0, cost = 0;
    bool seen[1 << HASH_BITS] = {0};
    for (size_t i = 0; i < samples && step <= WORD && colours <= samples / 4; i++) {
        size_t x = i * 7919 % (width - 1); /* a prime, which scatters the samples along the rows */
        const uint8_t *pixel = pixels + i * rows / samples * stride + x * step;
        uint8_t colour[WORD] = {0};
        for (size_t c = 0; c < step; c++) {
            colour[c] = pixel[c];
            cost += (size_t)cost_of_choice(2 * abs(pixel[step + c] - pixel[c]) + 1);
        }
        colours += !seen[hash(colour)];
        seen[hash(colour)] = true;
    }
    return colours > 0 && colours <= samples / 4 &&
           cost > samples * ((size_t)cost_of_choice((unsigned)colours) + overhead);
}
