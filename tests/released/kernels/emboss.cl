//! about Relief lit from the top left.
//! param float strength 1 0 10  How deep the relief looks.
//! halo 1
float4 pixel(tp_stage s, int x, int y)
{
    float4 d = tp_read(s, x + 1, y + 1) - tp_read(s, x - 1, y - 1);
    return (float4)(0.5f + s.arg.strength * d.xyz, tp_read(s, x, y).w);
}
