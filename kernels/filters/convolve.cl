//! about Any matrix with odd sides, not flipped: the weighted sum over `scale`, plus `offset`.
//! text matrix  Numbers with spaces between them, and `/` between rows.
//! param float scale 1 -1e38 1e38  Default: the matrix's sum, or 1 if that is 0.
//! param float offset 0 -1e38 1e38  Added to the result.
//! optional scale
//! keeps grey opaque finite
//! example convolve:-2 -1 0/-1 1 1/0 1 2

// s.tp_data has the columns, the rows, and then the weights over `scale`.
float4 pixel(tp_stage s, int x, int y)
{
    global const float *weight = s.tp_data + 2;
    float4 sum = 0.0f;
    for (int dy = -TP_REACH_Y; dy <= TP_REACH_Y; dy++) {
#if TP_CPU && TP_REACH_X <= 8 // PoCL unrolls nothing by itself
#pragma unroll
#endif
        for (int dx = -TP_REACH_X; dx <= TP_REACH_X; dx++)
            sum = fma(*weight++, tp_read(s, x + dx, y + dy), sum);
    }
    return tp_with_alpha(sum + s.arg.offset, tp_read(s, x, y).w);
}
