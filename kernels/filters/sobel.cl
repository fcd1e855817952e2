//! about Edge strength: `hypot(gx, gy)` for each channel, with the unscaled 1 2 1 kernels.
//! halo 1
//! keeps grey opaque finite
float4 pixel(tp_stage s, int x, int y)
{
    float4 falling = tp_read(s, x + 1, y + 1) - tp_read(s, x - 1, y - 1);
    float4 rising = tp_read(s, x + 1, y - 1) - tp_read(s, x - 1, y + 1);
    float4 gx = fma(2.0f, tp_read(s, x + 1, y) - tp_read(s, x - 1, y), falling + rising);
    float4 gy = fma(2.0f, tp_read(s, x, y + 1) - tp_read(s, x, y - 1), falling - rising);
    float4 centre = tp_read(s, x, y), edge = sqrt(fma(gx, gx, gy * gy));
    if (!(TP_FACTS & TP_FINITE))
        edge = isnan(centre) ? centre : edge;
    return tp_with_alpha(edge, centre.w);
}
