#include "base/samples.h"

#include "base/bytes.h"

#include <math.h>

const char *tp_depth_name(tp_depth depth)
{
    static const char *const names[] = {"",   "8",   "16",  "s16", "f32", "s8",
                                        "32", "s32", "f16", "f64", "64",  "s64"};
    return names[depth];
}

enum {
    HALF_SIGN = 0x8000,

    HALF_NAN = 0x7e00
};

static uint64_t to_half(double value)
{
    if (isnan(value))
        return HALF_NAN;
    double size = fmin(fabs(value), 0x1p16);
    int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    /* Rounding up to the next power of two carries into the exponent. */
    int bits = ((exponent + 14) << 10) + (int)rint(ldexp(size, 10 - exponent));
    return (uint64_t)bits | (signbit(value) ? HALF_SIGN : 0);
}

static double from_half(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                                 : ldexp(exponent ? fraction + 1024 : 2 * fraction, exponent - 25);
    return bits & HALF_SIGN ? -size : size;
}

bool tp_is_sample(double value, tp_depth depth)
{
    if (depth == TP_DEPTH_F16)
        return !isfinite(value) || from_half(to_half(value)) == value;
    if (tp_is_float(depth))
        return !isfinite(value) || isfinite(tp_sample_value(tp_sample_bits(value, depth), depth));
    double top = tp_full_scale(depth);
    return value == floor(value) && value >= (tp_is_signed_integer(depth) ? -top - 1 : 0) &&
           value <= top;
}

typedef union word {
    uint64_t bits;
    uint32_t single_bits;
    double real;
    float single;
} word;

uint64_t tp_sample_bits(double value, tp_depth depth)
{
    if (depth == TP_DEPTH_F16)
        return to_half(value);
    if (depth == TP_DEPTH_F32)
        return (word){.single = (float)value}.single_bits;
    if (depth == TP_DEPTH_F64)
        return (word){.real = value}.bits;
    if (tp_is_signed_integer(depth))
        return value >= 0x1p63 ? INT64_MAX : (uint64_t)(int64_t)value;
    return value >= 0x1p64 ? UINT64_MAX : (uint64_t)value;
}

double tp_sample_value(uint64_t bits, tp_depth depth)
{
    if (depth == TP_DEPTH_F16)
        return from_half(bits);
    if (depth == TP_DEPTH_F32)
        return (word){.single_bits = (uint32_t)bits}.single;
    if (depth == TP_DEPTH_F64)
        return (word){.bits = bits}.real;
    uint64_t sign = (uint64_t)1 << (8 * tp_sample_bytes(depth) - 1);
    return tp_is_signed_integer(depth) ? (double)(int64_t)((bits ^ sign) - sign) : (double)bits;
}

double tp_extended_sample_at(const uint8_t *samples, size_t index, tp_depth depth)
{
    size_t bytes = tp_sample_bytes(depth);
    return tp_sample_value(tp_get(samples + bytes * index, (int)bytes, TP_LITTLE_ENDIAN), depth);
}
