/* A spec: what a chain is given and what it must make, which is all that its graph depends on. */
#ifndef TP_KERNELS_SPEC_H
#define TP_KERNELS_SPEC_H

#include "base/yuv.h"
#include "kernels/chain.h"

enum {
    TP_MAX_SOURCES = 32,
    TP_MAX_LAYERS = 65535 /* the work-groups that every driver takes in a second dimension */
};

typedef struct tp_image_desc {
    tp_layout layout; /* as it is stored */
    tp_yuv yuv;
    bool has_nodata;
    double nodata;
    bool kept; /* whole on the device, so that no tile of it is written or read */

    /* A state is an image between two passes of an iteration: floats, as between two stages. */
    bool is_state;
    unsigned facts;       /* of a state */
    tp_depth input_depth; /* that a state stems from */
} tp_image_desc;

typedef struct tp_graph_spec {
    /* The input, then tp_chain_files, then in an iteration the original if the chain sees it. */
    tp_image_desc sources[TP_MAX_SOURCES];
    int source_count;
    int layers;  /* of a stack: how many frames the input is; else 0 */
    int repeats; /* of the chain, if more than one */
    /* The graph works out the size, and a state's layout. For YUV, the layout is what is seen. */
    tp_image_desc output;

    /* The options that shape a graph. No other does, so equal specs give equal graphs. */
    tp_border border;
    bool linear, raw;
    tp_stack stack;
} tp_graph_spec;

/* A spec with those options, and no images yet. */
tp_graph_spec tp_spec_with(const tp_options *options);

/* The files of the chain's second images, each once. Returns how many, or -1. */
int tp_chain_files(const tp_chain *chain, const char *paths[TP_MAX_SOURCES - 1], tp_error *error);

/* The output that the options' depth, channels and nodata ask for, of an input `seen` as that. */
tp_image_desc tp_asked_output(const tp_layout *seen, const tp_options *options);

bool tp_same_desc(const tp_image_desc *a, const tp_image_desc *b);
bool tp_same_spec(const tp_graph_spec *a, const tp_graph_spec *b);

static inline tp_layout tp_seen(const tp_image_desc *desc)
{
    return tp_seen_layout(&desc->layout, &desc->yuv);
}

#endif
