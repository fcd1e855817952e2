/* Unfiltering several rows at once. A pixel needs its left, upper and upper left neighbours, so a
 * row can run one pixel behind the row above it. Each row has a 32-bit lane of a vector, and each
 * step finishes a diagonal of pixels. */
#include "base/simd.h"
#include "formats/png/png_filter.h"

#include <string.h>

enum {
    LANES = TP_PNG_WAVE_ROWS,
    LANE_BYTES = 4,
    HALF_BYTES = 16, /* of a vector: what is loaded from a row at a time */
    STEPS = HALF_BYTES / LANE_BYTES
};

typedef struct wave_row {
    tp_png_filter filter;
    uint8_t *to;
    const uint8_t *from, *above;
} wave_row;

#ifdef __x86_64__
#include <immintrin.h>

typedef struct wave {
    __m256i left, corner;
    __m256i uses[TP_PNG_FILTERS]; /* masks of the lanes with each filter */
} wave;

/* The corner wins only where it lies in the middle third between left and up; nearer to one of
 * them, the other wins. Put that way, it needs no more than 8 bits. */
TP_AVX2 TP_SPECIALISED __m256i paeth(__m256i left, __m256i up, __m256i corner)
{
    __m256i low = _mm256_min_epu8(left, up), high = _mm256_max_epu8(left, up);
    __m256i over = _mm256_subs_epu8(corner, low), under = _mm256_subs_epu8(high, corner);
    __m256i near_low =
        _mm256_cmpeq_epi8(_mm256_min_epu8(over, _mm256_subs_epu8(under, over)), over);
    __m256i near_high =
        _mm256_cmpeq_epi8(_mm256_min_epu8(under, _mm256_subs_epu8(over, under)), under);
    return _mm256_blendv_epi8(_mm256_blendv_epi8(corner, low, near_high), high, near_low);
}

/* `top` is the pixel above the first row's. */
TP_AVX2 TP_SPECIALISED __m256i advance(wave *w, __m256i filtered, const uint8_t *top)
{
    int32_t pixel;
    memcpy(&pixel, top, sizeof pixel);
    __m256i left = w->left;
    __m256i up = _mm256_permutevar8x32_epi32(left, _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6));
    up = _mm256_blend_epi32(up, _mm256_set1_epi32(pixel), 1);
    __m256i odd = (left ^ up) & _mm256_set1_epi8(1); /* the instruction rounds up */
    __m256i mean = _mm256_sub_epi8(_mm256_avg_epu8(left, up), odd);
    __m256i simple =
        (left & w->uses[TP_PNG_SUB]) | (up & w->uses[TP_PNG_UP]) | (mean & w->uses[TP_PNG_AVERAGE]);
    w->left = _mm256_add_epi8(_mm256_add_epi8(filtered, simple),
                              paeth(left, up, w->corner) & w->uses[TP_PNG_PAETH]);
    w->corner = up;
    return w->left;
}

/* Between four pixels of a row in each half of a vector, and a diagonal in each vector. */
TP_AVX2 TP_SPECIALISED void transpose(__m256i v[STEPS])
{
    __m256i a = _mm256_unpacklo_epi32(v[0], v[1]), b = _mm256_unpackhi_epi32(v[0], v[1]);
    __m256i c = _mm256_unpacklo_epi32(v[2], v[3]), d = _mm256_unpackhi_epi32(v[2], v[3]);
    v[0] = _mm256_unpacklo_epi64(a, c);
    v[1] = _mm256_unpackhi_epi64(a, c);
    v[2] = _mm256_unpacklo_epi64(b, d);
    v[3] = _mm256_unpackhi_epi64(b, d);
}

/* Lane r starts at pixel LANES - r. */
TP_AVX2 static wave start_wave(const wave_row *rows, int count, size_t step)
{
    int32_t left[LANES] = {0}, corner[LANES] = {0}, filters[LANES] = {0};
    for (int r = 0; r < count; r++) {
        size_t last = (size_t)(LANES - r - 1) * step;
        memcpy(&left[r], rows[r].to + last, LANE_BYTES);
        memcpy(&corner[r], rows[r].above + last, LANE_BYTES);
        filters[r] = rows[r].filter;
    }
    wave w = {_mm256_loadu_si256((__m256i *)left), _mm256_loadu_si256((__m256i *)corner), {{0}}};
    for (int filter = 0; filter < TP_PNG_FILTERS; filter++)
        w.uses[filter] =
            _mm256_cmpeq_epi32(_mm256_loadu_si256((__m256i *)filters), _mm256_set1_epi32(filter));
    return w;
}

