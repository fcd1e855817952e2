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
    tp_jpeg_planes planes = {scan, TP_DIV_UP(scan->width, factor), TP_DIV_UP(scan->height, factor),
                             .mcu_rows = scan->mcu[1] / factor};
    for (int c = 0; c < scan->component_count; c++) {
        planes.each[c] = plane_of(scan, scan->components[c].blocks, factor);
        planes.context |= planes.each[c].interpolates && planes.each[c].spacing[1] == 2;
        planes.bytes += plane_bytes(&planes.each[c]);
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

/* Multiplies by `weight` / 2^16 and rounds to nearest, in steps that fit lanes of 16 bits. */
TP_SPECIALISED int16_t scale(int16_t value, int16_t weight)
{
    return (int16_t)((int16_t)((int16_t)(2 * value) * weight >> 16) + 1) >> 1;
}

/* JFIF's factors have 16 bits of fraction, and are split here into a whole number and the rest. */
TP_SPECIALISED void convert(const uint8_t *const rows[3], int width, uint8_t *restrict pixels)
{
    const uint8_t *lumas = rows[0], *blues = rows[1], *reds = rows[2];
    for (int x = 0; x < width; x++) {
        int16_t luma = lumas[x], blue = blues[x] - 128, red = reds[x] - 128;
        int16_t green = (int16_t)((blue * -22554 + red * 18734 + 32768) >> 16);
        pixels[3 * x] = saturate(luma + red + scale(red, 26345));
        pixels[3 * x + 1] = saturate(luma - red + green);
        pixels[3 * x + 2] = saturate(luma + 2 * blue + scale(blue, -14942));
    }
}

TP_SPECIALISED void make_pixels(const tp_jpeg_planes *planes, int y, uint8_t *restrict pixels)
{
    const uint8_t *rows[3];
    for (int c = 0; c < 3; c++)
        rows[c] = upsample(&planes->each[c], y);
    if (planes->scan->is_ycbcr) {
        convert(rows, planes->width, pixels);
        return;
    }
    for (int x = 0; x < planes->width; x++) {
        for (int c = 0; c < 3; c++)
            pixels[3 * x + c] = rows[c][x];
    }
}

TP_AVX2 static void make_pixels_avx2(const tp_jpeg_planes *planes, int y, uint8_t *pixels)
{
    make_pixels(planes, y, pixels);
}

void tp_jpeg_make_pixels(const tp_jpeg_planes *planes, int y, uint8_t *pixels)
{
    if (planes->scan->component_count == 1)
        memcpy(pixels, tp_jpeg_plane_row(planes->each, y), (size_t)planes->width);
    else if (TP_HAS_AVX2)
        make_pixels_avx2(planes, y, pixels);
    else
        make_pixels(planes, y, pixels);
}
