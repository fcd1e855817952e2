// For filters that read each pixel many times. A block and its halo are unpacked once into the
// group's workspace, a plane for each colour channel, with the border rule applied. Work-items then
// take TP_LANES adjacent pixels at once. Coordinates count from the block's corner.

#define TP_PLANES (TP_FACTS & TP_GREY ? 1 : 3)

#if TP_CPU
#define TP_LANES 16
#define TP_LOAD_LANES(at) vload16(0, at)
#define TP_STORE_LANES(v, at) vstore16(v, 0, at)
#define TP_ANY_LANE(condition) any(condition)
typedef float16 tp_lanes;
#else
#define TP_LANES 1
#define TP_LOAD_LANES(at) (*(at))
#define TP_STORE_LANES(v, at) (*(at) = (v))
#define TP_ANY_LANE(condition) (condition)
typedef float tp_lanes;
#endif

typedef struct {
    global float *corner;
    int pitch, size; // floats in a row and in a plane
    int4 block;
    global uchar *rest; // of the workspace, aligned for any type
} tp_planes;

// Reads that overhang a partial block find stale values, which reach only results that are not
// written. planes_shape in kernels/recipes/windows.c agrees on the size, and on the spare rows
// that let whole lanes overhang the last plane.
TP_INLINE tp_planes tp_fill_planes(tp_stage s, int4 block, global uchar *workspace)
{
    int halo = s.tp_halo, pitch = (TP_BLOCK_X + 2 * halo + 31) & ~31;
    int size = pitch * (TP_BLOCK_Y + 2 * halo);
    global float *start = (global float *)workspace;
    tp_planes planes = {start + halo * pitch + halo, pitch, size, block,
                        (global uchar *)(start + TP_PLANES * size + 2 * pitch)};
    TP_BARRIER(CLK_GLOBAL_MEM_FENCE);
    int4 padded = (int4)(-halo, -halo, block.z + 2 * halo, block.w + 2 * halo);
    TP_EACH_PIXEL (padded, x, y) {
        float4 v = tp_read(s, block.x + x, block.y + y);
        global float *at = planes.corner + y * pitch + x;
        at[0] = v.x;
        if (TP_PLANES == 3) {
            at[size] = v.y;
            at[2 * size] = v.z;
        }
    }
    TP_BARRIER(CLK_GLOBAL_MEM_FENCE);
    return planes;
}

// For grey only `r` counts.
typedef struct {
    tp_lanes r, g, b;
} tp_colour;

TP_INLINE tp_lanes tp_plane_at(tp_planes planes, int plane, int x, int y)
{
    return TP_LOAD_LANES(planes.corner + plane * planes.size + y * planes.pitch + x);
}

TP_INLINE tp_colour tp_colour_at(tp_planes planes, int x, int y)
{
    return (tp_colour){tp_plane_at(planes, 0, x, y), tp_plane_at(planes, 1 % TP_PLANES, x, y),
                       tp_plane_at(planes, 2 % TP_PLANES, x, y)};
}

// Alpha passes through.
TP_INLINE void tp_write_pixel(tp_stage s, int x, int y, float r, float g, float b)
{
    float alpha = TP_FACTS & TP_OPAQUE ? 1.0f : tp_load(s.tp_io, 0, x, y).w;
    tp_write(s, x, y, TP_PLANES == 1 ? (float4)(r, r, r, alpha) : (float4)(r, g, b, alpha));
}

// Writes the lanes that lie in the block.
TP_INLINE void tp_write_colour(tp_stage s, tp_planes planes, int x, int y, tp_colour colour)
{
    int4 block = planes.block;
    float r[TP_LANES], g[TP_LANES], b[TP_LANES];
    TP_STORE_LANES(colour.r, r);
    TP_STORE_LANES(colour.g, g);
    TP_STORE_LANES(colour.b, b);
#pragma unroll 1
    for (int i = 0; i < TP_LANES && x + i < block.z && y < block.w; i++)
        tp_write_pixel(s, block.x + x + i, block.y + y, r[i % TP_LANES], g[i % TP_LANES],
                       b[i % TP_LANES]);
}

TP_INLINE tp_colour tp_difference(tp_colour a, tp_colour b)
{
    return (tp_colour){a.r - b.r, a.g - b.g, a.b - b.b};
}

// Summed over the planes.
TP_INLINE int tp_colours_of(tp_stage s)
{
    return tp_holds(s, TP_GREY) ? 1 : 3;
}

// Summed over that many colours.
TP_INLINE tp_lanes tp_square(tp_stage s, tp_colour c)
{
    return tp_colours_of(s) == 1 ? c.r * c.r : fma(c.b, c.b, fma(c.g, c.g, c.r * c.r));
}

// 2^x for x up to 0, to a few parts in ten million. NaN stays NaN.
TP_INLINE tp_lanes tp_exp2(tp_lanes x)
{
#if TP_CPU
    // A least-squares polynomial for the fraction, times the whole part put into a float's
    // exponent. Tiny weights become 0, as subnormal products would be slow.
    const float least = -80.0f, zero = 0x1.8p23f;
    float16 limited = select(x, least, isless(x, least)), rounded = limited + zero;
    float16 f = limited - (rounded - zero), power = 1.53707048e-4f;
    power = fma(power, f, (float16)1.33998483e-3f);
    power = fma(power, f, (float16)9.61837325e-3f);
    power = fma(power, f, (float16)5.55032904e-2f);
    power = fma(power, f, (float16)2.40226485e-1f);
    power = fma(power, f, (float16)6.93147206e-1f);
    power = fma(power, f, (float16)1.0f);
    return select(power * as_float16((as_uint16(rounded) + 127) << 23), 0.0f, isless(x, least));
#else
    return native_exp2(x);
#endif
}

// A weighted mean in the making.
typedef struct {
    tp_colour sum;
    tp_lanes weight;
} tp_mean;

TP_INLINE void tp_add_to_mean(tp_mean *mean, tp_lanes weight, tp_colour c)
{
    mean->sum.r = fma(weight, c.r, mean->sum.r);
    if (TP_PLANES == 3) {
        mean->sum.g = fma(weight, c.g, mean->sum.g);
        mean->sum.b = fma(weight, c.b, mean->sum.b);
    }
    mean->weight += weight;
}

TP_INLINE tp_colour tp_shift_by_mean(tp_colour c, tp_mean mean)
{
    return (tp_colour){c.r + mean.sum.r / mean.weight, c.g + mean.sum.g / mean.weight,
                       c.b + mean.sum.b / mean.weight};
}
