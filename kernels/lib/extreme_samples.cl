// The minimum or the MAXIMUM of a small square, from a file's unsigned samples straight to the
// output's. Unpacking keeps their order and packing undoes it, so neither is needed. Channels do
// not mix, so a row is taken as plain samples, whose neighbours lie CHANNELS apart.
//
// A mirrored or repeated edge shows only pixels that are in the window anyway, so both are a clamp.

#define REACH (RADIUS * CHANNELS) // in samples
#define WALK 8                    // rows that a work-item makes in one go
#define EXTREME(a, b) (MAXIMUM ? max(a, b) : min(a, b))
#define EACH_OF(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

#if BITS == 8
typedef uchar sample;
typedef uchar16 sixteen_samples;
#else
typedef ushort sample;
typedef ushort16 sixteen_samples;
#endif

// A run is RUN neighbours in a row. Both functions take the index of its first sample in a buffer.
#if TP_CPU || !defined __ENDIAN_LITTLE__

#define RUN 16
typedef sixteen_samples run;

TP_INLINE run extremes_across(global const uchar *buffer, size_t first)
{
    global const sample *at = (global const sample *)buffer + (first - REACH);
    run all = vload16(0, at);
    EACH_OF (i, 2 * RADIUS)
        all = EXTREME(all, vload16(0, at + (i + 1) * CHANNELS));
    return all;
}

TP_INLINE void put_run(global uchar *buffer, size_t first, run v)
{
    vstore16(v, 0, (global sample *)buffer + first);
}

#else

// A GPU moves whole words and compares whole words. Each sample is in the top bits of its own,
// where the bits below it cannot change the outcome.
#define RUN 8
#define PER_WORD (32 / BITS)
#define WORDS ((RUN + 2 * REACH + PER_WORD - 1) / PER_WORD)
typedef uint8 run;

TP_INLINE run extremes_across(global const uchar *buffer, size_t first)
{
    global const uint *at = (global const uint *)buffer + (first - REACH) / PER_WORD;
    uint shift = (first - REACH) % PER_WORD * BITS, words[WORDS], all[RUN];
    EACH_OF (i, WORDS)
        words[i] = ((ulong)at[i + 1] << 32 | at[i]) >> shift;
    EACH_OF (i, RUN) {
        EACH_OF (tap, 2 * RADIUS + 1) {
            int from = i + tap * CHANNELS;
            uint v = words[from / PER_WORD] << (32 - BITS - from % PER_WORD * BITS);
            all[i] = tap ? EXTREME(all[i], v) : v;
        }
    }
    return vload8(0, all);
}

TP_INLINE void put_run(global uchar *buffer, size_t first, run v)
{
    global sample *to = (global sample *)buffer + first;
    uint samples[RUN];
    vstore8(v >> (32 - BITS), 0, samples);
    if (first % PER_WORD) {
        EACH_OF (i, RUN)
            to[i] = samples[i];
        return;
    }
    EACH_OF (i, RUN / PER_WORD) {
        uint word = 0;
        EACH_OF (k, PER_WORD)
            word |= samples[i * PER_WORD + k] << k * BITS;
        ((global uint *)to)[i] = word;
    }
}

#endif

TP_INLINE size_t sample_index(int4 view, int column, int y)
{
    return tp_index(view, 0, y) * CHANNELS + column;
}

// True if the window around `i` takes in a zero border, which is then its minimum.
TP_INLINE bool meets_zero(tp_stage s, int i, int size)
{
    return !MAXIMUM && s.tp_border == TP_BORDER_ZERO && (i < RADIUS || i >= size - RADIUS);
}

// Makes a run in each row from `top` to before `end`. Their windows lie within the image's width.
TP_INLINE void walk(tp_stage s, int column, int top, int end)
{
    const tp_io *io = s.tp_io;
    int last = min(end + RADIUS, s.height) - 1;
    size_t from = sample_index(io->views[0], column, max(top - RADIUS, 0));
    size_t to = sample_index(io->out_view, column, top);
    run rows[2 * RADIUS + 1];
    EACH_OF (i, 2 * RADIUS) {
        rows[i + 1] = extremes_across(io->leaves[0], from);
        from += tp_within(top - RADIUS + i, last) ? io->views[0].z * CHANNELS : 0;
    }
#pragma unroll 2
    for (int y = top; y < end; y++, to += io->out_view.z * CHANNELS) {
        run all = extremes_across(io->leaves[0], from);
        from += y + RADIUS < last ? io->views[0].z * CHANNELS : 0;
        EACH_OF (i, 2 * RADIUS)
            rows[i] = rows[i + 1];
        rows[2 * RADIUS] = all;
        EACH_OF (i, 2 * RADIUS)
            all = EXTREME(all, rows[i]);
        put_run(io->out, to, meets_zero(s, y, s.height) ? (run)0 : all);
    }
}

TP_INLINE void make_sample(tp_stage s, int column, int y)
{
    const tp_io *io = s.tp_io;
    global const sample *in = (global const sample *)io->leaves[0] + column % CHANNELS;
    int x = column / CHANNELS;
    uint all = MAXIMUM ? 0 : UINT_MAX;
    for (int row = max(y - RADIUS, 0); row < min(y + RADIUS + 1, s.height); row++) {
        EACH_OF (tap, 2 * RADIUS + 1) {
            size_t pixel = tp_index(io->views[0], clamp(x + tap - RADIUS, 0, s.width - 1), row);
            all = EXTREME(all, (uint)in[pixel * CHANNELS]);
        }
    }
    ((global sample *)io->out)[sample_index(io->out_view, column, y)] =
        meets_zero(s, x, s.width) || meets_zero(s, y, s.height) ? 0 : all;
}

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    int left = block.x * CHANNELS, right = left + block.z * CHANNELS, bottom = block.y + block.w;

    // Runs cover the columns from `first` to before `end`, and the few others are made one by one.
    int first = min(left + (max(REACH - left, 0) + RUN - 1) / RUN * RUN, right);
    int end = first + max(min(right, s.width * CHANNELS - REACH) - first, 0) / RUN * RUN;
    for (int top = block.y + TP_ITEM_Y * WALK; top < bottom; top += TP_GROUP_Y * WALK) {
        for (int column = first + TP_ITEM_X * RUN; column < end; column += TP_GROUP_X * RUN)
            walk(s, column, top, min(top + WALK, bottom));
    }
    int others = right - left - (end - first);
    for (int i = TP_ITEM; i < others * block.w; i += TP_ITEMS) {
        int column = left + i % others;
        make_sample(s, column < first ? column : column + end - first, block.y + i / others);
    }
}
