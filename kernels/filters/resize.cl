//! about Resamples, with pixel centres aligned and the kernel widened when shrinking. Sizes round
//! about to nearest, and are at least 1. Works on premultiplied colour and leaves NaN neighbours out.
//! param int width 1 1 1048576  In pixels.
//! param int height 1 1 16777216  In pixels.
//! param float scale 1 1e-8 1e6  Instead of a width or a height.
//! choice mode fit fit|shrink|stretch  `fit` keeps the aspect inside the given sides, `shrink` also never enlarges, and `stretch` is exact.
//! choice kernel lanczos3 lanczos3|cubic|linear  `cubic` is Catmull-Rom.
//! optional width height scale
//! keeps grey opaque finite
//! uses weighted separable
//! example resize:width=160

// s.tp_data starts with the taps, the input's width and the output's height. Then, for each
// output column or row, come the first input that it reads and the weights.

// The input pixel under an output pixel's centre.
TP_INLINE int nearest(int i, int from, int to)
{
    return (2 * (long)i + 1) * from / (2 * (long)to);
}

TP_KERNEL
{
    TP_STAGE(s);
    global const int *head = (global const int *)s.tp_data;
    int4 block = TP_OWN_BLOCK;
    int taps = head[0];
    TP_EACH_PIXEL (block, x, y) {
#ifdef ACROSS
        size_t at = 3 + (size_t)x * (taps + 1);
        int size = s.width;
#else
        size_t at = 3 + (size_t)y * (taps + 1);
        int size = s.height;
#endif
        int first = head[at];
        global const float *weights = s.tp_data + at + 1;
        tp_sum sum = 0.0f;
        if (TP_FACTS & TP_FINITE && first >= 0 && first + taps <= size) {
            for (int tap = 0; tap < taps; tap++)
                sum = fma((tp_sum)weights[tap], tp_term_inside(s, x, y, first + tap), sum);
        } else {
            for (int tap = 0; tap < taps; tap++) {
                if (weights[tap] != 0.0f) // or it would make NaN of an infinity
                    sum = fma((tp_sum)weights[tap], tp_term(s, x, y, first + tap), sum);
            }
        }
#ifdef ACROSS
        *TP_PARTIAL_OUT(s, tp_sum, x, y) = sum;
#else
        float4 centre = tp_centre(s, nearest(x, head[1], s.width), nearest(y, s.height, head[2]));
        tp_write(s, x, y, tp_unweigh(sum, centre));
#endif
    }
}
