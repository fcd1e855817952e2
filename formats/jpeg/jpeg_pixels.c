#include "formats/jpeg/jpeg_pixels.h"

#include "base/simd.h"
#include "formats/jpeg/jpeg_idct.h"

#include <string.h>

static size_t plane_bytes(const tp_jpeg_plane *plane)
{
    return plane->stride * (size_t)(2 * plane->mcu_rows + plane->spacing[0]);
}

static tp_jpeg_plane plane_of(const tp_jpeg_scan *scan, const int blocks[2], int factor)
{
    tp_jpeg_plane plane = {.side = TP_BLOCK_SIDE / factor};
    int *spacing = plane.spacing;
    for (int axis = 0; axis < 2; axis++)
        spacing[axis] = scan->mcu[axis] / TP_BLOCK_SIDE / blocks[axis];
    /* A subsampled component is reduced less, where that spares upsampling along both axes. */
    for (; plane.side < TP_BLOCK_SIDE && spacing[0] % 2 == 0 && spacing[1] % 2 == 0;
         plane.side *= 2) {
        spacing[0] /= 2;
        spacing[1] /= 2;
    }
    plane.size[0] = TP_DIV_UP(scan->width, factor * spacing[0]);
    plane.size[1] = TP_DIV_UP(scan->height, factor * spacing[1]);
    plane.interpolates = factor < TP_BLOCK_SIDE && spacing[1] <= 2 &&
                         (spacing[0] == 2 ? plane.size[0] > 2 : spacing[0] == 1 && spacing[1] == 2);
    plane.mcu_rows = blocks[1] * plane.side;
    plane.stride =
        (size_t)TP_DIV_UP(tp_mcus_along(scan, 0), TP_BATCH) * TP_BATCH * blocks[0] * plane.side;
    return plane;
}

tp_jpeg_planes tp_jpeg_planes_of(const tp_jpeg_scan *scan, int factor)
{
    tp_jpeg_planes planes = {.scan = scan,
                             .width = TP_DIV_UP(scan->width, factor),
                             .height = TP_DIV_UP(scan->height, factor),
                             .mcu_rows = scan->mcu[1] / factor,
                             .bytes = 0};
    for (int c = 0; c < scan->component_count; c++) {
        tp_jpeg_plane plane = plane_of(scan, scan->components[c].blocks, factor);
        planes.context |= plane.interpolates && plane.spacing[1] == 2;
        planes.bytes += plane_bytes(&plane);
        planes.each[c] = plane;
    }
    return planes;
}

void tp_jpeg_planes_place(tp_jpeg_planes *planes, uint8_t *memory)
{
    for (int c = 0; c < planes->scan->component_count; c++) {
        tp_jpeg_plane *plane = &planes->each[c];
        plane->samples = memory;
        plane->upsampled = memory + plane->stride * 2 * (size_t)plane->mcu_rows;
        memory += plane_bytes(plane);
    }
}

/* A pixel has three parts of the nearer sample and one of the further, along each axis. */
typedef struct row_pair {
    const uint8_t *near, *far;
    uint16_t halves[2]; /* what rounds the even and the odd pixels, in sixteenths */
} row_pair;

TP_SPECIALISED uint8_t blend(row_pair rows, int near, int far, int parity)
{
    return (uint8_t)((uint16_t)(3 * (3 * rows.near[near] + rows.far[near]) + 3 * rows.near[far] +
                                rows.far[far] + rows.halves[parity]) >>
                     4);
}

TP_SPECIALISED const uint8_t *upsample(const tp_jpeg_plane *plane, int y)
{
    int row = y / plane->spacing[1], count = plane->size[0], across = plane->spacing[0];
    row_pair rows = {tp_jpeg_plane_row(plane, row), tp_jpeg_plane_row(plane, row), {4, 8}};
    uint8_t *restrict out = plane->upsampled;
    if (!plane->interpolates) {
        for (int x = 0; across > 1 && x < count; x++) {
            for (int i = 0; i < across; i++)
                out[across * x + i] = rows.near[x];
        }
        return across > 1 ? out : rows.near;
    }
    if (plane->spacing[1] == 2)
        rows.far =
            tp_jpeg_plane_row(plane, TP_CLAMP(row + (y % 2 ? 1 : -1), 0, plane->size[1] - 1));
    if (across == 1) {
        for (int x = 0; x < count; x++)
            out[x] = blend(rows, x, x, y % 2);
        return out;
    }
    if (plane->spacing[1] == 2)
        rows = (row_pair){rows.near, rows.far, {8, 7}};
    out[0] = blend(rows, 0, 0, 0);
    for (int x = 0; x < count - 1; x++) {
        out[2 * x + 1] = blend(rows, x, x + 1, 1);
        out[2 * x + 2] = blend(rows, x + 1, x, 0);
    }
    out[2 * count - 1] = blend(rows, count - 1, count - 1, 1);
    return out;
}

TP_SPECIALISED uint8_t saturate(int16_t value)
{
    value = TP_MIN(value, UINT8_MAX);
    return (uint8_t)TP_MAX(value, 0);
}

/* JFIF's factors have 16 bits of fraction. Each is a whole number and one of these, which fit a
 * lane of 16 bits. */
enum {
    RED_IN_RED = 26345,
    BLUE_IN_GREEN = -22554,
    RED_IN_GREEN = 18734,
    BLUE_IN_BLUE = -14942,
    HALF = 1 << 15
};

