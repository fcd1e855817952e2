// What every kernel of a program shares. kernels/codegen.c defines the TP_ constants.

// An interior, a border and a fused copy of the same formula must round alike.
#pragma OPENCL FP_CONTRACT OFF

// Drivers count warnings on the program's standard error, so there are none. The first two mistakes
// would give pixels that depend on the tiling. NVIDIA would leave an unknown function to its
// linker, which names no line.
#pragma clang diagnostic ignored "-Weverything"
#pragma clang diagnostic error "-Wreturn-type"
#pragma clang diagnostic error "-Wuninitialized"
#pragma clang diagnostic error "-Wimplicit-function-declaration"
#pragma clang diagnostic ignored "-Wsometimes-uninitialized"

// Inlining is what turns the structs and constant arguments below into plain code.
#define TP_INLINE static inline __attribute__((always_inline))

#define TP_BLACK ((float4)(0.0f, 0.0f, 0.0f, 1.0f))

// A launch's arguments. A view is the x, y, width and height of the part of an image that a buffer
// holds, in rows that touch. Leaves are the stored images that the launch reads.
typedef struct {
    global uchar *out;
    int4 out_view;
    int4 area; // to compute
    global const int *table;
    global const int *header; // of the pass's core; those of its points lie at fixed distances
    global uint *notes;
    int frame, iteration, band, layer;
    global const float4 *previous;
    global float4 *present;
    int4 history_view;
    int4 planes; // as kernels/codegen.h has them
    global const uchar *leaves[TP_LEAVES];
    int4 views[TP_LEAVES];
} tp_io;

