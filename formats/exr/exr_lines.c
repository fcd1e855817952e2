/* Turns a line of OpenEXR, which has a plane for each channel, into pixels and back. */
#include "base/simd.h"
#include "formats/exr/exr.h"

#include <math.h>

/* A plane of floats may follow an odd number of halves. */
typedef uint16_t half __attribute__((aligned(1), may_alias));
typedef uint32_t word __attribute__((aligned(1), may_alias));

typedef union number {
    uint32_t bits;
    float real;
} number;

#define SMALLEST_NORMAL 0x1p-14F

enum {
    HALF_INFINITY = 0x7c00,
    DROPPED_BITS = 13,
    BIAS_CHANGE = (127 - 15) << 23
};

TP_SPECIALISED uint16_t little_half(uint16_t bits)
{
    return TP_LITTLE_ENDIAN ? bits : __builtin_bswap16(bits);
}

TP_SPECIALISED uint32_t little_word(uint32_t bits)
{
    return TP_LITTLE_ENDIAN ? bits : __builtin_bswap32(bits);
}

/* Unlike a processor's instructions, these two bring every NaN back with the same bits. */
TP_SPECIALISED uint32_t widen(uint32_t bits)
{
    uint32_t size = bits & 0x7fff, normal = (size << DROPPED_BITS) + BIAS_CHANGE;
    uint32_t small = (number){.real = (float)(int32_t)size * 0x1p-24F}.bits;
    uint32_t is_small = -(uint32_t)(size < 0x400);
    normal += size >= HALF_INFINITY ? BIAS_CHANGE : 0;
    return (bits & 0x8000) << 16 | (small & is_small) | (normal & ~is_small);
}

TP_SPECIALISED uint16_t narrow(uint32_t bits)
{
    uint32_t size = bits & 0x7fffffff, kept = size >> DROPPED_BITS;
    uint32_t normal = (size - BIAS_CHANGE + 0xfff + (kept & 1)) >> DROPPED_BITS;
    /* The last bit of 0.5 is worth as much as that of a small half, so the sum rounds it. */
    uint32_t small =
        (number){.real = (number){size}.real + 0.5F}.bits - (number){.real = 0.5F}.bits;
    uint32_t is_small = -(uint32_t)(size < (number){.real = SMALLEST_NORMAL}.bits);
    uint32_t nan = HALF_INFINITY | TP_MAX(kept & 0x3ff, 1);
    normal = size > 0x7f800000 ? nan : TP_MIN(normal, HALF_INFINITY);
    return (uint16_t)((bits >> 16 & 0x8000) | (small & is_small) | (normal & ~is_small));
}

TP_SPECIALISED bool to_floats(tp_exr_type type, const uint8_t *plane, size_t width, float *floats)
{
    word *to = (word *)floats;
    bool exact = true;
    for (size_t x = 0; type == TP_EXR_HALF && x < width; x++)
        to[x] = widen(little_half(((const half *)plane)[x]));
    for (size_t x = 0; type == TP_EXR_FLOAT && x < width; x++)
        to[x] = little_word(((const word *)plane)[x]);
    for (size_t x = 0; type == TP_EXR_UINT && x < width; x++) {
        uint32_t whole = little_word(((const word *)plane)[x]);
        floats[x] = (float)whole;
        exact &= (double)floats[x] == whole;
    }
    return exact;
}

TP_SPECIALISED void from_floats(tp_exr_type type, const float *floats, size_t width, uint8_t *plane)
{
    const word *from = (const word *)floats;
    for (size_t x = 0; type == TP_EXR_HALF && x < width; x++)
        ((half *)plane)[x] = little_half(narrow(from[x]));
    for (size_t x = 0; type == TP_EXR_FLOAT && x < width; x++)
        ((word *)plane)[x] = little_word(from[x]);
    for (size_t x = 0; type == TP_EXR_UINT && x < width; x++)
        ((word *)plane)[x] = little_word((uint32_t)fmin(fmax(rintf(floats[x]), 0), UINT32_MAX));
}

