//! about Sharpens: `v + amount (v - blur(v))`. Leaves NaN neighbours out.
//! param float sigma 1 0 200  Of the blur, in pixels.
//! param float amount 1 -100 100  How much of the detail is added.
//! halo 3*sigma
//! keeps grey opaque finite
//! uses weighted separable resample gaussian
//! example unsharp:3,2
float4 finish(float4 blurred, float4 centre, tp_stage s)
{
    return tp_with_alpha(fma(s.arg.amount, centre - blurred, centre), centre.w);
}
