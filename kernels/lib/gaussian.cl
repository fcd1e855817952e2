// A separable Gaussian, as the steps ACROSS and DOWN. s.tp_data has the 2 * s.tp_halo + 1 weights.
// Every sum adds its taps in the same order, wherever its pixel lies in a block.

#ifdef DOWN
// What the filter makes of the blurred pixel.
TP_INLINE float4 finish(float4 blurred, float4 centre, tp_stage s);

TP_INLINE void write_sum(tp_stage s, int x, int y, tp_sum sum)
{
    float4 centre = tp_centre(s, x, y);
    tp_write(s, x, y, finish(tp_unweigh(sum, centre), centre, s));
}
#endif

#if TP_CPU

// A row of sums is a row of floats, taken four vectors at a time to keep the FMA units busy.
#define RUN 64
#define MOST_RADIUS 600

TP_INLINE void add_tap(float16 *sums, float weight, float16 a, float16 b, float16 c, float16 d)
{
    sums[0] = fma(weight, a, sums[0]);
    sums[1] = fma(weight, b, sums[1]);
    sums[2] = fma(weight, c, sums[2]);
    sums[3] = fma(weight, d, sums[3]);
}

#define ADD_RUN(sums, weight, at)                                                                  \
    add_tap(sums, weight, vload16(0, at), vload16(1, at), vload16(2, at), vload16(3, at))

typedef union {
    float16 vectors[RUN / 16];
    tp_sum sums[RUN / TP_SUM_FLOATS];
} run;

#ifdef ACROSS

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    int radius = s.tp_halo, left = block.x - radius, count = block.z + 2 * radius;
    tp_sum line[TP_BLOCK_X + 2 * MOST_RADIUS + RUN];
    for (int i = 0; i < RUN; i++)
        line[count + i] = 0.0f;
    for (int y = block.y; y < block.y + block.w; y++) {
        int first = min(max(-left, 0), count), end = min(s.width - left, count);
        for (int i = 0; i < first; i++)
            line[i] = tp_weigh(tp_read(s, left + i, y));
        for (int i = first; i < end; i++)
            line[i] = tp_weigh(tp_load(s.tp_io, 0, left + i, y));
        for (int i = end; i < count; i++)
            line[i] = tp_weigh(tp_read(s, left + i, y));
        global tp_sum *out = TP_PARTIAL_OUT(s, tp_sum, block.x, y);
        for (int x = 0; x < block.z; x += RUN / TP_SUM_FLOATS) {
            float16 sums[4] = {0.0f, 0.0f, 0.0f, 0.0f};
            for (int tap = 0; tap <= 2 * radius; tap++)
                ADD_RUN(sums, s.tp_data[tap], (const float *)(line + x + tap));
            if (x + RUN / TP_SUM_FLOATS <= block.z) {
                for (int i = 0; i < 4; i++)
                    vstore16(sums[i], i, (global float *)(out + x));
            } else {
                run last = {{sums[0], sums[1], sums[2], sums[3]}};
                for (int i = 0; x + i < block.z; i++)
                    out[x + i] = last.sums[i];
            }
        }
    }
}

#else

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    int radius = s.tp_halo;
    run outside;
    for (int i = 0; i < RUN / TP_SUM_FLOATS; i++)
        outside.sums[i] = tp_weigh(tp_outside(0));
    global const tp_sum *rows[TP_BLOCK_Y + 2 * MOST_RADIUS];
    for (int i = 0; i < block.w + 2 * radius; i++)
        rows[i] =
            TP_PARTIAL(s, 0, tp_sum, block.x, tp_fold(s.tp_border, block.y - radius + i, s.height));
    for (int y = 0; y < block.w; y++) {
        for (int x = 0; x < block.z; x += RUN / TP_SUM_FLOATS) {
            float16 sums[4] = {0.0f, 0.0f, 0.0f, 0.0f};
            for (int tap = 0; tap <= 2 * radius; tap++) {
                if (s.tp_border == TP_BORDER_ZERO &&
                    !tp_within(block.y + y - radius + tap, s.height))
                    ADD_RUN(sums, s.tp_data[tap], (const float *)&outside);
                else
                    ADD_RUN(sums, s.tp_data[tap], (global const float *)(rows[y + tap] + x));
            }
            run done = {{sums[0], sums[1], sums[2], sums[3]}};
            for (int i = 0; i < min(RUN / TP_SUM_FLOATS, block.z - x); i++)
                write_sum(s, block.x + x + i, block.y + y, done.sums[i]);
        }
    }
}

#endif
#elif defined ACROSS

#define EACH (TP_BLOCK_X / TP_ITEMS)
#define CHUNK 256 // taps at a time, so that any radius fits local memory

TP_KERNEL
{
    local tp_sum line[TP_BLOCK_X + CHUNK];
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    int radius = s.tp_halo;
    tp_sum sums[EACH];
    for (int i = 0; i < EACH; i++)
        sums[i] = 0.0f;
    for (int first = 0; first <= 2 * radius; first += CHUNK) {
        int taps = min(CHUNK, 2 * radius + 1 - first);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = TP_ITEM; i < block.z + taps - 1; i += TP_ITEMS)
            line[i] = tp_weigh(tp_read(s, block.x - radius + first + i, block.y));
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int tap = 0; tap < taps; tap++) {
            tp_sum weight = s.tp_data[first + tap];
            for (int i = 0; i < EACH; i++)
                sums[i] = fma(weight, line[TP_ITEM + i * TP_ITEMS + tap], sums[i]);
        }
    }
    for (int i = 0; i < EACH; i++) {
        int x = TP_ITEM + i * TP_ITEMS;
        if (x < block.z)
            *TP_PARTIAL_OUT(s, tp_sum, block.x + x, block.y) = sums[i];
    }
}

#else

#define EACH (TP_BLOCK_Y / TP_GROUP_Y) // rows, which share each load

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    int x = block.x + TP_ITEM_X, top = block.y + TP_ITEM_Y * EACH;
    int radius = s.tp_halo, rows = min(EACH, block.y + block.w - top);
    if (TP_ITEM_X >= block.z || rows <= 0)
        return;
    tp_sum sums[EACH];
    for (int i = 0; i < EACH; i++)
        sums[i] = 0.0f;
    for (int row = 0; row < rows + 2 * radius; row++) {
        tp_sum v = tp_term(s, x, top, top - radius + row);
        for (int i = 0; i < EACH; i++) {
            if (tp_within(row - i, 2 * radius + 1))
                sums[i] = fma((tp_sum)s.tp_data[row - i], v, sums[i]);
        }
    }
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        if (i < rows)
            write_sum(s, x, top + i, sums[i]);
    }
}

#endif
