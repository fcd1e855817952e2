/* The steps that no stage asks for: converting from and to YUV, and combining a stack's frames. */
#ifndef TP_KERNELS_IMPLICIT_H
#define TP_KERNELS_IMPLICIT_H

#include "kernels/graph.h"

enum {
    TP_MAX_IMPLICIT_STEPS = 3
};

/* The first two read node *latest and set it to their own. The last reads the graph's last node. */
bool tp_add_from_yuv(tp_graph *graph, int *latest, tp_error *error);
bool tp_add_stack(tp_graph *graph, int *latest, tp_error *error);
bool tp_add_to_yuv(tp_graph *graph, tp_error *error);

#endif
