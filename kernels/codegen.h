/* Turns a graph into one OpenCL program, with a kernel for each pass.
 *
 * The text depends on the chain's filters, the layouts' channels and depths and the options, but
 * not on sizes, file names, float arguments or the border, so the driver's cache of builds keeps
 * serving it. */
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
    TP_ARG_NOTES,
    TP_ARG_WORKSPACE,
    TP_ARG_WORKSPACE_BYTES, /* for each work-group */
    TP_ARG_FRAME,
    TP_ARG_ITERATION,
    TP_ARG_BAND,
    TP_ARG_PREVIOUS,     /* the stage's result for the frame before, or NULL */
    TP_ARG_PRESENT,      /* where it keeps this frame's, or NULL */
    TP_ARG_HISTORY_VIEW, /* the part of the image that those two hold */
    TP_ARG_LEAVES
};

/* Vector loads may run this many bytes past the last pixel of a buffer. */
#define TP_BUFFER_SLACK 256

/* Writes pieces, each ended by a zero byte, for tp_join_pieces. */
bool tp_write_pieces(const tp_graph *graph, tp_variant variant, tp_text *pieces, tp_error *error);

/* Fails with a compiler's log, in terms of the user's own files. Is false. */
bool tp_explain_build_log(const tp_graph *graph, const char *code, const char *log,
                          tp_error *error);

/* How the source names a stage's file, by the stage's number. */
#define TP_STAGE_FILE "tp_stage_file_"

#endif
