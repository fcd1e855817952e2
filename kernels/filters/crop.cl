//! about Cuts a rectangle out.
//! param int x 0 0 1048575  Its left edge.
//! param int y 0 0 16777215  Its top edge.
//! param int width 1 1 1048576  Default: to the right edge.
//! param int height 1 1 16777216  Default: to the bottom edge.
//! optional width height
//! along x 1 x width
//! along y 1 y height
//! keeps grey opaque finite
//! example crop:40,10,160,160
float4 pixel(tp_stage s, int x, int y)
{
    return tp_read(s, x + s.arg.x, y + s.arg.y);
}
