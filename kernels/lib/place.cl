// For stages whose result lies in their input by a linear map. s.tp_data has the input's step for
// each x, its step for each y, and its place for (0, 0); then the high words of those, which only a
// place between pixels needs; and then the fill.

TP_INLINE float4 tp_fill(tp_stage s)
{
    return TP_IN_BAND ? tp_with_alpha(s.tp_data[16 + s.tp_io->band], 1.0f) : vload4(3, s.tp_data);
}

TP_INLINE float4 tp_read_or_fill(tp_stage s, int x, int y)
{
    return tp_within(x, s.width) && tp_within(y, s.height) ? tp_load(s.tp_io, 0, x, y) : tp_fill(s);
}

// The input pixel that goes to (x, y).
TP_INLINE int2 tp_origin_of(tp_stage s, int x, int y)
{
    global const int *terms = (global const int *)s.tp_data;
    return x * vload2(0, terms) + y * vload2(1, terms) + vload2(2, terms);
}
