// The median of a window that reaches along the third axis. A small one without NaN is held in
// registers. In any other, the median is searched for by halving the range of its samples.

#define SIDE (2 * RADIUS + 1)
#define COUNT (SIDE * SIDE * (2 * RADIUS_Z + 1))
#define CHANNELS (TP_FACTS & TP_GREY ? 1 : 3)

#if TP_FACTS & TP_FINITE && COUNT <= 49

#if CHANNELS == 1
typedef float sample;
#define SAMPLE_OF(v) (v).x
#else
typedef float4 sample;
#define SAMPLE_OF(v) (v)
#endif

TP_INLINE sample sample_at(tp_stage s, int x, int y, int index)
{
    tp_stage plane = tp_on_plane(s, s.z + index / (SIDE * SIDE) - RADIUS_Z);
    return SAMPLE_OF(tp_read(plane, x + index % SIDE - RADIUS, y + index / SIDE % SIDE - RADIUS));
}

TP_INLINE void order(sample *low, sample *high)
{
    sample a = *low, b = *high;
    *low = TP_CPU ? (a < b ? a : b) : fmin(a, b);
    *high = TP_CPU ? (a < b ? b : a) : fmax(a, b);
}

// Forgetful selection, as kernels/lib/median_network.cl explains it.
TP_INLINE float4 median_at(tp_stage s, int x, int y, float4 centre)
{
    const int last = COUNT / 2 + 1;
    sample held[COUNT / 2 + 2];
#pragma unroll
    for (int i = 0; i < last; i++)
        held[i] = sample_at(s, x, y, i);
#pragma unroll
    for (int first = 0; first < last - 1; first++) {
        held[last] = sample_at(s, x, y, last + first);
#pragma unroll
        for (int i = 1; i <= last; i++) {
            if (i > first)
                order(&held[first], &held[i]);
        }
#pragma unroll
        for (int i = 1; i < last; i++) {
            if (i > first)
                order(&held[i], &held[last]);
        }
    }
    return held[last - 1];
}

#else

// Keys are integers in the samples' order, with NaN last.
TP_INLINE uint key_of(float v)
{
    uint bits = as_uint(v);
    return isnan(v) ? UINT_MAX : bits ^ ((uint)((int)bits >> 31) | 0x80000000);
}

TP_INLINE float value_of(uint key)
{
    return as_float(key >> 31 ? key & 0x7fffffff : ~key);
}

// How the window's keys lie about a pivot.
typedef struct {
    int count;         // of those up to it,
    uint least, under; // the least and the greatest of them,
    uint over;         // and the least of the others
} split;

TP_INLINE split split_at(tp_stage s, int x, int y, int channel, uint pivot)
{
    split found = {0, UINT_MAX, 0, UINT_MAX};
#pragma unroll 1
    for (int z = s.z - RADIUS_Z; z <= s.z + RADIUS_Z; z++) {
        tp_stage plane = tp_on_plane(s, z);
#pragma unroll 1
        for (int row = y - RADIUS; row <= y + RADIUS; row++) {
            for (int i = -RADIUS; i <= RADIUS; i++) {
                float4 v = tp_read(plane, x + i, row);
                uint key = key_of(CHANNELS == 1 || channel == 0 ? v.x : channel == 1 ? v.y : v.z);
                found.count += key <= pivot;
                found.least = min(found.least, key);
                found.under = key <= pivot ? max(found.under, key) : found.under;
                found.over = key <= pivot ? found.over : min(found.over, key);
            }
        }
    }
    return found;
}

// The lower middle lies from `low` to `high`. Each round moves one of them to a sample, and at
// least half of the way to the other.
TP_INLINE float median_of_channel(tp_stage s, int x, int y, int channel)
{
    uint low = 0, high = 0, pivot = UINT_MAX - 1;
    int count = -1;
    split found;
    for (;; pivot = low + (high - low) / 2) {
        found = split_at(s, x, y, channel, pivot);
        if (count < 0) {
            count = found.count;
            low = found.least;
            high = found.under;
        }
        if (found.count == (count + 1) / 2 || pivot == high || count == 0)
            break;
        if (found.count > (count + 1) / 2)
            high = found.under;
        else
            low = found.over;
    }
    float lower = value_of(found.under), upper = value_of(found.over);
    return count % 2 || found.count > count / 2 ? lower : 0.5f * lower + 0.5f * upper;
}

TP_INLINE float4 median_at(tp_stage s, int x, int y, float4 centre)
{
    float4 median = 0.0f;
#pragma unroll 1
    for (int channel = 0; channel < CHANNELS; channel++)
        median.xyz = (float3)(median.yz, median_of_channel(s, x, y, channel));
    return centre == centre ? (CHANNELS == 1 ? (float4)median.z : median) : centre;
}

#endif

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    TP_EACH_PIXEL (block, x, y) {
        float4 centre = tp_load(s.tp_io, 0, x, y);
        s.tp_inside = min(x, y) >= RADIUS && x + RADIUS < s.width && y + RADIUS < s.height;
        tp_write(s, x, y, tp_with_alpha(median_at(s, x, y, centre), centre.w));
    }
}