#define TP_LEAF_PARAMETERS(i) , global const uchar *restrict tp_leaf##i, int4 tp_view##i
#define TP_LEAF_TO_IO(i)                                                                           \
    tp_launch.leaves[i] = tp_leaf##i;                                                              \
    tp_launch.views[i] = tp_own_layer(tp_view##i, TP_OWN_FRAME);

// A launch's second dimension counts frames, which lie one below the other in each buffer. The view
// of an image that all of them share has no height.
TP_INLINE int4 tp_own_layer(int4 view, int frame)
{
    view.y -= frame * view.w;
    return view;
}

// A kernel's parameters, in the order of kernels/codegen.h.
#define TP_PARAMETERS                                                                              \
    global uchar *restrict tp_out, int4 tp_out_view, int4 tp_area,                                 \
        global const int *restrict tp_table, int tp_header, global uint *restrict tp_notes,        \
        global uchar *restrict tp_workspace, uint tp_workspace_bytes, int tp_frame,                \
        int tp_iteration, int tp_band, int tp_layer, global const float4 *restrict tp_before,      \
        global float4 *restrict tp_now, int4 tp_history_view,                                      \
        int4 tp_planes_along TP_EACH_LEAF(TP_LEAF_PARAMETERS)
#define TP_HEAD                                                                                    \
    kernel __attribute__((reqd_work_group_size(TP_GROUP_X * TP_GROUP_Y, 1, 1))) void TP_NAME(      \
        TP_PARAMETERS)

// TP_KERNEL is the head of a pass's kernel. Only its body can ask for its group's place in the
// launch.
#if TP_CPU

// PoCL compiles a kernel three times, inlined into each of its launchers, so the body is a function
// that they call. That would be inlined too if it called get_group_id. It is not static, as PoCL 3
// miscompiles the call of a static function that has a printf.
#define TP_OWN_GROUP tp_group
#define TP_GROUPS tp_groups
#define TP_OWN_FRAME tp_own_frame
#define TP_PASTE(a, b) a##b
#define TP_BODY_OF(name) TP_PASTE(name, _body)
#define TP_BODY                                                                                    \
    __attribute__((noinline)) void TP_BODY_OF(TP_NAME)(size_t tp_group, size_t tp_groups,          \
                                                       int tp_own_frame, TP_PARAMETERS)
#define TP_LEAF_ARGUMENTS(i) , tp_leaf##i, tp_view##i
#define TP_KERNEL                                                                                  \
    TP_BODY;                                                                                       \
    TP_HEAD                                                                                        \
    {                                                                                              \
        TP_BODY_OF(TP_NAME)                                                                        \
        (get_group_id(0), get_num_groups(0), get_group_id(1), tp_out, tp_out_view, tp_area,        \
         tp_table, tp_header, tp_notes, tp_workspace, tp_workspace_bytes, tp_frame, tp_iteration,  \
         tp_band, tp_layer, tp_before, tp_now, tp_history_view,                                    \
         tp_planes_along TP_EACH_LEAF(TP_LEAF_ARGUMENTS));                                         \
    }                                                                                              \
    TP_BODY

#else

#define TP_OWN_GROUP get_group_id(0)
#define TP_GROUPS get_num_groups(0)
#define TP_OWN_FRAME ((int)get_group_id(1))
#define TP_KERNEL TP_HEAD

#endif

// Its first statement: declares the tp_stage `s`.
#define TP_BEGIN(s, enter)                                                                         \
    tp_io tp_launch = {tp_out,                                                                     \
                       tp_own_layer(tp_out_view, TP_OWN_FRAME),                                    \
                       tp_area,                                                                    \
                       tp_table,                                                                   \
                       tp_table + tp_header,                                                       \
                       tp_notes,                                                                   \
                       tp_frame + tp_layer + TP_OWN_FRAME,                                         \
                       tp_iteration,                                                               \
                       tp_band,                                                                    \
                       tp_layer + TP_OWN_FRAME,                                                    \
                       tp_before,                                                                  \
                       tp_now,                                                                     \
                       tp_history_view,                                                            \
                       tp_planes_along};                                                           \
    TP_EACH_LEAF(TP_LEAF_TO_IO)                                                                    \
    s = enter(&tp_launch, tp_launch.header)

// Arguments, as a header has them.
#define tp_float_at(word) as_float(*(word))
#define tp_int_at(word) *(word)
#define tp_bool_at(word) (*(word) != 0)
#define tp_float4_at(word) as_float4(vload4(0, word))

// Where a crop's result lies in its input.
TP_INLINE int2 tp_crop_offset(const tp_io *io, int header)
{
    return vload2(0, io->table + io->header[header + 4]);
}

TP_INLINE global const int *tp_channel_terms(const tp_io *io, global const int *header)
{
    return io->table + header[8];
}

// The answers for this band and layer, as kernels/measuring.h lays them out from `start`.
TP_INLINE global const float *tp_answers_from(const tp_io *io, int start)
{
    global const int *head = io->table + start;
    return (global const float *)head + (2 + io->band * head[0] + io->layer * head[1]);
}

// This work-item's place in its group, which is a row of TP_ITEMS or a TP_GROUP_X by TP_GROUP_Y
// grid.
#define TP_ITEMS (TP_GROUP_X * TP_GROUP_Y)
#define TP_ITEM (TP_ITEMS == 1 ? 0 : (int)get_local_id(0))
#define TP_ITEM_X (TP_ITEM % TP_GROUP_X)
#define TP_ITEM_Y (TP_ITEM / TP_GROUP_X)

// Block number `index` of the area, as x, y, width and height. Its height is not positive if there
// is no such block.
TP_INLINE int4 tp_nth_block(int4 area, uint index, int width, int height)
{
    uint across = (area.z + width - 1) / width;
    int x = index % across * width, y = index / across * height;
    return (int4)(area.x + x, area.y + y, min(width, area.z - x), min(height, area.w - y));
}

#define TP_BLOCK(index) tp_nth_block(tp_area, index, TP_BLOCK_X, TP_BLOCK_Y)
#define TP_OWN_BLOCK TP_BLOCK(TP_OWN_GROUP)

// A kernel with a workspace has fewer groups than blocks, and each takes several in turn.
#define TP_OWN_WORKSPACE (tp_workspace + TP_OWN_GROUP * tp_workspace_bytes)
#define TP_EACH_BLOCK(block)                                                                       \
    for (int4 block = TP_OWN_BLOCK, tp_turn = TP_OWN_GROUP; block.w > 0;                           \
         tp_turn += (int)TP_GROUPS, block = TP_BLOCK(tp_turn.x))

// Shares a rectangle's pixels among the group's work-items.
#define TP_EACH_PIXEL(rect, px, py)                                                                \
    for (int py = rect.y + TP_ITEM_Y; py < rect.y + rect.w; py += TP_GROUP_Y)                      \
        for (int px = rect.x + TP_ITEM_X; px < rect.x + rect.z; px += TP_GROUP_X)

// TP_SHARED is the memory that a group's work-items share.
#if TP_CPU
#define TP_SHARED private
#define TP_BARRIER(fences)
#else
#define TP_SHARED local
#define TP_BARRIER(fences) barrier(fences)
#endif

// Signed arithmetic cannot wrap, so the compiler turns neighbours' indices into constant offsets.
TP_INLINE size_t tp_index(int4 view, int x, int y)
{
    return ((long)y - view.y) * view.z + ((long)x - view.x);
}

TP_INLINE bool tp_within(int i, int size)
{
    return (uint)i < (uint)size;
}

// The coordinate that stands in for `i`. With a zero border any valid one does.
TP_INLINE int tp_fold(int border, int i, int size)
{
    if (tp_within(i, size))
        return i;
    if (border == TP_BORDER_MIRROR && size > 1) {
        uint period = 2 * size - 2, phase = abs(i) % period;
        return min(phase, period - phase);
    }
    return clamp(i, 0, size - 1);
}

// Rec. 709 luma, written so that it is exact for grey.
TP_INLINE float tp_luma(float4 v)
{
    return fma(0.2126f, v.x - v.y, fma(0.0722f, v.z - v.y, v.y));
}

TP_INLINE float4 tp_with_alpha(float4 colour, float alpha)
{
    colour.w = alpha;
    return colour;
}

#if TP_CPU

// powr for a positive exponent, to a few parts in a million. PoCL's own takes nine times as long.
TP_INLINE float4 tp_power(float4 x, float exponent)
{
    // x is 2^whole times m, with m within a factor of sqrt(2) of 1; log m is 2 atanh t.
    int4 bits = as_int4(x < FLT_MIN ? x * 0x1p24f : x), whole = (bits - 0x3f3504f3) >> 23;
    float4 m = as_float4(bits - whole * (1 << 23)), t = (m - 1.0f) / (m + 1.0f), u = t * t;
    float4 series = fma(fma(fma(fma(1.0f / 9, u, 1.0f / 7), u, 1.0f / 5), u, 1.0f / 3), u, 1.0f);
    float4 octaves = convert_float4(whole) - (x < FLT_MIN ? (float4)24.0f : (float4)0.0f);
    float4 y = exponent * fma(2.0f * M_LOG2E_F * t, series, octaves);

    // 2^y by Taylor's series for the fraction, and by two factors that reach 0 and infinity.
    const float zero = 0x1.8p23f;
    y = y > -160.0f ? y : (float4)-160.0f;
    y = y < 130.0f ? y : (float4)130.0f;
    int4 n = as_int4(y + zero) - as_int(zero), half_n = n >> 1;
    float4 f = (y - convert_float4(n)) * M_LN2_F;
    float4 power = fma(fma(fma(1.0f / 720, f, 1.0f / 120), f, 1.0f / 24), f, 1.0f / 6);
    power = fma(fma(fma(power, f, 0.5f), f, 1.0f), f, 1.0f);
    power = power * as_float4((half_n + 127) << 23) * as_float4((n - half_n + 127) << 23);
    power = x < INFINITY ? power : x;
    return x == 0.0f ? x : power;
}

#else
#define tp_power powr
#endif

TP_INLINE float4 tp_to_srgb(float4 v)
{
    float4 curve = fma(1.055f, tp_power(fabs(v), 1.0f / 2.4f), -0.055f);
    return tp_with_alpha(v > 0.0031308f ? curve : 12.92f * v, v.w);
}

TP_INLINE float4 tp_from_srgb(float4 v)
{
    float4 curve = tp_power(fabs(v + 0.055f) / 1.055f, 2.4f);
    return tp_with_alpha(v > 0.04045f ? curve : v / 12.92f, v.w);
}
