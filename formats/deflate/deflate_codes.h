/* Deflate's alphabets and prefix codes (RFC 1951), for packing and unpacking. */
#ifndef TP_FORMATS_DEFLATE_DEFLATE_CODES_H
#define TP_FORMATS_DEFLATE_DEFLATE_CODES_H

#include "base/bytes.h"

#include <string.h>

enum {
    TP_WINDOW_BYTES = 32768, /* how far back a match may reach */
    TP_SHORTEST_MATCH = 3,
    TP_LONGEST_MATCH = 258,
    TP_LONGEST_CODE = 15,

    /* The main alphabet is the 256 literals, the end of the block, and the lengths of matches. */
    TP_END_OF_BLOCK = 256,
    TP_FIRST_LENGTH = 257,
    TP_MAIN_SYMBOLS = 286,
    TP_DISTANCE_SYMBOLS = 30,

    /* A dynamic block's header lists both alphabets' code lengths, in an alphabet of its own. */
    TP_REPEAT_LAST = 16,
    TP_FEW_ZEROS = 17,
    TP_MANY_ZEROS = 18,
    TP_HEADER_SYMBOLS = 19,
    TP_LONGEST_HEADER_CODE = 7
};

typedef enum tp_block_type {
    TP_BLOCK_STORED,
    TP_BLOCK_FIXED,
    TP_BLOCK_DYNAMIC
} tp_block_type;

/* A symbol stands for `base` plus the number in the `extra` bits that follow it. */
typedef struct tp_range {
    uint16_t base;
    uint8_t extra;
} tp_range;

extern const tp_range tp_length_ranges[TP_MAIN_SYMBOLS - TP_FIRST_LENGTH];
extern const tp_range tp_distance_ranges[TP_DISTANCE_SYMBOLS];
extern const tp_range tp_repeat_ranges[TP_HEADER_SYMBOLS - TP_REPEAT_LAST];

/* The order in which a header gives the lengths of its own code. */
extern const uint8_t tp_header_order[TP_HEADER_SYMBOLS];

/* The lengths of a complete code, none over `longest`, for at most TP_MAIN_SYMBOLS symbols.
 * Counts are under 2^18, and at least two are not zero. */
void tp_code_lengths(const uint32_t *counts, int symbols, int longest, uint8_t *lengths);

/* The codes that these lengths imply, each with its first bit lowest. */
void tp_assign_codes(const uint8_t *lengths, int symbols, uint16_t *codes);

static inline unsigned tp_reverse_bits(unsigned code, int length)
{
    code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
    code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
    code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
    return (unsigned)__builtin_bswap16((uint16_t)code) >> (16 - length);
}

static inline uint64_t tp_load_le64(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return TP_LITTLE_ENDIAN ? word : __builtin_bswap64(word);
}

static inline void tp_store_le64(uint8_t *at, uint64_t word)
{
    word = TP_LITTLE_ENDIAN ? word : __builtin_bswap64(word);
    memcpy(at, &word, sizeof word);
}

#endif
