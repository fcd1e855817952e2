//! about Brings out local contrast: equalises the histogram of luma in each cell of a grid, and blends
//! about between the cells. Colour differences are kept. The bins span 0..1 for 8-bit input, and else
//! about the frame's range, with values interpolated within a bin.
//! param int grid 8 1 64  Cells along each side.
//! param float limit 2 0 65536  No bin counts for more than so many times the mean. 0 is no limit.
//! param int bins 256 2 65536  With all cells together, up to 4,194,304.
//! keeps grey opaque finite
//! costly
//! rescales
//! stretches
//! example clahe:4,3

// The two cells whose centres lie around pixel `i`, and how far it is from the first to the second.
TP_INLINE int2 cells_around(int i, int side, int cells, float *part)
{
    uint twice = 2 * side, place = 2 * (uint)i * cells + side;
    int second = place / twice;
    *part = (float)(place - second * twice) / twice;
    return (int2)(clamp(second - 1, 0, cells - 1), min(second, cells - 1));
}

// A cell without data has NaN for its curve, and leaves the result to its neighbour.
TP_INLINE float blend(float first, float second, float part)
{
    return first != first ? second : second != second ? first : fma(part, second - first, first);
}

TP_INLINE float curve_at(global const float *curve, int bin, float within)
{
    return RANGED ? blend(bin > 0 ? curve[bin - 1] : 0.0f * *curve, curve[bin], within)
                  : curve[bin];
}

float4 pixel(tp_stage s, int x, int y)
{
    global const float *answers = tp_answers(s), *curves = answers + TP_ANSWER_GUIDE;
    const int bins = s.arg.bins;
    float4 v = tp_read(s, x, y);
    float luma = TP_FACTS & TP_GREY ? v.x : tp_luma(v), across, down;
    float place = (luma - answers[TP_ANSWER_VALUES]) * answers[TP_ANSWER_VALUES + 1];
    place = place > 0.0f ? fmin(place, (float)bins) : 0.0f;
    int bin = min((int)place, bins - 1), cells = min(s.arg.grid, s.width);
    int2 columns = bins * cells_around(x, s.width, cells, &across);
    int2 rows = bins * cells * cells_around(y, s.height, min(s.arg.grid, s.height), &down);
    float upper = blend(curve_at(curves + rows.x + columns.x, bin, place - bin),
                        curve_at(curves + rows.x + columns.y, bin, place - bin), across);
    float lower = blend(curve_at(curves + rows.y + columns.x, bin, place - bin),
                        curve_at(curves + rows.y + columns.y, bin, place - bin), across);

    // Differences among raw counts shrink as the counts' range does.
    float gain = !TP_RAW ? 1.0f : answers[TP_ANSWER_VALUES + 1] / bins;
    return tp_with_alpha(fma(v - luma, gain, blend(upper, lower, down)), v.w);
}
