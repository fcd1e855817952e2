/* Turns a graph into the code of one OpenCL program, with a kernel for each pass. Passes whose code
 * would be the same share one.
 *
 * Builds are cached by their text, so as much as possible goes into the graph's table
 * instead. The text does not depend on sizes, file names, the border, nodata values, the number of
 * a stack's frames or the values of arguments, except through the last item below. It depends on:
 * - the variant, and the spec's `linear`, `raw`, `scales_output`, `stack` and `repeats`;
 * - the filters in order, with every byte of their files, comments included;
 * - each source's and the output's depth, channels and bands, whether it has nodata or a mask, its
 *   YUV sample size and subsampling, and an intermediate's facts and input depth
 *   (in a general graph, the input's and the output's depth and channels are in the table);
 * - which image each image argument names, and whether the graph only moves samples;
 * - each halo that no float argument sets, convolve's matrix size, nlmeans' patch, and whether a
 *   blur, unsharp or resize has more than 33 taps, which takes a second pass, and then whether the
 *   height shrinks; whether a stage reaches along the third axis, and a median how far. */
#ifndef TP_KERNELS_CODEGEN_H
#define TP_KERNELS_CODEGEN_H

#include "base/text.h"
#include "kernels/graph.h"

#define TP_KERNEL_NAME "tp_pass_%d"

/* A kernel's arguments: these, then a buffer and a view (a tp_rect) for each of its leaves. */
enum {
    TP_ARG_OUT,
    TP_ARG_OUT_VIEW, /* the part of the image that the buffer holds */
    TP_ARG_AREA,     /* the part to compute */
    TP_ARG_TABLE,
    TP_ARG_HEADER, /* where the table has that of its core */
    TP_ARG_NOTES,
    TP_ARG_WORKSPACE,
    TP_ARG_WORKSPACE_BYTES, /* for each work-group */
    TP_ARG_FRAME,
    TP_ARG_ITERATION,
    TP_ARG_BAND,
    TP_ARG_LAYER,        /* of a stack, that the launch starts at */
    TP_ARG_PREVIOUS,     /* the stage's result for the frame before, or NULL */
    TP_ARG_PRESENT,      /* where it keeps this frame's, or NULL */
    TP_ARG_HISTORY_VIEW, /* the part of the image that those two hold */
    /* Its place along the third axis, how many planes that has, how many of them its first input
     * keeps, and the rows from one of those to the next. */
    TP_ARG_PLANES,
    TP_ARG_LEAVES
};

/* Vector loads may run this many bytes past the last pixel of a buffer. */
#define TP_BUFFER_SLACK 256

/* Writes the common code and then each node's, all ended by zero bytes, for tp_join_pieces. For
 * each pass, `kernels` gets the number in its kernel's name. */
bool tp_write_pieces(const tp_graph *graph, tp_variant variant, tp_text *pieces, int *kernels,
                     tp_error *error);

/* Fills `error` with a compiler's log, in terms of the user's own files, and returns false. */
bool tp_explain_build_log(const tp_graph *graph, const char *code, const char *log,
                          tp_error *error);

#endif
