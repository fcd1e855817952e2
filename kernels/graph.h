/* A graph: a chain laid out for the images of one spec, on any device.
 *
 * Each node is an image: a source (the input or a second image), or the result of a stage or of one
 * step of a stage. Stored nodes pass through device memory, and each of those but the sources is
 * made by one pass, which is one kernel launch for each tile. The other nodes are never stored:
 * they are computed inside a neighbour's pass.
 *
 * An image with further bands has the chain twice: first for one band, as a grey image, and then
 * for the colour channels. The first copy runs once for each band. They share the output. A stage
 * that reads all bands ends both copies, and starts two more.
 *
 * A tally is a node that holds counters and no image (kernels/statistics/tally.h). No node reads
 * it; the host turns it into words of the table.
 *
 * A node that reads along the third axis lags behind its input (kernels/delay.c). */
#ifndef TP_KERNELS_GRAPH_H
#define TP_KERNELS_GRAPH_H

#include "kernels/spec.h"

enum {
    TP_MAX_INPUTS = TP_MAX_IMAGES + 2, /* with the stage's input, and its further bands */
    /* A node that is not stored is computed from at most this many stored ones, so a pass's
     * arguments fit the 1,024 bytes that every device takes. */
    TP_MAX_FAN_IN = 3,
    TP_MAX_LEAVES = TP_MAX_INPUTS * TP_MAX_FAN_IN
};

/* Along one axis, output i reads the inputs from floor((i * scale - before) / divisor) to
 * floor((i * scale + after) / divisor). Halos, crops, flips and resizes are all of this form. */
typedef struct tp_reach {
    int64_t scale, divisor, before, after;
} tp_reach;

static inline int64_t tp_floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static inline tp_reach tp_halo_reach(int halo)
{
    return (tp_reach){1, 1, halo, halo};
}

#define TP_WHOLE_REACH ((tp_reach){.divisor = 1, .after = INT32_MAX})

typedef struct tp_need {
    int node;          /* -1 for an optional image that is left out */
    tp_reach reach[2]; /* across, down */
    int64_t cross[2];  /* of a turn: times the output's other coordinate, it adds to i * scale */
    bool whole;        /* it reads anywhere */
    tp_rect part;      /* that a crop has left of the node, and `reach` counts in; empty for all */
} tp_need;

static inline tp_need tp_halo_need(int node, int across, int down)
{
    return (tp_need){.node = node, .reach = {tp_halo_reach(across), tp_halo_reach(down)}};
}

enum {
    TP_GPU_GROUP_SIZE = 256,
    TP_GPU_LOCAL_BYTES = 32 << 10
};

/* Each kernel is built in the variant that suits the device. */
typedef enum tp_variant {
    TP_VARIANT_GPU, /* work-groups and local memory up to the sizes above */
    TP_VARIANT_CPU, /* work-groups of one, with loops over vectors */
    TP_VARIANTS
} tp_variant;

/* A work-group of `group` work-items makes a block of `block` pixels. */
typedef struct tp_shape {
    int group[2], block[2];
    /* Bytes of global memory for each work-group's own use. Where it is not 0, a fixed number of
     * groups take the blocks in turn. */
    size_t workspace;
    enum {
        TP_ANY_SHARE,   /* work-items loop over the block, so a group of any size can make it */
        TP_COLUMN_EACH, /* each work-item has one column, or a fixed number of its rows */
        TP_ROW_EACH
    } sharing;
    int margin; /* work-items of a group's row that have a column outside the block */
} tp_shape;

/* What stages know of the values of an image, beside its facts. */
typedef struct tp_values {
    int channels;     /* as its file or an earlier stage has them, which `c1` and so on count */
    tp_depth levels;  /* if they are still the samples of a file's integers; else 0 */
    bool is_rescaled; /* they are no longer in the file's units */
} tp_values;

