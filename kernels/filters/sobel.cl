//! about Edge strength: `hypot(gx, gy)` for each channel, with the unscaled 1 2 1 kernels.
//! halo 1
//! keeps grey opaque finite
//! uses pixels
tp_pixels pixel(tp_stage s, int x, int y)
{
    tp_pixels falling = tp_read_pixels(s, x + 1, y + 1) - tp_read_pixels(s, x - 1, y - 1);
    tp_pixels rising = tp_read_pixels(s, x + 1, y - 1) - tp_read_pixels(s, x - 1, y + 1);
    tp_pixels gx =
        fma(2.0f, tp_read_pixels(s, x + 1, y) - tp_read_pixels(s, x - 1, y), falling + rising);
    tp_pixels gy =
        fma(2.0f, tp_read_pixels(s, x, y + 1) - tp_read_pixels(s, x, y - 1), falling - rising);
    tp_pixels centre = tp_read_pixels(s, x, y), edge = sqrt(fma(gx, gx, gy * gy));
    if (!(TP_FACTS & TP_FINITE))
        edge = isnan(centre) ? centre : edge;
    return tp_with_alpha_of(edge, centre);
}
