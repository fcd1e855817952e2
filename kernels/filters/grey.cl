//! about Rec. 709 luma in all three channels.
//! keeps opaque finite
//! makes grey
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    return tp_with_alpha(TP_FACTS & TP_GREY ? v.x : tp_luma(v), v.w);
}
