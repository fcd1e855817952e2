//! about A power curve: `max(v, 0) ^ (1 / value)`.
//! param float value 2.2 0.001 1000  Above 1 brightens.
//! keeps grey opaque finite
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    return tp_with_alpha(v <= 0.0f ? (float4)0.0f : powr(fabs(v), 1.0f / s.arg.value), v.w);
}
