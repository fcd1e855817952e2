#include "formats/deflate/deflate_pack.h"

#include "base/simd.h"
#include "formats/deflate/deflate_codes.h"

enum {
    BLOCK_BYTES = 65535, /* the most that a stored block holds */
    LONGEST_CODE = 14,   /* so that four codes and the bits left over fit a word */
    WORD = 8,
    MOST_RUNS = 2048
};

/* Bytes that equal the one before them: a match at distance 1. */
typedef struct run {
    uint16_t start, length;
} run;

typedef struct block {
    const uint8_t *data;
    size_t size;
    int run_count;
    run runs[MOST_RUNS + 1]; /* an empty one at the block's end follows the last */
    uint8_t lengths[TP_MAIN_SYMBOLS];
    uint16_t codes[TP_MAIN_SYMBOLS];
} block;

/* Each call stores a whole word at `at`, and leaves under 8 bits pending. */
typedef struct bit_writer {
    uint8_t *at;
    uint64_t bits;
    unsigned count;
} bit_writer;

TP_SPECIALISED void put(bit_writer *writer, uint64_t bits, unsigned count)
{
    writer->bits |= bits << writer->count;
    writer->count += count;
    tp_store_le64(writer->at, writer->bits);
    writer->at += writer->count / 8;
    writer->bits >>= writer->count & ~7U;
    writer->count %= 8;
}

static void put_stored(bit_writer *writer, const uint8_t *data, size_t size, bool last)
{
    put(writer, last | TP_BLOCK_STORED << 1, 3);
    put(writer, 0, -writer->count % 8);
    put(writer, size | (size ^ UINT16_MAX) << 16, 32);
    memcpy(writer->at, data, size);
    writer->at += size;
}

/* Looks at one word in two, so it finds every run of 24 bytes and some from 8. The block ends early
 * if the list fills up. */
static void find_runs(block *b)
{
    const uint8_t *data = b->data;
    size_t size = b->size, floor = 1;
    int count = 0;
    for (size_t at = 1; at + WORD <= size; at += 2 * WORD) {
        uint64_t word = tp_load_le64(data + at);
        if (word != tp_load_le64(data + at - 1))
            continue;
        size_t start = at, end = at + WORD, limit;
        while (start > floor && data[start - 2] == data[at])
            start--;
        limit = TP_MIN(size, start + TP_LONGEST_MATCH);
        while (end + WORD <= limit && tp_load_le64(data + end) == word)
            end += WORD;
        while (end < limit && data[end] == data[at])
            end++;
        b->runs[count++] = (run){(uint16_t)start, (uint16_t)(end - start)};
        floor = end;
        at = end - WORD;
        if (count == MOST_RUNS)
            size = end;
    }
    b->size = size;
    b->run_count = count;
    b->runs[count] = (run){(uint16_t)size, 0};
}

/* Four symbols share each power of two, from a run of 7. */
static int length_symbol(unsigned length)
{
    if (length == TP_LONGEST_MATCH)
        return TP_MAIN_SYMBOLS - 1;
    unsigned rest = length - TP_SHORTEST_MATCH;
    int extra = 29 - __builtin_clz(rest);
    return TP_FIRST_LENGTH + 4 * extra + (int)(rest >> extra);
}

/* A large block's long stretches of literals are sampled, and then every literal gets a code. */
static void count_symbols(const block *b, uint32_t *counts)
{
    const size_t sample = 48, weight = 4, least_sampled = 8 * TP_KIB;
    uint32_t tallies[4][256] = {{0}}; /* several, so that equal bytes do not wait on each other */
    bool sampled = false;
    size_t at = 0;
    for (const run *next = b->runs; next <= b->runs + b->run_count; next++) {
        for (; b->size >= least_sampled && at + weight * sample <= next->start;
             at += weight * sample) {
            for (size_t i = 0; i < sample; i++)
                tallies[i % 4][b->data[at + i]] += weight;
            sampled = true;
        }
        for (; at < next->start; at++)
            tallies[at % 4][b->data[at]]++;
        if (next->length)
            counts[length_symbol(next->length)]++;
        at += next->length;
    }
    for (int i = 0; i < 256; i++)
        counts[i] = tallies[0][i] + tallies[1][i] + tallies[2][i] + tallies[3][i] + sampled;
    counts[TP_END_OF_BLOCK] = 1;
}

/* The header's symbol for the code lengths at the start of `list`, and how many it covers. */
static int header_symbol(const uint8_t *list, int left, int previous, int *covered)
{
    int same = 1;
    int most = list[0] == 0 ? 138 : list[0] == previous ? 6 : 1;
    while (same < TP_MIN(left, most) && list[same] == list[0])
        same++;
    *covered = same < 3 ? 1 : same;
    return same < 3 ? list[0] : list[0] ? TP_REPEAT_LAST : same < 11 ? TP_FEW_ZEROS : TP_MANY_ZEROS;
}

