//! about The steepness of a map of heights in degrees, by Horn's method, as `gdaldem slope` gives it.
//! about Heights and the ground are as for `hillshade`. The default output is f32, with nodata -9999.
//! param float z 1 -1e9 1e9  Multiplies the heights: 0.3048 for feet on a grid in metres.
//! halo 1
//! bands
//! makes grey opaque
//! uses terrain
//! example slope:z=0.3048
float4 pixel(tp_stage s, int x, int y)
{
    float2 rise = s.arg.z * tp_gradient(s, x, y);
    return tp_with_alpha(degrees(atan(sqrt(fma(rise.x, rise.x, rise.y * rise.y)))), 1.0f);
}
