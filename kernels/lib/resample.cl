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

// Opaque, finite colour is summed as it is. With no centre to read, from_sum then only sets alpha.
#define SUMS_ARE_PIXELS (!TP_SINGLE && TP_FACTS & TP_OPAQUE && TP_FACTS & TP_FINITE)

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
    if (end - first < 4)
        first = end = right;
    for (int x = first > left ? left : end; x < right; x = x + 1 == first ? end : x + 1)
        to[(x - left) * step] = tp_term(s, x, y);
#ifdef TP_LOADS_QUADS
    TP_EACH_QUAD (x, first, end) {
        float16 v = tp_load_quad(s.tp_io, x, y);
        tp_sum *at = to + (x - left) * step;
        if (SUMS_ARE_PIXELS && step == 1) {
            *(tp_float16 *)at = v;
            continue;
        }
        at[0] = tp_weigh(v.s0123);
        at[step] = tp_weigh(v.s4567);
        at[2 * step] = tp_weigh(v.s89ab);
        at[3 * step] = tp_weigh(v.scdef);
    }
#else
    s.tp_inside = true;
    for (int x = first; x < end; x++)
        to[(x - left) * step] = tp_term(s, x, y);
#endif
}

// Writes finished sums straight from the registers. False if that is left to write_row.
TP_INLINE bool write_bundle(tp_stage s, int4 block, int b, int y, bundle sums)
{
#if defined TP_STORES_QUADS && SUMS_ARE_PIXELS && TP_INPUTS == 1
    if ((b + 1) * EACH <= block.z) {
#pragma unroll
        for (int k = 0; k < 4; k++)
            tp_store_quad(s.tp_io, block.x + b * EACH + 4 * k, y,
                          tp_quad_with_alpha(sums.vectors[k], 1.0f));
        return true;
    }
#endif
    return false;
}

// The block's columns from `i` on.
TP_INLINE void write_row(tp_stage s, int4 block, int i, int y, const tp_sum *sums)
{
#if defined TP_STORES_QUADS && TP_FACTS & TP_FINITE && !(SUMS_ARE_PIXELS && TP_INPUTS == 1)
    for (; i + 4 <= block.z; i += 4) {
        int x = block.x + i;
        tp_store_quad(s.tp_io, x, y,
                      (float16)(from_sum(s, x, y, sums[i]), from_sum(s, x + 1, y, sums[i + 1]),
                                from_sum(s, x + 2, y, sums[i + 2]),
                                from_sum(s, x + 3, y, sums[i + 3])));
    }
#endif
    for (; i < block.z; i++)
        write_sum(s, block.x + i, y, sums[i]);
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
            bool is_finished = t.first + t.count <= end;
            int written = 0;
            for (int b = 0; b < bundles; b++) {
                bundle sums = t.first < top ? made[y].bundles[b] : (bundle){0};
                for (int i = max(top, t.first); i < min(end, t.first + t.count); i++)
                    add_bundle(&sums, weight_of(t, i), (const float *)&across[i - top].bundles[b]);
                if (is_finished && write_bundle(s, block, b, block.y + y, sums))
                    written += EACH;
                else
                    made[y].bundles[b] = sums;
            }
            if (!is_finished)
                continue;
            write_row(s, block, written, block.y + y, made[y].sums);
            done++;
        }
    }
}

#else

// Each work-item sums an input column down, for a quad of four output rows at once, so that it
// unpacks a pixel once for them all. Then it sums an output column across, from local memory. A
// float4 here is one lane of a tp_sum, in the rows of a quad.
#define QUADS (TP_BLOCK_Y / 4)

// Input rows are loaded a BATCH at a time, so that their delays overlap. The weights of a STRETCH
// of them are held in local memory. Only DOWN has quads that read more.
#if defined ACROSS
#define BATCH 4
#define STRETCH BATCH
#elif defined DOWN
#define BATCH 5
#define STRETCH (8 * BATCH)
#else
#define BATCH (SCALES ? 6 : 5)
#define STRETCH (SCALES ? 132 : 40) // four rows of 33 taps, which start up to 32 apart
#endif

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

