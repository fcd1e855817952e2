//! about Evens out the lighting: `gain (v - dark) / (flat - dark)`, or 0 where the divisor is not
//! about positive.
//! image flat  An exposure of an even surface.
//! image dark  An exposure with no light.
//! param float gain 1 -1e38 1e38  Scales the result.
//! image bias  An exposure of no length. It is taken from the flat, in place of `dark`.
//! param bool preserve 0  1 also multiplies by the divisor's mean in each channel, which keeps the brightness.
//! required flat
//! optional dark bias
//! keeps grey opaque finite
//! example flatfield:sky.png,gain=0.6
float4 pixel(tp_stage s, int x, int y)
{
#ifdef DIVISOR // it is measured as a node of its own, whose inputs are the flat and what goes from
               // it
    return tp_with_alpha(tp_read(s, x, y) - tp_read_input(s, 1, x, y), 1.0f);
#else
    float4 v = tp_read(s, x, y), dark = tp_read_image(s, dark, x, y);
    float4 signal = v - dark,
           range = tp_read_image(s, flat, x, y) - (BIASED ? tp_read_image(s, bias, x, y) : dark);
    float4 even = range <= 0.0f && signal == signal ? (float4)0.0f : s.arg.gain * signal / range;
#if TP_MEASURES
    even *= s.mean;
#endif
    return tp_with_alpha(even, v.w);
#endif
}