/* Returns how many bytes of each row it did. A store ends in junk, which the next overwrites. */
TP_AVX2 static size_t run_wave(const wave_row *rows, int count, size_t size, size_t step)
{
    uint8_t spreading[HALF_BYTES], closing[HALF_BYTES];
    for (size_t i = 0; i < HALF_BYTES; i++) {
        spreading[i] = (uint8_t)(i / LANE_BYTES * step + i % LANE_BYTES);
        closing[i] = (uint8_t)(i / step * LANE_BYTES + i % step);
    }
    __m256i spread = _mm256_broadcastsi128_si256(_mm_loadu_si128((__m128i *)spreading));
    __m256i close = _mm256_broadcastsi128_si256(_mm_loadu_si128((__m128i *)closing));
    const uint8_t *from[LANES], *top = rows[0].above + LANES * step;
    uint8_t *to[LANES];
    for (int r = 0; r < LANES; r++) {
        int real = TP_MIN(r, count - 1);
        from[r] = rows[real].from + (size_t)(LANES - real) * step;
        to[r] = rows[real].to + (size_t)(LANES - real) * step;
    }
    wave w = start_wave(rows, count, step);
    size_t done = 0;
    for (; LANES * step + done + HALF_BYTES <= size; done += STEPS * step) {
        __m256i v[STEPS];
        for (int i = 0; i < STEPS; i++)
            v[i] =
                _mm256_shuffle_epi8(_mm256_loadu2_m128i((const __m128i *)(from[STEPS + i] + done),
                                                        (const __m128i *)(from[i] + done)),
                                    spread);
        transpose(v);
        for (int i = 0; i < STEPS; i++)
            v[i] = advance(&w, v[i], top + done + (size_t)i * step);
        transpose(v);
        /* From the last lane up, so that a spare lane's result gives way to the real one. */
        for (int i = STEPS - 1; i >= 0; i--) {
            v[i] = _mm256_shuffle_epi8(v[i], close);
            _mm_storeu_si128((__m128i *)(to[STEPS + i] + done), _mm256_extracti128_si256(v[i], 1));
        }
        for (int i = STEPS - 1; i >= 0; i--)
            _mm_storeu_si128((__m128i *)(to[i] + done), _mm256_castsi256_si128(v[i]));
    }
    return done;
}

/* False where one row after the other is as quick. */
static bool unfilter_as_wave(const wave_row *rows, int count, size_t size, size_t step)
{
    int slow = 0;
    for (int r = 0; r < count; r++)
        slow += rows[r].filter == TP_PNG_AVERAGE || rows[r].filter == TP_PNG_PAETH;
    if (slow < 2 || step > LANE_BYTES || size < LANES * step + HALF_BYTES || !TP_HAS_AVX2)
        return false;
    for (int r = 0; r < count; r++)
        tp_png_unfilter_part(rows[r].filter, rows[r].to, rows[r].from, rows[r].above, 0,
                             (size_t)(LANES - r) * step, step);
    size_t done = run_wave(rows, count, size, step);
    for (int r = 0; r < count; r++)
        tp_png_unfilter_part(rows[r].filter, rows[r].to, rows[r].from, rows[r].above,
                             (size_t)(LANES - r) * step + done, size, step);
    return true;
}
#endif

void tp_png_unfilter_rows(uint8_t *to, const uint8_t *lines, const uint8_t *above, int rows,
                          size_t size, size_t step)
{
    wave_row list[LANES];
    for (int r = 0; r < rows; r++, above = to, to += size, lines += size + 1)
        list[r] = (wave_row){lines[0], to, lines + 1, above};
#ifdef __x86_64__
    if (unfilter_as_wave(list, rows, size, step))
        return;
#endif
    for (int r = 0; r < rows; r++)
        tp_png_unfilter_row(list[r].filter, list[r].to, list[r].from, list[r].above, size, step);
}