typedef struct tp_node {
    tp_layout layout; /* as it is stored; a step's partial results have any number of channels */
    tp_rect needed;   /* the part that the output depends on; the rest is never computed or sent */
    unsigned facts;
    const char *path;      /* the file, if it is the source of a second image */
    const tp_stage *stage; /* NULL for a source, and for the point that picks a source's band */
    bool has_nodata;       /* of a source or an output; the value is in the table */
    bool has_mask;         /* of a source or an output, as in tp_image_desc */
    bool masks_alpha;      /* of an output, likewise */
    bool in_band;          /* it is computed once for each further band, */
    int bands;             /* of which there are so many */
    bool holds_bands;      /* it has them all at once, one below the other */
    bool is_output;
    bool on_device; /* a source or an output that the caller holds whole on the device */
    bool strips;    /* an output whose tiles must be whole rows */
    int layers;     /* frames of a stack that lie one below the other in it; 0 once combined */
    int repeat;     /* which copy of the chain it is in, from 0 */

    tp_need inputs[TP_MAX_INPUTS];
    int input_count;
    int reach_z;          /* how many planes of its first input it reads to each side of its own */
    unsigned input_facts; /* of the stage's input, for all its steps */
    tp_values input_values;
    int band_input;         /* which input holds the further bands that it reads; 0 if none does */
    tp_geometry geometry;   /* what its stage does to coordinates; zero outside the chain */
    tp_reduction reduction; /* of its stage's input; `geometry` counts the full image's pixels */
    bool point;             /* a `pixel` function that reads only its own position */
    bool shifts;            /* a crop: its input at an offset, which is its data */
    bool tuned;             /* it is a step, with a kernel from kernels/lib */
    bool partial;           /* it is no ordinary image: only the next step can read it */
    const char *libs[2];    /* if set, its code is these files of kernels/lib, not its filter's */
    char defines[128];      /* macros for its code, as in "A=1 B" */
    tp_shape shapes[TP_VARIANTS];
    double cost; /* rough operations a pixel */
    size_t data; /* the index in the table of its weights or other data */
    size_t channel_terms, summary, answers; /* likewise; 0 if it has none */
    float pixel_size[2];
    tp_tally tally;

    int delay;        /* in planes, behind the input */
    int kept_planes;  /* the latest so many are kept for later steps; else 0 */
    bool is_constant; /* it stems from second images alone, so it is alike for every plane */

    bool must_store;
    bool stored;       /* it has a buffer on the device */
    bool is_revisited; /* tiles do not read it just once from top to bottom */
    size_t header;     /* the index in the table of its header */
} tp_node;

typedef struct tp_pass {
    int core;     /* the node whose kernel runs; the others of the pass are points */
    int output;   /* the node that it stores */
    int shift[2]; /* where that lies in the core, if there are crops between them */
    tp_need needs[TP_MAX_LEAVES];
    int need_count;
    int leaves[TP_MAX_LEAVES]; /* the stored nodes that it reads, in its arguments' order */
    int leaf_count;
    double cost;
    char label[96]; /* "blur+invert" */
    int track;      /* the stage, from 1, that reports show it under */
} tp_pass;

/* The part of its core that a pass computes, to make that part of its output. */
static inline tp_rect tp_core_area(const tp_pass *pass, tp_rect area)
{
    return (tp_rect){area.x + pass->shift[0], area.y + pass->shift[1], area.width, area.height};
}

/* A node's header in the table: these, then its stage's arguments. Those of a colour are four
 * floats, and those of an image are its width and height. kernels/lib/stage.cl agrees. */
enum {
    TP_HEADER_WIDTH, /* of its first input */
    TP_HEADER_HEIGHT,
    TP_HEADER_HALO,
    TP_HEADER_BORDER,
    TP_HEADER_DATA,
    TP_HEADER_REPEAT,
    TP_HEADER_PIXEL_WIDTH,
    TP_HEADER_PIXEL_HEIGHT,
    TP_HEADER_CHANNEL_TERMS,
    TP_HEADER_SUMMARY,
    TP_HEADER_ANSWERS,
    TP_HEADER_FACTS, /* of its first input, and from bit 4 which inputs have no alpha */
    TP_HEADER_REACH_Z,
    TP_HEADER_ARGUMENTS
};

/* Notes are what kernels report: these, and at a stage's id, a reach beyond its halo. */
enum {
    TP_NOTE_LUMA = 0, /* colour was written as grey */
    TP_NOTES = TP_MAX_PARTS + 1
};

/* A reach along the third axis is noted with these bits, which none within a plane has. */
#define TP_NOTE_ALONG_Z 0xffff0000U

typedef union tp_word {
    float real;
    int32_t whole;
} tp_word;

/* The kernels' constants. Arguments and sizes live here and not in the code, so that changing one
 * needs no new build. */
typedef struct tp_table {
    tp_word *words;
    size_t count;
} tp_table;

/* The table starts with the nodata value of each source, and then the output's. That is a float, or
 * for an extended depth the sample's bits in two words. Then comes what code for any layout looks
 * up: the input's depth, channels and table of linear values, and the output's depth, channels and
 * facts. */
enum {
    TP_OUTPUT_NODATA = TP_MAX_SOURCES,
    TP_INPUT_STORAGE = TP_OUTPUT_NODATA + 2,
    TP_OUTPUT_STORAGE = TP_INPUT_STORAGE + 3,
    TP_FIRST_HEADER = TP_OUTPUT_STORAGE + 3
};

