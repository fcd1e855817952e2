// Combines a square window, across and then down, at a cost that does not follow its size (van
// Herk's method). An axis is cut into segments as long as the window, so each window is the end of
// one segment and the start of the next: two running totals, and nothing is ever subtracted.
// Segments are anchored to the image, so a result does not depend on where its block starts.
// With SQUARES, the result is left as tp_sums for kernels/lib/disc.cl.

TP_INLINE tp_sum nothing(void);
TP_INLINE tp_sum combine(tp_sum a, tp_sum b);
TP_INLINE tp_sum conclude(tp_sum all, int count);

#ifdef COLUMNS // a window so small that it is faster to read it all

typedef tp_sum tp_row;

TP_INLINE tp_row row_at(tp_stage s, int x, int y)
{
    tp_sum all = tp_term(s, x - RADIUS, y);
#pragma unroll
    for (int i = 1 - RADIUS; i <= RADIUS; i++)
        all = combine(all, tp_term(s, x + i, y));
    return conclude(all, 2 * RADIUS + 1);
}

TP_INLINE float4 from_rows(tp_stage s, int x, int y, const tp_row *rows)
{
    tp_sum all = rows[0];
#pragma unroll
    for (int i = 1; i <= 2 * RADIUS; i++)
        all = combine(all, rows[i]);
    return tp_unweigh(s, conclude(all, 2 * RADIUS + 1), tp_centre(s, x, y));
}

#elif defined ACROSS || defined DOWN

TP_INLINE void put(tp_stage s, int x, int y, tp_sum all)
{
    all = conclude(all, 2 * RADIUS + 1);
#if defined ACROSS || defined SQUARES
    *TP_PARTIAL_OUT(s, tp_sum, x, y) = all;
#else
    tp_write(s, x, y, tp_unweigh(s, all, tp_centre(s, x, y)));
#endif
}

#ifdef ACROSS
#define ALONG(x, y) (x)
#define BESIDE(x, y) (y)
#define AT(along, beside) along, beside
#else
#define ALONG(x, y) (y)
#define BESIDE(x, y) (x)
#define AT(along, beside) beside, along
#endif

#define LINES BESIDE(TP_BLOCK_X, TP_BLOCK_Y)
#define BATCH (LINES / TP_ITEMS) // lines that a work-item takes side by side

// The results from `first` to `last`, which lie in one segment, for `count` lines from `line`.
TP_INLINE void run_segment(tp_stage s, int line, int count, int first, int last,
                           global tp_sum *ends)
{
    int side = 2 * RADIUS + 1, segment_end = first - first % side + side;
    tp_sum totals[BATCH];
    for (int b = 0; b < BATCH; b++)
        totals[b] = nothing();
    for (int i = segment_end - 1; i >= first; i--) {
        for (int b = 0; b < count; b++) {
            totals[b] = combine(totals[b], tp_term(s, AT(i - RADIUS, line + b)));
            if (i <= last)
                ends[(i - first) * LINES + b] = totals[b];
        }
    }
    for (int b = 0; b < BATCH; b++)
        totals[b] = nothing();
    for (int i = segment_end - side; i <= last; i++) {
        for (int b = 0; b < count; b++) {
            if (i > segment_end - side)
                totals[b] = combine(totals[b], tp_term(s, AT(i + RADIUS, line + b)));
            if (i >= first)
                put(s, AT(i, line + b), combine(ends[(i - first) * LINES + b], totals[b]));
        }
    }
}

TP_KERNEL
{
    TP_STAGE(s);
    int side = 2 * RADIUS + 1, own = TP_ITEM * BATCH;
    TP_EACH_BLOCK (block) {
        int count = min(BATCH, BESIDE(block.z, block.w) - own);
        int end = ALONG(block.x, block.y) + ALONG(block.z, block.w);
        for (int first = ALONG(block.x, block.y), next; first < end && count > 0; first = next) {
            next = min(first - first % side + side, end);
            run_segment(s, BESIDE(block.x, block.y) + own, TP_CPU ? count : 1, first, next - 1,
                        (global tp_sum *)TP_OWN_WORKSPACE + own);
        }
    }
}

#endif
