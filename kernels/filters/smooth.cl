//! about Smooths over time: `previous + weight (v - previous)`, where `previous` is this stage's
//! about result for the frame before. The first frame passes unchanged.
//! param float weight 0.25 0 1  The share of the new frame.
//! keeps opaque
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y), previous = tp_previous(s);
    return tp_with_alpha(v == previous ? v : fma(s.arg.weight, v - previous, previous), v.w);
}
