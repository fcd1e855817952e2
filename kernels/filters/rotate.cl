//! about Turns the image clockwise about its centre. Quarter turns change no sample. Other angles
//! about are cubic (Catmull-Rom), on premultiplied colour, and leave NaN neighbours out.
//! param float degrees 0 -360 360  Negative turns anticlockwise.
//! param bool expand 1  1 grows the image to hold all of the input, and 0 keeps its size.
//! param colour colour transparent  Of the corners, as for `pad`.
//! required degrees
//! keeps grey opaque finite
//! uses place weighted
//! example rotate:10,expand=0,colour=white

#ifdef OBLIQUE

// Places have 32 bits after the point, since a float could not tell the pixels of a large image.
TP_INLINE long2 exact_term(tp_stage s, int which)
{
    global const int *terms = (global const int *)s.tp_data;
    return upsample(vload2(3 + which, terms), as_uint2(vload2(which, terms)));
}

// Of the four pixels around a place that is `t` past the second.
TP_INLINE float4 cubic_weights(float t)
{
    const float4 cubes = (float4)(-0.5f, 1.5f, -1.5f, 0.5f);
    const float4 squares = (float4)(1.0f, -2.5f, 2.0f, -0.5f);
    const float4 slopes = (float4)(-0.5f, 0.0f, 0.5f, 0.0f);
    return fma(fma(fma(cubes, t, squares), t, slopes), t, (float4)(0.0f, 1.0f, 0.0f, 0.0f));
}

TP_INLINE tp_sum add_tap(tp_sum sum, float weight, tp_sum term)
{
    return TP_FACTS & TP_FINITE || weight != 0.0f ? fma((tp_sum)weight, term, sum) : sum;
}

TP_INLINE tp_sum sum_taps(tp_stage s, int2 first, float2 part, bool is_inside)
{
    float across[4], down[4];
    vstore4(cubic_weights(part.x), 0, across);
    vstore4(cubic_weights(part.y), 0, down);
    tp_sum sum = 0.0f;
    for (int j = 0; j < 4; j++) {
        tp_sum row = 0.0f;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            int x = first.x + i, y = first.y + j;
            row =
                add_tap(row, across[i],
                        tp_weigh(is_inside ? tp_load(s.tp_io, 0, x, y) : tp_read_or_fill(s, x, y)));
        }
        sum = add_tap(sum, down[j], row);
    }
    return sum;
}

float4 pixel(tp_stage s, int x, int y)
{
    long2 at = x * exact_term(s, 0) + y * exact_term(s, 1) + exact_term(s, 2);
    int2 first = convert_int2(at >> 32) - 1, nearest = convert_int2((at + 0x80000000L) >> 32);
    float2 part = convert_float2(convert_int2(at >> 8 & 0xffffff)) * 0x1p-24f;
    if (first.x < -3 || first.y < -3 || first.x >= s.width || first.y >= s.height)
        return tp_fill(s);
    bool is_inside =
        first.x >= 0 && first.y >= 0 && first.x + 4 <= s.width && first.y + 4 <= s.height;
    tp_sum sum = is_inside ? sum_taps(s, first, part, true) : sum_taps(s, first, part, false);
    return tp_unweigh(s, sum, tp_read_or_fill(s, nearest.x, nearest.y));
}

#else

float4 pixel(tp_stage s, int x, int y)
{
    int2 at = tp_origin_of(s, x, y);
    return tp_read_or_fill(s, at.x, at.y);
}

#endif
