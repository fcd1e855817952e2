// The taps of a resize, for kernels/lib/resample.cl. kernels/resizing.c works them out.

// s.tp_data starts with one of these for each axis. At `start`, each output column or row has the
// first input that it reads, and then the weights.
typedef struct {
    int taps, start, from, to;
    int cut; // outputs before the first one
} scaling;

TP_INLINE scaling scaling_of(tp_stage s, int axis)
{
    return ((global const scaling *)s.tp_data)[axis];
}

#if TP_TUNED

TP_INLINE taps taps_of(tp_stage s, int axis, int i)
{
    scaling along = scaling_of(s, axis);
    global const float *own = s.tp_data + (along.start + i * (along.taps + 1));
    return (taps){*(global const int *)own, along.taps, own + 1};
}

// The input pixel under an output pixel's centre.
TP_INLINE int centre_of(tp_stage s, int axis, int i)
{
    scaling along = scaling_of(s, axis);
    return (2 * ((long)i + along.cut) + 1) * along.from / (2 * (long)along.to);
}

TP_INLINE float4 from_sum(tp_stage s, int x, int y, tp_sum sum)
{
#if defined DOWN && defined CARRIES
    global const float *centre = TP_PARTIAL(s, 0, tp_carried, x, centre_of(s, 1, y))->centre;
    return tp_unweigh(s, sum, TP_SINGLE ? (float4)*centre : vload4(0, centre));
#else
    return tp_unweigh(s, sum, tp_centre(s, centre_of(s, 0, x), centre_of(s, 1, y)));
#endif
}

#if TP_CPU

#define LINE 96 // input columns that are held unpacked

typedef union {
    bundle all;
    tp_sum sums[EACH];
} column;

// A column's pixels have the same weights, so they make a bundle.
TP_INLINE void sum_across(tp_stage s, int4 block, int top, int rows, block_row *to)
{
    column line[LINE], made[TP_BLOCK_X];
    for (int i = 0; i < LINE && rows < EACH; i++)
        line[i].all = (bundle){0};
    int2 xs = span_of(s, 0, block.x, block.z);
    for (int left = xs.x, done = 0; left < xs.y; left += LINE) {
        int right = min(left + LINE, xs.y);
        for (int row = 0; row < rows; row++)
            unpack_row(s, left, right, top + row, (tp_sum *)line + row, EACH);
        for (int x = done; x < block.z; x++) {
            taps t = taps_of(s, 0, block.x + x);
            if (t.first >= right)
                break;
            column sums = {t.first < left ? made[x].all : (bundle){0}};
            for (int i = max(left, t.first); i < min(right, t.first + t.count); i++)
                add_bundle(&sums.all, weight_of(t, i), (const float *)&line[i - left]);
            if (t.first + t.count > right) {
                made[x] = sums;
                continue;
            }
#pragma unroll
            for (int row = 0; row < EACH; row++)
                to[row].sums[x] = sums.sums[row];
            done++;
        }
    }
}

#endif

#endif
