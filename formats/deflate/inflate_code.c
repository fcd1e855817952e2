#include "formats/deflate/inflate_code.h"

static const int index_bits[] = {TP_MAIN_INDEX_BITS, TP_DISTANCE_INDEX_BITS,
                                 TP_LONGEST_HEADER_CODE};

static const uint32_t unknown = TP_ENTRY_UNKNOWN | TP_LONGEST_CODE;

static uint32_t range_entry(tp_range range, uint32_t length)
{
    return (uint32_t)range.base << TP_ENTRY_VALUE_AT | length << TP_ENTRY_LENGTH_AT |
           (length + range.extra);
}

static uint32_t entry_for(tp_alphabet alphabet, uint32_t symbol, uint32_t length)
{
    if (alphabet == TP_ALPHABET_DISTANCE)
        return symbol < TP_DISTANCE_SYMBOLS ? range_entry(tp_distance_ranges[symbol], length)
                                            : unknown;
    if (symbol < TP_END_OF_BLOCK)
        return symbol << TP_ENTRY_VALUE_AT | 1 << TP_ENTRY_LITERALS_AT | length;
    if (symbol == TP_END_OF_BLOCK)
        return TP_ENTRY_END | length;
    return symbol < TP_MAIN_SYMBOLS
               ? range_entry(tp_length_ranges[symbol - TP_FIRST_LENGTH], length)
               : unknown;
}

static bool sort_symbols(tp_code *code, const uint8_t *lengths, int symbols)
{
    uint16_t counts[TP_LONGEST_CODE + 1] = {0}, next[TP_LONGEST_CODE + 1];
    for (int symbol = 0; symbol < symbols; symbol++)
        counts[lengths[symbol]]++;
    int taken = 0, used = 0;
    for (int length = 1; length <= TP_LONGEST_CODE; length++) {
        code->first[length] = (uint16_t)(2 * taken);
        code->start[length] = next[length] = (uint16_t)used;
        taken = 2 * taken + counts[length];
        used += counts[length];
    }
    code->start[TP_LONGEST_CODE + 1] = next[0] = (uint16_t)used;
    bool lone = used <= 1 && used == counts[1] && code->alphabet != TP_ALPHABET_HEADER;
    if (taken != 1 << TP_LONGEST_CODE && !lone)
        return false;
    for (int symbol = 0; symbol < symbols; symbol++)
        code->symbols[next[lengths[symbol]]++] = (uint16_t)symbol;
    return true;
}

/* The literals entered so far, by length: each one's code, and its entry as the second of two. */
typedef struct literals {
    int start[TP_MAIN_INDEX_BITS + 2];
    uint32_t codes[256], seconds[256];
} literals;

static void add_pairs(uint32_t *table, const literals *all, int length)
{
    for (int one = 1; one < length; one++) {
        int from = all->start[length - one], to = all->start[length - one + 1];
        for (int i = all->start[one]; i < all->start[one + 1] && from < to; i++) {
            uint32_t *row = table + all->codes[i];
            uint32_t first = all->seconds[i] >> 8 | 2 << TP_ENTRY_LITERALS_AT | (uint32_t)length;
            for (int j = from; j < to; j++)
                row[all->codes[j] << one] = first | all->seconds[j];
        }
    }
}

/* The table grows a bit at a time. Doubling it repeats the shorter codes for both values of the new
 * bit, so each code is entered only once. */
bool tp_code_build(tp_code *code, uint32_t *table, tp_alphabet alphabet, const uint8_t *lengths,
                   int symbols)
{
    code->alphabet = alphabet;
    if (!sort_symbols(code, lengths, symbols))
        return false;
    literals all;
    int count = all.start[1] = 0;
    table[0] = unknown;
    for (int length = 1; length <= index_bits[alphabet]; length++) {
        size_t half = (size_t)1 << (length - 1);
        memcpy(table + half, table, half * sizeof *table);
        unsigned next = code->first[length];
        for (int i = code->start[length]; i < code->start[length + 1]; i++) {
            uint32_t symbol = code->symbols[i], index = tp_reverse_bits(next++, length);
            table[index] = entry_for(alphabet, symbol, (uint32_t)length);
            if (alphabet == TP_ALPHABET_MAIN && symbol < TP_END_OF_BLOCK) {
                all.codes[count] = index;
                all.seconds[count++] = symbol << (TP_ENTRY_VALUE_AT + 8);
            }
        }
        all.start[length + 1] = count;
        if (count > 0)
            add_pairs(table, &all, length);
    }
    return true;
}

uint32_t tp_code_search(const tp_code *code, uint64_t bits)
{
    unsigned longest = tp_reverse_bits((uint16_t)bits, TP_LONGEST_CODE);
    for (int length = index_bits[code->alphabet] + 1; length <= TP_LONGEST_CODE; length++) {
        unsigned rank = (longest >> (TP_LONGEST_CODE - length)) - code->first[length];
        if (rank < (unsigned)(code->start[length + 1] - code->start[length]))
            return entry_for(code->alphabet, code->symbols[code->start[length] + rank],
                             (uint32_t)length);
    }
    return unknown;
}
