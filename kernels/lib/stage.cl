// What a filter sees. This comes again before each stage's code, with that stage's TP_ constants,
// tp_load and tp_store from kernels/access.c.

#define TP_MEMBER(type, name, at) type name;
#define TP_FROM_HEADER(type, name, at) s.arg.name = tp_##type##_at(header + at);
#define TP_PERCENTILE_MEMBER(name, at) float name;
#define TP_PERCENTILE_FROM_TABLE(name, at) s.stat.name = tp_answers(s)[TP_ANSWER_VALUES + at];

typedef struct {
    struct {
        TP_EACH_ARG(TP_MEMBER)
        int tp_unused;
    } arg;
    int width, height, frame, iteration;
    float unit;
    float2 pixel_size;
    struct {
        TP_EACH_PERCENTILE(TP_PERCENTILE_MEMBER)
        int tp_unused;
    } stat;
#if TP_MEASURES
    float4 minimum, maximum, mean, stddev;
#endif
#if TP_CHANNELS
    int channels;
#endif
#if TP_READS_Z
    int z, tp_halo_z;
    int tp_rows;       // from its own plane to the one that it reads, in the first input's buffer
    bool tp_is_beyond; // that one lies in a zero border
#endif

    const tp_io *tp_io;
    global const int *tp_header;
    global const float *tp_data; // from the filter's recipe
    int tp_halo, tp_border;
    int tp_x, tp_y;
    bool tp_inside;   // no read within the halo leaves the image
    bool tp_anywhere; // the halo does not apply
    uint *tp_excess;  // the longest read beyond the halo
#if TP_CPU
    bool tp_in_strip; // the first input is read from `tp_strip`
    const float4 *tp_strip;
    int tp_strip_x, tp_strip_y, tp_strip_pitch;
#endif
#if TP_POINT
    float4 tp_centre[TP_INPUTS];
#endif
} tp_stage;

TP_INLINE global const float *tp_answers(tp_stage s)
{
    return tp_answers_from(s.tp_io, s.tp_header[10]);
}

// The header is as in kernels/graph.h.
TP_INLINE tp_stage tp_enter(const tp_io *io, global const int *header)
{
    tp_stage s = {.tp_io = io, .frame = io->frame, .iteration = io->iteration + header[5]};
    s.tp_header = header;
    s.width = header[0];
    s.height = header[1];
    s.tp_halo = TP_FIXED_HALO >= 0 ? TP_FIXED_HALO : header[2];
    s.tp_border = header[3];
    s.tp_data = (global const float *)io->table + header[4];
    s.unit =
        TP_RAW ? 1.0f : tp_full_scale(TP_GENERAL ? io->table[TP_INPUT_STORAGE] : TP_INPUT_DEPTH);
    s.pixel_size = as_float2(vload2(3, header));
    TP_EACH_ARG(TP_FROM_HEADER)
    TP_EACH_PERCENTILE(TP_PERCENTILE_FROM_TABLE)
#if TP_MEASURES
    global const float *summary = tp_answers_from(io, header[9]);
    s.minimum = vload4(0, summary);
    s.maximum = vload4(1, summary);
    s.mean = vload4(2, summary);
    s.stddev = vload4(3, summary);
#endif
#if TP_CHANNELS
    s.channels = *tp_channel_terms(io, header);
#endif
#if TP_READS_Z
    s.z = io->planes.x;
    s.tp_halo_z = header[12];
#endif
    return s;
}

// True of the first input. Where that changes a result, code for any layout must ask this, and not
// TP_FACTS.
TP_INLINE bool tp_holds(tp_stage s, int fact)
{
    return TP_FACTS & fact || (TP_GENERAL && s.tp_header[11] & fact);
}

// What a zero border shows: the channels that the image has are 0.
TP_INLINE float4 tp_outside(tp_stage s, int input)
{
    return (TP_GENERAL ? s.tp_header[11] >> 4 : TP_WITHOUT_ALPHA) >> input & 1 ? TP_BLACK
                                                                               : (float4)0.0f;
}

#if TP_CPU

TP_INLINE const float4 *tp_strip_at(tp_stage s, int x, int y)
{
    return s.tp_strip + (((long)y - s.tp_strip_y) * s.tp_strip_pitch + ((long)x - s.tp_strip_x));
}

#endif

