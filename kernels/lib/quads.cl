// A quad is four neighbours of a row in one float16, which a CPU converts in a few instructions.
// These give the very values of tp_unpack and tp_pack, for the storage that kernels/access.c
// allows.

// Vectors at any sample's address. PoCL's vloadn and vstoren move small types one by one.
typedef uchar4 __attribute__((aligned(1))) tp_uchar4;
typedef uchar8 __attribute__((aligned(1))) tp_uchar8;
typedef uchar16 __attribute__((aligned(1))) tp_uchar16;
typedef ushort4 __attribute__((aligned(2))) tp_ushort4;
typedef ushort8 __attribute__((aligned(2))) tp_ushort8;
typedef ushort16 __attribute__((aligned(2))) tp_ushort16;
typedef float4 __attribute__((aligned(4))) tp_float4;
typedef float8 __attribute__((aligned(4))) tp_float8;
typedef float16 __attribute__((aligned(4))) tp_float16;

// Covers at least four columns, from `first` up to `end`. The last quad may overlap the one before.
#define TP_EACH_QUAD(x, first, end)                                                                \
    for (int tp_next = first, x = first; tp_next < end; tp_next += 4, x = min(tp_next, end - 4))

TP_INLINE float16 tp_quad_with_alpha(float16 colour, float16 alpha)
{
    colour.s37bf = alpha.s37bf;
    return colour;
}

// A block's rows are too short for a processor to see more coming, so what the next block needs of
// each row is fetched into the second cache. OpenCL's own prefetch does nothing in PoCL, and a
// simulator does not know the compiler's.
TP_INLINE void tp_prefetch_ahead(global const uchar *at, size_t sample, int depth, int channels)
{
#if defined __x86_64__ || defined __aarch64__
    const int pixels = 128, bytes = depth == TP_F32 ? 4 : depth == TP_U16 ? 2 : 1;
    __builtin_prefetch(at + (sample + pixels * channels) * bytes, 0, 2);
#endif
}

// RGB is loaded with the four samples that follow it.
#define TP_LOAD_QUAD(type, at)                                                                     \
    (channels == 1   ? (*(global const tp_##type##4 *)(at)).s0000111122223333                      \
     : channels == 3 ? (*(global const tp_##type##16 *)(at)).s0123345667899abc                     \
                     : *(global const tp_##type##16 *)(at))

TP_INLINE float16 tp_unpack_quad(const tp_io *io, int leaf, int x, int y, int depth, int channels,
                                 int facts)
{
    global const uchar *at = io->leaves[leaf];
    size_t first = tp_index(io->views[leaf], x, y) * channels;
    tp_prefetch_ahead(at, first, depth, channels);
    float16 v;
    if (depth == TP_F32) {
        v = TP_LOAD_QUAD(float, at + 4 * first);
    } else {
        float16 count = depth == TP_U8 ? convert_float16(TP_LOAD_QUAD(uchar, at + first))
                                       : convert_float16(TP_LOAD_QUAD(ushort, at + 2 * first));
        float2 reciprocal = tp_reciprocal(depth);
        v = fma(count, reciprocal.x, count * reciprocal.y);
        if (TP_RAW)
            v = tp_quad_with_alpha(count, v);
    }
    return facts & TP_OPAQUE ? tp_quad_with_alpha(v, 1.0f) : v;
}

#define TP_STORE_QUAD(type, at, samples)                                                           \
    do {                                                                                           \
        global type *to = (global type *)(at) + first;                                             \
        type##16 all = samples;                                                                    \
        if (channels == 1) {                                                                       \
            *(global tp_##type##4 *)to = all.s048c;                                                \
        } else if (channels == 3) {                                                                \
            *(global tp_##type##8 *)to = all.s01245689;                                            \
            *(global tp_##type##4 *)(to + 8) = all.sacde;                                          \
        } else {                                                                                   \
            *(global tp_##type##16 *)to = all;                                                     \
        }                                                                                          \
    } while (0)

TP_INLINE void tp_pack_quad(const tp_io *io, int x, int y, float16 v, int depth, int channels)
{
    size_t first = tp_index(io->out_view, x, y) * channels;
    tp_prefetch_ahead(io->out, first, depth, channels);
    if (depth == TP_F32) {
        TP_STORE_QUAD(float, io->out, v);
        return;
    }
    // As in tp_round. The low bits of `zero` are 0, so those of the sum are the sample.
    const float zero = 0x1.8p23f, full = tp_full_scale(depth);
    const float16 least = zero, most = zero + full;
    float16 sum = fma(v, tp_quad_with_alpha(TP_RAW_OUTPUT ? 1.0f : full, full), zero);
    sum = sum > least ? sum : least;
    sum = sum < most ? sum : most;
    if (depth == TP_U8)
        TP_STORE_QUAD(uchar, io->out, convert_uchar16(as_uint16(sum)));
    else
        TP_STORE_QUAD(ushort, io->out, convert_ushort16(as_uint16(sum)));
}
