//! about `threshold` at the level that parts the image's values best, by Otsu's method: 256 equal
//! about bins from the minimum to the maximum, with class means from the true values. The level is
//! about the lower class's greatest value. Colour channels are measured together.
//! choice over frame frame|all  `all` finds one level for all frames and planes.
//! keeps grey opaque finite
//! rescales
//! stretches
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    float4 result = v > tp_answers(s)[TP_ANSWER_VALUES] ? (float4)1.0f : (float4)0.0f;
    return tp_with_alpha(v == v ? result : v, v.w);
}