TP_SPECIALISED void weave_halves(const tp_exr_image *image, const uint8_t *line, size_t width,
                                 size_t count, half *restrict to)
{
    for (size_t x = 0; x < width; x++) {
        for (size_t c = 0; c < count; c++)
            to[count * x + c] =
                little_half(((const half *)(line + image->channels[c].offset * width))[x]);
    }
}

TP_SPECIALISED void weave_floats(const word *from, size_t width, size_t count, word *restrict to)
{
    for (size_t x = 0; x < width; x++) {
        for (size_t c = 0; c < count; c++)
            to[count * x + c] = from[width * c + x];
    }
}

/* Where alpha is 0, the colour stays as it is. */
TP_SPECIALISED void straighten(float *floats, size_t width, size_t colours)
{
    const float *alpha = floats + width * colours;
    for (size_t c = 0; c < colours; c++) {
        for (size_t x = 0; x < width; x++)
            floats[width * c + x] /= alpha[x] + (float)(alpha[x] == 0);
    }
}

/* The usual counts are spelled out, so that their loops are vectorised. */
TP_SPECIALISED bool unpack(const tp_exr_image *image, const uint8_t *line, size_t width,
                           float *floats, uint8_t *pixels)
{
    size_t count = (size_t)image->count;
    if (image->layout.depth == TP_DEPTH_F16) {
        count == 3   ? weave_halves(image, line, width, 3, (half *)pixels)
        : count == 4 ? weave_halves(image, line, width, 4, (half *)pixels)
                     : weave_halves(image, line, width, count, (half *)pixels);
        return true;
    }
    bool exact = true;
    for (size_t c = 0; c < count; c++) {
        const tp_exr_channel *channel = &image->channels[c];
        exact &=
            to_floats(channel->type, line + channel->offset * width, width, floats + width * c);
    }
    if (image->straightens)
        straighten(floats, width, (size_t)image->layout.channels - 1);
    count == 3   ? weave_floats((word *)floats, width, 3, (word *)pixels)
    : count == 4 ? weave_floats((word *)floats, width, 4, (word *)pixels)
                 : weave_floats((word *)floats, width, count, (word *)pixels);
    return exact;
}

TP_AVX2 static bool unpack_avx2(const tp_exr_image *image, const uint8_t *line, size_t width,
                                float *floats, uint8_t *pixels)
{
    return unpack(image, line, width, floats, pixels);
}

bool tp_exr_unpack(const tp_exr_image *image, const uint8_t *line, size_t width, float *floats,
                   uint8_t *pixels)
{
    return TP_HAS_AVX2 ? unpack_avx2(image, line, width, floats, pixels)
                       : unpack(image, line, width, floats, pixels);
}

void tp_exr_pack(const tp_exr_image *image, const uint8_t *pixels, float *floats, uint8_t *line)
{
    size_t width = (size_t)image->layout.width, count = (size_t)image->count;
    size_t colours = image->straightens ? (size_t)image->layout.channels - 1 : 0;
    bool halves = image->layout.depth == TP_DEPTH_F16;
    /* Backwards, so that alpha is there before the colours. */
    for (size_t c = count; c-- > 0;) {
        uint8_t *plane = line + image->channels[c].offset * width;
        float *values = floats + width * c;
        if (halves && !colours) {
            for (size_t x = 0; x < width; x++)
                ((half *)plane)[x] = little_half(((const half *)pixels)[count * x + c]);
            continue;
        }
        for (size_t x = 0; x < width; x++)
            ((word *)values)[x] = halves ? widen(((const half *)pixels)[count * x + c])
                                         : ((const word *)pixels)[count * x + c];
        for (size_t x = 0; c < colours && x < width; x++)
            values[x] *= floats[width * colours + x];
        from_floats(image->channels[c].type, values, width, plane);
    }
}