TP_INLINE float4 tp_read_input(tp_stage s, int input, int x, int y)
{
    if (TP_CHECKED && !s.tp_anywhere) {
        uint reach = max(abs_diff(x, s.tp_x), abs_diff(y, s.tp_y));
        if (reach > (uint)s.tp_halo) {
            *s.tp_excess = max(*s.tp_excess, reach);
            return NAN; // ends a loop that searches with < or >
        }
    }
#if TP_POINT
    return s.tp_centre[input];
#else
#if TP_CPU
    if (s.tp_in_strip && input == 0)
        return *tp_strip_at(s, x, y);
#endif
    if (!s.tp_inside && !(tp_within(x, s.width) && tp_within(y, s.height))) {
        if (s.tp_border == TP_BORDER_ZERO)
            return tp_outside(s, input);
        x = tp_fold(s.tp_border, x, s.width);
        y = tp_fold(s.tp_border, y, s.height);
    }
#if TP_READS_Z
    if (s.tp_is_beyond)
        return tp_outside(s, input);
    y += s.tp_rows;
#endif
    return tp_load(s.tp_io, input, x, y);
#endif
}

TP_INLINE float4 tp_read(tp_stage s, int x, int y)
{
    return tp_read_input(s, 0, x, y);
}

#if TP_READS_Z

// Returns `s` as it reads plane `z` of its first input, which must be within its reach. The planes
// that are kept lie one below the other, each at its number modulo their count.
TP_INLINE tp_stage tp_on_plane(tp_stage s, int z)
{
    int count = s.tp_io->planes.y, kept = s.tp_io->planes.z, own = s.z % kept;
    int place = own + tp_fold(s.tp_border, z, count) - s.z;
    place += place < 0 ? kept : place >= kept ? -kept : 0;
    s.tp_rows = (place - own) * s.tp_io->planes.w;
    s.tp_is_beyond = s.tp_border == TP_BORDER_ZERO && !tp_within(z, count);
#if TP_CPU
    s.tp_in_strip = false;
#endif
    return s;
}

TP_INLINE float4 tp_read_z(tp_stage s, int x, int y, int z)
{
    uint reach = abs_diff(z, s.z);
    if (reach <= (uint)s.tp_halo_z)
        return tp_read(tp_on_plane(s, z), x, y);
    *s.tp_excess = max(*s.tp_excess, (uint)TP_NOTE_ALONG_Z | min(reach, ~(uint)TP_NOTE_ALONG_Z));
    return NAN;
}

#endif

#define tp_read_image(s, name, x, y) tp_read_input(s, tp_image_##name, x, y)

#define tp_texture_size(s, name) vload2(0, (s).tp_header + tp_slot_##name)

// Returns `s` as it reads an image of that size, anywhere.
TP_INLINE tp_stage tp_on_texture(tp_stage s, int2 size)
{
    s.width = size.x;
    s.height = size.y;
    s.tp_inside = false;
    s.tp_anywhere = true;
    return s;
}

#define tp_read_texture(s, name, x, y)                                                             \
    tp_read_image(tp_on_texture(s, tp_texture_size(s, name)), name, x, y)

TP_INLINE float4 tp_sample_row(tp_stage s, int input, int x, int y, float part)
{
    float4 left = tp_read_input(s, input, x, y);
    return part > 0.0f ? fma(part, tp_read_input(s, input, x + 1, y) - left, left) : left;
}

// At a whole number the next pixel is not read, so it needs no halo and its NaN does not spread.
TP_INLINE float4 tp_sample_input(tp_stage s, int input, float2 at)
{
    const float far = 0x1p30f; // fits an int; NaN becomes -far
    at = fmin(fmax(at, -far), far);
    float2 corner = floor(at), part = at - corner;
    int x = corner.x, y = corner.y;
    float4 top = tp_sample_row(s, input, x, y, part.x);
    return part.y > 0.0f ? fma(part.y, tp_sample_row(s, input, x, y + 1, part.x) - top, top) : top;
}

TP_INLINE float4 tp_sample(tp_stage s, float2 at)
{
    return tp_sample_input(s, 0, at);
}

