//! about Cuts a rectangle out. `crop:512x384` takes one of that size from the centre.
//! param int x 0 0 1048575  Its left edge; with a gravity, how far inwards from there it lies.
//! param int y 0 0 16777215  Its top edge, likewise.
//! param int width 1 1 1048576  Default: to the far edge.
//! param int height 1 1 16777216  Default: to the far edge.
//! gravity northwest  The side or corner that x and y count from.
//! optional width height gravity
//! sides
//! along x 1 x width
//! along y 1 y height
//! keeps grey opaque finite
//! example crop:40,10,160,160

// This runs only where no other stage has a pass that the crop could join.
float4 pixel(tp_stage s, int x, int y)
{
    int2 offset = vload2(0, (global const int *)s.tp_data);
    return tp_read(s, x + offset.x, y + offset.y);
}
