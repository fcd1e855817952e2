/* The steps that no stage asks for: converting from and to YUV and between colour spaces,
 * combining a stack's frames, and cutting a part out of the result. */
#ifndef TP_KERNELS_IMPLICIT_H
#define TP_KERNELS_IMPLICIT_H

#include "kernels/graph.h"

enum {
    TP_MAX_IMPLICIT_STEPS = 9 /* with those that measure the result */
};

/* These read node *latest and set it to their own. A NULL conversion adds nothing, and further
 * bands are never converted. */
bool tp_add_conversion(tp_graph *graph, const tp_conversion *conversion, int *latest,
                       tp_error *error);
bool tp_add_from_yuv(tp_graph *graph, int *latest, tp_error *error);
bool tp_add_part(tp_graph *graph, int *latest, tp_error *error); /* if the spec has one */
bool tp_add_stack(tp_graph *graph, int *latest, tp_error *error);

/* Reads the graph's last node; or, if the chain only moves the input's samples, replaces its nodes.
 */
bool tp_add_to_yuv(tp_graph *graph, tp_error *error);

#endif
