//! about Evens out the lighting: `gain (v - dark) / (flat - dark)`, or 0 where the divisor is not
//! about positive.
//! image flat  An exposure of an even surface.
//! image dark  An exposure with no light.
//! param float gain 1 -1e38 1e38  Scales the result.
//! required flat
//! optional dark
//! keeps grey opaque finite
//! example flatfield:sky.png,gain=0.6
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y), dark = tp_read_image(s, dark, x, y);
    float4 signal = v - dark, range = tp_read_image(s, flat, x, y) - dark;
    float4 even = range <= 0.0f && signal == signal ? (float4)0.0f : s.arg.gain * signal / range;
    return tp_with_alpha(even, v.w);
}
