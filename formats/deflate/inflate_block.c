/* A block's data. `width` is the bytes in a place of the output. */
#include "formats/deflate/inflate_block.h"

#include "base/simd.h"

enum {
    WORD = 8,
    FLAT_RUN = 7,
    CHUNK = 16,        /* bytes that are copied at a time */
    INPUT_MARGIN = 32, /* more bytes than a round of symbols loads */
    LOOKUPS = 4        /* of 12 bits, after which 12 of a word's 64 are still there for the next */
};

/* After a refill the whole word is the stream's, and at least 56 bits of it may be used up. Only
 * the lowest 6 bits of `count` matter, so a whole entry can be taken from it. */
typedef struct bit_reader {
    const uint8_t *next;
    uint64_t bits;
    uint32_t count;
} bit_reader;

TP_SPECIALISED void refill(bit_reader *in)
{
    in->bits |= tp_load_le64(in->next) << in->count % 64;
    in->next += 7 - in->count / 8 % 8;
    in->count |= 56;
}

TP_SPECIALISED void drop(bit_reader *in, uint32_t entry)
{
    in->bits >>= entry % 64;
    in->count -= entry;
}

TP_SPECIALISED size_t take_range(bit_reader *in, uint32_t entry)
{
    uint64_t used = in->bits & (((uint64_t)1 << entry % 64) - 1);
    drop(in, entry);
    return (entry >> TP_ENTRY_VALUE_AT) + (used >> (entry >> TP_ENTRY_LENGTH_AT) % 16);
}

TP_SPECIALISED uint8_t *take_literals(bit_reader *in, uint32_t entry, uint8_t *to, size_t width)
{
    drop(in, entry);
    const uint8_t bytes[2] = {(uint8_t)(entry >> TP_ENTRY_VALUE_AT), (uint8_t)(entry >> 24)};
    const uint16_t marks[2] = {bytes[0], bytes[1]};
    memcpy(to, width == 1 ? (const void *)bytes : marks, 2 * width);
    return to + width * ((entry & TP_ENTRY_LITERALS) >> TP_ENTRY_LITERALS_AT);
}

/* Noise gets a flat code, in which nearly every literal has 8 bits. */
static bool is_flat(const tp_code *code)
{
    const int least = 224;
    return code->start[9] - code->start[8] >= least;
}

/* Takes literals of 8 bits, up to all that a refill gives, and returns how many. Their places are
 * known beforehand, so no lookup waits on another. */
TP_SPECIALISED size_t take_flat_run(bit_reader *in, const uint32_t *table, uint8_t *to)
{
    uint32_t count = 0;
#pragma GCC unroll 7
    for (; count < FLAT_RUN; count++) {
        uint32_t entry = table[(uint8_t)(in->bits >> 8 * count)];
        if ((uint16_t)entry != (1 << TP_ENTRY_LITERALS_AT | 8))
            break;
        to[count] = (uint8_t)(entry >> TP_ENTRY_VALUE_AT);
    }
    drop(in, 8 * count);
    return count;
}

/* Fills with the `period` bytes before `to`, from a word that repeats them. */
TP_SPECIALISED void copy_pattern(uint8_t *to, size_t period, size_t length)
{
    static const struct {
        uint64_t starts; /* a 1 where each repeat starts */
        size_t stride;   /* the bytes of the whole repeats */
    } words[WORD + 1] = {
        {0, 0},
        {0x0101010101010101, 8},
        {0x0001000100010001, 8},
        {0x0001000001000001, 6},
        {0x0000000100000001, 8},
        {0x0000010000000001, 5},
        {0x0001000000000001, 6},
        {0x0100000000000001, 7},
        {1, 8},
    };
    uint64_t once = tp_load_le64(to - period) & UINT64_MAX >> 8 * (WORD - period);
    uint64_t word = once * words[period].starts;
    for (size_t at = 0, stride = words[period].stride; at < length; at += 2 * stride) {
        tp_store_le64(to + at, word);
        tp_store_le64(to + at + stride, word);
    }
}

/* In bytes. It may write two chunks more. */
TP_SPECIALISED void copy_match(uint8_t *to, size_t distance, size_t length)
{
    const uint8_t *from = to - distance;
    if (distance >= CHUNK) {
        memcpy(to, from, CHUNK);
        memcpy(to + CHUNK, from + CHUNK, CHUNK);
        for (size_t at = 2 * CHUNK; at < length; at += CHUNK)
            memcpy(to + at, from + at, CHUNK);
    } else if (distance > WORD) {
        for (size_t at = 0; at < length; at += WORD)
            memcpy(to + at, from + at, WORD);
    } else {
        copy_pattern(to, distance, length);
    }
}

static void end_block(tp_block_decoder *decoder)
{
    decoder->phase = decoder->last ? TP_PAST_LAST_BLOCK : TP_BETWEEN_BLOCKS;
}

/* Decodes one entry if `once`, and else up to the input's margin. False on damage. The next entry
 * is always looked up early, as each lookup waits on the one before. `flat` is only for bytes. */
