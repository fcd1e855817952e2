// The steps of a separable filter. ACROSS reads the stage's input and stores tp_sums, and DOWN
// reads those. Any other step does both at once. With FROM_SUMS, the first step reads the tp_sums
// that kernels/lib/along_z.cl has made.

// With CARRIES, ACROSS stores the input at the centre of each sum beside it, so that DOWN need not
// read the input again.
#ifdef CARRIES
typedef struct {
    tp_sum sum;
    float centre[TP_SUM_FLOATS]; // grey alone, or the first four
} tp_carried;
#define TP_SUM_AT(s, x, y) TP_PARTIAL(s, 0, tp_carried, x, y)->sum
#else
#define TP_SUM_AT(s, x, y) *TP_PARTIAL(s, 0, tp_sum, x, y)
#endif

// What a step reads at (x, y).
TP_INLINE tp_sum tp_term(tp_stage s, int x, int y)
{
#ifdef DOWN
    if (!s.tp_inside && !tp_within(y, s.height)) {
        if (s.tp_border == TP_BORDER_ZERO)
            return tp_weigh(tp_outside(s, 0));
        y = tp_fold(s.tp_border, y, s.height);
    }
    return TP_SUM_AT(s, x, y);
#elif defined FROM_SUMS
    if (!s.tp_inside && !(tp_within(x, s.width) && tp_within(y, s.height))) {
        if (s.tp_border == TP_BORDER_ZERO)
            return tp_weigh(tp_outside(s, 0));
        x = tp_fold(s.tp_border, x, s.width);
        y = tp_fold(s.tp_border, y, s.height);
    }
    return TP_SUM_AT(s, x, y);
#else
    return tp_weigh(tp_read(s, x, y));
#endif
}

// The stage's input at (x, y), if the recipe asked for it.
TP_INLINE float4 tp_centre(tp_stage s, int x, int y)
{
    return TP_INPUTS > 1 ? tp_load(s.tp_io, 1, x, y) : TP_BLACK;
}
