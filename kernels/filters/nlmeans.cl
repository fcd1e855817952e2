//! about Non-local means: averages the pixels nearby whose surroundings look alike. The weight is
//! about `exp(-D / h^2)`, where D is the squared difference averaged over the patch and R, G and B.
//! param float h 0.05 1e-9 1e18  The strength; about the noise's standard deviation.
//! param int patch 3 0 15  The radius of the squares that are compared.
//! param int search 10 0 100  The radius of the square that is searched.
//! halo patch + search
//! keeps grey opaque finite
//! uses planes
//! example nlmeans:0.1

// For each offset, the squared differences are summed down the columns and then along the rows, so
// a patch costs its side and not its area. Sums are never slid by subtracting, which would make
// them depend on where a block starts.

#define SIDE (2 * PATCH + 1)
#define COLUMNS (TP_BLOCK_X + 2 * PATCH)           // summed down; a whole number of lanes
#define EACH_X (COLUMNS / (TP_GROUP_X * TP_LANES)) // for one work-item
#define EACH_Y (TP_BLOCK_Y / TP_GROUP_Y)
#define PITCH (COLUMNS + 2 * PATCH)

TP_INLINE void sum_down(tp_stage s, tp_planes planes, int column, int top, int dx, int dy,
                        TP_SHARED float *sums)
{
    tp_lanes squares[EACH_Y + 2 * PATCH];
#pragma unroll
    for (int i = 0; i < EACH_Y + 2 * PATCH; i++) {
        int x = column - PATCH, y = top + i - PATCH;
        squares[i] = tp_square(
            s, tp_difference(tp_colour_at(planes, x + dx, y + dy), tp_colour_at(planes, x, y)));
    }
#pragma unroll
    for (int i = 0; i < EACH_Y; i++) {
        tp_lanes sum = squares[i];
#pragma unroll
        for (int j = 1; j < SIDE; j++)
            sum += squares[i + j];
        TP_STORE_LANES(sum, sums + (top + i) * PITCH + column);
    }
}

TP_INLINE tp_lanes sum_across(TP_SHARED const float *sums)
{
    tp_lanes sum = TP_LOAD_LANES(sums);
#pragma unroll
    for (int j = 1; j < SIDE; j++)
        sum += TP_LOAD_LANES(sums + j);
    return sum;
}

TP_KERNEL
{
    TP_SHARED float sums[TP_BLOCK_Y * PITCH];
    TP_STAGE(s);
    float per_square = -M_LOG2E_F / (tp_colours_of(s) * SIDE * SIDE * s.arg.h * s.arg.h);
    int search = s.arg.search, top = TP_ITEM_Y * EACH_Y;
    TP_EACH_BLOCK (block) {
        tp_planes planes = tp_fill_planes(s, block, TP_OWN_WORKSPACE);
        tp_mean means[EACH_X][EACH_Y] = {0};
        int runs = TP_CPU ? (block.z + 2 * PATCH + TP_LANES - 1) / TP_LANES : 1;
        for (int dy = -search; dy <= search; dy++) {
            for (int dx = -search; dx <= search; dx++) {
                TP_BARRIER(CLK_LOCAL_MEM_FENCE);
                for (int run = 0; run < runs; run++)
                    sum_down(s, planes, TP_ITEM_X + run * TP_LANES, top, dx, dy, sums);
                TP_BARRIER(CLK_LOCAL_MEM_FENCE);
                for (int run = 0; run < runs; run++) {
                    int x = TP_ITEM_X + run * TP_LANES;
#pragma unroll
                    for (int i = 0; i < EACH_Y; i++) {
                        tp_lanes exponent = per_square * sum_across(sums + (top + i) * PITCH + x);
                        tp_add_to_mean(&means[run][i], tp_exp2(exponent),
                                       tp_colour_at(planes, x + dx, top + i + dy));
                    }
                }
            }
        }
        for (int run = 0; run < runs; run++) {
#pragma unroll
            for (int i = 0; i < EACH_Y; i++)
                tp_write_colour(s, planes, TP_ITEM_X + run * TP_LANES, top + i,
                                tp_shift_by_mean((tp_colour){0}, means[run][i]));
        }
    }
}
