//! about The minimum of a square window, for each channel. Leaves NaN neighbours out.
//! param int radius 1 0 500  The window is `2 radius + 1` wide.
//! halo radius
//! keeps grey opaque finite
//! uses extreme separable running columns
//! example erode:3
tp_sum combine(tp_sum a, tp_sum b)
{
    return TP_MAY_COMPARE ? (a < b ? a : b) : fmin(a, b);
}
