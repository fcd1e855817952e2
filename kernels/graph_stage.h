/* Adds the nodes of one stage to a graph that is being built. */
#ifndef TP_KERNELS_GRAPH_STAGE_H
#define TP_KERNELS_GRAPH_STAGE_H

#include "kernels/graph.h"

typedef struct tp_made_image {
    int node;
    tp_values values;
} tp_made_image;

/* The node that each image is, as one copy of the chain sees them. */
typedef struct tp_chain_copy {
    int sources[TP_MAX_SOURCES];
    int results[TP_MAX_STAGES + 1]; /* of each stage, the original first */
    tp_made_image latest;           /* what the next stage reads */
    int repeat;
    tp_transform transform;

    int bands;       /* that it runs for; 0 for the copy of the colour channels */
    int held_bands;  /* that `latest` has, for a stage that reads them all, */
    int band_holder; /* and the node that has them, or -1 if none is read */
} tp_chain_copy;

/* Adds the stage with its parts, and moves the copy on to its result. */
bool tp_add_stage(tp_graph *graph, const tp_stage *stage, tp_chain_copy *copy, tp_error *error);

#endif
