// Samples of the extended depths (see base/samples.h), as their bits in a ulong. Each reads as the
// value that a decoder gives for it. No double is used, since many devices have none.

TP_INLINE int tp_bits_of(int depth)
{
    return depth == TP_S8 ? 8 : depth == TP_F16 ? 16 : depth == TP_U32 || depth == TP_S32 ? 32 : 64;
}

TP_INLINE bool tp_is_signed(int depth)
{
    return depth != TP_U32 && depth != TP_U64;
}

// Of an integer.
TP_INLINE ulong tp_highest(int depth)
{
    return ULONG_MAX >> (64 - tp_bits_of(depth) + tp_is_signed(depth));
}

// Rounds to nearest, with ties to even. A carry out of the fraction raises the exponent.
TP_INLINE float tp_from_double(ulong bits)
{
    int exponent = (int)(bits >> 52 & 2047) - (1023 - 127);
    ulong fraction = bits & 0xfffffffffffffUL;
    ulong size = fraction | (exponent > 0 ? (ulong)exponent : 1UL) << 52;
    int shift = 29 + clamp(1 - exponent, 0, 30);
    size = (size + (1UL << (shift - 1)) - 1 + (size >> shift & 1)) >> shift;
    bool is_nan = exponent == 2047 - (1023 - 127) && fraction;
    return as_float((uint)(bits >> 63 << 31) |
                    (is_nan ? 0x7fc00000 : (uint)min(size, 0x7f800000UL)));
}

TP_INLINE ulong tp_to_double(float v)
{
    uint size = as_uint(v) & 0x7fffffff;
    int shift = size < 0x800000 ? clz(size) - 8 : 0; // which makes a denormal normal
    ulong rebias = size >= 0x7f800000 ? 2047 - 255 : 1023 - 127 - shift;
    return (ulong)(as_uint(v) >> 31) << 63 |
           (size ? ((ulong)size << (29 + shift)) + (rebias << 52) : 0);
}

// Dividing by 2^n - 1 repeats the bits, and one repeat decides the rounding.
TP_INLINE float tp_extended_value(ulong bits, int depth, bool raw)
{
    ushort half_bits = bits;
    long whole = (int)bits;
    switch (depth) {
    case TP_F16:
        return vload_half(0, (const half *)&half_bits);
    case TP_F64:
        return tp_from_double(bits);
    case TP_U32:
        return raw ? (float)bits : (float)(bits << 32 | bits) * 0x1p-64f;
    case TP_S32:
        return raw ? (float)whole : (float)(whole * 0x80000001L) * 0x1p-62f;
    case TP_U64:
        return (float)bits * (raw ? 1.0f : 0x1p-64f);
    default:
        return (float)(long)bits * (raw ? 1.0f : 0x1p-63f);
    }
}

#define TP_GATHER_BITS(type) convert_ulong4(TP_GATHER(type, (global const type *)at + sample))

// Only images in memory come in these depths to be computed on, and those have no nodata.
TP_INLINE float4 tp_unpack_extended(const tp_io *io, int leaf, int x, int y, TP_STORAGE, int srgb)
{
    global const uchar *at = io->leaves[leaf];
    size_t sample = tp_index(io->views[leaf], x, y) * stride + first;
    float4 v;
    if (depth == TP_S8) {
        int4 bytes = convert_int4(TP_GATHER(char, (global const char *)at + sample));
        int4 widened = max((bytes * 32767 + (bytes < 0 ? (int4)-63 : (int4)63)) / 127, -32768);
        v = tp_from_counts(io, TP_RAW ? (int4)(bytes.xyz, widened.w) : widened, TP_S16, srgb);
    } else {
        ulong4 bits = tp_bits_of(depth) == 16   ? TP_GATHER_BITS(ushort)
                      : tp_bits_of(depth) == 32 ? TP_GATHER_BITS(uint)
                                                : TP_GATHER_BITS(ulong);
        v = (float4)(tp_extended_value(bits.x, depth, TP_RAW),
                     tp_extended_value(bits.y, depth, TP_RAW),
                     tp_extended_value(bits.z, depth, TP_RAW),
                     tp_extended_value(bits.w, depth, false));
    }
    return facts & TP_OPAQUE ? tp_with_alpha(v, 1.0f) : v;
}

// Scales, rounds to nearest and saturates, with NaN as 0 in an integer. A signed one is extended.
TP_INLINE ulong tp_extended_bits(float v, int depth, bool raw)
{
    if (depth == TP_F64)
        return tp_to_double(v);
    if (depth == TP_F16) {
        ushort bits;
        vstore_half_rte(v, 0, (half *)&bits);
        return bits;
    }
    int size = tp_bits_of(depth);
    bool is_signed = tp_is_signed(depth);
    ulong most = tp_highest(depth);
    float part = v > 0.0f ? v : v < 0.0f && is_signed ? -v : 0.0f;
    float whole = rint(raw ? part : depth == TP_S8 ? part * 127.0f : part * ((float)most));
    ulong rounded = whole < 0x1p64f ? (ulong)fmin(whole, 0x1.fffffep63f) : ULONG_MAX;
    if (!raw && size == 32 && part < 2.0f) { // a float cannot hold the product
        ulong fixed = (ulong)(part * 0x1p62f);
        int bits = 32 - is_signed;
        rounded = (fixed - (fixed >> bits) + (1UL << (61 - bits))) >> (62 - bits);
    }
    return v < 0.0f ? -min(rounded, most + is_signed) : min(rounded, most);
}

// NaN becomes nodata, and a valid result that equals it becomes its neighbour.
TP_INLINE ulong tp_extended_sample(const tp_io *io, float v, int depth, int nodata)
{
    ulong bits = tp_extended_bits(v, depth, TP_RAW_OUTPUT), top = 1UL << (tp_bits_of(depth) - 1);
    if (nodata < 0)
        return bits;
    ulong hole = upsample((uint)io->table[nodata + 1], (uint)io->table[nodata]);
    if (isnan(v))
        return hole;
    if (depth == TP_F16 || depth == TP_F64)
        return (bits | hole) % top == 0 ? 1 : bits == hole ? bits - 1 : bits;
    return bits != hole ? bits : hole == tp_highest(depth) ? bits - 1 : bits + 1;
}

TP_INLINE void tp_pack_extended(const tp_io *io, int x, int y, float4 v, TP_STORAGE)
{
    size_t index = tp_index(io->out_view, x, y);
    v = tp_fit_channels(io, v, channels, facts);
    v = TP_LINEAR && depth == TP_S8 ? tp_to_srgb(v) : v;
    ulong4 bits =
        (ulong4)(tp_extended_sample(io, v.x, depth, nodata),
                 tp_extended_sample(io, v.y, depth, nodata),
                 tp_extended_sample(io, v.z, depth, nodata), tp_extended_bits(v.w, depth, false));
    if (tp_bits_of(depth) == 8)
        TP_STORE_SAMPLES(uchar, io->out, bits);
    else if (tp_bits_of(depth) == 16)
        TP_STORE_SAMPLES(ushort, io->out, bits);
    else if (tp_bits_of(depth) == 32)
        TP_STORE_SAMPLES(uint, io->out, bits);
    else
        TP_STORE_SAMPLES(ulong, io->out, bits);
}
