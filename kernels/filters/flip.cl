//! about Mirrors the image.
//! choice axis x x|y  `x` swaps left and right, and `y` top and bottom.
//! keeps grey opaque finite
//! uses place
float4 pixel(tp_stage s, int x, int y)
{
    int2 at = tp_origin_of(s, x, y);
    return tp_read(s, at.x, at.y);
}
