//! about Smooths, but not across edges. Over a square window of radius `ceil(3 sigma)`, the weight
//! about is `exp(-r^2 / 2 sigma^2 - D / 2 range^2)`, where D is the squared difference averaged over
//! about R, G and B.
//! param float sigma 3 0.01 100  In pixels.
//! param float range 0.1 1e-9 1e18  Differences well above this count as edges.
//! halo 3*sigma
//! keeps grey opaque finite
//! uses planes
//! example bilateral:4,0.15

#define ROWS 4 // of results at a time, which share each load

TP_INLINE void filter_strip(tp_stage s, tp_planes planes, int x, int top)
{
    int radius = s.tp_halo;
    float per_distance = -0.5f * M_LOG2E_F / (s.arg.sigma * s.arg.sigma);
    float per_difference = -0.5f * M_LOG2E_F / (tp_colours_of(s) * s.arg.range * s.arg.range);
    tp_colour centres[ROWS];
    tp_mean means[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        centres[i] = tp_colour_at(planes, x, top + i);
        means[i] = (tp_mean){0};
    }
    for (int row = -radius; row < ROWS + radius; row++) {
        float row_exponents[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            row_exponents[i] = per_distance * ((row - i) * (row - i));
        bool in_every_window = row >= ROWS - 1 - radius && row <= radius;
        for (int dx = -radius; dx <= radius; dx++) {
            tp_colour other = tp_colour_at(planes, x + dx, top + row);
            float column_exponent = per_distance * (dx * dx);
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                if (!in_every_window && abs(row - i) > radius)
                    continue;
                tp_colour difference = tp_difference(other, centres[i]);
                tp_lanes exponent = fma((tp_lanes)per_difference, tp_square(s, difference),
                                        (tp_lanes)(row_exponents[i] + column_exponent));
                tp_add_to_mean(&means[i], tp_exp2(exponent), difference);
            }
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        tp_write_colour(s, planes, x, top + i, tp_shift_by_mean(centres[i], means[i]));
}

TP_KERNEL
{
    TP_STAGE(s);
    TP_EACH_BLOCK (block) {
        tp_planes planes = tp_fill_planes(s, block, TP_OWN_WORKSPACE);
        for (int y = TP_ITEM_Y * ROWS; y < block.w; y += TP_GROUP_Y * ROWS) {
            for (int x = TP_ITEM_X * TP_LANES; x < block.z; x += TP_GROUP_X * TP_LANES)
                filter_strip(s, planes, x, y);
        }
    }
}
