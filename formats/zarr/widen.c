#include "formats/zarr/widen.h"

#include <float.h>
#include <math.h>

double tp_widened(const tp_widening *widening, double value)
{
    if (widening->from == TP_DEPTH_U8)
        return value != 0 ? widening->gain : 0;
    if (widening->from == TP_DEPTH_S8)
        return fmax(round(value * widening->gain), INT16_MIN);
    float result = (float)(value * widening->gain);
    if (!widening->has_nodata)
        return result;
    float nodata = (float)(widening->nodata * widening->gain);
    if (isinf(nodata) && isfinite(widening->nodata))
        nodata = copysignf(FLT_MAX, nodata);
    if (value == widening->nodata)
        return nodata;
    return result != nodata ? result : result == 0 ? FLT_MIN : nextafterf(result, 0);
}

#define WIDEN_EACH(type, result)                                                                   \
    for (size_t i = 0; i < count; i++) {                                                           \
        type value;                                                                                \
        memcpy(&value, from + i * sizeof value, sizeof value);                                     \
        memcpy(to + i * step * sizeof(result), &(result), sizeof(result));                         \
    }

void tp_widen(const tp_widening *widening, const uint8_t *from, size_t count, uint8_t *to,
              size_t step)
{
    const double gain = widening->gain;
    switch (widening->has_nodata ? TP_DEPTH_SAME : widening->from) {
    case TP_DEPTH_U8:
        WIDEN_EACH(uint8_t, (uint8_t){value ? (uint8_t)gain : 0})
        break;
    case TP_DEPTH_U32:
        WIDEN_EACH(uint32_t, (float){(float)(value * gain)})
        break;
    case TP_DEPTH_S32:
        WIDEN_EACH(int32_t, (float){(float)(value * gain)})
        break;
    case TP_DEPTH_F64:
        WIDEN_EACH(double, (float){(float)value})
        break;
    default:
        for (size_t i = 0; i < count; i++)
            tp_set_sample(to, i * step, tp_basic_depth(widening->from),
                          tp_widened(widening, tp_sample_at(from, i, widening->from)));
    }
}
