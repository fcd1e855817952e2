// Between stored samples and float RGBA. All arguments but the first few are constants.

// The stored value that reads as 1.
TP_INLINE float tp_full_scale(int depth)
{
    return depth == TP_U8 ? 255.0f : depth == TP_U16 ? 65535.0f : depth == TP_S16 ? 32767.0f : 1.0f;
}

// Lanes that the image lacks hold anything. A CPU loads RGB fastest with a fourth sample.
#define TP_LOAD_SAMPLES(type, at)                                                                  \
    (channels == 1   ? (type##4)(((global const type *)(at))[index])                               \
     : channels == 2 ? ((global const type##2 *)(at))[index].xxxy                                  \
     : channels == 4 ? ((global const type##4 *)(at))[index]                                       \
     : TP_CPU        ? vload4(0, (global const type *)(at) + 3 * index)                            \
                     : vload3(index, (global const type *)(at)).xyzz)

// `srgb` is where the table has the linear value of each sample, or 0.
TP_INLINE float4 tp_unpack(const tp_io *io, int leaf, int x, int y, int depth, int channels,
                           int facts, int srgb)
{
    global const uchar *at = io->leaves[leaf];
    size_t index = tp_index(io->views[leaf], x, y);
    float4 v;
    if (depth == TP_F32) {
        v = TP_LOAD_SAMPLES(float, at);
    } else {
        int4 stored = depth == TP_U8    ? convert_int4(TP_LOAD_SAMPLES(uchar, at))
                      : depth == TP_U16 ? convert_int4(TP_LOAD_SAMPLES(ushort, at))
                                        : convert_int4(TP_LOAD_SAMPLES(short, at));
        // OpenCL's division may be off by 2.5 ulp. The reciprocal in two parts gives the correctly
        // rounded quotient, so that 51 is exactly 0.2f.
        float high = depth == TP_U8    ? 0x1.0101p-8f
                     : depth == TP_U16 ? 0x1.0001p-16f
                                       : 0x1.0002p-15f;
        float low = depth == TP_U8    ? 0x1.0101p-32f
                    : depth == TP_U16 ? 0x1.0001p-48f
                                      : 0x1.0002p-45f;
        float4 count = convert_float4(stored);
        v = fma(count, high, count * low);
        if (TP_RAW)
            v.xyz = count.xyz;
        if (srgb) {
            global const float *linear = (global const float *)io->table + srgb;
            v.xyz = (float3)(linear[(ushort)stored.x], linear[(ushort)stored.y],
                             linear[(ushort)stored.z]);
        }
    }
    return facts & TP_OPAQUE ? tp_with_alpha(v, 1.0f) : v;
}

#define TP_STORE_SAMPLES(type, at, v)                                                              \
    do {                                                                                           \
        type##4 samples = convert_##type##4(v);                                                    \
        if (channels == 1)                                                                         \
            ((global type *)(at))[index] = samples.x;                                              \
        else if (channels == 2)                                                                    \
            ((global type##2 *)(at))[index] = samples.xw;                                          \
        else if (channels == 3)                                                                    \
            vstore3(samples.xyz, index, (global type *)(at));                                      \
        else                                                                                       \
            ((global type##4 *)(at))[index] = samples;                                             \
    } while (0)

// Scales, rounds to nearest and saturates, with NaN as 0. Adding 1.5 * 2^23 leaves the rounded
// integer in a float's low bits, which on a CPU is far faster than convert_int4_sat_rte.
TP_INLINE int4 tp_round(float4 v, int depth)
{
    const float zero = 0x1.8p23f, full = tp_full_scale(depth);
    const float4 least = zero + (depth == TP_S16 ? -32768.0f : 0.0f), most = zero + full;
    float4 sum = fma(v, tp_with_alpha(TP_RAW ? 1.0f : full, full), zero);
    if (depth == TP_S16)
        sum = sum == sum ? sum : (float4)zero;
    sum = sum > least ? sum : least;
    sum = sum < most ? sum : most;
    return as_int4(sum) - as_int(zero);
}

TP_INLINE void tp_pack(const tp_io *io, int x, int y, float4 v, int depth, int channels, int facts)
{
    size_t index = tp_index(io->out_view, x, y);
    if (channels % 2 == 1 && !(facts & (TP_OPAQUE | TP_NO_ALPHA))) {
        float white = TP_RAW ? tp_full_scale(TP_INPUT_DEPTH) : 1.0f;
        float cover = clamp(v.w, 0.0f, 1.0f);
        v = fma(v, cover, white * (1.0f - cover));
    }
    if (channels <= 2 && !(facts & TP_GREY) && (v.x != v.y || v.x != v.z)) {
        v.x = tp_luma(v);
        if (!isnan(v.x))
            io->notes[TP_NOTE_LUMA] = 1;
    }
    if (depth == TP_F32) {
        TP_STORE_SAMPLES(float, io->out, v);
        return;
    }
    int4 rounded = tp_round(TP_LINEAR ? tp_to_srgb(v) : v, depth);
    if (depth == TP_U8)
        TP_STORE_SAMPLES(uchar, io->out, rounded);
    else
        TP_STORE_SAMPLES(ushort, io->out, rounded);
}