static void convert(const uint8_t *const rows[3], int first, int width, uint8_t *restrict pixels)
{
    const uint8_t *lumas = rows[0], *blues = rows[1], *reds = rows[2];
    for (int x = first; x < width; x++) {
        int16_t luma = lumas[x], blue = blues[x] - 128, red = reds[x] - 128;
        pixels[3 * x] = saturate(luma + red + ((red * RED_IN_RED + HALF) >> 16));
        pixels[3 * x + 1] =
            saturate(luma - red + ((blue * BLUE_IN_GREEN + red * RED_IN_GREEN + HALF) >> 16));
        pixels[3 * x + 2] = saturate(luma + 2 * blue + ((blue * BLUE_IN_BLUE + HALF) >> 16));
    }
}

#ifdef __x86_64__

#include <immintrin.h>

TP_AVX2 TP_SPECIALISED __m256i widen(const uint8_t *samples, int16_t less)
{
    return _mm256_sub_epi16(_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)samples)),
                            _mm256_set1_epi16(less));
}

/* Converts 16 pixels at a time, and returns how many it has done. Each half of a vector makes 8, as
 * 16 bytes and 8 more. */
TP_AVX2 static int convert_avx2(const uint8_t *const rows[3], int width, uint8_t *pixels)
{
#define TWICE(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)
    const __m256i red_green[2] = {TWICE(0, 8, -1, 1, 9, -1, 2, 10, -1, 3, 11, -1, 4, 12, -1, 5),
                                  TWICE(13, -1, 6, 14, -1, 7, 15, -1, 0, 0, 0, 0, 0, 0, 0, 0)};
    const __m256i blues[2] = {TWICE(-1, -1, 0, -1, -1, 1, -1, -1, 2, -1, -1, 3, -1, -1, 4, -1),
                              TWICE(-1, 5, -1, -1, 6, -1, -1, 7, 0, 0, 0, 0, 0, 0, 0, 0)};
    const __m256i in_green = _mm256_set1_epi32(RED_IN_GREEN * 65536 + (uint16_t)BLUE_IN_GREEN);
    const uint8_t *lumas = rows[0], *cbs = rows[1], *crs = rows[2];
    int x = 0;
    for (; x + 16 <= width; x += 16, pixels += 48) {
        __m256i luma = widen(lumas + x, 0), cb = widen(cbs + x, 128), cr = widen(crs + x, 128);
        __m256i sums[2] = {_mm256_unpacklo_epi16(cb, cr), _mm256_unpackhi_epi16(cb, cr)}, made[2];
        for (int i = 0; i < 2; i++)
            sums[i] = _mm256_srai_epi32(
                _mm256_add_epi32(_mm256_madd_epi16(sums[i], in_green), _mm256_set1_epi32(HALF)),
                16);
        __m256i green =
            _mm256_add_epi16(_mm256_sub_epi16(luma, cr), _mm256_packs_epi32(sums[0], sums[1]));
        /* This product has 15 bits of fraction. Halving the odd factor changes no result. */
        __m256i red = _mm256_add_epi16(_mm256_add_epi16(luma, cr),
                                       _mm256_mulhrs_epi16(cr, _mm256_set1_epi16(RED_IN_RED / 2)));
        __m256i blue =
            _mm256_add_epi16(_mm256_add_epi16(luma, _mm256_add_epi16(cb, cb)),
                             _mm256_mulhrs_epi16(cb, _mm256_set1_epi16(BLUE_IN_BLUE / 2)));
        for (int i = 0; i < 2; i++)
            made[i] =
                _mm256_or_si256(_mm256_shuffle_epi8(_mm256_packus_epi16(red, green), red_green[i]),
                                _mm256_shuffle_epi8(_mm256_packus_epi16(blue, blue), blues[i]));
        _mm256_storeu2_m128i((__m128i *)(pixels + 24), (__m128i *)pixels, made[0]);
        _mm_storel_epi64((__m128i *)(pixels + 16), _mm256_castsi256_si128(made[1]));
        _mm_storel_epi64((__m128i *)(pixels + 40), _mm256_extracti128_si256(made[1], 1));
    }
    return x;
}

#else
#define convert_avx2(rows, width, pixels) 0
#endif

TP_SPECIALISED void make_pixels(const tp_jpeg_planes *planes, int y, bool has_avx2,
                                uint8_t *restrict pixels)
{
    const uint8_t *rows[3];
    int width = planes->width;
    for (int c = 0; c < 3; c++)
        rows[c] = upsample(&planes->each[c], y);
    if (planes->scan->is_ycbcr) {
        convert(rows, has_avx2 ? convert_avx2(rows, width, pixels) : 0, width, pixels);
        return;
    }
    for (int x = 0; x < width; x++) {
        for (int c = 0; c < 3; c++)
            pixels[3 * x + c] = rows[c][x];
    }
}

TP_AVX2 static void make_pixels_avx2(const tp_jpeg_planes *planes, int y, uint8_t *pixels)
{
    make_pixels(planes, y, true, pixels);
}

void tp_jpeg_make_pixels(const tp_jpeg_planes *planes, int y, uint8_t *pixels)
{
    if (planes->scan->component_count == 1)
        memcpy(pixels, tp_jpeg_plane_row(planes->each, y), (size_t)planes->width);
    else if (TP_HAS_AVX2)
        make_pixels_avx2(planes, y, pixels);
    else
        make_pixels(planes, y, false, pixels);
}
