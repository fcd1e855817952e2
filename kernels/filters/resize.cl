//! about Resamples, with pixel centres aligned and the kernel widened when shrinking. Sizes round
//! about to nearest, and are at least 1. Works on premultiplied colour and leaves NaN neighbours out.
//! param int width 1 1 1048576  In pixels.
//! param int height 1 1 16777216  In pixels.
//! param float scale 1 1e-8 1e6  Instead of a width or a height.
//! choice mode fit fit|shrink|stretch  `fit` keeps the aspect inside the given sides, `shrink` also never enlarges, and `stretch` is exact.
//! choice kernel lanczos3 lanczos3|cubic|linear  `cubic` is Catmull-Rom.
//! optional width height scale
//! keeps grey opaque finite
//! uses weighted separable
//! example resize:width=160

// s.tp_data starts with the taps, the input's width and the output's height. Then, for each
// output column or row, come the first input that it reads and the weights.

// The input pixel under an output pixel's centre.
TP_INLINE int nearest(int i, int from, int to)
{
    return (2 * (long)i + 1) * from / (2 * (long)to);
}

typedef struct {
    int first, count;
    global const float *weights;
} taps;

TP_INLINE taps taps_of(tp_stage s, int output)
{
    global const int *head = (global const int *)s.tp_data;
    size_t at = 3 + (size_t)output * (head[0] + 1);
    return (taps){head[at], head[0], s.tp_data + at + 1};
}

TP_INLINE void write_sum(tp_stage s, int x, int y, tp_sum sum)
{
#ifdef ACROSS
    *TP_PARTIAL_OUT(s, tp_sum, x, y) = sum;
#else
    global const int *head = (global const int *)s.tp_data;
    float4 centre = tp_centre(s, nearest(x, head[1], s.width), nearest(y, s.height, head[2]));
    tp_write(s, x, y, tp_unweigh(sum, centre));
#endif
}

// A weight of 0 is left out, or it would make NaN of an infinity.
#define COUNTS(weight) (TP_FACTS & TP_FINITE || (weight) != 0.0f)

#if TP_CPU

// Pixels that have the same weights: a column's when going across, and a row's when going down.
#define EACH (16 / TP_SUM_FLOATS)

typedef union {
    float16 all;
    tp_sum sums[EACH];
} bundle;

#ifdef ACROSS

#define LINE 256 // input columns that are held unpacked

TP_INLINE void fill_line(tp_stage s, bundle *line, int left, int right, int top, int rows)
{
    for (int row = 0; row < EACH; row++) {
        int y = top + min(row, rows - 1);
        if (left >= 0 && right <= s.width) {
            for (int i = left; i < right; i++)
                line[i - left].sums[row] = tp_term_inside(s, i, y, i);
        } else {
            for (int i = left; i < right; i++)
                line[i - left].sums[row] = tp_term(s, i, y, i);
        }
    }
}

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    taps last = taps_of(s, block.x + block.z - 1);
    bundle line[LINE];
    for (int y = block.y; y < block.y + block.w; y += EACH) {
        int rows = min(EACH, block.y + block.w - y), left = 0, right = 0;
        for (int x = block.x; x < block.x + block.z; x++) {
            taps t = taps_of(s, x);
            float16 sum = 0.0f;
            for (int done = 0; done < t.count; done += LINE) {
                int first = t.first + done, count = min(t.count - done, LINE);
                if (first < left || first + count > right) {
                    left = first;
                    right = min(first + LINE, last.first + last.count);
                    fill_line(s, line, left, right, y, rows);
                }
                for (int i = 0; i < count; i++) {
                    if (COUNTS(t.weights[done + i]))
                        sum = fma((float16)t.weights[done + i], line[first - left + i].all, sum);
                }
            }
            bundle made = {sum};
#pragma unroll
            for (int row = 0; row < EACH; row++) {
                if (row < rows)
                    write_sum(s, x, y + row, made.sums[row]);
            }
        }
    }
}

#else

// The last bundle overhangs the block, into the next row or the buffer's slack.
TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    int bundles = (block.z + EACH - 1) / EACH;
    bundle outside, line[TP_BLOCK_X / EACH];
    for (int i = 0; i < EACH; i++)
        outside.sums[i] = tp_weigh(tp_outside(0));
    for (int y = block.y; y < block.y + block.w; y++) {
        taps t = taps_of(s, y);
        for (int i = 0; i < bundles; i++)
            line[i].all = 0.0f;
        for (int tap = 0; tap < t.count; tap++) {
            if (!COUNTS(t.weights[tap]))
                continue;
            int at = t.first + tap;
            bool is_zero = s.tp_border == TP_BORDER_ZERO && !tp_within(at, s.height);
            global const float *row = (global const float *)TP_PARTIAL(
                s, 0, tp_sum, block.x, tp_fold(s.tp_border, at, s.height));
            for (int i = 0; i < bundles; i++)
                line[i].all = fma((float16)t.weights[tap], is_zero ? outside.all : vload16(i, row),
                                  line[i].all);
        }
        for (int i = 0; i < block.z; i++)
            write_sum(s, block.x + i, y, line[(uint)i / EACH].sums[(uint)i % EACH]);
    }
}

#endif
#else

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    TP_EACH_PIXEL (block, x, y) {
#ifdef ACROSS
        taps t = taps_of(s, x);
        int size = s.width;
#else
        taps t = taps_of(s, y);
        int size = s.height;
#endif
        tp_sum sum = 0.0f;
        if (TP_FACTS & TP_FINITE && t.first >= 0 && t.first + t.count <= size) {
            for (int tap = 0; tap < t.count; tap++)
                sum = fma((tp_sum)t.weights[tap], tp_term_inside(s, x, y, t.first + tap), sum);
        } else {
            for (int tap = 0; tap < t.count; tap++) {
                if (t.weights[tap] != 0.0f)
                    sum = fma((tp_sum)t.weights[tap], tp_term(s, x, y, t.first + tap), sum);
            }
        }
        write_sum(s, x, y, sum);
    }
}

#endif
