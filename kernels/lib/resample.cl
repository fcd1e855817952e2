// A separable weighted sum, as one step or as ACROSS and DOWN. Every sum adds its taps in the same
// order, wherever its pixel lies in a block. A weight of 0 is left out where it could make NaN of
// an infinity.

#if TP_TUNED

typedef struct {
    int first, count;
    global const float *weights;
    bool is_copy; // along an axis that is left to the other step
} taps;

// The filter defines these. `taps_of` is what output column or row `i` reads; its `first` never
// falls as `i` grows.
TP_INLINE taps taps_of(tp_stage s, int axis, int i);
TP_INLINE float4 from_sum(tp_stage s, int x, int y, tp_sum sum);

#ifdef CARRIES
TP_INLINE int centre_of(tp_stage s, int axis, int i);
#endif

#if defined ACROSS
#define OTHER_AXIS 1
#elif defined DOWN
#define OTHER_AXIS 0
#else
#define OTHER_AXIS -1
#endif

TP_INLINE taps taps_along(tp_stage s, int axis, int i)
{
    return axis == OTHER_AXIS ? (taps){i, 1, 0, true} : taps_of(s, axis, i);
}

TP_INLINE float weight_of(taps t, int input)
{
    return t.is_copy ? 1.0f : t.weights[input - t.first];
}

// The inputs that `count` outputs read: the first, and the one after the last.
TP_INLINE int2 span_of(tp_stage s, int axis, int first, int count)
{
    taps last = taps_along(s, axis, first + count - 1);
    return (int2)(taps_along(s, axis, first).first, last.first + last.count);
}

TP_INLINE void write_sum(tp_stage s, int x, int y, tp_sum sum)
{
#if defined ACROSS && defined CARRIES
    global tp_carried *to = TP_PARTIAL_OUT(s, tp_carried, x, y);
    float4 centre = tp_load(s.tp_io, 0, centre_of(s, 0, x), y);
    to->sum = sum;
    if (TP_SINGLE)
        to->centre[0] = centre.x;
    else
        vstore4(centre, 0, to->centre);
#elif defined ACROSS
    *TP_PARTIAL_OUT(s, tp_sum, x, y) = sum;
#else
    tp_write(s, x, y, from_sum(s, x, y, sum));
#endif
}

#if TP_CPU

// A few input rows at a time are summed across, and then added to each output row that reads them.
// Sums go four vectors at a time, to keep the FMA units busy.
#define EACH (64 / TP_SUM_FLOATS)
#define BUNDLES ((TP_BLOCK_X + EACH - 1) / EACH)

typedef struct {
    float16 vectors[4];
} bundle;

typedef union {
    bundle bundles[BUNDLES];
    tp_sum sums[BUNDLES * EACH];
} block_row;

// The filter defines this too, for up to EACH rows from `top`.
TP_INLINE void sum_across(tp_stage s, int4 block, int top, int rows, block_row *to);

TP_INLINE void add_bundle(bundle *sums, float weight, const float *more)
{
    if (!(TP_FACTS & TP_FINITE) && weight == 0.0f)
        return;
#pragma unroll
    for (int k = 0; k < 4; k++)
        sums->vectors[k] = fma((float16)weight, vload16(k, more), sums->vectors[k]);
}

// Puts the terms of row `y`, from `left` up to `right`, `step` apart.
TP_INLINE void unpack_row(tp_stage s, int left, int right, int y, tp_sum *to, int step)
{
    int first = clamp(0, left, right);
    int end = tp_within(y, s.height) ? clamp(s.width, first, right) : first;
    for (int x = left; x < first; x++)
        to[(x - left) * step] = tp_term(s, x, y);
    for (int x = end; x < right; x++)
        to[(x - left) * step] = tp_term(s, x, y);
    s.tp_inside = true;
    for (int x = first; x < end; x++)
        to[(x - left) * step] = tp_term(s, x, y);
}

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    block_row across[EACH], made[TP_BLOCK_Y];
    int bundles = (block.z + EACH - 1) / EACH, done = 0;
    for (int row = 0; row < EACH; row++)
        across[row].bundles[bundles - 1] = (bundle){0}; // stray denormals would be slow
    int2 ys = span_of(s, 1, block.y, block.w);
    for (int top = ys.x; top < ys.y; top += EACH) {
        int end = min(top + EACH, ys.y);
#ifdef DOWN
        for (int y = top; y < end; y++)
            unpack_row(s, block.x, block.x + block.z, y, across[y - top].sums, 1);
#else
        sum_across(s, block, top, end - top, across);
#endif
        for (int y = done; y < block.w; y++) {
            taps t = taps_along(s, 1, block.y + y);
            if (t.first >= end)
                break;
            for (int b = 0; b < bundles; b++) {
                bundle sums = t.first < top ? made[y].bundles[b] : (bundle){0};
                for (int i = max(top, t.first); i < min(end, t.first + t.count); i++)
                    add_bundle(&sums, weight_of(t, i), (const float *)&across[i - top].bundles[b]);
                made[y].bundles[b] = sums;
            }
            if (t.first + t.count > end)
                continue;
            for (int x = 0; x < block.z; x++)
                write_sum(s, block.x + x, block.y + y, made[y].sums[x]);
            done++;
        }
    }
}

