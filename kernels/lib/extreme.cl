// What kernels/lib/weighted.cl provides, for a minimum or a MAXIMUM instead of a sum. fmin and fmax
// pass NaN over, so it stands for no sample. With SUBTRACTS, the result is taken from the input.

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

// `b` if either is NaN.
#define TP_EXTREME_OF(a, b) ((MAXIMUM ? (a) > (b) : (a) < (b)) ? (a) : (b))

TP_INLINE tp_sum combine(tp_sum a, tp_sum b)
{
    return TP_MAY_COMPARE ? TP_EXTREME_OF(a, b) : MAXIMUM ? fmax(a, b) : fmin(a, b);
}

TP_INLINE tp_sum tp_weigh(float4 v)
{
    return TP_COLOUR(v);
}

TP_INLINE float4 tp_unweigh(tp_stage s, tp_sum sum, float4 centre)
{
#ifdef SUBTRACTS
    sum = TP_COLOUR(centre) - sum;
#endif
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
