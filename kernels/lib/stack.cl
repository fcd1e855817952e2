// Combines a stack's frames, which lie one below the other in the launch's one leaf. Each channel
// is on its own, and NaN is left out.

TP_INLINE float4 frame_at(tp_stage s, int frame, int x, int y)
{
    return tp_load(s.tp_io, 0, x, y + frame * s.tp_io->views[0].w);
}

#if defined MEAN || defined SUM || defined STDDEV

// Of the samples or, with `squares`, of their squared distances from `centre`. `lost` collects what
// each addition rounds away (Knuth's two-sum), so any count stays exact.
TP_INLINE float4 add_up(tp_stage s, int x, int y, int frames, bool squares, float4 centre,
                        float4 *count)
{
    float4 sum = 0.0f, lost = 0.0f;
    *count = 0.0f;
    for (int i = 0; i < frames; i++) {
        float4 v = frame_at(s, i, x, y);
        *count += v == v ? (float4)1.0f : (float4)0.0f;
        v = v != v ? 0.0f : squares ? (v - centre) * (v - centre) : v;
        float4 next = sum + v, added = next - sum;
        lost += (sum - (next - added)) + (v - added);
        sum = next;
    }
    return lost == lost ? sum + lost : sum;
}

// Alpha is always the mean.
TP_INLINE float4 combine(tp_stage s, int x, int y, int frames, float kappa)
{
    float4 count, sum = add_up(s, x, y, frames, false, 0.0f, &count), mean = sum / count;
#if defined SUM
    return tp_with_alpha(count > 0.0f ? sum : (float4)NAN, mean.w);
#elif defined STDDEV
    // A GPU's division may be an ulp off, which equal samples would show as a deviation.
    float4 centre = mean + fma(-mean, count, sum) / count;
    return tp_with_alpha(sqrt(add_up(s, x, y, frames, true, centre, &count) / count), mean.w);
#else
    return mean;
#endif
}

#elif defined MEDIAN

// A GPU takes a pixel's channels at once, from the frames. A CPU takes 16 samples of neighbouring
// pixels, from the keys of RUN pixels that it has put into its workspace.
#if TP_CPU
#define WIDE(name) name##16
#define ANY(v) any(v)
#define SAMPLES const global uint *samples
#define SPLIT_AT(pivot) split_at(samples, frames, kept, pivot)
#define MEDIAN_OF(kept) median_of(samples, frames, kept)
#define KEY_AT(frame) vload16(0, samples + (frame)*PITCH)
#define CHANNELS ((TP_FACTS & TP_GREY ? 1 : 3) + !(TP_FACTS & TP_OPAQUE))
#define PITCH (RUN * 4 + 16) // keys a frame. tp_add_stack agrees.
#else
#define WIDE(name) name##4
#define ANY(v) ((v).x || (v).y || (v).z || (v).w)
#define SAMPLES tp_stage s, int x, int y
#define SPLIT_AT(pivot) split_at(s, x, y, frames, kept, pivot)
#define MEDIAN_OF(kept) median_of(s, x, y, frames, kept)
#define KEY_AT(frame) key_of(frame_at(s, frame, x, y))
#endif

typedef WIDE(uint) keys;
typedef WIDE(int) counts;
typedef WIDE(float) values;

// Keys are in the order of their floats, with NaN last.
TP_INLINE uint4 key_of(float4 v)
{
    uint4 key = as_uint4(v) ^ (as_uint4(as_int4(v) >> 31) | 0x80000000u);
    return TP_FACTS & TP_FINITE ? key : key | as_uint4(v != v);
}

TP_INLINE values value_of(keys key)
{
    return WIDE(as_float)(key ^ (WIDE(as_uint)(WIDE(as_int)(~key) >> 31) | 0x80000000u));
}

// The keys that clipping has left.
typedef struct {
    keys first, last;
} key_range;

typedef struct {
    counts count;      // of keys up to the pivot
    keys below, above; // the nearest that are up to it, and beyond it
} split;

TP_INLINE split split_at(SAMPLES, int frames, key_range kept, keys pivot)
{
    split found = {(counts)0, (keys)0, (keys)UINT_MAX};
    for (int i = 0; i < frames; i++) {
        keys key = KEY_AT(i);
#ifdef SIGMA
        key |= WIDE(as_uint)(key < kept.first || key > kept.last);
#endif
        counts low = key <= pivot;
        found.count -= low;
        found.below = max(found.below, key & WIDE(as_uint)(low));
        found.above = min(found.above, key | WIDE(as_uint)(low));
    }
    return found;
}