#else

// Each work-item sums an input column down, for four output rows at once, so that it unpacks a
// pixel once for them all. Then it sums an output column across, from local memory. A float4 here
// is one lane of a tp_sum, in those four rows.
#define STRETCH (TP_ITEMS / 4) // input rows whose weights are held at a time
#define LANES (TP_SUM_FLOATS == 4 && TP_FACTS & TP_OPAQUE ? 3 : TP_SUM_FLOATS) // that are used
#define EACH_LANE(lane) _Pragma("unroll") for (int lane = 0; lane < LANES; lane++)

typedef union {
    tp_sum sum;
    float lanes[TP_SUM_FLOATS];
} in_lanes;

TP_INLINE float4 add(float4 sums, float4 weights, float4 v)
{
    return TP_FACTS & TP_FINITE ? fma(weights, v, sums)
           : weights != 0.0f ? fma(weights, v, sums)
                             : sums;
}

TP_INLINE void add_term(float4 *sums, float4 weights, tp_sum term)
{
    in_lanes v = {term};
    EACH_LANE (lane)
        sums[lane] = add(sums[lane], weights, v.lanes[lane]);
}

// All the group's work-items call this. One whose `x` is past `right` adds nothing.
TP_INLINE void sum_down(tp_stage s, int x, int right, int y, int rows, local float4 *weights,
                        float4 *sums)
{
    int2 ys = span_of(s, 1, y, rows);
    taps t = taps_along(s, 1, y + min(TP_ITEM % 4, rows - 1));
    for (int top = ys.x; top < ys.y; top += STRETCH) {
        int own = top + TP_ITEM / 4, count = x < right ? min(STRETCH, ys.y - top) : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        ((local float *)weights)[TP_ITEM] =
            tp_within(own - t.first, t.count) ? weight_of(t, own) : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (top >= 0 && top + count <= s.height && tp_within(x, s.width)) {
            s.tp_inside = true;
#pragma unroll 4
            for (int i = 0; i < count; i++)
                add_term(sums, weights[i], tp_term(s, x, top + i));
        } else {
            s.tp_inside = false;
#pragma unroll 1
            for (int i = 0; i < count; i++)
                add_term(sums, weights[i], tp_term(s, x, top + i));
        }
    }
}

TP_KERNEL
{
    local float4 line[LANES][TP_ITEMS], weights[STRETCH];
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    int2 xs = span_of(s, 0, block.x, block.z);
    taps t = taps_along(s, 0, block.x + min(TP_ITEM, block.z - 1));
    for (int y = block.y; y < block.y + block.w; y += 4) {
        int rows = min(4, block.y + block.w - y);
        float4 made[LANES] = {0};
        for (int left = xs.x; left < xs.y; left += TP_ITEMS) {
            float4 sums[LANES] = {0};
            sum_down(s, left + TP_ITEM, xs.y, y, rows, weights, sums);
            EACH_LANE (lane)
                line[lane][TP_ITEM] = sums[lane];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = max(left, t.first); i < min(left + TP_ITEMS, t.first + t.count); i++) {
                EACH_LANE (lane)
                    made[lane] = add(made[lane], weight_of(t, i), line[lane][i - left]);
            }
        }
#pragma unroll
        for (int row = 0; row < 4; row++) {
            in_lanes v = {0};
            EACH_LANE (lane)
                v.lanes[lane] = ((const float *)&made[lane])[row];
            if (row < rows && TP_ITEM < block.z)
                write_sum(s, block.x + TP_ITEM, y + row, v.sum);
        }
    }
}

#endif
#endif
