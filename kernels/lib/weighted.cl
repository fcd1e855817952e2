// Weighted sums of pixels. Colour is premultiplied, so that hidden colour never bleeds. Where NaN
// can occur, a second half holds the weight of the samples that count. tp_weighted_floats in
// kernels/steps.c agrees on the sizes.

#define TP_SINGLE ((TP_FACTS & TP_GREY) && (TP_FACTS & TP_OPAQUE))

#if TP_SINGLE && (TP_FACTS & TP_FINITE)
typedef float tp_sum;
#elif TP_SINGLE
typedef float2 tp_sum;
#elif TP_FACTS & TP_FINITE
typedef float4 tp_sum;
#else
typedef float8 tp_sum;
#endif

#define TP_SUM_FLOATS ((int)(sizeof(tp_sum) / sizeof(float)))

TP_INLINE tp_sum tp_weigh(float4 v)
{
#if TP_SINGLE && (TP_FACTS & TP_FINITE)
    return v.x;
#elif TP_SINGLE
    return isnan(v.x) ? (float2)0.0f : (float2)(v.x, 1.0f);
#elif TP_FACTS & TP_FINITE
    return TP_FACTS & TP_OPAQUE ? v : tp_with_alpha(v * v.w, v.w);
#else
    float4 weight = tp_with_alpha(v.w, 1.0f), product = v * weight;
    return (float8)(isnan(product) ? (float4)0.0f : product,
                    isnan(product) ? (float4)0.0f : weight);
#endif
}

// `centre` is read only where NaN can occur, and stays NaN.
TP_INLINE float4 tp_unweigh(tp_stage s, tp_sum sum, float4 centre)
{
    const float least_alpha = 1e-6f;
#if TP_SINGLE && (TP_FACTS & TP_FINITE)
    return tp_with_alpha(sum, 1.0f);
#elif TP_SINGLE
    return tp_with_alpha(isnan(centre.x) ? centre.x : sum.x / sum.y, 1.0f);
#elif TP_FACTS & TP_FINITE
    if (tp_holds(s, TP_OPAQUE))
        return tp_with_alpha(sum, 1.0f);
    return tp_with_alpha(sum.w > least_alpha ? sum / sum.w : 0.0f, sum.w);
#else
    float4 mean = sum.hi != 0.0f ? sum.lo / sum.hi : (float4)0.0f;
    if (tp_holds(s, TP_OPAQUE))
        mean.w = 1.0f;
    return isnan(centre) ? centre : tp_with_alpha(mean.w > least_alpha ? mean : 0.0f, mean.w);
#endif
}