// Halves a range of keys, whose ends snap to real samples. That moves no key, and takes about as
// many rounds as the count of frames has bits, or 32 at the most.
TP_INLINE values median_of(SAMPLES, int frames, key_range kept)
{
    split valid = SPLIT_AT((keys)(UINT_MAX - 1));
    counts rank = (valid.count - 1) >> 1;
    keys low = min(SPLIT_AT((keys)0).above, valid.below), high = valid.below;
    while (ANY(low < high)) {
        split middle = SPLIT_AT(low + ((high - low) >> 1));
        high = select(high, middle.below, middle.count > rank);
        low =
            select(select(middle.above, low, middle.count > rank), high, middle.count == rank + 1);
    }
    split last = SPLIT_AT(low);
    values first = value_of(low), second = value_of(last.above);
    values median = select(0.5f * first + 0.5f * second, first, last.count > (valid.count >> 1));
    return select(median, (values)NAN, valid.count == 0);
}

#ifdef SIGMA

TP_INLINE keys keys_of(values v)
{
    return WIDE(as_uint)(v) ^ (WIDE(as_uint)(WIDE(as_int)(v) >> 31) | 0x80000000u);
}

// The sums are of distances from the median, which lies within a deviation of the mean, so little
// cancels. A lane that drops nothing gives the same again, so others may go on beside it.
TP_INLINE values combine(SAMPLES, int frames, float kappa)
{
    const int rounds = 5;
    key_range kept = {keys_of((values)-FLT_MAX), keys_of((values)FLT_MAX)};
    for (int round = 0;; round++) {
        values median = MEDIAN_OF(kept), sum = 0.0f, squares = 0.0f, count = 0.0f;
        key_range seen = {(keys)UINT_MAX, (keys)0};
        for (int i = 0; i < frames; i++) {
            keys key = KEY_AT(i);
            counts counted = key >= kept.first && key <= kept.last;
            values distance = counted ? value_of(key) - median : (values)0.0f;
            sum += distance;
            squares = fma(distance, distance, squares);
            count += counted ? (values)1.0f : (values)0.0f;
            seen.first = counted ? min(seen.first, key) : seen.first;
            seen.last = counted ? max(seen.last, key) : seen.last;
        }
        values offset = sum / count;
        values reach = kappa * sqrt(fmax(squares / count - offset * offset, 0.0f));
        keys first = keys_of(median - reach), last = keys_of(median + reach);
        counts drops = count > 0.0f && (first > seen.first || last < seen.last);
        if (round == rounds || !ANY(drops))
            return median + offset;
        kept.first = drops ? max(kept.first, first) : kept.first;
        kept.last = drops ? min(kept.last, last) : kept.last;
    }
}

#else

TP_INLINE values combine(SAMPLES, int frames, float kappa)
{
    const key_range all = {0};
    return MEDIAN_OF(all);
}

#endif

#else

TP_INLINE float4 combine(tp_stage s, int x, int y, int frames, float kappa)
{
    float4 best = frame_at(s, 0, x, y);
    for (int i = 1; i < frames; i++) {
#ifdef LEAST
        best = fmin(best, frame_at(s, i, x, y));
#else
        best = fmax(best, frame_at(s, i, x, y));
#endif
    }
    return best;
}

#endif

#if defined MEDIAN && TP_CPU

// Samples that the image lacks take no lanes: each pixel overwrites the spare keys before it, and
// NaN fills the last lanes.
TP_INLINE void combine_run(tp_stage s, int left, int y, int width, int frames, global uint *samples)
{
    for (int frame = 0; frame < frames; frame++) {
        global uint *row = samples + frame * PITCH;
        for (int i = 0; i < width; i++) {
            uint4 key = key_of(frame_at(s, frame, left + i, y));
            vstore4(CHANNELS == 2 ? key.xwxw : key, 0, row + i * CHANNELS);
        }
        vstore16((keys)UINT_MAX, 0, row + width * CHANNELS);
    }
    float medians[RUN * 4];
    for (int i = 0; i < width * CHANNELS; i += 16)
        vstore16(combine(samples + i, frames, s.tp_data[1]), 0, medians + i);
    for (int i = 0; i < width; i++) {
        const float *at = medians + i * CHANNELS;
        float alpha = CHANNELS % 2 ? 1.0f : at[CHANNELS - 1];
        tp_write(s, left + i, y,
                 (float4)(at[0], at[CHANNELS > 2], at[CHANNELS > 2 ? 2 : 0], alpha));
    }
}

TP_KERNEL
{
    TP_STAGE(s);
    TP_EACH_BLOCK (block) {
        for (int x = 0; x < block.z; x += RUN)
            combine_run(s, block.x + x, block.y, min(RUN, block.z - x), as_int(s.tp_data[0]),
                        (global uint *)TP_OWN_WORKSPACE);
    }
}

#else

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    TP_EACH_PIXEL (block, x, y)
        tp_write(s, x, y, combine(s, x, y, as_int(s.tp_data[0]), s.tp_data[1]));
}

#endif
