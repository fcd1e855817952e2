/* For kernels/codegen.c: the code through which a pass's kernel reads and writes pixels, with the
 * points that are fused into it. */
#ifndef TP_KERNELS_ACCESS_H
#define TP_KERNELS_ACCESS_H

#include "base/text.h"
#include "kernels/graph.h"

/* What is known of each node. */
typedef struct tp_node_code {
    bool wanted;  /* by the expression that is being written */
    int crop;     /* in that: the crop whose input's coordinates it is read at, or -1 */
    int function; /* the node whose code it runs, which is the first one like it */
    tp_text text; /* if that is itself: all of the code that could differ from another's */
} tp_node_code;

typedef struct tp_code_writer {
    const tp_graph *graph;
    tp_variant variant;
    tp_text *text;
    tp_node_code *codes;
} tp_code_writer;

#define put(w, ...) tp_text_printf((w)->text, __VA_ARGS__)

/* Writes tp_load and tp_store. For a CPU, where the pass allows, it also writes tp_load_quad and
 * tp_store_quad, and defines TP_LOADS_QUADS and TP_STORES_QUADS to say so. */
void tp_put_access(tp_code_writer *w, const tp_pass *pass);

#endif
