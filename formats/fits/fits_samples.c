/* Between a file's samples and ours. Each loop is compiled for one size, so it is vectorised. */
#include "base/simd.h"
#include "formats/fits/fits.h"

#include <math.h>

double tp_fits_zero_of(tp_depth depth)
{
    if (depth == TP_DEPTH_S8)
        return INT8_MIN;
    bool is_own = depth == TP_DEPTH_U8 || tp_is_float(depth) || tp_is_signed_integer(depth);
    return is_own ? 0 : ldexp(1, 8 * (int)tp_sample_bytes(depth) - 1);
}

#define COPY(type, reversed)                                                                       \
    for (size_t i = 0; i < count; i++) {                                                           \
        type v;                                                                                    \
        memcpy(&v, from + sizeof v * from_step * i, sizeof v);                                     \
        v = (type)((reverses ? (reversed) : v) ^ (type)flip);                                      \
        memcpy(to + sizeof v * to_step * i, &v, sizeof v);                                         \
    }

TP_SPECIALISED void copy(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step,
                         size_t count, size_t bytes, bool reverses, uint64_t flip)
{
    if (bytes == 1)
        COPY(uint8_t, v)
    else if (bytes == 2)
        COPY(uint16_t, __builtin_bswap16(v))
    else if (bytes == 4)
        COPY(uint32_t, __builtin_bswap32(v))
    else
        COPY(uint64_t, __builtin_bswap64(v))
}

TP_AVX2 static void reverse_with_avx2(uint8_t *to, const uint8_t *from, size_t count, size_t bytes,
                                      uint64_t flip)
{
    copy(to, 1, from, 1, count, bytes, true, flip);
}

void tp_fits_copy(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step, size_t count,
                  size_t bytes, bool reverses, uint64_t flip)
{
    if (to_step != 1 || from_step != 1)
        copy(to, to_step, from, from_step, count, bytes, reverses, flip);
    else if (!reverses)
        copy(to, 1, from, 1, count, bytes, false, flip);
    else if (TP_HAS_AVX2)
        reverse_with_avx2(to, from, count, bytes, flip);
    else
        copy(to, 1, from, 1, count, bytes, true, flip);
}

/* The product is a statement of its own, so that no compiler fuses it with the sum. */
#define SCALE(type)                                                                                \
    for (size_t i = 0; i < count; i++) {                                                           \
        type stored;                                                                               \
        memcpy(&stored, from + sizeof stored * i, sizeof stored);                                  \
        double value = (double)stored * scale;                                                     \
        value += zero;                                                                             \
        value = has_blank && stored == (type)blank ? NAN : value;                                  \
        if (is_double)                                                                             \
            memcpy(to + 8 * to_step * i, &value, 8);                                               \
        else                                                                                       \
            memcpy(to + 4 * to_step * i, &(float){(float)value}, 4);                               \
    }

TP_SPECIALISED void scale_all(const tp_fits_image *image, uint8_t *to, bool is_double,
                              size_t to_step, const uint8_t *from, size_t count, bool has_blank)
{
    const double scale = image->scale, zero = image->zero;
    const int64_t blank = image->blank;
    if (image->bitpix == 8)
        SCALE(uint8_t)
    else if (image->bitpix == 16)
        SCALE(int16_t)
    else if (image->bitpix == 32)
        SCALE(int32_t)
    else if (image->bitpix == 64)
        SCALE(int64_t)
    else if (image->bitpix == -32)
        SCALE(float)
    else
        SCALE(double)
}

/* Adding 2^63 to a double would round small values away. */
static void widen_unsigned(const tp_fits_image *image, uint8_t *to, bool is_double, size_t to_step,
                           const uint8_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t stored;
        memcpy(&stored, from + 8 * i, 8);
        double value = image->has_blank && stored == image->blank
                           ? NAN
                           : (double)((uint64_t)stored ^ (uint64_t)1 << 63);
        if (is_double)
            memcpy(to + 8 * to_step * i, &value, 8);
        else
            memcpy(to + 4 * to_step * i, &(float){(float)value}, 4);
    }
}

void tp_fits_to_physical(const tp_fits_image *image, uint8_t *to, tp_depth depth, size_t to_step,
                         const uint8_t *from, size_t count)
{
    bool is_double = depth == TP_DEPTH_F64;
    if (image->bitpix == 64 && image->scale == 1 && image->zero == tp_fits_zero_of(TP_DEPTH_U64))
        widen_unsigned(image, to, is_double, to_step, from, count);
    else if (!is_double && to_step == 1 && !image->has_blank)
        scale_all(image, to, false, 1, from, count, false);
    else
        scale_all(image, to, is_double, to_step, from, count, image->has_blank);
}
