/* Between its two roundings, libjpeg's factored transform is exact in integers. So it equals a
 * product with a matrix of integers, which is how it is written here. Sums are unsigned, so that
 * they may wrap for a block that is refused anyway. */
#include "formats/jpeg/jpeg_idct.h"

#include "base/bytes.h"
#include "base/simd.h"

#include <stdlib.h>

#define UNROLLED _Pragma("GCC unroll 8")

enum {
    SIDE = TP_BLOCK_SIDE,
    WEIGHT_BITS = 13,
    KEPT_BITS = 2,      /* of fraction, between the two passes */
    MOST_COLUMN = 2900, /* as a sum of magnitudes, which keeps the first pass within 15 bits */
    MOST_SAMPLE = 512   /* either way from grey; libjpeg's plain code wraps around beyond that */
};

/* The weight of each frequency in the first half of the samples; the second half mirrors it. Those
 * for a side of n start at row n / 2. A smaller side's samples are sums of the full side's. */
static const int32_t weights[SIDE][SIDE] = {
    {0},
    {32768, 29692, 0, -10426, 0, 6967, 0, -5906},
    {16384, 20995, 15137, 7373, 0, -4926, -6270, -4176},
    {16384, 8697, -15137, -17799, 0, 11893, 6270, -1730},
    {8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
    {8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
    {8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
    {8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363},
};

static const uint8_t zigzag[SIDE][SIDE] = {
    {0, 1, 5, 6, 14, 15, 27, 28},     {2, 4, 7, 13, 16, 26, 29, 42},
    {3, 8, 12, 17, 25, 30, 41, 43},   {9, 11, 18, 24, 31, 40, 44, 53},
    {10, 19, 23, 32, 39, 45, 52, 54}, {20, 22, 33, 38, 46, 51, 55, 60},
    {21, 34, 37, 47, 50, 56, 59, 61}, {35, 36, 48, 49, 57, 58, 62, 63},
};

TP_SPECIALISED bool is_used(int side, int frequency)
{
    return weights[side / 2][frequency] != 0;
}

/* Transforms one column or row, and rounds off `shift` bits. */
TP_SPECIALISED void transform(const int32_t in[SIDE], int side, int shift, int32_t out[SIDE])
{
    shift += side == 2 ? 2 : side == 4;
    UNROLLED
    for (int i = 0; i < side / 2; i++) {
        uint32_t sums[2] = {1U << (shift - 1), 0}; /* of the even frequencies, and the odd */
        UNROLLED
        for (int f = 0; f < SIDE; f++)
            sums[f % 2] += (uint32_t)in[f] * (uint32_t)weights[side / 2 + i][f];
        out[i] = (int32_t)(sums[0] + sums[1]) >> shift;
        out[side - 1 - i] = (int32_t)(sums[0] - sums[1]) >> shift;
    }
}

/* Each pass returns a negative number if a value is out of range. */
TP_SPECIALISED int32_t transform_columns(const tp_block_batch *batch, const uint16_t *steps,
                                         int side, int32_t made[restrict SIDE][SIDE][TP_BATCH])
{
    int32_t room = 0;
    UNROLLED
    for (int x = 0; x < SIDE; x++) {
        if (!is_used(side, x))
            continue;
        for (int lane = 0; lane < TP_BATCH; lane++) {
            int32_t in[SIDE], out[SIDE], left = MOST_COLUMN;
            UNROLLED
            for (int y = 0; y < SIDE; y++) {
                in[y] = is_used(side, y)
                            ? batch->coefficients[zigzag[y][x]][lane] * steps[SIDE * y + x]
                            : 0;
                left -= abs(in[y]);
            }
            room |= left;
            transform(in, side, WEIGHT_BITS - KEPT_BITS, out);
            UNROLLED
            for (int y = 0; y < side; y++)
                made[y][x][lane] = out[y];
        }
    }
    return room;
}

/* Samples are gathered in words, which vectorises better than stores of bytes far apart. */
TP_SPECIALISED int32_t transform_row(int32_t row[restrict SIDE][TP_BATCH], int side,
                                     uint8_t *samples)
{
    uint32_t words[2 * TP_BATCH], spread = 0;
    uint16_t pairs[TP_BATCH];
    for (int lane = 0; lane < TP_BATCH; lane++) {
        int32_t in[SIDE], out[SIDE];
        uint32_t packed[2] = {0};
        UNROLLED
        for (int x = 0; x < SIDE; x++)
            in[x] = is_used(side, x) ? row[x][lane] : 0;
        transform(in, side, WEIGHT_BITS + KEPT_BITS + 3, out);
        UNROLLED
        for (int x = 0; x < side; x++) {
            int place = TP_LITTLE_ENDIAN ? x % 4 : TP_MIN(side, 4) - 1 - x % 4;
            int32_t sample = TP_MIN(out[x] + 128, UINT8_MAX);
            spread |= (uint32_t)(out[x] + MOST_SAMPLE);
            packed[x / 4] |= (uint32_t)TP_MAX(sample, 0) << 8 * place;
        }
        pairs[lane] = (uint16_t)packed[0];
        UNROLLED
        for (int i = 0; i < side / 4; i++)
            words[side / 4 * lane + i] = packed[i];
    }
    memcpy(samples, side == 2 ? (void *)pairs : (void *)words, (size_t)side * TP_BATCH);
    return spread < 2 * MOST_SAMPLE ? 0 : -1;
}

TP_SPECIALISED bool transform_batch(const tp_block_batch *batch, const uint16_t *steps, int side,
                                    uint8_t *samples, size_t stride)
{
    int32_t rows[SIDE][SIDE][TP_BATCH], room = transform_columns(batch, steps, side, rows);
    for (int y = 0; y < side; y++)
        room |= transform_row(rows[y], side, samples + stride * (size_t)y);
    return room >= 0;
}

TP_SPECIALISED bool take_means(const tp_block_batch *batch, int step, uint8_t *restrict samples)
{
    uint32_t spread = 0;
    for (int lane = 0; lane < TP_BATCH; lane++) {
        int mean = (batch->coefficients[0][lane] * step + 4) >> 3;
        spread |= (uint32_t)(mean + MOST_SAMPLE);
        samples[lane] = (uint8_t)TP_CLAMP(mean + 128, 0, UINT8_MAX);
    }
    return spread < 2 * MOST_SAMPLE;
}

bool tp_jpeg_idct_plain(const tp_block_batch *batch, const uint16_t steps[TP_BLOCK_SAMPLES],
                        int side, uint8_t *samples, size_t stride)
{
    return side == 8   ? transform_batch(batch, steps, 8, samples, stride)
           : side == 4 ? transform_batch(batch, steps, 4, samples, stride)
           : side == 2 ? transform_batch(batch, steps, 2, samples, stride)
                       : take_means(batch, steps[0], samples);
}

#ifdef __x86_64__

#include <immintrin.h>

/* A vector holds one value of each block, in 16 bits. Frequencies are multiplied two at a time. */
TP_AVX2 TP_SPECIALISED void transform_vectors(const __m256i in[SIDE], int side, int shift,
                                              __m256i out[SIDE])
{
    static const int paired[4][2] = {{0, 4}, {1, 3}, {2, 6}, {5, 7}};
    __m256i halves[2][SIDE];
    shift += side == 4;
    UNROLLED
    for (int i = 0; i < side; i++) {
        int half = i % 2, at = i / 2;
        __m256i sums[2] = {_mm256_set1_epi32(1 << (shift - 1)), _mm256_setzero_si256()};
        UNROLLED
        for (int p = 0; p < 4; p++) {
            const int32_t *row = weights[side / 2 + at], a = paired[p][0], b = paired[p][1];
            __m256i both =
                half ? _mm256_unpackhi_epi16(in[a], in[b]) : _mm256_unpacklo_epi16(in[a], in[b]);
            __m256i factors = _mm256_set1_epi32(row[b] * 65536 + (uint16_t)row[a]);
            sums[p % 2] = _mm256_add_epi32(sums[p % 2], _mm256_madd_epi16(both, factors));
        }
        halves[half][at] = _mm256_srai_epi32(_mm256_add_epi32(sums[0], sums[1]), shift);
        halves[half][side - 1 - at] = _mm256_srai_epi32(_mm256_sub_epi32(sums[0], sums[1]), shift);
    }
    UNROLLED
    for (int i = 0; i < side; i++)
        out[i] = _mm256_packs_epi32(halves[0][i], halves[1][i]);
}

/* Interleaves a row's samples, so that each block's lie together. */
TP_AVX2 TP_SPECIALISED void store_vectors(const __m256i row[SIDE], int side, uint8_t *samples)
{
    __m256i fours[4];
    UNROLLED
    for (int x = 0; x < side; x += 4) {
        __m256i even = _mm256_packs_epi16(row[x], row[x + 2]);
        __m256i odd = _mm256_packs_epi16(row[x + 1], row[x + 3]);
        __m256i left = _mm256_unpacklo_epi8(even, odd), right = _mm256_unpackhi_epi8(even, odd);
        fours[x / 2] = _mm256_unpacklo_epi16(left, right);
        fours[x / 2 + 1] = _mm256_unpackhi_epi16(left, right);
    }
    UNROLLED
    for (int i = 0; i < side / 2; i++) {
        __m256i made = side == 4 ? fours[i]
                       : i % 2   ? _mm256_unpackhi_epi32(fours[i / 2], fours[i / 2 + 2])
                                 : _mm256_unpacklo_epi32(fours[i / 2], fours[i / 2 + 2]);
        _mm256_storeu2_m128i((__m128i *)samples + side / 2 + i, (__m128i *)samples + i,
                             _mm256_xor_si256(made, _mm256_set1_epi8(INT8_MIN)));
    }
}

TP_AVX2 TP_SPECIALISED bool transform_avx2(const tp_block_batch *batch, const uint16_t *steps,
                                           int side, uint8_t *samples, size_t stride)
{
    __m256i rows[SIDE][SIDE], in[SIDE], out[SIDE], zero = _mm256_setzero_si256(), excess = zero;
    UNROLLED
    for (int x = 0; x < SIDE; x++) {
        __m256i total = zero;
        UNROLLED
        for (int y = 0; y < SIDE; y++) {
            in[y] = zero;
            if (!is_used(side, x) || !is_used(side, y))
                continue;
            __m256i stored = _mm256_loadu_si256((const __m256i *)batch->coefficients[zigzag[y][x]]);
            __m256i step = _mm256_set1_epi16((int16_t)steps[SIDE * y + x]);
            __m256i size = _mm256_mullo_epi16(_mm256_abs_epi16(stored), step);
            excess = _mm256_or_si256(excess, _mm256_mulhi_epu16(_mm256_abs_epi16(stored), step));
            total = _mm256_adds_epu16(total, size);
            in[y] = _mm256_sign_epi16(size, stored);
        }
        excess = _mm256_or_si256(excess, _mm256_subs_epu16(total, _mm256_set1_epi16(MOST_COLUMN)));
        if (is_used(side, x))
            transform_vectors(in, side, WEIGHT_BITS - KEPT_BITS, out);
        UNROLLED
        for (int y = 0; y < side; y++)
            rows[y][x] = is_used(side, x) ? out[y] : zero;
    }
    __m256i spread = zero;
    for (int y = 0; y < side; y++) {
        transform_vectors(rows[y], side, WEIGHT_BITS + KEPT_BITS + 3, out);
        UNROLLED
        for (int x = 0; x < side; x++)
            spread =
                _mm256_or_si256(spread, _mm256_add_epi16(out[x], _mm256_set1_epi16(MOST_SAMPLE)));
        store_vectors(out, side, samples + stride * (size_t)y);
    }
    return _mm256_testz_si256(excess, excess) &&
           _mm256_testz_si256(spread, _mm256_set1_epi16(-2 * MOST_SAMPLE));
}

TP_AVX2 static bool idct_avx2(const tp_block_batch *batch, const uint16_t *steps, int side,
                              uint8_t *samples, size_t stride)
{
    return side == 8   ? transform_avx2(batch, steps, 8, samples, stride)
           : side == 4 ? transform_avx2(batch, steps, 4, samples, stride)
                       : transform_batch(batch, steps, 2, samples, stride);
}

#else
#define idct_avx2 tp_jpeg_idct_plain
#endif

bool tp_jpeg_idct(const tp_block_batch *batch, const uint16_t steps[TP_BLOCK_SAMPLES], int side,
                  uint8_t *samples, size_t stride)
{
    if (TP_HAS_AVX2 && side > 1)
        return idct_avx2(batch, steps, side, samples, stride);
    return tp_jpeg_idct_plain(batch, steps, side, samples, stride);
}
