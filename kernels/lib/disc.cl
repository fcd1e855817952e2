// The minimum or maximum of an exact disc. Earlier steps have made it for a small square around
// each pixel, and the disc is a union of about 3 RADIUS such squares and a few single pixels. Input
// 0 is the image, and input 2 has the squares, if there are any.
//
// Past the image's edge, a square is moved to the nearest place inside. That takes it towards the
// disc's centre, so it stays within the disc, and it still covers its pixels that are in the image.
// Clamping and mirroring bring only such pixels into a disc. If a zero border reaches into it,
// one of its four tips, which are single pixels, lies in that border.
#ifdef DISC

// A run is the pixels of a row that one work-item takes at a time, TP_GROUP_X apart. `pick` passes
// over a first argument that is NaN.
#if TP_CPU
#define RUN (int)(sizeof(float16[4]) / sizeof(tp_sum))
#define pick TP_EXTREME_OF
#else
#define RUN 4
#define pick combine
#endif

#define NONE (MAXIMUM ? -INFINITY : INFINITY)

// s.tp_data has the x and y of each of the SINGLES, and then of each of the PLACES for a square.
TP_INLINE int2 offset_of(tp_stage s, int index)
{
    return vload2(index, (global const int *)s.tp_data);
}

#if PLACES

// The buffer's columns end at the image's edge, or beyond all that the area's pixels read.
TP_INLINE bool has_columns(tp_stage s, int first, int last)
{
    int4 view = s.tp_io->views[TP_LEAF_2];
    return first >= view.x && last < view.x + view.z;
}

TP_INLINE global const tp_sum *square_at(tp_stage s, int x, int y, bool has_column)
{
    int4 view = s.tp_io->views[TP_LEAF_2];
    x = has_column ? x : clamp(x, view.x, view.x + view.z - 1);
    return TP_PARTIAL(s, 2, tp_sum, x, clamp(y, 0, s.height - 1));
}

#if TP_CPU

TP_INLINE void pick_squares(tp_stage s, int x, int y, tp_sum *all)
{
    float16 best[4] = {NONE, NONE, NONE, NONE};
    for (int i = SINGLES; i < SINGLES + PLACES; i++) {
        int2 at = (int2)(x, y) + offset_of(s, i);
        if (has_columns(s, at.x, at.x + RUN - 1)) {
#pragma unroll
            for (int k = 0; k < 4; k++) {
                float16 more = vload16(k, (global const float *)square_at(s, at.x, at.y, true));
                best[k] = pick(more, best[k]);
            }
            continue;
        }
        tp_sum edge[RUN];
        for (int k = 0; k < RUN; k++)
            edge[k] = *square_at(s, at.x + k, at.y, false);
#pragma unroll
        for (int k = 0; k < 4; k++) {
            float16 more = vload16(k, (const float *)edge);
            best[k] = pick(more, best[k]);
        }
    }
#pragma unroll
    for (int k = 0; k < 4; k++)
        vstore16(best[k], k, (float *)all);
}

#else

TP_INLINE void pick_each_square(tp_stage s, int x, int y, tp_sum *all, bool inside)
{
#pragma unroll 4
    for (int i = SINGLES; i < SINGLES + PLACES; i++) {
        int2 at = (int2)(x, y) + offset_of(s, i);
        global const tp_sum *first = square_at(s, at.x, at.y, true);
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            int apart = k * TP_GROUP_X;
            all[k] = pick(inside ? first[apart] : *square_at(s, at.x + apart, at.y, false), all[k]);
        }
    }
}

TP_INLINE void pick_squares(tp_stage s, int x, int y, tp_sum *all)
{
#pragma unroll
    for (int k = 0; k < RUN; k++)
        all[k] = NONE;
    // Neighbours take the same branch.
    int left = x - TP_ITEM_X;
    if (has_columns(s, left - RADIUS, left + RUN * TP_GROUP_X - 1 + RADIUS))
        pick_each_square(s, x, y, all, true);
    else
        pick_each_square(s, x, y, all, false);
}

#endif
#endif

TP_INLINE void finish_pixel(tp_stage s, int x, int y, tp_sum all)
{
#pragma unroll 4
    for (int i = 0; i < SINGLES; i++) {
        int2 at = (int2)(x, y) + offset_of(s, i);
        tp_sum more = tp_weigh(tp_read(s, at.x, at.y));
        all = pick(more, all);
    }
    tp_write(s, x, y, tp_unweigh(s, all, tp_centre(s, x, y)));
}

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    for (int y = block.y + TP_ITEM_Y; y < block.y + block.w; y += TP_GROUP_Y) {
        for (int x = block.x + TP_ITEM_X; x < block.x + block.z; x += RUN * TP_GROUP_X) {
            tp_sum all[RUN];
#if PLACES
            pick_squares(s, x, y, all);
#endif
            int count = min(RUN, (block.x + block.z - x - 1) / TP_GROUP_X + 1);
            s.tp_inside = TP_CPU && min(x, y) >= RADIUS && x + count + RADIUS <= s.width &&
                          y + RADIUS < s.height;
            for (int k = 0; k < count; k++)
                finish_pixel(s, x + k * TP_GROUP_X, y, PLACES ? all[k] : NONE);
        }
    }
}

#endif
