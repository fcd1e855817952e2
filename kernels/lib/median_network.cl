// The median of a small window by forgetful selection. Of any set of more than half the samples
// plus one, neither the least nor the greatest can be the median. So both are dropped, one new
// sample comes in, and so on until one is left. There is no branch, so lanes run side by side.
#ifdef NETWORK

#define SIDE (2 * TP_FIXED_HALO + 1)
#define COUNT (SIDE * SIDE)
#define HELD (COUNT / 2 + 2)

// No NaN gets here. On a CPU the comparison is one instruction, and fmin several.
TP_INLINE void order(tp_lanes *low, tp_lanes *high)
{
    tp_lanes a = *low, b = *high;
    *low = TP_CPU ? (a < b ? a : b) : fmin(a, b);
    *high = TP_CPU ? (a > b ? a : b) : fmax(a, b);
}

// NaNs become infinities of alternating sign, which cancel in pairs. *stand_in is the next one.
TP_INLINE tp_lanes take(tp_planes planes, int plane, int x, int y, int index, tp_lanes *stand_in)
{
    tp_lanes v = tp_plane_at(planes, plane, x + index % SIDE - TP_FIXED_HALO,
                             y + index / SIDE - TP_FIXED_HALO);
    if (TP_FACTS & TP_FINITE)
        return v;
    tp_lanes taken = v == v ? v : *stand_in;
    *stand_in = v == v ? *stand_in : -*stand_in;
    return taken;
}

TP_INLINE tp_lanes select_middle(tp_planes planes, int plane, int x, int y, tp_lanes *stand_in)
{
    tp_lanes held[HELD];
#pragma unroll
    for (int i = 0; i < HELD - 1; i++)
        held[i] = take(planes, plane, x, y, i, stand_in);
#pragma unroll
    for (int first = 0; first < HELD - 2; first++) {
        // Moves the least of held[first..] to its front and the greatest to its end.
        const int last = HELD - 1, pairs = (HELD - first) / 2;
        held[last] = take(planes, plane, x, y, last + first, stand_in);
#pragma unroll
        for (int i = 0; i < HELD / 2; i++) {
            if (i < pairs)
                order(&held[first + i], &held[last - i]);
        }
#pragma unroll
        for (int i = 1; i <= HELD / 2; i++) {
            if (first + i <= last - pairs)
                order(&held[first], &held[first + i]);
        }
#pragma unroll
        for (int i = 1; i <= HELD / 2; i++) {
            if (last - i >= first + pairs)
                order(&held[last - i], &held[last]);
        }
    }
    return held[HELD - 2];
}

// An odd number of NaNs leaves an even count, whose other middle comes with the signs swapped.
TP_INLINE tp_lanes median_of_plane(tp_planes planes, int plane, int x, int y)
{
    tp_lanes median, centre = tp_plane_at(planes, plane, x, y);
#pragma unroll 1
    for (int round = 0; round < (TP_FACTS & TP_FINITE ? 1 : 2); round++) {
        tp_lanes stand_in = round ? INFINITY : -INFINITY;
        tp_lanes middle = select_middle(planes, plane, x, y, &stand_in);
        median = round ? (middle == median ? median : 0.5f * median + 0.5f * middle) : middle;
        if (!TP_ANY_LANE(stand_in > 0.0f))
            break;
    }
    return TP_FACTS & TP_FINITE ? median : (centre == centre ? median : centre);
}

TP_INLINE void median_by_network(tp_stage s, tp_planes planes)
{
    for (int y = TP_ITEM_Y; y < planes.block.w; y += TP_GROUP_Y) {
        for (int x = TP_ITEM_X * TP_LANES; x < planes.block.z; x += TP_GROUP_X * TP_LANES) {
            tp_colour median = {0};
#pragma unroll 1
            for (int plane = 0; plane < TP_PLANES; plane++)
                median = (tp_colour){median.g, median.b, median_of_plane(planes, plane, x, y)};
            median.r = TP_PLANES == 1 ? median.b : median.r;
            tp_write_colour(s, planes, x, y, median);
        }
    }
}

#elif defined COLUMNS

// Three by three, without NaN. Once the rows are sorted, the median is that of three: the greatest
// of their least, the median of their middles, and the least of their greatest.
typedef struct {
    float4 low, middle, high;
    float alpha;
} tp_row;

TP_INLINE float4 least(float4 a, float4 b)
{
    return TP_CPU ? (a < b ? a : b) : fmin(a, b);
}

TP_INLINE float4 greatest(float4 a, float4 b)
{
    return TP_CPU ? (a > b ? a : b) : fmax(a, b);
}

TP_INLINE float4 middle_of(float4 a, float4 b, float4 c)
{
    return greatest(least(a, b), least(greatest(a, b), c));
}

TP_INLINE tp_row row_at(tp_stage s, int x, int y)
{
    float4 a = tp_read(s, x - 1, y), b = tp_read(s, x, y), c = tp_read(s, x + 1, y);
    return (tp_row){least(least(a, b), c), middle_of(a, b, c), greatest(greatest(a, b), c), b.w};
}

TP_INLINE float4 from_rows(tp_stage s, int x, int y, const tp_row *rows)
{
    float4 median = middle_of(greatest(greatest(rows[0].low, rows[1].low), rows[2].low),
                              middle_of(rows[0].middle, rows[1].middle, rows[2].middle),
                              least(least(rows[0].high, rows[1].high), rows[2].high));
    return tp_with_alpha(median, rows[1].alpha);
}

#endif
