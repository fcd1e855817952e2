/* Packs and unpacks a row of DPX. */
#include "base/simd.h"
#include "formats/dpx/dpx.h"

/* Rows in memory need not be aligned. */
typedef uint16_t sample __attribute__((aligned(1), may_alias));
typedef uint32_t word __attribute__((aligned(1), may_alias));

static bool is_bit_stream(const tp_dpx_rows *rows)
{
    return rows->bits % 8 && rows->packing == TP_DPX_PACKED;
}

size_t tp_dpx_row_bytes(const tp_dpx_rows *rows)
{
    return is_bit_stream(rows) ? TP_DIV_UP(rows->samples * (size_t)rows->bits, 32) * 4
           : rows->bits == 10  ? TP_DIV_UP(rows->samples, 3) * 4
                               : rows->samples * (rows->bits == 8 ? 1 : 2);
}

/* Repeating the high bits makes the greatest count 65535. */
TP_SPECIALISED uint16_t widen(uint32_t count, int bits, bool raw)
{
    count &= (1U << bits) - 1;
    return (uint16_t)(raw ? count : count << (16 - bits) | count >> (2 * bits - 16));
}

/* Rounds to the nearest count. The shifts divide by 65535, and can be vectorised. */
TP_SPECIALISED uint32_t narrow(uint32_t value, int bits, bool raw)
{
    uint32_t most = (1U << bits) - 1, scaled = value * most + 0x8000;
    return raw ? TP_MIN(value, most) : (scaled + (scaled >> 16)) >> 16;
}

TP_SPECIALISED uint32_t reorder(uint32_t bits, bool little_endian)
{
    return little_endian == TP_LITTLE_ENDIAN ? bits : __builtin_bswap32(bits);
}

TP_SPECIALISED uint16_t reorder_short(uint16_t bits, bool little_endian)
{
    return little_endian == TP_LITTLE_ENDIAN ? bits : __builtin_bswap16(bits);
}

/* Where one of the three samples of a filled word starts. */
TP_SPECIALISED int shift_of(tp_dpx_rows rows, int place)
{
    return 10 * (rows.is_grey ? place : 2 - place) + (rows.packing == TP_DPX_FILLED_A ? 2 : 0);
}

TP_SPECIALISED void unpack_tens(tp_dpx_rows rows, const word *restrict from, sample *restrict to)
{
    size_t whole = rows.samples / 3;
    for (size_t i = 0; i < whole; i++) {
        uint32_t bits = reorder(from[i], rows.little_endian);
        for (int k = 0; k < 3; k++)
            to[3 * i + k] = widen(bits >> shift_of(rows, k), 10, rows.raw);
    }
    for (int k = 0; k < (int)(rows.samples % 3); k++)
        to[3 * whole + k] =
            widen(reorder(from[whole], rows.little_endian) >> shift_of(rows, k), 10, rows.raw);
}

TP_SPECIALISED void pack_tens(tp_dpx_rows rows, const sample *restrict from, word *restrict to)
{
    size_t whole = rows.samples / 3;
    for (size_t i = 0; i < whole; i++) {
        uint32_t bits = 0;
        for (int k = 0; k < 3; k++)
            bits |= narrow(from[3 * i + k], 10, rows.raw) << shift_of(rows, k);
        to[i] = reorder(bits, rows.little_endian);
    }
    uint32_t last = 0;
    for (int k = 0; k < (int)(rows.samples % 3); k++) {
        last |= narrow(from[3 * whole + k], 10, rows.raw) << shift_of(rows, k);
        to[whole] = reorder(last, rows.little_endian);
    }
}

/* The loops are vectorised only where these fields are constants, so the usual ones are spelled
 * out. */
TP_SPECIALISED tp_dpx_rows usual_tens(size_t samples, bool little_endian)
{
    return (tp_dpx_rows){10, TP_DPX_FILLED_A, little_endian, .samples = samples};
}

static bool is_usual(const tp_dpx_rows *rows)
{
    return rows->packing == TP_DPX_FILLED_A && !rows->is_grey && !rows->raw;
}

TP_AVX2 static void unpack_tens_avx2(const tp_dpx_rows *rows, const word *from, sample *to)
{
    !is_usual(rows)       ? unpack_tens(*rows, from, to)
    : rows->little_endian ? unpack_tens(usual_tens(rows->samples, true), from, to)
                          : unpack_tens(usual_tens(rows->samples, false), from, to);
}

TP_AVX2 static void pack_tens_avx2(const tp_dpx_rows *rows, const sample *from, word *to)
{
    !is_usual(rows)       ? pack_tens(*rows, from, to)
    : rows->little_endian ? pack_tens(usual_tens(rows->samples, true), from, to)
                          : pack_tens(usual_tens(rows->samples, false), from, to);
}

/* A stream fills each word from its low end. */
static void unpack_stream(tp_dpx_rows rows, const word *from, sample *to)
{
    uint64_t held = 0;
    int count = 0;
    for (size_t i = 0; i < rows.samples; i++, held >>= rows.bits, count -= rows.bits) {
        if (count < rows.bits) {
            held |= (uint64_t)reorder(*from++, rows.little_endian) << count;
            count += 32;
        }
        to[i] = widen((uint32_t)held, rows.bits, rows.raw);
    }
}

static void pack_stream(tp_dpx_rows rows, const sample *from, word *to)
{
    uint64_t held = 0;
    int count = 0;
    for (size_t i = 0; i < rows.samples; i++) {
        held |= (uint64_t)narrow(from[i], rows.bits, rows.raw) << count;
        count += rows.bits;
        if (count >= 32) {
            *to++ = reorder((uint32_t)held, rows.little_endian);
            held >>= 32;
            count -= 32;
        }
    }
    if (count)
        *to = reorder((uint32_t)held, rows.little_endian);
}

static void unpack_shorts(tp_dpx_rows rows, const sample *restrict from, sample *restrict to)
{
    int spare = rows.packing == TP_DPX_FILLED_A ? 16 - rows.bits : 0;
    for (size_t i = 0; i < rows.samples; i++)
        to[i] = widen(reorder_short(from[i], rows.little_endian) >> spare, rows.bits, rows.raw);
}

static void pack_shorts(tp_dpx_rows rows, const sample *restrict from, sample *restrict to)
{
    int spare = rows.packing == TP_DPX_FILLED_A ? 16 - rows.bits : 0;
    for (size_t i = 0; i < rows.samples; i++)
        to[i] = reorder_short((uint16_t)(narrow(from[i], rows.bits, rows.raw) << spare),
                              rows.little_endian);
}

void tp_dpx_unpack(const tp_dpx_rows *rows, const uint8_t *from, void *samples)
{
    if (rows->bits == 8)
        memcpy(samples, from, rows->samples);
    else if (is_bit_stream(rows))
        unpack_stream(*rows, (const word *)from, samples);
    else if (rows->bits != 10)
        unpack_shorts(*rows, (const sample *)from, samples);
    else if (TP_HAS_AVX2)
        unpack_tens_avx2(rows, (const word *)from, samples);
    else
        unpack_tens(*rows, (const word *)from, samples);
}

void tp_dpx_pack(const tp_dpx_rows *rows, const void *samples, uint8_t *to)
{
    if (rows->bits == 8)
        memcpy(to, samples, rows->samples);
    else if (is_bit_stream(rows))
        pack_stream(*rows, samples, (word *)to);
    else if (rows->bits != 10)
        pack_shorts(*rows, samples, (sample *)to);
    else if (TP_HAS_AVX2)
        pack_tens_avx2(rows, samples, (word *)to);
    else
        pack_tens(*rows, samples, (word *)to);
}
