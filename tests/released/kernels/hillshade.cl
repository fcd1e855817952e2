//! about Shades a height map by Horn's method. Heights are the stored values, such as metres.
//! param float cell 30 0.001 1e6  The ground that one pixel spans, in the heights' unit.
//! param float azimuth 315 0 360  Where the light comes from, clockwise from the top.
//! param float altitude 45 0 90  How high the light stands, in degrees.
//! halo 1
float height(tp_stage s, int x, int y)
{
    return s.unit * tp_read(s, x, y).x;
}

float4 pixel(tp_stage s, int x, int y)
{
    float2 slope = 0.0f; // rising to the east and to the north
    for (int i = -1; i <= 1; i++) {
        float weight = (i == 0 ? 2.0f : 1.0f) / (8.0f * s.arg.cell);
        slope.x += weight * (height(s, x + 1, y + i) - height(s, x - 1, y + i));
        slope.y += weight * (height(s, x + i, y - 1) - height(s, x + i, y + 1));
    }
    float azimuth = radians(s.arg.azimuth), altitude = radians(s.arg.altitude);
    float3 light = (float3)(cos(altitude) * (float2)(sin(azimuth), cos(azimuth)), sin(altitude));
    float shade = dot(light, normalize((float3)(-slope, 1.0f)));
    return (float4)((float3)(shade < 0.0f ? 0.0f : shade), tp_read(s, x, y).w);
}
