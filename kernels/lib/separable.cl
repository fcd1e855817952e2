// The two steps of a separable filter. ACROSS reads the stage's input and stores tp_sums, and DOWN
// reads those. A term is what a step reads, at `i` along its axis from the pixel (x, y).

#ifdef ACROSS

TP_INLINE tp_sum tp_term_inside(tp_stage s, int x, int y, int i)
{
    return tp_weigh(tp_load(s.tp_io, 0, i, y));
}

TP_INLINE tp_sum tp_term(tp_stage s, int x, int y, int i)
{
    return tp_weigh(tp_read(s, i, y));
}

#elif defined DOWN

TP_INLINE tp_sum tp_term_inside(tp_stage s, int x, int y, int i)
{
    return *TP_PARTIAL(s, 0, tp_sum, x, i);
}

TP_INLINE tp_sum tp_term(tp_stage s, int x, int y, int i)
{
    if (s.tp_border == TP_BORDER_ZERO && !tp_within(i, s.height))
        return tp_weigh(tp_outside(0));
    return tp_term_inside(s, x, y, tp_fold(s.tp_border, i, s.height));
}

#endif

// The stage's input at (x, y), if the recipe asked for it.
TP_INLINE float4 tp_centre(tp_stage s, int x, int y)
{
    return TP_INPUTS > 1 ? tp_load(s.tp_io, 1, x, y) : TP_BLACK;
}
