//! about Resamples, with pixel centres aligned and the kernel widened when shrinking. Sizes round
//! about to nearest, and are at least 1. Works on premultiplied colour and leaves NaN neighbours out.
//! about `resize:800x600` gives both sides, and `resize:50%` a scale.
//! param int width 1 1 1048576  In pixels.
//! param int height 1 1 16777216  In pixels.
//! param float scale 1 1e-8 1e6  Instead of a width or a height.
//! choice mode fit fit|shrink|stretch|cover  `fit` keeps the aspect inside the given sides, and `shrink` also never enlarges. `stretch` is exact. `cover` keeps the aspect, fills both sides and cuts the excess.
//! choice kernel lanczos3 lanczos3|cubic|linear|nearest|area  `cubic` is Catmull-Rom. `nearest` takes the pixel under each centre, and changes no sample. `area` is the mean over each pixel's footprint.
//! gravity centre  The part that `cover` keeps.
//! param int multiple 1 1 1024  Rounds each side to the nearest multiple of this; `fit` and `shrink` stay inside the given sides. Most video needs 2.
//! optional width height scale
//! sides
//! percent scale
//! along x 2 width
//! along y 2 height
//! excludes scale width height
//! keeps grey opaque finite
//! uses weighted separable resample scaling
//! example resize:width=160

#if !TP_TUNED

// For `nearest`, each column and row has just the input that it reads.
float4 pixel(tp_stage s, int x, int y)
{
    global const int *inputs = (global const int *)s.tp_data;
    return tp_read(s, inputs[scaling_of(s, 0).start + x], inputs[scaling_of(s, 1).start + y]);
}

#endif
