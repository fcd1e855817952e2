//! about Adds margins, up to the given size. `pad:1920x1080` gives both sides.
//! param int width 1 1 1048576  Default: the input's.
//! param int height 1 1 16777216  Default: the input's.
//! param colour colour black  One that is not opaque gives the output alpha, where the format holds it. With nodata or a mask, `transparent` marks the margins as having no data.
//! gravity centre  Where the input lies.
//! optional width height
//! sides
//! along x 2 width
//! along y 2 height
//! keeps grey opaque finite
//! uses place
//! example pad:400x240,colour=#336699
float4 pixel(tp_stage s, int x, int y)
{
    int2 at = tp_origin_of(s, x, y);
    return tp_read_or_fill(s, at.x, at.y);
}
