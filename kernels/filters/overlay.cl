//! about Lays an image of any size, such as a logo, over the frame by its alpha. What lies outside
//! about the frame is cut off. Further bands stay as they are.
//! placed image  A file, or the result of stage N. With a profile, a file is converted to that too.
//! gravity southeast  The side or corner where it lies.
//! param int x 0 -1048576 1048576  How far inwards from there; from the centre, to the right.
//! param int y 0 -16777216 16777216  Likewise; from the centre, downwards.
//! param float opacity 1 0 1  Multiplies its alpha.
//! param float width 1 1e-6 16  Scales it to this share of the frame's width, such as 0.2 or 20%.
//! optional width
//! percent opacity
//! percent width
//! along x 1 x
//! along y 1 y
//! keeps grey opaque finite
//! example overlay:@0,x=8,y=8,width=0.4
float4 pixel(tp_stage s, int x, int y)
{
    float4 under = tp_read(s, x, y);
#if TP_INPUTS > 1
    int2 at = (int2)(x, y) - vload2(0, (global const int *)s.tp_data);
    int2 size = tp_texture_size(s, image);
    if (!tp_within(at.x, size.x) || !tp_within(at.y, size.y))
        return under;
    float4 over = tp_load(s.tp_io, tp_image_image, at.x, at.y);
    float cover = clamp(over.w, 0.0f, 1.0f) * s.arg.opacity;
    if (!(cover > 0.0f) || isnan(over.x + over.y + over.z))
        return under;
    over *= s.tp_data[2];
    if (cover == 1.0f)
        return tp_with_alpha(over, 1.0f);
    float alpha = under.w == 1.0f ? 1.0f : fma(under.w, 1.0f - cover, cover);
    return tp_with_alpha(fma(alpha == 1.0f ? cover : cover / alpha, over - under, under), alpha);
#else
    return under;
#endif
}
