//! about The difference from a second image: `v - image + offset`.
//! image image  A file of the same size, or the result of stage N.
//! param float offset 0 -1e38 1e38  Added to the difference.
//! keeps grey opaque finite
//! example subtract:sky.png,0.5
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    return tp_with_alpha(v - tp_read_image(s, image, x, y) + s.arg.offset, v.w);
}