TP_SPECIALISED bool decode_symbols(tp_block_decoder *decoder, tp_decoded *out, size_t width,
                                   bool once, bool flat)
{
    const size_t mask = TP_COUNT(decoder->main) - 1;
    const uint8_t *margin = decoder->in + (once ? 0 : decoder->size - INPUT_MARGIN);
    uint8_t *start = out->places, *to = start + width * out->filled;
    const uint8_t *limit = start + width * out->limit;
    bit_reader in = {decoder->in + decoder->bit / 8, 0, 0};
    refill(&in);
    drop(&in, decoder->bit % 8);
    uint32_t entry = decoder->main[in.bits & mask];
    bool valid = true;
    do {
        refill(&in);
        if (flat) {
            size_t count = take_flat_run(&in, decoder->main, to);
            to += count;
            if (count == FLAT_RUN)
                continue;
            refill(&in);
            entry = decoder->main[in.bits & mask];
        }
        if (entry & TP_ENTRY_LITERALS) {
            int lookups = 0;
#pragma GCC unroll 4
            do {
                to = take_literals(&in, entry, to, width);
                entry = decoder->main[in.bits & mask];
            } while (++lookups < LOOKUPS && !once && entry & TP_ENTRY_LITERALS);
            if (lookups == LOOKUPS || once)
                continue;
            refill(&in);
        }
        if (__builtin_expect(entry & (TP_ENTRY_UNKNOWN | TP_ENTRY_END), 0)) {
            if (entry & TP_ENTRY_UNKNOWN)
                entry = tp_code_search(&decoder->main_code, in.bits);
            if (entry & TP_ENTRY_LITERALS) {
                to = take_literals(&in, entry, to, width);
                entry = decoder->main[in.bits & mask];
                continue;
            }
            if (entry & (TP_ENTRY_UNKNOWN | TP_ENTRY_END)) {
                drop(&in, entry);
                valid = entry & TP_ENTRY_END;
                end_block(decoder);
                break;
            }
        }
        size_t length = width * take_range(&in, entry);
        entry = decoder->distances[in.bits % TP_COUNT(decoder->distances)];
        if (__builtin_expect(entry & TP_ENTRY_UNKNOWN, 0))
            entry = tp_code_search(&decoder->distance_code, in.bits);
        size_t distance = width * take_range(&in, entry);
        valid = !(entry & TP_ENTRY_UNKNOWN) && distance <= (size_t)(to - start);
        if (!valid)
            break;
        entry = decoder->main[in.bits & mask];
        copy_match(to, distance, length);
        to += length;
    } while (in.next < margin && to < limit);
    decoder->bit = 8 * (size_t)(in.next - decoder->in) - in.count % 64;
    out->filled = (size_t)(to - start) / width;
    return valid;
}

/* Near the input's end, an entry is taken back if it turns out to reach past it. */
static tp_step decode_near_end(tp_block_decoder *decoder, tp_decoded *out)
{
    size_t bit = decoder->bit, filled = out->filled;
    bool valid = decode_symbols(decoder, out, out->marks ? 2 : 1, true, false);
    if (decoder->bit <= 8 * decoder->size)
        return valid ? TP_ADVANCED : TP_DAMAGED;
    decoder->bit = bit;
    decoder->phase = TP_IN_CODED_BLOCK;
    out->filled = filled;
    return TP_NEEDS_INPUT;
}

static tp_step copy_stored(tp_block_decoder *decoder, tp_decoded *out)
{
    const uint8_t *from = decoder->in + decoder->bit / 8;
    size_t count = TP_MIN(decoder->size - decoder->bit / 8, out->limit - out->filled);
    count = TP_MIN(count, decoder->stored);
    if (out->marks) {
        uint16_t *to = (uint16_t *)out->places + out->filled;
        for (size_t i = 0; i < count; i++)
            to[i] = from[i];
    } else {
        memcpy((uint8_t *)out->places + out->filled, from, count);
    }
    out->filled += count;
    decoder->bit += 8 * count;
    decoder->stored -= count;
    if (decoder->stored == 0)
        end_block(decoder);
    return count > 0 || decoder->stored == 0 ? TP_ADVANCED : TP_NEEDS_INPUT;
}

TP_SPECIALISED tp_step decode(tp_block_decoder *decoder, tp_decoded *out)
{
    if (decoder->phase == TP_BETWEEN_BLOCKS)
        return tp_inflate_header(decoder);
    if (decoder->phase == TP_IN_STORED_BLOCK)
        return copy_stored(decoder, out);
    if (decoder->bit / 8 + INPUT_MARGIN >= decoder->size)
        return decode_near_end(decoder, out);
    bool valid = out->marks                     ? decode_symbols(decoder, out, 2, false, false)
                 : is_flat(&decoder->main_code) ? decode_symbols(decoder, out, 1, false, true)
                                                : decode_symbols(decoder, out, 1, false, false);
    return valid ? TP_ADVANCED : TP_DAMAGED;
}

tp_step tp_inflate_blocks_plain(tp_block_decoder *decoder, tp_decoded *out)
{
    return decode(decoder, out);
}

TP_AVX2 static tp_step decode_avx2(tp_block_decoder *decoder, tp_decoded *out)
{
    return decode(decoder, out);
}

tp_step tp_inflate_blocks(tp_block_decoder *decoder, tp_decoded *out)
{
    return (TP_HAS_AVX2 ? decode_avx2 : tp_inflate_blocks_plain)(decoder, out);
}
