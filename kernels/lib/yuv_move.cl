// Moves the samples of each plane of YUV, laid out as base/yuv.h says, and changes none.
//
// s.tp_data starts with a move_terms. Then for each column and each row of the output's luma it has
// the input's, or minus the number of the stage that fills it; and then Y, U and V of each stage's
// fill.

typedef struct {
    int from_width, from_sites, width, sites, rows;
    int is_cut; // the columns follow one another
} move_terms;

// A stored row has four runs: two of luma, of which the second may be empty, then U and V.
TP_INLINE int start_of_run(int run, int width, int sites)
{
    return min(run, 1 + SHIFT_Y) * width + max(run - 2, 0) * sites;
}

TP_INLINE global const SAMPLE *sample_at(tp_stage s, move_terms t, int run, int x, int y)
{
    int start = start_of_run(run < 2 ? y & SHIFT_Y : run, t.from_width, t.from_sites);
    return TP_PARTIAL(s, 0, SAMPLE, start + (run < 2 ? x : x >> SHIFT_X), y >> SHIFT_Y);
}

TP_KERNEL
{
    TP_STAGE(s);
    const move_terms t = *(global const move_terms *)s.tp_data;
    global const int *columns = (global const int *)s.tp_data + 6, *rows = columns + t.width;
    int4 block = TP_OWN_BLOCK;
    for (int run = 0; run < 4; run++) {
        int start = start_of_run(run, t.width, t.sites), first = max(block.x, start) - start;
        int end = min(block.x + block.z, start_of_run(run + 1, t.width, t.sites)) - start;
        for (int y = block.y + TP_ITEM_Y; y < block.y + block.w && first < end; y += TP_GROUP_Y) {
            global SAMPLE *to = TP_PARTIAL_OUT(s, SAMPLE, start, y);
            int row = rows[(y << SHIFT_Y) + (run == 1)];
            if (t.is_cut && row >= 0) {
                global const SAMPLE *from = sample_at(s, t, run, *columns, row);
                for (int x = first + TP_ITEM_X; x < end; x += TP_GROUP_X)
                    to[x] = from[x];
                continue;
            }
            for (int x = first + TP_ITEM_X; x < end; x += TP_GROUP_X) {
                int column = columns[run < 2 ? x : x << SHIFT_X], filler = -min(column, row);
                to[x] = filler > 0
                            ? rows[t.rows + 3 * (filler - 1) + max(run - 1, 0)]
                            : *sample_at(s, t, run, SWAPS ? row : column, SWAPS ? column : row);
            }
        }
    }
}
