//! about Lights a map of heights from one side, by Horn's method, as `gdaldem hillshade` does. Heights
//! about are the first band's stored values, with its scale and offset. A pixel's size on the ground
//! about comes from the georeferencing; degrees become metres at each row's latitude. The default
//! about output has 8 bits from 1 to 255, with nodata 0.
//! param float azimuth 315 0 360  Where the light comes from, in degrees clockwise from north.
//! param float altitude 45 0 90  Its height above the horizon, in degrees.
//! param float z 1 -1e9 1e9  Multiplies the heights: 0.3048 for feet on a grid in metres.
//! halo 1
//! bands
//! makes grey opaque
//! stretches
//! uses terrain
//! example hillshade:z=0.05
float4 pixel(tp_stage s, int x, int y)
{
    float2 rise = s.arg.z * tp_gradient(s, x, y);
    float3 light = vload3(0, s.tp_data);
    float lit = (light.z - fma(rise.x, light.x, rise.y * light.y)) *
                rsqrt(fma(rise.x, rise.x, fma(rise.y, rise.y, 1.0f)));
    return tp_with_alpha(fma(lit < 0.0f ? 0.0f : lit, 254.0f / 255, 1.0f / 255), 1.0f);
}
