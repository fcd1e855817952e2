/* What the preview window needs of a run beyond tilepipe.h. None of it is exported, so it may
 * change with the window. */
#ifndef TP_PIPELINE_PREVIEW_HOOKS_H
#define TP_PIPELINE_PREVIEW_HOOKS_H

#include "base/conversion.h"
#include "base/yuv.h"
#include "kernels/statistics/bins.h"

/* Zero asks for nothing. The calls get the options' `user`, and take turns with the options'. */
typedef struct tp_preview_hooks {
    /* For files and no output. If a file of this name would hold YUV, frames are made as that. */
    const char *target;

    /* For memory. If either has bits, the inputs or the outputs lie in memory as that YUV. */
    tp_yuv input_yuv, output_yuv;

    /* A run that measures adds its samples to these. */
    tp_bins *bins;

    /* Follows on_frame, with the conversions that take the frame's input and its output to sRGB.
     * Each is NULL if none is needed or the samples are linear light, and lasts as the run does. */
    void (*on_colours)(void *user, int frame, const tp_conversion *const conversions[2]);

    /* Some rows of a frame of YUV as they are stored, from row `y` of those on, as they are sent.
     */
    void (*on_yuv)(void *user, int frame, const tp_yuv *yuv, int y, const tp_image *rows);
} tp_preview_hooks;

#endif
