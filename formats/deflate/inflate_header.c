/* A block's header. It is read without regard to the input's end, and judged only if it lay
 * before that. */
#include "formats/deflate/inflate_block.h"

void tp_block_decoder_start(tp_block_decoder *decoder, const uint8_t *in, size_t bit, size_t size)
{
    decoder->in = in;
    decoder->bit = bit;
    decoder->size = size;
    decoder->phase = TP_BETWEEN_BLOCKS;
    decoder->fixed = false;
}

static int take(tp_block_decoder *decoder, int count)
{
    uint64_t bits = tp_peek(decoder->in, decoder->bit);
    decoder->bit += (size_t)count;
    return (int)(bits & ((1U << count) - 1));
}

static bool read_stored(tp_block_decoder *decoder)
{
    take(decoder, (int)(-decoder->bit % 8));
    int size = take(decoder, 16);
    decoder->stored = (size_t)size;
    return take(decoder, 16) == (size ^ UINT16_MAX);
}

static bool build_codes(tp_block_decoder *decoder, const uint8_t *lengths, int mains, int distances)
{
    return lengths[TP_END_OF_BLOCK] &&
           tp_code_build(&decoder->distance_code, decoder->distances, TP_ALPHABET_DISTANCE,
                         lengths + mains, distances) &&
           tp_code_build(&decoder->main_code, decoder->main, TP_ALPHABET_MAIN, lengths, mains);
}

static bool use_fixed_codes(tp_block_decoder *decoder)
{
    if (decoder->fixed)
        return true;
    uint8_t lengths[TP_FIXED_SYMBOLS + 32];
    for (int i = 0; i < TP_COUNT(lengths); i++)
        lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < TP_FIXED_SYMBOLS ? 8 : 5;
    decoder->fixed = true;
    return build_codes(decoder, lengths, TP_FIXED_SYMBOLS, 32);
}

static bool read_lengths(tp_block_decoder *decoder, const uint32_t *table, uint8_t *lengths,
                         int count)
{
    for (int at = 0; at < count;) {
        uint32_t entry = table[tp_peek(decoder->in, decoder->bit) % (1 << TP_LONGEST_HEADER_CODE)];
        int symbol = (int)(entry >> TP_ENTRY_VALUE_AT);
        decoder->bit += (uint8_t)entry;
        if (symbol < TP_REPEAT_LAST) {
            lengths[at++] = (uint8_t)symbol;
            continue;
        }
        tp_range range = tp_repeat_ranges[symbol - TP_REPEAT_LAST];
        int times = range.base + take(decoder, range.extra);
        if (times > count - at || (symbol == TP_REPEAT_LAST && at == 0))
            return false;
        memset(lengths + at, symbol == TP_REPEAT_LAST ? lengths[at - 1] : 0, (size_t)times);
        at += times;
    }
    return true;
}

static bool read_codes(tp_block_decoder *decoder)
{
    int mains = TP_FIRST_LENGTH + take(decoder, 5), distances = 1 + take(decoder, 5);
    int stated = 4 + take(decoder, 4);
    if (mains > TP_MAIN_SYMBOLS || distances > TP_DISTANCE_SYMBOLS)
        return false;
    uint8_t lengths[TP_MAIN_SYMBOLS + TP_DISTANCE_SYMBOLS] = {0};
    for (int i = 0; i < stated; i++)
        lengths[tp_header_order[i]] = (uint8_t)take(decoder, 3);
    tp_code code;
    uint32_t table[1 << TP_LONGEST_HEADER_CODE];
    decoder->fixed = false;
    return tp_code_build(&code, table, TP_ALPHABET_HEADER, lengths, TP_HEADER_SYMBOLS) &&
           read_lengths(decoder, table, lengths, mains + distances) &&
           build_codes(decoder, lengths, mains, distances);
}

tp_step tp_inflate_header(tp_block_decoder *decoder)
{
    size_t start = decoder->bit;
    decoder->last = take(decoder, 1);
    int type = take(decoder, 2);
    bool valid = type == TP_BLOCK_STORED  ? read_stored(decoder)
                 : type == TP_BLOCK_FIXED ? use_fixed_codes(decoder)
                                          : type == TP_BLOCK_DYNAMIC && read_codes(decoder);
    if (decoder->bit > 8 * decoder->size) {
        decoder->bit = start;
        return TP_NEEDS_INPUT;
    }
    if (!valid)
        return TP_DAMAGED;
    decoder->phase = type == TP_BLOCK_STORED ? TP_IN_STORED_BLOCK : TP_IN_CODED_BLOCK;
    return TP_ADVANCED;
}