#define tp_sample_texture(s, name, at)                                                             \
    tp_sample_input(tp_on_texture(s, tp_texture_size(s, name)), tp_image_##name, at)

#if TP_CPU && !TP_POINT

// On a CPU, a small window is read from a strip: part of a block and its halo, unpacked once, with
// the border rule applied. A recipe may need less than the halo along one axis.
#ifndef TP_REACH_X
#define TP_REACH_X s.tp_halo
#define TP_REACH_Y s.tp_halo
#endif
#define TP_STRIP_WIDTH 64
#define TP_STRIP_HALO (TP_FIXED_HALO < 0 || TP_FIXED_HALO > 16 ? 16 : TP_FIXED_HALO) // at most
#define TP_STRIP_PITCH (TP_STRIP_WIDTH + 2 * TP_STRIP_HALO)
#define TP_STRIP_PIXELS (TP_STRIP_PITCH * (TP_BLOCK_Y + 2 * TP_STRIP_HALO))

#define TP_EACH_STRIP(part, block)                                                                 \
    for (int4 part = (int4)(block.xy, min(block.z, TP_STRIP_WIDTH), block.w); part.z > 0;          \
         part.x += part.z, part.z = min(block.x + block.z - part.x, TP_STRIP_WIDTH))

TP_INLINE void tp_fill_strip_row(tp_stage s, int4 part, int y, float4 *strip)
{
    int left = part.x - TP_REACH_X, width = part.z + 2 * TP_REACH_X;
    float4 *row = strip + (y - part.y + TP_REACH_Y) * TP_STRIP_PITCH;
    if (tp_within(y, s.height) && left >= 0 && left + width <= s.width && width >= 4) {
#ifdef TP_LOADS_QUADS
        TP_EACH_QUAD (i, 0, width)
            *(tp_float16 *)(row + i) = tp_load_quad(s.tp_io, left + i, y);
#else
        for (int i = 0; i < width; i++)
            row[i] = tp_load(s.tp_io, 0, left + i, y);
#endif
    } else {
        for (int i = 0; i < width; i++) {
            s.tp_x = left + i; // so that no read counts as beyond the halo
            s.tp_y = y;
            row[i] = tp_read(s, left + i, y);
        }
    }
}

// Returns `s` as it reads from the strip.
TP_INLINE tp_stage tp_fill_strip(tp_stage s, int4 part, float4 *strip)
{
    for (int y = part.y - TP_REACH_Y; y < part.y + part.w + TP_REACH_Y; y++)
        tp_fill_strip_row(s, part, y, strip);
    s.tp_in_strip = true;
    s.tp_strip = strip;
    s.tp_strip_x = part.x - TP_REACH_X;
    s.tp_strip_y = part.y - TP_REACH_Y;
    s.tp_strip_pitch = TP_STRIP_PITCH;
    return s;
}

TP_INLINE void tp_store_row(tp_stage s, int x, int y, int count, const float4 *row)
{
    int i = 0;
#ifdef TP_STORES_QUADS
    for (; i < count - 3; i += 4)
        tp_store_quad(s.tp_io, x + i, y, *(const tp_float16 *)(row + i));
#endif
    for (; i < count; i++)
        tp_store(s.tp_io, x + i, y, row[i]);
}

#endif

#if TP_REMEMBERS

TP_INLINE size_t tp_history_index(tp_stage s, int x, int y)
{
    int4 view = s.tp_io->history_view;
    return (size_t)(y - view.y) * view.z + (x - view.x);
}

TP_INLINE float4 tp_previous(tp_stage s)
{
    return s.tp_io->previous ? s.tp_io->previous[tp_history_index(s, s.tp_x, s.tp_y)]
                             : tp_load(s.tp_io, 0, s.tp_x, s.tp_y);
}

#endif

// kernels/lib/pixels.cl then has the kernel.
#define TP_IN_QUADS (TP_CPU && TP_MAKES_PIXELS && TP_FIXED_HALO > 0 && TP_FIXED_HALO <= 16)

#if TP_TUNED

#define TP_STAGE(s) TP_BEGIN(tp_stage s, tp_enter)

// The result for one pixel of the area.
TP_INLINE void tp_write(tp_stage s, int x, int y, float4 v)
{
    tp_store(s.tp_io, x, y, v);
}

// Where a pixel's partial results are, in an earlier step's output and in this one's.
#define TP_PARTIAL(s, input, type, x, y)                                                           \
    ((global const type *)(s).tp_io->leaves[TP_LEAF_##input] +                                     \
     tp_index((s).tp_io->views[TP_LEAF_##input], x, y))
#define TP_PARTIAL_OUT(s, type, x, y)                                                              \
    ((global type *)(s).tp_io->out + tp_index((s).tp_io->out_view, x, y))

#elif !TP_IN_QUADS

TP_INLINE float4 pixel(tp_stage s, int x, int y);

TP_INLINE float4 tp_call_pixel(tp_stage s, int x, int y)
{
    uint excess = 0;
    s.tp_x = x;
    s.tp_y = y;
    s.tp_excess = &excess;
    float4 v = pixel(s, x, y);
    if (TP_CHECKED && excess)
        atomic_max(s.tp_io->notes + TP_NUMBER, excess);
    return v;
}

#if TP_POINT

#define TP_CENTRE_PARAMETER(i) , float4 centre##i
#define TP_CENTRE_TO_STAGE(i) s.tp_centre[i] = centre##i;

TP_INLINE float4 TP_NAME(const tp_io *io, int header, int x,
                         int y TP_EACH_INPUT(TP_CENTRE_PARAMETER))
{
    tp_stage s = tp_enter(io, io->header + header);
    TP_EACH_INPUT(TP_CENTRE_TO_STAGE)
    return tp_call_pixel(s, x, y);
}

#else

TP_INLINE void tp_keep(tp_stage s, int x, int y, float4 v)
{
#if TP_REMEMBERS
    if (s.tp_io->present)
        s.tp_io->present[tp_history_index(s, x, y)] = v;
#endif
    tp_store(s.tp_io, x, y, v);
}

#define TP_IN_COLUMNS (!TP_CPU && TP_MAKES_PIXELS && TP_FIXED_HALO == 1)

#if TP_IN_COLUMNS

// For a block of full height, off the image's edges. A work-item takes neighbouring rows, so that
// it loads what their windows share once.
TP_INLINE void tp_make_columns(tp_stage s, int4 block)
{
    const int rows = TP_BLOCK_Y / TP_GROUP_Y, top = block.y + TP_ITEM_Y * rows;
    s.tp_inside = true;
    for (int x = block.x + TP_ITEM_X; x < block.x + block.z; x += TP_GROUP_X) {
        float4 v[TP_BLOCK_Y / TP_GROUP_Y];
#pragma unroll
        for (int i = 0; i < rows; i++)
            v[i] = tp_call_pixel(s, x, top + i);
#pragma unroll
        for (int i = 0; i < rows; i++)
            tp_keep(s, x, top + i, v[i]);
    }
}

#endif

TP_KERNEL
{
    TP_BEGIN(tp_stage s, tp_enter);
    int4 block = TP_OWN_BLOCK;
    int halo = s.tp_halo;
#if TP_CPU && !TP_HALO_ALL && TP_FIXED_HALO != 0
    if (halo <= TP_STRIP_HALO) {
        float4 strip[TP_STRIP_PIXELS];
        TP_EACH_STRIP (part, block) {
            tp_stage filled = tp_fill_strip(s, part, strip);
            TP_EACH_PIXEL (part, x, y)
                tp_keep(s, x, y, tp_call_pixel(filled, x, y));
        }
        return;
    }
#elif TP_IN_COLUMNS
    if (block.w == TP_BLOCK_Y && block.x > 0 && block.y > 0 && block.x + block.z < s.width &&
        block.y + block.w < s.height) {
        tp_make_columns(s, block);
        return;
    }
#endif
    // The image's interior runs a copy of `pixel` without the border rule.
    for (int y = block.y + TP_ITEM_Y; y < block.y + block.w; y += TP_GROUP_Y) {
        bool inner_row = !TP_HALO_ALL && y >= halo && y < s.height - halo;
        uint inner_width = inner_row ? max(s.width - 2 * halo, 0) : 0;
        for (int x = block.x + TP_ITEM_X; x < block.x + block.z; x += TP_GROUP_X) {
            float4 v;
            if (TP_FIXED_HALO == 0 ? !TP_HALO_ALL : (uint)(x - halo) < inner_width) {
                s.tp_inside = true;
                v = tp_call_pixel(s, x, y);
            } else {
                s.tp_inside = false;
                v = tp_call_pixel(s, x, y);
            }
            tp_keep(s, x, y, v);
        }
    }
}

#endif
#endif
