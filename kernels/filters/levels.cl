//! about Stretches a range to 0..1: `(v - low) / (high - low)`.
//! param float low 0 -1e38 1e38  What becomes 0.
//! param float high 1 -1e38 1e38  What becomes 1.
//! stretches
//! keeps grey opaque finite
//! example levels:0.2,0.8
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    return tp_with_alpha((v - s.arg.low) * s.tp_data[0], v.w);
}
