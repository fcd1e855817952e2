#include "formats/deflate/deflate_codes.h"

const tp_range tp_length_ranges[] = {
    {3, 0},  {4, 0},  {5, 0},  {6, 0},   {7, 0},   {8, 0},   {9, 0},   {10, 0},  {11, 1},  {13, 1},
    {15, 1}, {17, 1}, {19, 2}, {23, 2},  {27, 2},  {31, 2},  {35, 3},  {43, 3},  {51, 3},  {59, 3},
    {67, 4}, {83, 4}, {99, 4}, {115, 4}, {131, 5}, {163, 5}, {195, 5}, {227, 5}, {258, 0},
};

const tp_range tp_distance_ranges[] = {
    {1, 0},     {2, 0},     {3, 0},     {4, 0},      {5, 1},      {7, 1},
    {9, 2},     {13, 2},    {17, 3},    {25, 3},     {33, 4},     {49, 4},
    {65, 5},    {97, 5},    {129, 6},   {193, 6},    {257, 7},    {385, 7},
    {513, 8},   {769, 8},   {1025, 9},  {1537, 9},   {2049, 10},  {3073, 10},
    {4097, 11}, {6145, 11}, {8193, 12}, {12289, 12}, {16385, 13}, {24577, 13},
};

const tp_range tp_repeat_ranges[] = {{3, 2}, {3, 3}, {11, 7}};

const uint8_t tp_header_order[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                   11, 4,  12, 3, 13, 2, 14, 1, 15};

enum {
    SYMBOL_BITS = 9, /* a key is a count above a symbol */
    DIGIT_BITS = 6
};

/* One pass of a radix sort. */
static void sort_by_digit(uint32_t *to, const uint32_t *from, int count, int digit)
{
    const int shift = SYMBOL_BITS + digit * DIGIT_BITS, mask = (1 << DIGIT_BITS) - 1;
    int starts[(1 << DIGIT_BITS) + 1] = {0};
    for (int i = 0; i < count; i++)
        starts[(from[i] >> shift & mask) + 1]++;
    for (int i = 0; i < mask; i++)
        starts[i + 1] += starts[i];
    for (int i = 0; i < count; i++)
        to[starts[from[i] >> shift & mask]++] = from[i];
}

/* Huffman's tree over sorted keys: how many leaves lie at each depth, deeper ones at `longest`.
 * Joined nodes come out in order of weight, so the lightest is at the front of one of two lists. */
static void count_depths(const uint32_t *keys, int leaves, int longest, int *at_depth)
{
    uint32_t weights[2 * TP_MAIN_SYMBOLS + 1] = {0};
    uint16_t parents[2 * TP_MAIN_SYMBOLS + 1] = {0}, depths[2 * TP_MAIN_SYMBOLS + 1] = {0};
    for (int i = 0; i < leaves; i++)
        weights[i] = keys[i] >> SYMBOL_BITS;
    weights[leaves] = UINT32_MAX; /* ends the list of leaves */
    int leaf = 0, joined = leaves + 1, root = 2 * leaves - 1;
    for (int node = joined; node <= root; node++) {
        uint32_t sum = 0;
        weights[node] = UINT32_MAX;
        for (int child = 0; child < 2; child++) {
            bool is_leaf = weights[leaf] <= weights[joined];
            int lightest = is_leaf ? leaf : joined;
            leaf += is_leaf;
            joined += !is_leaf;
            sum += weights[lightest];
            parents[lightest] = (uint16_t)node;
        }
        weights[node] = sum;
    }
    for (int node = root - 1; node > leaves; node--)
        depths[node] = depths[parents[node]] + 1;
    for (int i = 0; i < leaves; i++)
        at_depth[TP_MIN(depths[parents[i]] + 1, longest)]++;
}

/* Cutting leaves short oversubscribes the code. Each step wins back one code of the longest length:
 * the deepest leaf above that level moves down one, and one of the longest joins it. */
static void limit_lengths(int *at_depth, int longest)
{
    int excess = -(1 << longest);
    for (int depth = 1; depth <= longest; depth++)
        excess += at_depth[depth] << (longest - depth);
    for (; excess > 0; excess--) {
        int depth = longest - 1;
        while (depth > 1 && !at_depth[depth])
            depth--;
        at_depth[depth]--;
        at_depth[depth + 1] += 2;
        at_depth[longest]--;
    }
}

void tp_code_lengths(const uint32_t *counts, int symbols, int longest, uint8_t *lengths)
{
    uint32_t keys[TP_MAIN_SYMBOLS] = {0}, sorted[TP_MAIN_SYMBOLS] = {0};
    int used = 0, at_depth[TP_LONGEST_CODE + 1] = {0};
    for (int symbol = 0; symbol < symbols; symbol++) {
        keys[used] = counts[symbol] << SYMBOL_BITS | (uint32_t)symbol;
        used += counts[symbol] > 0;
    }
    sort_by_digit(sorted, keys, used, 0);
    sort_by_digit(keys, sorted, used, 1);
    sort_by_digit(sorted, keys, used, 2);
    count_depths(sorted, used, longest, at_depth);
    limit_lengths(at_depth, longest);
    memset(lengths, 0, (size_t)symbols);
    for (int depth = longest, rank = 0; depth > 0; depth--) {
        for (int i = 0; i < at_depth[depth]; i++)
            lengths[sorted[rank++] % (1 << SYMBOL_BITS)] = (uint8_t)depth;
    }
}

void tp_assign_codes(const uint8_t *lengths, int symbols, uint16_t *codes)
{
    unsigned counts[TP_LONGEST_CODE + 1] = {0}, next[TP_LONGEST_CODE + 1] = {0};
    for (int symbol = 0; symbol < symbols; symbol++)
        counts[lengths[symbol]]++;
    for (int length = 1; length < TP_LONGEST_CODE; length++)
        next[length + 1] = 2 * (next[length] + counts[length]);
    for (int symbol = 0; symbol < symbols; symbol++)
        codes[symbol] = (uint16_t)tp_reverse_bits(next[lengths[symbol]]++, lengths[symbol]);
}
