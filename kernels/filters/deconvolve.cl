//! about Undoes a known blur, by Richardson and Lucy's method. Negative input counts as 0.
//! about Leaves NaN neighbours out, and takes an infinity as NaN.
//! texture psf  The image of one point of light, with odd sides of up to 127. Its luma counts, scaled to sum to 1; negative samples and NaN count as 0, and if all are 0 the result is black.
//! param int iterations 10 1 1000  More give a sharper and noisier result. Times the blur's radius, they may be at most 2048.
//! param float sigma 1 0 21  Of a Gaussian blur of radius `ceil(3 sigma)`, in place of `psf`.
//! param float sigma_z 0 0 21  Of a Gaussian blur along the third axis, in planes, beside `psf` or `sigma`.
//! optional psf sigma
//! excludes psf sigma
//! keeps grey opaque finite
//! uses correlate
//! example deconvolve:sigma=1.5

#ifdef COPY

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    TP_EACH_PIXEL (block, x, y)
        tp_write(s, x, y, tp_load(s.tp_io, 0, x, y));
}

#else

// An iteration is two steps. RATIO divides the stage's input by the blurred estimate, and PRODUCT
// multiplies the estimate by that ratio under the mirrored blur. Each sums its first input, and
// reads its last at the pixel itself. The scale of the weights cancels between the two.

#define CHANNELS (TP_FACTS & TP_GREY ? 1 : 3)

// Where there can be holes, each channel's plane is followed by one that is 1 at its holes.
#define PLANES_EACH (TP_FACTS & TP_FINITE ? 1 : 2)

float weight_at(tp_stage s, int column, int row)
{
#if defined SEPARABLE
    return s.tp_data[row];
#elif defined RATIO
    return fmax(tp_luma(tp_load(s.tp_io, 1, SIDE_X - 1 - column, SIDE_Y - 1 - row)), 0.0f);
#else
    return fmax(tp_luma(tp_load(s.tp_io, 1, column, row)), 0.0f);
#endif
}

TP_INLINE float total_weight(tp_stage s)
{
    float total = 0.0f;
#pragma unroll 1
    for (int i = 0; i < WEIGHT_COLUMNS * SIDE_Y; i++)
        total += weight_at(s, i % WEIGHT_COLUMNS, i / WEIGHT_COLUMNS);
#ifdef SEPARABLE
    total *= total;
#endif
    return total;
}

TP_INLINE float channel_of(float4 v, int channel)
{
    float sample = CHANNELS == 1 || channel == 0 ? v.x : channel == 1 ? v.y : v.z;
    return sample <= 0.0f ? 0.0f : PLANES_EACH == 1 || sample < INFINITY ? sample : NAN;
}

float term(tp_stage s, int plane, int x, int y, bool *has_holes)
{
    float v = channel_of(tp_read(s, x, y), plane / PLANES_EACH);
    bool is_hole = PLANES_EACH > 1 && v != v;
    *has_holes |= is_hole;
    return plane % PLANES_EACH ? is_hole : is_hole ? 0.0f : v;
}

// Scales each sum up for the weight that its holes had. One without holes stays as it is.
TP_INLINE void make_up_for_holes(tp_stage s, int4 block, float *sums, const float *missing)
{
    float total = total_weight(s);
    EACH_OWN_PIXEL(block, x, y)
    {
        int i = SUM_AT(block, x, y);
        if (missing[i] > 0.0f)
            sums[i] = missing[i] < total ? sums[i] * (total / (total - missing[i])) : 0.0f;
    }
}

TP_INLINE float result_of(float own, float sum)
{
#ifdef RATIO
    const float largest = 1e30f; // so that a sum of ratios is finite
    float ratio = sum > 0.0f ? own / sum : own * 0.0f;
    return ratio > largest ? largest : ratio;
#else
    return own * sum;
#endif
}

TP_KERNEL
{
    TP_SHARED scratch memory;
    TP_SHARED int any_holes;
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    float sums[CHANNELS + PLANES_EACH - 1][OWN_SUMS];
    if (TP_ITEM == 0)
        any_holes = 0;
    if (PLANES_EACH > 1)
        TP_BARRIER(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
    for (int plane = 0; plane < CHANNELS * PLANES_EACH; plane++) {
        bool is_of_holes = plane % PLANES_EACH, has_holes = false;
        float *own = sums[plane / PLANES_EACH], *missing = sums[CHANNELS + PLANES_EACH - 2];
        if (is_of_holes && !any_holes)
            continue;
        correlate(s, plane, block, &memory, is_of_holes ? missing : own, &has_holes);
        if (is_of_holes)
            make_up_for_holes(s, block, own, missing);
        if (PLANES_EACH > 1) {
            if (has_holes)
                any_holes = 1;
            TP_BARRIER(CLK_LOCAL_MEM_FENCE);
        }
    }
    EACH_OWN_PIXEL(block, x, y)
    {
        float4 own = tp_load(s.tp_io, TP_INPUTS - 1, x, y);
        float made[CHANNELS];
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            made[c] = result_of(channel_of(own, c), sums[c][SUM_AT(block, x, y)]);
        tp_write(s, x, y, (float4)(made[0], made[CHANNELS / 2], made[CHANNELS - 1], own.w));
    }
}

#endif
