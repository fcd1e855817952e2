//! about Gaussian blur of radius `ceil(3 sigma)`, with weights that sum to 1.
//! about Works on premultiplied colour and leaves NaN neighbours out.
//! param float sigma 1.4 0 200  The standard deviation, in pixels.
//! halo 3*sigma
//! keeps grey opaque finite
//! uses weighted separable resample gaussian
//! example blur:4
float4 finish(float4 blurred, float4 centre, tp_stage s)
{
    return blurred;
}