// The input rows that a quad sums: the first, and how many. Those are whole batches, unless the
// block reads too few for that.
TP_INLINE int2 rows_of_quad(tp_stage s, int4 block, int quad)
{
    int y = block.y + min(4 * quad, block.w - 1);
    int2 all = span_of(s, 1, block.y, block.w);
    int2 own = span_of(s, 1, y, min(4, block.y + block.w - y));
    int count = min((own.y - own.x + BATCH - 1) / BATCH * BATCH, all.y - all.x);
    return (int2)(min(own.x, all.y - count), count);
}

typedef struct {
    float4 weights[STRETCH];
    int2 rows;
} quad_taps;

// The group fills in each quad's rows, and the weights of those after the first `skipped`.
TP_INLINE void hold_weights(tp_stage s, int4 block, int skipped, local quad_taps *quads)
{
    const int at_once = min(TP_ITEMS, TP_BLOCK_Y);
    for (int row = TP_ITEM % at_once; row < TP_BLOCK_Y; row += at_once) {
        int2 rows = rows_of_quad(s, block, row / 4);
        taps t = taps_along(s, 1, block.y + min(row, block.w - 1));
        if (row % 4 == 0 && TP_ITEM < at_once)
            quads[row / 4].rows = rows;
#pragma unroll 1
        for (int i = TP_ITEM / at_once; i < min(rows.y - skipped, STRETCH);
             i += TP_ITEMS / at_once) {
            int input = rows.x + skipped + i;
            ((local float *)&quads[row / 4].weights[i])[row % 4] =
                tp_within(input - t.first, t.count) ? weight_of(t, input) : 0.0f;
        }
    }
}

TP_INLINE void sum_down(tp_stage s, int x, int top, int count, local const float4 *weights,
                        float4 *sums)
{
    if (top >= 0 && top + count <= s.height && tp_within(x, s.width) && count % BATCH == 0) {
        s.tp_inside = true;
#pragma unroll 1
        for (int i = 0; i < count; i += BATCH) {
            tp_sum terms[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                terms[k] = tp_term(s, x, top + i + k);
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                add_term(sums, weights[i + k], terms[k]);
        }
    } else {
        s.tp_inside = false;
#pragma unroll 1
        for (int i = 0; i < count; i++)
            add_term(sums, weights[i], tp_term(s, x, top + i));
    }
}

TP_INLINE void write_quad(tp_stage s, int x, int top, int end, const float4 *made)
{
#pragma unroll
    for (int row = 0; row < 4; row++) {
        in_lanes v = {0};
        EACH_LANE (lane)
            v.lanes[lane] = ((const float *)&made[lane])[row];
        if (top + row < end)
            write_sum(s, x, top + row, v.sum);
    }
}

TP_KERNEL
{
    local float4 line[LANES][TP_ITEMS];
    local quad_taps quads[QUADS];
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    int2 xs = span_of(s, 0, block.x, block.z);
    taps t = taps_along(s, 0, block.x + min(TP_ITEM, block.z - 1));
    hold_weights(s, block, 0, quads);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int quad = 0; 4 * quad < block.w; quad++) {
        int2 rows = quads[quad].rows;
        float4 made[LANES] = {0};
        for (int left = xs.x; left < xs.y; left += TP_ITEMS) {
            float4 sums[LANES] = {0};
#ifdef DOWN
            for (int done = 0; done < rows.y; done += STRETCH) {
                barrier(CLK_LOCAL_MEM_FENCE);
                hold_weights(s, block, done, quads);
                barrier(CLK_LOCAL_MEM_FENCE);
                if (left + TP_ITEM < xs.y)
                    sum_down(s, left + TP_ITEM, rows.x + done, min(STRETCH, rows.y - done),
                             quads[quad].weights, sums);
            }
#else
            if (left + TP_ITEM < xs.y)
                sum_down(s, left + TP_ITEM, rows.x, rows.y, quads[quad].weights, sums);
#endif
            barrier(CLK_LOCAL_MEM_FENCE);
            EACH_LANE (lane)
                line[lane][TP_ITEM] = sums[lane];
            barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 2
            for (int i = max(left, t.first); i < min(left + TP_ITEMS, t.first + t.count); i++) {
                EACH_LANE (lane)
                    made[lane] = add(made[lane], weight_of(t, i), line[lane][i - left]);
            }
        }
        if (TP_ITEM < block.z)
            write_quad(s, block.x + TP_ITEM, block.y + 4 * quad, block.y + block.w, made);
    }
}

#endif
#endif
