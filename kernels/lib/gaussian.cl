// A Gaussian for kernels/lib/resample.cl. s.tp_data has the 2 * s.tp_halo + 1 weights.

// What the filter makes of the blurred pixel.
TP_INLINE float4 finish(float4 blurred, float4 centre, tp_stage s);

TP_INLINE taps taps_of(tp_stage s, int axis, int i)
{
    return (taps){i - s.tp_halo, 2 * s.tp_halo + 1, s.tp_data};
}

TP_INLINE float4 from_sum(tp_stage s, int x, int y, tp_sum sum)
{
    float4 centre = tp_centre(s, x, y);
    return finish(tp_unweigh(s, sum, centre), centre, s);
}

#if TP_CPU

#define MOST_RADIUS 600

// Neighbours in a row have the same weights, so they make a bundle.
TP_INLINE void sum_across(tp_stage s, int4 block, int top, int rows, block_row *to)
{
    int radius = s.tp_halo;
    tp_sum line[TP_BLOCK_X + 2 * MOST_RADIUS + EACH];
    for (int i = 0; i < EACH; i++)
        line[block.z + 2 * radius + i] = 0.0f;
    for (int row = 0; row < rows; row++) {
        unpack_row(s, block.x - radius, block.x + block.z + radius, top + row, line, 1);
        for (int b = 0; b * EACH < block.z; b++) {
            bundle sums = {0};
            for (int tap = 0; tap <= 2 * radius; tap++)
                add_bundle(&sums, s.tp_data[tap], (const float *)(line + b * EACH + tap));
            to[row].bundles[b] = sums;
        }
    }
}

#endif
