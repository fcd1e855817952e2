//! about Any matrix with odd sides, not flipped: the weighted sum over `scale`, plus `offset`.
//! text matrix  Numbers with spaces between them, and `/` between rows.
//! param float scale 1 -1e38 1e38  Default: the matrix's sum, or 1 if that is 0.
//! param float offset 0 -1e38 1e38  Added to the result.
//! optional scale
//! keeps grey opaque finite
//! uses pixels
//! example convolve:-2 -1 0/-1 1 1/0 1 2

// s.tp_data has the columns, the rows, and then the weights over `scale`.
tp_pixels pixel(tp_stage s, int x, int y)
{
    global const float *weight = s.tp_data + 2;
    tp_pixels sum = 0.0f;
#if TP_CPU && TP_REACH_X <= 2 && TP_REACH_Y <= 2
#pragma unroll
#endif
    for (int dy = -TP_REACH_Y; dy <= TP_REACH_Y; dy++) {
#if TP_CPU && TP_REACH_X <= 8 // PoCL unrolls nothing by itself
#pragma unroll
#endif
        for (int dx = -TP_REACH_X; dx <= TP_REACH_X; dx++)
            sum = fma(*weight++, tp_read_pixels(s, x + dx, y + dy), sum);
    }
    return tp_with_alpha_of(sum + s.arg.offset, tp_read_pixels(s, x, y));
}
