/* The weights and the steps that scale an image. kernels/lib/resizing.cl is their code. */
#ifndef TP_KERNELS_RESIZING_H
#define TP_KERNELS_RESIZING_H

#include "kernels/graph.h"

/* In the order of resize's choices. */
typedef enum tp_resizing_kernel {
    TP_LANCZOS3,
    TP_CUBIC,
    TP_LINEAR,
    TP_NEAREST,
    TP_AREA
} tp_resizing_kernel;

/* Along each axis the input becomes `scaled` pixels, and the result is `size` of them from `start`.
 */
typedef struct tp_resizing {
    tp_resizing_kernel kernel;
    int scaled[2], start[2], size[2];
} tp_resizing;

/* Adds up to two nodes that make `plain`, which has the result's size and its input's `reduction`.
 */
bool tp_add_resizing(tp_graph *graph, const tp_node *plain, const tp_resizing *resizing,
                     tp_error *error);

#endif
