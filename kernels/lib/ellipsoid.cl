// The minimum or maximum of an exact ellipsoid, as that of its rows. SPANS makes, for each pixel of
// a plane, the extreme of the 1, 3, 7, 15, ... pixels around it in its row. Any row of the
// ellipsoid is the union of two such spans.
//
// Clamping and mirroring bring only pixels into an ellipsoid that it holds anyway, so what lies
// outside the volume is left out. If a zero border reaches into it, one of its six tips lies there.

typedef struct {
    tp_sum of[LEVELS]; // level j reaches 2^j - 1 pixels to each side
} spans;

#ifdef SPANS

TP_INLINE void make_pixel(tp_stage s, int x, int y)
{
    global spans *to = TP_PARTIAL_OUT(s, spans, x, y);
    tp_sum all = to->of[0] = tp_weigh(tp_load(s.tp_io, 0, x, y));
    for (int level = 1; level < LEVELS; level++) {
        for (int i = 1 << (level - 1); i < 1 << level; i++) {
            all = combine(all, tp_weigh(tp_load(s.tp_io, 0, max(x - i, 0), y)));
            all = combine(all, tp_weigh(tp_load(s.tp_io, 0, min(x + i, s.width - 1), y)));
        }
        to->of[level] = all;
    }
}

#else

// s.tp_data has how far each row reaches to each side, or -1: by its plane's distance from the
// centre, and then by its own.
TP_INLINE void make_pixel(tp_stage s, int x, int y)
{
    const int planes = s.tp_io->planes.y;
    tp_sum all = nothing();
    if (s.tp_border == TP_BORDER_ZERO &&
        (min(x, y) < RADIUS || x + RADIUS >= s.width || y + RADIUS >= s.height ||
         s.z < s.tp_halo_z || s.z + s.tp_halo_z >= planes))
        all = tp_weigh(tp_outside(s, 0));
    for (int z = max(s.z - s.tp_halo_z, 0); z <= min(s.z + s.tp_halo_z, planes - 1); z++) {
        global const int *chords = (global const int *)s.tp_data + abs(z - s.z) * (RADIUS + 1);
        int rows = tp_on_plane(s, z).tp_rows;
        for (int row = max(y - chords[0], 0); row <= min(y + chords[0], s.height - 1); row++) {
            int chord = chords[abs(row - y)], level = 31 - clz(chord + 1);
            int apart = chord + 1 - (1 << level);
            int left = max(x - apart, 0), right = min(x + apart, s.width - 1);
            all = combine(all, TP_PARTIAL(s, 0, spans, left, row + rows)->of[level]);
            all = combine(all, TP_PARTIAL(s, 0, spans, right, row + rows)->of[level]);
        }
    }
    tp_write(s, x, y, tp_unweigh(s, all, TP_INPUTS > 1 ? tp_load(s.tp_io, 1, x, y) : TP_BLACK));
}

#endif

TP_KERNEL
{
    TP_STAGE(s);
    int4 block = TP_OWN_BLOCK;
    TP_EACH_PIXEL (block, x, y)
        make_pixel(s, x, y);
}
