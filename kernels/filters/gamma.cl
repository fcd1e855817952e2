//! about A power curve: `max(v, 0) ^ (1 / value)`.
//! param float value 2.2 0.001 1000  Above 1 brightens.
//! costly
//! keeps grey opaque finite
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    float4 power = v <= 0.0f ? (float4)0.0f : tp_power(fabs(v), 1.0f / s.arg.value);
    return tp_with_alpha(TP_FACTS & TP_FINITE ? fmin(power, 1e18f) : power, v.w); // stays finite
}
