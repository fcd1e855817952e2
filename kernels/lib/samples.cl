// Between stored samples and float RGBA. All arguments but the first few are constants.

// A pixel is `stride` samples, of which `channels` count, from `first`. `nodata` is where the table
// has that value, or -1.
#define TP_STORAGE int depth, int channels, int stride, int first, int facts, int nodata

// The stored value that reads as 1.
TP_INLINE float tp_full_scale(int depth)
{
    return depth == TP_U8 ? 255.0f : depth == TP_U16 ? 65535.0f : depth == TP_S16 ? 32767.0f : 1.0f;
}

#define TP_GATHER(type, at)                                                                        \
    (type##4)((at)[0], (at)[channels > 2], (at)[channels > 2 ? 2 : 0], (at)[channels - 1])

// Lanes that the image lacks hold anything. A CPU loads RGB fastest with a fourth sample.
#define TP_LOAD_SAMPLES(type, at)                                                                  \
    (stride != channels ? TP_GATHER(type, (global const type *)(at) + index * stride + first)      \
     : channels == 1    ? (type##4)(((global const type *)(at))[index])                            \
     : channels == 2    ? ((global const type##2 *)(at))[index].xxxy                               \
     : channels == 4    ? ((global const type##4 *)(at))[index]                                    \
     : TP_CPU           ? vload4(0, (global const type *)(at) + 3 * index)                         \
                        : vload3(index, (global const type *)(at)).xyzz)

// OpenCL's division may be off by 2.5 ulp. The full scale's reciprocal in two parts gives the
// correctly rounded quotient, so that 51 is exactly 0.2f.
TP_INLINE float2 tp_reciprocal(int depth)
{
    float high = depth == TP_U8 ? 0x1.0101p-8f : depth == TP_U16 ? 0x1.0001p-16f : 0x1.0002p-15f;
    float low = depth == TP_U8 ? 0x1.0101p-32f : depth == TP_U16 ? 0x1.0001p-48f : 0x1.0002p-45f;
    return (float2)(high, low);
}

// `srgb` is where the table has the linear value of each sample, or 0.
TP_INLINE float4 tp_from_counts(const tp_io *io, int4 stored, int depth, int srgb)
{
    float2 reciprocal = tp_reciprocal(depth);
    float4 count = convert_float4(stored), v = fma(count, reciprocal.x, count * reciprocal.y);
    if (TP_RAW)
        v.xyz = count.xyz;
    if (srgb) {
        global const float *linear = (global const float *)io->table + srgb;
        v.xyz =
            (float3)(linear[(ushort)stored.x], linear[(ushort)stored.y], linear[(ushort)stored.z]);
    }
    return v;
}

TP_INLINE float4 tp_unpack(const tp_io *io, int leaf, int x, int y, TP_STORAGE, int srgb)
{
    global const uchar *at = io->leaves[leaf];
    size_t index = tp_index(io->views[leaf], x, y);
    float4 v, count;
    if (depth == TP_F32) {
        v = count = TP_LOAD_SAMPLES(float, at);
    } else {
        int4 stored = depth == TP_U8    ? convert_int4(TP_LOAD_SAMPLES(uchar, at))
                      : depth == TP_U16 ? convert_int4(TP_LOAD_SAMPLES(ushort, at))
                                        : convert_int4(TP_LOAD_SAMPLES(short, at));
        count = convert_float4(stored);
        v = tp_from_counts(io, stored, depth, srgb);
    }
    if (nodata >= 0)
        v = tp_with_alpha(count == as_float(io->table[nodata]) ? (float4)NAN : v, v.w);
    return facts & TP_OPAQUE ? tp_with_alpha(v, 1.0f) : v;
}

#define TP_STORE_SAMPLES(type, at, v)                                                              \
    do {                                                                                           \
        global type *pixel_at = (global type *)(at) + index * stride + first;                      \
        if (stride == 2 && channels == 2) {                                                        \
            *(global type##2 *)pixel_at = convert_##type##2((v).xw);                               \
        } else if (stride == 4 && channels == 4) {                                                 \
            *(global type##4 *)pixel_at = convert_##type##4(v);                                    \
        } else {                                                                                   \
            pixel_at[0] = (v).x;                                                                   \
            if (channels > 2) {                                                                    \
                pixel_at[1] = (v).y;                                                               \
                pixel_at[2] = (v).z;                                                               \
            }                                                                                      \
            if (channels % 2 == 0)                                                                 \
                pixel_at[channels - 1] = (v).w;                                                    \
        }                                                                                          \
    } while (0)

// Scales, rounds to nearest and saturates, with NaN as 0. Adding 1.5 * 2^23 leaves the rounded
// integer in a float's low bits, which on a CPU is far faster than convert_int4_sat_rte.
TP_INLINE int4 tp_round(float4 v, int depth)
{
    const float zero = 0x1.8p23f, full = tp_full_scale(depth);
    const float4 least = zero + (depth == TP_S16 ? -32768.0f : 0.0f), most = zero + full;
    float4 sum = fma(v, tp_with_alpha(TP_RAW_OUTPUT ? 1.0f : full, full), zero);
    if (depth == TP_S16)
        sum = sum == sum ? sum : (float4)zero;
    sum = TP_CPU ? (sum > least ? sum : least) : fmax(sum, least);
    sum = TP_CPU ? (sum < most ? sum : most) : fmin(sum, most);
    return as_int4(sum) - as_int(zero);
}

// NaN becomes nodata, and a valid result that equals it becomes its neighbour.
TP_INLINE int4 tp_mark_nodata(int4 rounded, float4 v, int depth, int nodata)
{
    float full = tp_full_scale(depth);
    bool least = nodata == (depth == TP_S16 ? -32768 : 0), most = nodata == (int)full;
    float4 exact = TP_RAW_OUTPUT ? v : v * full;
    int4 step = least ? (int4)1 : most ? (int4)-1 : exact < (float)nodata ? (int4)-1 : (int4)1;
    int4 marked = isnan(v) ? (int4)nodata : rounded == nodata ? rounded + step : rounded;
    return (int4)(marked.xyz, rounded.w);
}

// Puts the pixel over white and takes its luma, where the output lacks alpha or colour.
TP_INLINE float4 tp_fit_channels(const tp_io *io, float4 v, int channels, int facts)
{
    if (channels % 2 == 1 && !(facts & (TP_OPAQUE | TP_NO_ALPHA))) {
        float white = TP_RAW_OUTPUT ? tp_full_scale(TP_INPUT_DEPTH) : 1.0f;
        float cover = clamp(v.w, 0.0f, 1.0f);
        v = fma(v, cover, white * (1.0f - cover));
    }
    if (channels <= 2 && !(facts & TP_GREY) && (v.x != v.y || v.x != v.z)) {
        v.x = tp_luma(v);
        if (!isnan(v.x))
            io->notes[TP_NOTE_LUMA] = 1;
    }
    return v;
}

TP_INLINE void tp_pack(const tp_io *io, int x, int y, float4 v, TP_STORAGE)
{
    size_t index = tp_index(io->out_view, x, y);
    v = tp_fit_channels(io, v, channels, facts);
    float hole = nodata >= 0 ? as_float(io->table[nodata]) : 0.0f;
    if (depth == TP_F32) {
        float beside = hole == 0.0f ? FLT_MIN : as_float(as_int(hole) - 1);
        if (nodata >= 0)
            v = tp_with_alpha(isnan(v) ? (float4)hole : v == hole ? (float4)beside : v, v.w);
        TP_STORE_SAMPLES(float, io->out, v);
        return;
    }
    v = TP_LINEAR ? tp_to_srgb(v) : v;
    int4 rounded = tp_round(v, depth);
    if (nodata >= 0)
        rounded = tp_mark_nodata(rounded, v, depth, (int)hole);
    if (depth == TP_U8)
        TP_STORE_SAMPLES(uchar, io->out, rounded);
    else
        TP_STORE_SAMPLES(ushort, io->out, rounded);
}