/* Two distances get a code of one bit, as some decoders refuse a code with only one. */
static void put_header(bit_writer *writer, const block *b, bool last)
{
    uint8_t list[TP_MAIN_SYMBOLS + 2] = {[TP_MAIN_SYMBOLS] = 1, 1};
    memcpy(list, b->lengths, TP_MAIN_SYMBOLS);
    uint8_t symbols[sizeof list], covers[sizeof list], lengths[TP_HEADER_SYMBOLS];
    uint32_t counts[TP_HEADER_SYMBOLS] = {0};
    uint16_t codes[TP_HEADER_SYMBOLS];
    int count = 0;
    for (int at = 0, covered; at < TP_COUNT(list); at += covered, count++) {
        symbols[count] =
            (uint8_t)header_symbol(list + at, TP_COUNT(list) - at, at ? list[at - 1] : 0, &covered);
        covers[count] = (uint8_t)covered;
        counts[symbols[count]]++;
    }
    tp_code_lengths(counts, TP_HEADER_SYMBOLS, TP_LONGEST_HEADER_CODE, lengths);
    tp_assign_codes(lengths, TP_HEADER_SYMBOLS, codes);

    put(writer, last | TP_BLOCK_DYNAMIC << 1, 3);
    put(writer, TP_MAIN_SYMBOLS - TP_FIRST_LENGTH, 5);
    put(writer, 2 - 1, 5);
    put(writer, TP_HEADER_SYMBOLS - 4, 4);
    for (int i = 0; i < TP_HEADER_SYMBOLS; i++)
        put(writer, lengths[tp_header_order[i]], 3);
    for (int i = 0; i < count; i++) {
        put(writer, codes[symbols[i]], lengths[symbols[i]]);
        if (symbols[i] >= TP_REPEAT_LAST) {
            tp_range range = tp_repeat_ranges[symbols[i] - TP_REPEAT_LAST];
            put(writer, covers[i] - range.base, range.extra);
        }
    }
}

/* False as soon as the output passes `limit`. */
TP_SPECIALISED bool put_symbols(bit_writer *to, const block *b, const uint8_t *limit)
{
    bit_writer writer = *to; /* a copy, which the bytes written cannot alias */
    const uint8_t *data = b->data, *at = data, *lengths = b->lengths;
    const uint16_t *codes = b->codes;
    for (const run *next = b->runs;; next++) {
        const uint8_t *end = data + next->start;
        for (size_t fours = (size_t)(end - at) / 4; fours > 0; fours--, at += 4) {
            uint64_t bits = codes[at[0]];
            unsigned count = lengths[at[0]];
            for (int i = 1; i < 4; i++) {
                bits |= (uint64_t)codes[at[i]] << count;
                count += lengths[at[i]];
            }
            put(&writer, bits, count);
            if (writer.at > limit)
                return false;
        }
        for (; at < end; at++)
            put(&writer, codes[*at], lengths[*at]);
        if (!next->length || writer.at > limit)
            break;
        int symbol = length_symbol(next->length);
        tp_range range = tp_length_ranges[symbol - TP_FIRST_LENGTH];
        put(&writer, codes[symbol] | (uint64_t)(next->length - range.base) << lengths[symbol],
            lengths[symbol] + range.extra + 1); /* and a 0 for the distance */
        at += next->length;
    }
    put(&writer, codes[TP_END_OF_BLOCK], lengths[TP_END_OF_BLOCK]);
    *to = writer;
    return writer.at <= limit;
}

TP_SPECIALISED size_t pack(const uint8_t *in, size_t size, uint8_t *out, bool last)
{
    bit_writer writer = {out, 0, 0};
    block b;
    for (size_t left = size; left > 0; left -= b.size) {
        b.data = in + size - left;
        b.size = TP_DIV_UP(left, TP_DIV_UP(left, BLOCK_BYTES));
        find_runs(&b);
        uint32_t counts[TP_MAIN_SYMBOLS] = {0};
        count_symbols(&b, counts);
        tp_code_lengths(counts, TP_MAIN_SYMBOLS, LONGEST_CODE, b.lengths);
        tp_assign_codes(b.lengths, TP_MAIN_SYMBOLS, b.codes);
        bit_writer before = writer;
        bool ends = last && b.size == left;
        put_header(&writer, &b, ends);
        if (!put_symbols(&writer, &b, before.at + b.size)) {
            writer = before;
            put_stored(&writer, b.data, b.size, ends);
        }
    }
    if (!last || size == 0)
        put_stored(&writer, in, 0, last); /* an empty one, to end on a byte */
    return (size_t)(writer.at - out) + (writer.count > 0);
}

size_t tp_pack_plain(const uint8_t *in, size_t size, uint8_t *out, bool last)
{
    return pack(in, size, out, last);
}

TP_AVX2 static size_t pack_avx2(const uint8_t *in, size_t size, uint8_t *out, bool last)
{
    return pack(in, size, out, last);
}

size_t tp_pack(const uint8_t *in, size_t size, uint8_t *out, bool last)
{
    return (TP_HAS_AVX2 ? pack_avx2 : tp_pack_plain)(in, size, out, last);
}
