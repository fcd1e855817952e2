/* Building up the numbers of a conversion. */
#ifndef TP_FORMATS_COLOUR_NUMBERS_H
#define TP_FORMATS_COLOUR_NUMBERS_H

#include "base/conversion.h"

#include <math.h>
#include <stdlib.h>

/* Makes room for more, and sets *index to their place. The pointer lasts until the next call. */
static inline float *tp_append_numbers(tp_conversion *conversion, size_t count, float *index,
                                       tp_error *error)
{
    const size_t most = 1 << 24; /* a float holds every index below this */
    size_t start = TP_MAX(conversion->count, sizeof(tp_conversion_head) / sizeof(float));
    if (start + count > most) {
        tp_fail(error, "the tables of the colour profiles are over the limit of 64 MiB");
        return NULL;
    }
    float *numbers = realloc(conversion->numbers, (start + count) * sizeof *numbers);
    if (!numbers) {
        tp_no_memory(error);
        return NULL;
    }
    conversion->numbers = numbers;
    conversion->count = start + count;
    *index = (float)start;
    return numbers + start;
}

/* Whatever a profile holds, no kernel gets NaN or infinity from it. */
static inline float tp_finite_number(double value)
{
    const double most = 1e20;
    return isnan(value) ? 0 : (float)TP_CLAMP(value, -most, most);
}

/* The input that entry `i` of a curve is for. */
static inline double tp_curve_input(int i)
{
    return i ? ldexp(1 + (double)(i % TP_CURVE_STEPS) / TP_CURVE_STEPS,
                     TP_CURVE_LEAST_EXPONENT + i / TP_CURVE_STEPS)
             : 0;
}

#endif
