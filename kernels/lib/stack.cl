// Combines a stack's frames, which lie one below the other in the launch's one leaf. Each channel
// is on its own, and NaN is left out.

TP_INLINE float4 frame_at(tp_stage s, int frame, int x, int y)
{
    return tp_load(s.tp_io, 0, x, y + frame * s.tp_io->views[0].w);
}

#if defined MEAN

// `lost` collects what each addition rounds away (Knuth's two-sum), so any count stays exact.
TP_INLINE float4 combine(tp_stage s, int frames, int x, int y)
{
    float4 sum = 0.0f, lost = 0.0f, count = 0.0f;
    for (int i = 0; i < frames; i++) {
        float4 v = frame_at(s, i, x, y);
        count += v == v ? (float4)1.0f : (float4)0.0f;
        v = v == v ? v : 0.0f;
        float4 next = sum + v, added = next - sum;
        lost += (sum - (next - added)) + (v - added);
        sum = next;
    }
    return (lost == lost ? sum + lost : sum) / count;
}

#elif defined MEDIAN

// Keys are in the order of their floats, with NaN last.
TP_INLINE uint4 key_of(float4 v)
{
    uint4 key = as_uint4(v) ^ (as_uint4(as_int4(v) >> 31) | 0x80000000u);
    return TP_FACTS & TP_FINITE ? key : key | as_uint4(v != v);
}

TP_INLINE float4 value_of(uint4 key)
{
    return as_float4(key ^ (as_uint4(as_int4(~key) >> 31) | 0x80000000u));
}

typedef struct {
    int4 count;         // of keys up to the pivot
    uint4 below, above; // the nearest that are up to it, and beyond it
} split;

TP_INLINE split split_at(tp_stage s, int frames, int x, int y, uint4 pivot)
{
    split found = {(int4)0, (uint4)0, (uint4)UINT_MAX};
    for (int i = 0; i < frames; i++) {
        uint4 key = key_of(frame_at(s, i, x, y));
        int4 low = key <= pivot;
        found.count -= low;
        found.below = max(found.below, key & as_uint4(low));
        found.above = min(found.above, key | as_uint4(low));
    }
    return found;
}

// Halves a range of keys, whose ends snap to real samples. That needs no memory, and about as many
// rounds as the count of frames has bits, or 32 at the most.
TP_INLINE float4 combine(tp_stage s, int frames, int x, int y)
{
    split valid = split_at(s, frames, x, y, (uint4)(UINT_MAX - 1));
    int4 rank = (valid.count - 1) >> 1;
    uint4 low = min(split_at(s, frames, x, y, (uint4)0).above, valid.below), high = valid.below;
    while (low.x < high.x || low.y < high.y || low.z < high.z || low.w < high.w) {
        split middle = split_at(s, frames, x, y, low + ((high - low) >> 1));
        high = select(high, middle.below, middle.count > rank);
        low =
            select(select(middle.above, low, middle.count > rank), high, middle.count == rank + 1);
    }
    split last = split_at(s, frames, x, y, low);
    float4 first = value_of(low), second = value_of(last.above);
    float4 median = select(0.5f * first + 0.5f * second, first, last.count > (valid.count >> 1));
    return select(median, (float4)NAN, valid.count == 0);
}

#else

TP_INLINE float4 combine(tp_stage s, int frames, int x, int y)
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

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    TP_EACH_PIXEL (block, x, y)
        tp_write(s, x, y, combine(s, as_int(s.tp_data[0]), x, y));
}
