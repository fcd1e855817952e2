// What kernels/lib/weighted.cl provides, for a minimum or a maximum instead of a sum. fmin and fmax
// pass NaN over, so it stands for no sample.

#if TP_FACTS & TP_GREY
typedef float tp_sum;
#define TP_COLOUR(v) (v).x
#else
typedef float4 tp_sum;
#define TP_COLOUR(v) (v)
#endif

// On a CPU a comparison is one instruction and fmin several, but it serves only without NaN.
#ifdef COLUMNS
#define TP_MAY_COMPARE (TP_CPU && TP_FACTS & TP_FINITE)
#else
#define TP_MAY_COMPARE 0
#endif

TP_INLINE tp_sum tp_weigh(float4 v)
{
    return TP_COLOUR(v);
}

TP_INLINE float4 tp_unweigh(tp_sum sum, float4 centre)
{
    return tp_with_alpha(centre == centre ? (float4)sum : centre, centre.w);
}

TP_INLINE tp_sum nothing(void)
{
    return NAN;
}

TP_INLINE tp_sum conclude(tp_sum all, int count)
{
    return all;
}
