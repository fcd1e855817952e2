/* Tables that decode a prefix code from the lowest bits of a word. */
#ifndef TP_FORMATS_DEFLATE_INFLATE_CODE_H
#define TP_FORMATS_DEFLATE_INFLATE_CODE_H

#include "formats/deflate/deflate_codes.h"

/* An entry, from its lowest bit:
 *
 *    8 bits   how many bits it uses up, extra bits included
 *    2 bits   how many literals it holds: two, where both codes fit the index
 *    2 bits   the flags below
 *    4 bits   the code's length, for a symbol with extra bits
 *   16 bits   the literals, the first lowest, or the base of a range
 */
enum {
    TP_ENTRY_LITERALS_AT = 8,
    TP_ENTRY_LITERALS = 3 << TP_ENTRY_LITERALS_AT,
    TP_ENTRY_END = 1 << 10,     /* of the block */
    TP_ENTRY_UNKNOWN = 1 << 11, /* the code is longer than the index, or invalid */
    TP_ENTRY_LENGTH_AT = 12,
    TP_ENTRY_VALUE_AT = 16,

    TP_MAIN_INDEX_BITS = 12,
    TP_DISTANCE_INDEX_BITS = 9,
    TP_FIXED_SYMBOLS = 288 /* the fixed codes have two invalid symbols each */
};

typedef enum tp_alphabet {
    TP_ALPHABET_MAIN,
    TP_ALPHABET_DISTANCE,
    TP_ALPHABET_HEADER
} tp_alphabet;

/* The codes of one length count up from `first`, in the order of their symbols. */
typedef struct tp_code {
    tp_alphabet alphabet;
    uint16_t first[TP_LONGEST_CODE + 1];
    uint16_t start[TP_LONGEST_CODE + 2]; /* in `symbols` */
    uint16_t symbols[TP_FIXED_SYMBOLS];
} tp_code;

/* Fills `table`, of the alphabet's size. False for the codes that zlib refuses. */
bool tp_code_build(tp_code *code, uint32_t *table, tp_alphabet alphabet, const uint8_t *lengths,
                   int symbols);

/* The entry where the table has TP_ENTRY_UNKNOWN. It keeps that flag if the bits are invalid. */
uint32_t tp_code_search(const tp_code *code, uint64_t bits);

#endif
