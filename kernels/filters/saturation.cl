//! about Makes colours stronger or weaker: `luma + amount (v - luma)`.
//! param float amount 1 0 100  0 gives grey, and 1 changes nothing.
//! keeps grey opaque finite
//! example saturation:1.8
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    return tp_with_alpha(fma(s.arg.amount - 1.0f, v - tp_luma(v), v), v.w);
}