typedef struct tp_graph {
    const tp_chain *chain;
    tp_graph_spec spec;
    tp_image_desc made; /* the output */
    int whole[2];       /* the width and height of the result that `made` may be a part of */
    tp_node *nodes;     /* each after its inputs; sources first, the output last */
    int node_count, source_count;
    tp_pass *passes;
    int pass_count;
    tp_table table;
    size_t srgb[TP_DEPTH_F32]; /* for each depth, where the table has its linear values */
    int bands;                 /* further ones, in the output */
    int delay;                 /* of the output, or of the one round that it counts */
    int band_output;           /* the node that writes them, or -1 */
    tp_transform transform;    /* the geometry of all stages, from the input to the output */
    bool is_general; /* its code serves inputs and outputs of 8 or 16 bits, and any channels */
    bool moves;      /* stages only move samples, which nodes hold as plain bits */
    bool copies;     /* and they leave each where it is */
    bool linear;     /* samples are converted to linear light and back */
    bool reports;    /* kernels may write notes */
} tp_graph;

/* The chain must outlive the graph. Free the graph even if this fails. */
bool tp_graph_build(tp_graph *graph, const tp_chain *chain, const tp_graph_spec *spec,
                    tp_error *error);
void tp_graph_free(tp_graph *graph);

static inline const tp_node *tp_graph_output(const tp_graph *graph)
{
    return &graph->nodes[graph->node_count - 1];
}

/* The node that a frame's source feeds. The layers of a stack, which come last, feed the first. */
static inline int tp_node_of_source(const tp_graph *graph, int source)
{
    return source < graph->source_count ? source : 0;
}

/* The input's depth as kernels are told it. For an intermediate, that is the original file's. */
static inline tp_depth tp_input_depth(const tp_graph *graph)
{
    const tp_image_desc *input = graph->spec.sources;
    return input->is_intermediate ? input->input_depth : tp_basic_depth(input->layout.depth);
}

static inline int tp_runs_of(const tp_node *node)
{
    return node->in_band ? node->bands : 1;
}

/* True if that pass and the next are of one copy for bands, and so run together for each band. */
static inline bool tp_runs_with_next(const tp_graph *graph, int pass)
{
    const tp_node *node = &graph->nodes[graph->passes[pass].output];
    return node->in_band && !node->holds_bands && pass + 1 < graph->pass_count &&
           graph->nodes[graph->passes[pass + 1].output].in_band;
}

static inline int tp_layers_of(const tp_node *node)
{
    return TP_MAX(node->layers, 1);
}

/* Grows `rect`, which may be empty, to include what `need` reads of `input` to make `area`. */
void tp_include_need(tp_rect *rect, const tp_need *need, tp_rect area, const tp_layout *input);

/* ---- For the code that builds a graph ---- */

/* Adds a copy of `node` and returns its index. Room for it was reserved with the sources. */
int tp_graph_add(tp_graph *graph, const tp_node *node);

/* Appends zeroed words, and sets *start to their index. The pointer lasts until the next call. */
tp_word *tp_table_add(tp_table *table, size_t count, size_t *start, tp_error *error);

/* How many floats a pixel store a computed image with those facts. */
static inline int tp_channels_for(unsigned facts)
{
    return !(facts & TP_GREY) ? 4 : facts & TP_OPAQUE ? 1 : 2;
}

/* The input's ground, as it is after the stages that have been added so far. */
tp_ground tp_graph_ground(const tp_graph *graph);

/* The most that the nodes of one copy of a stage and its parts take of headers. */
size_t tp_header_words(const tp_stage *stage);

/* A bit for each of the node's inputs that has no alpha, by facts that `kind` leaves. */
unsigned tp_inputs_without_alpha(const tp_graph *graph, const tp_node *node,
                                 unsigned (*kind)(unsigned facts));

/* Gives each node its header, in the room that the table has for them at its start. */
void tp_graph_fill_headers(tp_graph *graph);

/* Sets each stored node's `needed` and `is_revisited`. The passes must have been made. */
void tp_graph_find_needed(tp_graph *graph);

/* True if a pass may read any pixel of an input, as with `halo all`. */
bool tp_graph_reads_anywhere(const tp_graph *graph);

/* True if a pass reads along one axis as its output runs along the other. */
bool tp_graph_turns(const tp_graph *graph);

/* Before fusing: sets the delays, and has what is read in later steps stored. Without neighbours
 * all delays are 0. */
void tp_graph_find_delays(tp_graph *graph);

/* After fusing: sets `kept_planes`. */
void tp_graph_keep_planes(tp_graph *graph);

/* How many planes to each side of its own a pass's core reads of one of the pass's leaves. */
int tp_reach_into(const tp_graph *graph, const tp_node *core, int leaf);

/* Decides which nodes are stored, and makes the passes. */
bool tp_graph_fuse(tp_graph *graph, tp_error *error);

#endif
