#include "formats/png/png_filter.h"

#include "base/bytes.h"
#include "base/simd.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* The specification's three distances come down to where 3 * corner - left - up lies against the
 * lesser and the greater of left and up, which takes fewer steps. */
TP_SPECIALISED uint8_t paeth(uint8_t left, uint8_t up, uint8_t corner)
{
    int16_t low = TP_MIN(left, up), high = TP_MAX(left, up);
    int16_t mark = (int16_t)(3 * corner - left - up);
    int16_t choice = (int16_t)(mark < high ? corner : low);
    return (uint8_t)(mark > low ? choice : high);
}

TP_SPECIALISED uint8_t predict(tp_png_filter filter, uint8_t left, uint8_t up, uint8_t corner)
{
    switch (filter) {
    case TP_PNG_SUB:
        return left;
    case TP_PNG_UP:
        return up;
    case TP_PNG_AVERAGE:
        return (uint8_t)((left + up) / 2);
    case TP_PNG_PAETH:
        return paeth(left, up, corner);
    default:
        return 0;
    }
}

/* Filtering subtracts a prediction from `from`; unfiltering adds one made from `to`. */
TP_SPECIALISED void apply(tp_png_filter filter, bool undo, uint8_t *restrict to,
                          const uint8_t *restrict from, const uint8_t *restrict above, size_t size,
                          size_t step)
{
    const uint8_t *row = undo ? to : from;
    int sign = undo ? 1 : -1;
    for (size_t i = 0; i < step; i++)
        to[i] = (uint8_t)(from[i] + sign * predict(filter, 0, above[i], 0));
    for (size_t i = step; i < size; i++)
        to[i] =
            (uint8_t)(from[i] + sign * predict(filter, row[i - step], above[i], above[i - step]));
}

/* One loop for each filter, which the compiler vectorises unless a byte depends on the last. */
TP_SPECIALISED void apply_any(tp_png_filter filter, bool undo, uint8_t *restrict to,
                              const uint8_t *restrict from, const uint8_t *restrict above,
                              size_t size, size_t step)
{
    if (filter == TP_PNG_SUB)
        apply(TP_PNG_SUB, undo, to, from, above, size, step);
    else if (filter == TP_PNG_UP)
        apply(TP_PNG_UP, undo, to, from, above, size, step);
    else if (filter == TP_PNG_AVERAGE)
        apply(TP_PNG_AVERAGE, undo, to, from, above, size, step);
    else if (filter == TP_PNG_PAETH)
        apply(TP_PNG_PAETH, undo, to, from, above, size, step);
    else
        memcpy(to, from, size);
}

void tp_png_filter_row_plain(tp_png_filter filter, uint8_t *restrict to,
                             const uint8_t *restrict from, const uint8_t *restrict above,
                             size_t size, size_t step)
{
    apply_any(filter, false, to, from, above, size, step);
}

void tp_png_unfilter_row_plain(tp_png_filter filter, uint8_t *restrict to,
                               const uint8_t *restrict from, const uint8_t *restrict above,
                               size_t size, size_t step)
{
    if (step == 1) /* lets the last byte stay in a register */
        apply_any(filter, true, to, from, above, size, 1);
    else
        apply_any(filter, true, to, from, above, size, step);
}

/* The sum of the filtered bytes' magnitudes, over a sample of the row. */
TP_SPECIALISED size_t roughness(tp_png_filter filter, const uint8_t *row, const uint8_t *above,
                                size_t size, size_t step)
{
    const size_t run = 128, period = 8 * run;
    size_t total = 0;
    size_t stride = size > 2 * period ? period : run;
    for (size_t start = step; start < size; start += stride) {
        size_t end = TP_MIN(start + run, size);
        uint16_t sum = 0;
        for (size_t i = start; i < end; i++) {
            uint8_t rest = row[i] - predict(filter, row[i - step], above[i], above[i - step]);
            uint8_t negated = (uint8_t)-rest;
            sum += TP_MIN(rest, negated);
        }
        total += sum;
    }
    return total;
}

TP_SPECIALISED tp_png_filter choose(const uint8_t *row, const uint8_t *above, size_t size,
                                    size_t step)
{
    const size_t scores[TP_PNG_FILTERS] = {
        roughness(TP_PNG_NONE, row, above, size, step),
        roughness(TP_PNG_SUB, row, above, size, step),
        roughness(TP_PNG_UP, row, above, size, step),
        roughness(TP_PNG_AVERAGE, row, above, size, step),
        roughness(TP_PNG_PAETH, row, above, size, step),
    };
    tp_png_filter best = TP_PNG_NONE;
    for (tp_png_filter filter = TP_PNG_SUB; filter < TP_PNG_FILTERS; filter++) {
        if (scores[filter] < scores[best])
            best = filter;
    }
    return best;
}

