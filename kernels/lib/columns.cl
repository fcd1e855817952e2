// A small square window in one pass, for a filter that can sum up each of its rows on its own. A
// work-item walks down a column and keeps the window's rows in registers, so each pixel costs one
// new row. The filter has defined tp_row, row_at and from_rows.
#ifdef COLUMNS

#ifndef RADIUS
#define RADIUS TP_FIXED_HALO
#endif

#define ROWS_EACH (TP_BLOCK_Y / TP_GROUP_Y)

TP_INLINE void put_result(tp_stage s, int x, int y, float4 v)
{
#ifdef SQUARES
    *TP_PARTIAL_OUT(s, tp_sum, x, y) = TP_COLOUR(v);
#else
    tp_write(s, x, y, v);
#endif
}

TP_INLINE void walk_column(tp_stage s, int x, int top, int end)
{
    tp_row rows[2 * RADIUS + 1];
#pragma unroll
    for (int i = 1; i <= 2 * RADIUS; i++)
        rows[i] = row_at(s, x, top - RADIUS - 1 + i);
    for (int y = top; y < end; y++) {
#pragma unroll
        for (int i = 0; i < 2 * RADIUS; i++)
            rows[i] = rows[i + 1];
        rows[2 * RADIUS] = row_at(s, x, y + RADIUS);
        put_result(s, x, y, from_rows(s, x, y, rows));
    }
}

#if TP_CPU

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    float4 strip[TP_STRIP_PIXELS];
    TP_EACH_STRIP (part, block) {
        tp_stage filled = tp_fill_strip(s, part, strip);
        for (int x = part.x; x < part.x + part.z; x++)
            walk_column(filled, x, part.y, part.y + part.w);
    }
}

#else

// In the image's interior a walk is unrolled, so that its loads need not wait for each other.
TP_INLINE void walk_inner_column(tp_stage s, int x, int top)
{
    tp_row rows[ROWS_EACH + 2 * RADIUS];
    s.tp_inside = true;
#pragma unroll
    for (int i = 0; i < ROWS_EACH + 2 * RADIUS; i++)
        rows[i] = row_at(s, x, top - RADIUS + i);
#pragma unroll
    for (int i = 0; i < ROWS_EACH; i++)
        put_result(s, x, top + i, from_rows(s, x, top + i, rows + i));
}

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    int x = block.x + TP_ITEM_X, top = block.y + TP_ITEM_Y * ROWS_EACH;
    int end = min(top + ROWS_EACH, block.y + block.w);
    if (TP_ITEM_X >= block.z || top >= end)
        return;
    if (end - top == ROWS_EACH && min(x, top) >= RADIUS && x < s.width - RADIUS &&
        end <= s.height - RADIUS)
        walk_inner_column(s, x, top);
    else
        walk_column(s, x, top, end);
}

#endif
#endif
