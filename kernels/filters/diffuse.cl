//! about One Perona-Malik step for each channel: `v + rate * sum of d / (1 + (d / k)^2)` over the
//! about differences d to the four neighbours.
//! param float k 0.05 1e-18 1e18  Differences well above this count as edges, and stay.
//! param float rate 0.2 0 1  Above 0.25, repeated steps are unstable.
//! halo 1
//! keeps grey opaque finite
//! example diffuse:0.1,0.25
TP_INLINE float4 flow(float4 d, float per_k)
{
    float4 ratio = d * per_k;
    return d / fma(ratio, ratio, 1.0f);
}

float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    float per_k = 1.0f / s.arg.k;
    float4 across = flow(tp_read(s, x - 1, y) - v, per_k) + flow(tp_read(s, x + 1, y) - v, per_k);
    float4 down = flow(tp_read(s, x, y - 1) - v, per_k) + flow(tp_read(s, x, y + 1) - v, per_k);
    return tp_with_alpha(fma(s.arg.rate, across + down, v), v.w);
}
