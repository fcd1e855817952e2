// For a `pixel` function that treats all pixels alike, wherever they lie. It reads with
// tp_read_pixels and returns tp_pixels: one pixel or, where a CPU has the window in a strip, the
// quad that starts there.
#if TP_IN_QUADS

typedef float16 tp_pixels;
#define tp_read_pixels(s, x, y) (*(const tp_float16 *)tp_strip_at(s, x, y))
#define tp_with_alpha_of tp_quad_with_alpha

TP_INLINE tp_pixels pixel(tp_stage s, int x, int y);

// Returns `s` with `centre` as its pixel (0, 0), so that each read is at a constant offset.
TP_INLINE tp_stage tp_anchor_strip(tp_stage s, const float4 *centre)
{
    s.tp_strip = centre;
    s.tp_strip_pitch = TP_STRIP_PITCH;
    s.tp_strip_x = s.tp_strip_y = 0;
    return s;
}

// A row's last quad may reach past the part that is filled, but stays inside the strip. Rows are
// filled and computed in turn, so that the next ones arrive from memory meanwhile.
TP_KERNEL
{
    TP_BEGIN(tp_stage s, tp_enter);
    int4 block = TP_OWN_BLOCK;
    float4 strip[TP_STRIP_PIXELS];
    float16 made[TP_STRIP_WIDTH / 4];
    TP_EACH_STRIP (part, block) {
        for (int y = part.y - 2 * TP_REACH_Y; y < part.y + part.w; y++) {
            tp_fill_strip_row(s, part, y + TP_REACH_Y, strip);
            if (y < part.y)
                continue;
            const float4 *row = strip + (y - part.y + TP_REACH_Y) * TP_STRIP_PITCH + TP_REACH_X;
            for (long i = 0; 4 * i < part.z; i++)
                made[i] = pixel(tp_anchor_strip(s, row + 4 * i), 0, 0);
            tp_store_row(s, part.x, y, part.z, (const float4 *)made);
        }
    }
}

#else

typedef float4 tp_pixels;
#define tp_read_pixels tp_read
#define tp_with_alpha_of(colour, other) tp_with_alpha(colour, (other).w)

#endif
