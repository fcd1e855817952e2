#include "formats/deflate/inflate_guess.h"

#include "base/simd.h"

#include <stdlib.h>

enum {
    COUNTS_END = 17, /* the bit of a header where the lengths of its own code start */
    STARTS = 32,     /* bits that are tried at once */
    GROUP = 32       /* marks that are resolved at once */
};

size_t tp_guess_bytes(size_t most)
{
    return sizeof(tp_guess) + (TP_WINDOW_BYTES + most + TP_OUTPUT_SLACK) * sizeof(uint16_t);
}

tp_guess *tp_guess_create(size_t most)
{
    tp_guess *guess = malloc(tp_guess_bytes(most));
    if (!guess)
        return NULL;
    guess->out = (tp_decoded){guess + 1, true, 0, TP_WINDOW_BYTES + most};
    guess->shares[0] = 0;
    for (int i = 1; i < TP_COUNT(guess->shares); i++)
        guess->shares[i] =
            guess->shares[i / 8] + (i % 8 ? 1 << (TP_LONGEST_HEADER_CODE - i % 8) : 0);
    return guess;
}

/* The bits of a word that start a dynamic block that is not the last, and whose two counts of five
 * bits are under 30. That leaves one in nine. */
static uint32_t possible_starts(uint64_t bits)
{
    uint64_t four_ones = bits & bits >> 1 & bits >> 2 & bits >> 3;
    return (uint32_t)(~bits & ~bits >> 1 & bits >> 2 & ~four_ones >> 4 & ~four_ones >> 9);
}

bool tp_guess_may_start(const uint8_t *in, size_t bit)
{
    return possible_starts(tp_peek(in, bit)) & 1;
}

/* Whether the header's own code is complete, which it seldom is by chance. */
static bool has_complete_code(const tp_guess *guess, const uint8_t *in, size_t bit)
{
    unsigned stated = 4 + tp_peek(in, bit + COUNTS_END - 4) % 16, sum = 0;
    uint64_t lengths = tp_peek(in, bit + COUNTS_END) & (((uint64_t)1 << 3 * stated) - 1);
    for (int i = 0; i < TP_HEADER_SYMBOLS; i += 3)
        sum += guess->shares[(lengths >> 3 * i) % TP_COUNT(guess->shares)];
    return sum == 1 << TP_LONGEST_HEADER_CODE;
}

/* Leaves the decoder past the first valid header, and returns its bit. */
static size_t find_block(tp_guess *guess, const uint8_t *in, size_t from, size_t size)
{
    for (; from < 8 * size && !guess->unwanted; from += STARTS) {
        for (uint32_t left = possible_starts(tp_peek(in, from)); left; left &= left - 1) {
            size_t bit = from + (size_t)__builtin_ctz(left);
            if (!has_complete_code(guess, in, bit))
                continue;
            tp_block_decoder_start(&guess->decoder, in, bit, size);
            if (tp_inflate_header(&guess->decoder) == TP_ADVANCED)
                return bit;
        }
    }
    return SIZE_MAX;
}

void tp_guess_make(tp_guess *guess, const uint8_t *in, size_t bit, size_t size)
{
    guess->first_bit = find_block(guess, in, bit, size);
    if (guess->first_bit == SIZE_MAX)
        return;
    tp_decoded *out = &guess->out;
    uint16_t *marks = out->places;
    for (int i = 0; i < TP_WINDOW_BYTES && out->filled == 0; i++) /* they are never overwritten */
        marks[i] = (uint16_t)(256 + i);
    out->filled = TP_WINDOW_BYTES;
    tp_step step = TP_ADVANCED;
    while (step == TP_ADVANCED && out->filled < out->limit &&
           guess->decoder.phase != TP_PAST_LAST_BLOCK)
        step = tp_inflate_blocks(&guess->decoder, out);
    if (step == TP_DAMAGED) /* if the damage is real, the true stream will come to it */
        guess->first_bit = SIZE_MAX;
}

/* In a photograph, few marks are copied far, so most groups are only narrowed. */
TP_SPECIALISED void resolve(uint8_t *restrict to, const uint16_t *restrict marks, size_t count,
                            const uint8_t *restrict mark_bytes)
{
    for (; count >= GROUP; count -= GROUP, to += GROUP, marks += GROUP) {
        uint16_t all = 0;
        for (int i = 0; i < GROUP; i++) {
            all |= marks[i];
            to[i] = (uint8_t)marks[i];
        }
        if (all < 256)
            continue;
#pragma GCC unroll 8
        for (int i = 0; i < GROUP; i++)
            to[i] = mark_bytes[marks[i]];
    }
    for (size_t i = 0; i < count; i++)
        to[i] = mark_bytes[marks[i]];
}

TP_AVX2 static void resolve_avx2(uint8_t *restrict to, const uint16_t *restrict marks, size_t count,
                                 const uint8_t *restrict mark_bytes)
{
    resolve(to, marks, count, mark_bytes);
}

void tp_guess_resolve(uint8_t *restrict to, const uint16_t *restrict marks, size_t count,
                      const uint8_t *restrict mark_bytes)
{
    if (TP_HAS_AVX2)
        resolve_avx2(to, marks, count, mark_bytes);
    else
        resolve(to, marks, count, mark_bytes);
}
