// Counts the samples of its input, by one of the methods of kernels/statistics/tally.h. The output
// is counters of 64 bits: PEAKS that keep the greatest key, and then those that add up. The view's
// x is where this band's start, and its width is how many each layer has.
//
// On a CPU each group has its own copy of them, unless they are SHARED, and needs no atomics. On a
// GPU a group first counts in local memory whatever falls among NEAR counters.

// The step's data, from kernels/measuring.c.
typedef struct {
    int counters, lowest, grid_x, grid_y, bins;
    float unit, alpha_unit; // levels or bins, for each 1 of a value
} tally_terms;

#define LANES (COLOURS + ALPHA)
#define KEY_BINS 65536
#if TP_CPU
#undef NEAR
#define NEAR 0
#endif

typedef struct {
    tally_terms terms;
    global ulong *counters;
    TP_SHARED uint *near, *peaks;
    int first_near;
    global const float *answers; // of the round before
} tally;

TP_INLINE void add_far(tally t, int index, uint amount)
{
    global ulong *counter = t.counters + PEAKS + index;
    if (TP_CPU && !SHARED)
        *counter += amount;
    else if (amount && atomic_add((global uint *)counter, amount) > UINT_MAX - amount)
        atomic_inc((global uint *)counter + 1);
}

// A block is too small to overflow a near counter.
TP_INLINE void add(tally t, int index, uint amount)
{
#if NEAR
    if (tp_within(index - t.first_near, NEAR)) {
        atomic_add(t.near + (index - t.first_near), amount);
        return;
    }
#endif
    add_far(t, index, amount);
}

TP_INLINE void raise_peak(tally t, int index, uint key)
{
#if TP_CPU
    t.peaks[index] = max(t.peaks[index], key);
#else
    atomic_max(t.peaks + index, key);
#endif
}

TP_INLINE uint key_of(float v)
{
    return as_uint(v) ^ (as_uint(as_int(v) >> 31) | 0x80000000u);
}

TP_INLINE int cell_start(tp_stage s, tally_terms terms, int x, int y)
{
    return ((uint)y * terms.grid_y / s.height * terms.grid_x + (uint)x * terms.grid_x / s.width) *
           terms.bins;
}

// Counts `times` samples of the value `v`, which lie in the cell whose bins are from `cell` on.
TP_INLINE void count(tally t, int lane, float v, int cell, uint times)
{
    const int set = POOLS ? 0 : lane;
    uint key = key_of(v);
#if defined HIGH || defined RANGE
    raise_peak(t, 2 * set, ~key);
    raise_peak(t, 2 * set + 1, key);
#endif
#if defined LEVELS
    const float zero = 0x1.8p23f; // as in tp_round
    int level =
        as_int(fma(v, lane == COLOURS ? t.terms.alpha_unit : t.terms.unit, zero)) - as_int(zero);
    add(t, set * LEVELS + clamp(level - t.terms.lowest, 0, LEVELS - 1), times);
#elif defined HIGH
    int first = (set * KEY_BINS + (key >> 16)) * TERMS;
    uint low = key & 0xffff;
    add(t, first, times);
    if (TERMS > 1) {
        add(t, first + 1, times * low);
        add(t, first + 2, times * (low * low & 0xffff));
        add(t, first + 3, times * (low * low >> 16));
    }
#elif defined LOW
    for (int slot = set * SLOTS; slot < (set + 1) * SLOTS; slot++) {
        if (t.answers[TP_ANSWER_GUIDE + slot] == (float)(key >> 16))
            add(t, slot * KEY_BINS + (key & 0xffff), times);
    }
#elif defined CLASSES
    global const float *edges = t.answers + TP_ANSWER_GUIDE;
    int own = 0;
    for (int step = PEAKS / 2; step > 0; step /= 2)
        own += v >= edges[own + step] ? step : 0;
    float part = (v - edges[own]) * t.answers[TP_ANSWER_VALUES] * KEY_BINS;
    raise_peak(t, own, key);
    add(t, 2 * own, times);
    add(t, 2 * own + 1, times * (part > 0.0f ? (uint)(fmin(part, (float)KEY_BINS) + 0.5f) : 0));
#elif defined CELLS
    float least = RANGED ? t.answers[TP_ANSWER_VALUES] : 0.0f;
    float place = (v - least) * (RANGED ? t.answers[TP_ANSWER_VALUES + 1] : t.terms.unit);
    add(t, cell + (place > 0.0f ? (int)fmin(place, t.terms.bins - 1.0f) : 0), times);
#endif
}

// Atomics on one counter take turns. So a GPU's work-item waits with a value for as long as its
// next pixels have the same, as they do in a flat image.
TP_INLINE void count_block(tp_stage s, tally t, int4 block)
{
    float held[LANES] = {0};
    uint times[LANES] = {0};
    int held_cell = 0;
    TP_EACH_PIXEL (block, x, y) {
        float4 v = tp_load(s.tp_io, 0, x, y);
        const float lanes[4] = {COLOURS > 1 || TP_FACTS & TP_GREY ? v.x : tp_luma(v),
                                COLOURS > 1 ? v.y : v.w, v.z, v.w};
#ifdef CELLS
        int cell = cell_start(s, t.terms, x, y);
#else
        const int cell = 0;
#endif
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            bool counts = FINITE ? fabs(lanes[lane]) < INFINITY : lanes[lane] == lanes[lane];
            if (TP_CPU) {
                if (counts)
                    count(t, lane, lanes[lane], cell, 1);
                continue;
            }
            if (times[lane] && (as_uint(lanes[lane]) != as_uint(held[lane]) || cell != held_cell)) {
                count(t, lane, held[lane], held_cell, times[lane]);
                times[lane] = 0;
            }
            held[lane] = lanes[lane];
            times[lane] += counts;
        }
        held_cell = cell;
    }
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        if (times[lane])
            count(t, lane, held[lane], held_cell, times[lane]);
    }
}

TP_KERNEL
{
    TP_SHARED uint near[NEAR + 1], peaks[PEAKS + 1];
    TP_STAGE(s);
    tally t = {*(global const tally_terms *)s.tp_data,
               (global ulong *)tp_out,
               near,
               peaks,
               0,
               tp_answers(s)};
    t.counters += tp_out_view.x + (size_t)tp_out_view.z * TP_OWN_FRAME;
    if (TP_CPU && !SHARED)
        t.counters += TP_OWN_GROUP * t.terms.counters;
    for (int i = TP_ITEM; i < NEAR; i += TP_ITEMS)
        near[i] = 0;
    for (int i = TP_ITEM; i < PEAKS; i += TP_ITEMS)
        peaks[i] = 0;
    TP_BARRIER(CLK_LOCAL_MEM_FENCE);
    TP_EACH_BLOCK (block) {
#ifdef CELLS
        t.first_near = cell_start(s, t.terms, block.x, block.y);
#endif
        count_block(s, t, block);
#if NEAR
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = TP_ITEM; i < NEAR; i += TP_ITEMS) {
            add_far(t, t.first_near + i, near[i]);
            near[i] = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    TP_BARRIER(CLK_LOCAL_MEM_FENCE);
    for (int i = TP_ITEM; i < PEAKS; i += TP_ITEMS)
        atomic_max((global uint *)(t.counters + i), peaks[i]);
}
