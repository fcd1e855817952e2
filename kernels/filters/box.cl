//! about The mean of a square window. Works on premultiplied colour and leaves NaN neighbours out.
//! param int radius 1 0 4096  The window is `2 radius + 1` wide.
//! param int radius_z 0 0 500  The same along the third axis, in planes or frames.
//! halo radius
//! halo_z radius_z
//! keeps grey opaque finite
//! uses weighted separable running columns
//! example box:6
tp_sum nothing(void)
{
    return 0.0f;
}

tp_sum combine(tp_sum a, tp_sum b)
{
    return a + b;
}

tp_sum conclude(tp_sum all, int count)
{
    return all * (1.0f / count);
}
