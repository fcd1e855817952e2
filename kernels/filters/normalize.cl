//! about Stretches the range between two percentiles of the image to 0..1, as `levels` does. The
//! about result is 0 where they are equal. Colour channels are measured together.
//! param float low 0.1 0 100  The percentile that becomes 0.
//! param float high 99.9 0 100  The percentile that becomes 1.
//! choice over frame frame|all  `all` measures all frames and planes first, so that nothing flickers.
//! percentile black low
//! percentile white high
//! keeps grey opaque finite
//! rescales
//! stretches
//! example normalize:5,95
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    float range = s.stat.white - s.stat.black;
    float4 flat = v == v ? (float4)0.0f : v;
    return tp_with_alpha(range != 0.0f ? (v - s.stat.black) / range : flat, v.w);
}