void tp_png_unfilter_part(tp_png_filter filter, uint8_t *restrict to, const uint8_t *restrict from,
                          const uint8_t *restrict above, size_t first, size_t end, size_t step)
{
    size_t i = first;
    for (; i < step; i++)
        to[i] = from[i] + predict(filter, 0, above[i], 0);
    for (; i < end; i++)
        to[i] = from[i] + predict(filter, to[i - step], above[i], above[i - step]);
}

#ifdef __x86_64__

TP_AVX2 static void filter_avx2(tp_png_filter filter, uint8_t *restrict to,
                                const uint8_t *restrict from, const uint8_t *restrict above,
                                size_t size, size_t step)
{
    apply_any(filter, false, to, from, above, size, step);
}

TP_AVX2 static tp_png_filter choose_avx2(const uint8_t *row, const uint8_t *above, size_t size,
                                         size_t step)
{
    return choose(row, above, size, step);
}

TP_AVX2 TP_SPECIALISED __m128i load_widened(const uint8_t *bytes)
{
    return _mm_cvtepu8_epi16(_mm_loadl_epi64((const __m128i *)bytes));
}

/* A pixel depends on the one before it, so the vector runs across a pixel's bytes, one in each
 * 16-bit lane. Spare lanes write junk that the next pixel overwrites. */
TP_AVX2 TP_SPECIALISED void unfilter_pixels(tp_png_filter filter, uint8_t *to, const uint8_t *from,
                                            const uint8_t *above, size_t size, size_t step)
{
    const size_t lanes = 8;
    __m128i left = _mm_setzero_si128(), corner = left;
    size_t i = 0;
    for (; i + lanes <= size; i += step) {
        __m128i up = load_widened(above + i), guess = left;
        if (filter == TP_PNG_AVERAGE)
            guess = _mm_srli_epi16(_mm_add_epi16(left, up), 1);
        if (filter == TP_PNG_PAETH) {
            __m128i known = _mm_add_epi16(_mm_add_epi16(corner, corner), _mm_sub_epi16(corner, up));
            __asm__("" : "+x"(known)); /* keeps `left` out of the sum until its last step */
            __m128i mark = _mm_sub_epi16(known, left);
            __m128i low = _mm_min_epi16(left, up), high = _mm_max_epi16(left, up);
            guess = _mm_blendv_epi8(low, corner, _mm_cmpgt_epi16(high, mark));
            guess = _mm_blendv_epi8(high, guess, _mm_cmpgt_epi16(mark, low));
        }
        left = _mm_add_epi8(guess, load_widened(from + i)); /* the lanes' high bytes stay 0 */
        corner = up;
        _mm_storel_epi64((__m128i *)(to + i), _mm_packus_epi16(left, left));
    }
    tp_png_unfilter_part(filter, to, from, above, i, size, step);
}

TP_AVX2 static void unfilter_avx2(tp_png_filter filter, uint8_t *restrict to,
                                  const uint8_t *restrict from, const uint8_t *restrict above,
                                  size_t size, size_t step)
{
    if (size < 16 || filter == TP_PNG_NONE || filter == TP_PNG_UP)
        tp_png_unfilter_row_plain(filter, to, from, above, size, step);
    else if (filter == TP_PNG_SUB)
        unfilter_pixels(TP_PNG_SUB, to, from, above, size, step);
    else if (filter == TP_PNG_AVERAGE)
        unfilter_pixels(TP_PNG_AVERAGE, to, from, above, size, step);
    else
        unfilter_pixels(TP_PNG_PAETH, to, from, above, size, step);
}

#define BEST(avx2, plain, ...) (TP_HAS_AVX2 ? avx2(__VA_ARGS__) : plain(__VA_ARGS__))
#else
#define BEST(avx2, plain, ...) plain(__VA_ARGS__)
#endif

void tp_png_filter_row(tp_png_filter filter, uint8_t *restrict to, const uint8_t *restrict from,
                       const uint8_t *restrict above, size_t size, size_t step)
{
    BEST(filter_avx2, tp_png_filter_row_plain, filter, to, from, above, size, step);
}

void tp_png_unfilter_row(tp_png_filter filter, uint8_t *restrict to, const uint8_t *restrict from,
                         const uint8_t *restrict above, size_t size, size_t step)
{
    BEST(unfilter_avx2, tp_png_unfilter_row_plain, filter, to, from, above, size, step);
}

tp_png_filter tp_png_choose_filter(const uint8_t *row, const uint8_t *above, size_t size,
                                   size_t step)
{
    return BEST(choose_avx2, choose, row, above, size, step);
}

void tp_png_swap(uint8_t *restrict to, const uint8_t *restrict from, size_t size)
{
    for (size_t i = 0; i < size; i += 2) {
        uint16_t sample;
        memcpy(&sample, from + i, sizeof sample);
        if (TP_LITTLE_ENDIAN)
            sample = (uint16_t)(sample << 8 | sample >> 8);
        memcpy(to + i, &sample, sizeof sample);
    }
}
