//! about Gaussian blur of radius `ceil(3 sigma)`, with weights that sum to 1.
//! about Works on premultiplied colour and leaves NaN neighbours out.
//! param float sigma 1.4 0 200  The standard deviation, in pixels.
//! param float sigma_z 0 0 200  The same along the third axis, in planes or frames.
//! halo 3*sigma
//! halo_z 3*sigma_z
//! keeps grey opaque finite
//! uses weighted separable resample gaussian
//! example blur:4
float4 finish(float4 blurred, float4 centre, tp_stage s)
{
    return blurred;
}
