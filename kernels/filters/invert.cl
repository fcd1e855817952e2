//! about The negative: `1 - v`.
//! keeps grey opaque finite
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    return tp_with_alpha(1.0f - v, v.w);
}
