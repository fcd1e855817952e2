//! about The same samples, bit for bit, colour under alpha 0 included.
//! keeps grey opaque finite
float4 pixel(tp_stage s, int x, int y)
{
    return tp_read(s, x, y);
}
