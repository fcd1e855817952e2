//! about For each channel, 1 where `v > level`, else 0.
//! param float level 0.5 -1e38 1e38  The greatest value that becomes 0.
//! stretches
//! keeps grey opaque finite
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y), result = v > s.arg.level ? (float4)1.0f : (float4)0.0f;
    return tp_with_alpha(v == v ? result : v, v.w);
}
