/* A graph spec: the images that a chain is given, the one that it must make, and the options that
 * shape its graph. A graph depends on its chain and its spec, and on nothing else. The device, the
 * tiling, the queues and the memory budgets come in later, with the plan. */
#ifndef TP_KERNELS_SPEC_H
#define TP_KERNELS_SPEC_H

#include "base/conversion.h"
#include "base/yuv.h"
#include "kernels/chain.h"

enum {
    TP_MAX_SOURCES = 32,
    TP_MAX_LAYERS = 65535 /* the work-groups that every driver takes in a second dimension */
};

typedef struct tp_image_desc {
    tp_layout layout; /* as it is stored, which for YUV is not what is seen (see tp_seen) */
    tp_yuv yuv;
    tp_reduction reduction; /* of an input whose first stage takes that; `layout` is reduced */
    bool has_nodata;
    double nodata;
    /* The last of the layout's bands is a mask: each byte of it is 0 where the pixel is hidden, and
     * else 1. Stages see such a pixel as NaN, and an output hides the pixels that are NaN. */
    bool has_mask;
    bool is_physical; /* it is read as with `raw`, which a spec that has it as a source sets */
    bool is_top_down; /* of such a file, whose rows otherwise run upwards */
    bool masks_alpha; /* an output makes them transparent instead */
    bool on_device;   /* it stays whole on the device, so no tile of it is written or read */
    /* Of the input's colours before the chain, or of the output's after it. It may be NULL. */
    const tp_conversion *conversion;

    /* An intermediate is the image between two iterations. It has floats, as between two stages. */
    bool is_intermediate;
    unsigned facts;       /* of an intermediate */
    tp_depth input_depth; /* of the file that it stems from, which kernels can ask for */
} tp_image_desc;

/* What a chain that only moves samples must know of them, to write a fill among them. It has no
 * padding, so that memcmp compares two. */
typedef struct tp_sample_form {
    uint64_t nodata_bits;            /* of an integer of 64 bits, which a double may not hold */
    uint16_t indices[TP_MAX_STAGES]; /* for each stage, the palette's entry nearest to its fill */
    uint16_t is_indexed, is_inverted, is_premultiplied, has_nodata_bits;
} tp_sample_form;

/* Where the pixels of an image lie in the world: the point (x, y) is at origin[a] + step[a][0] x +
 * step[a][1] y towards the east (a = 0) and the north. */
typedef struct tp_ground {
    double origin[2], step[2][2];
} tp_ground;

/* What the input's file says that its samples and its pixels stand for. It has no padding, so that
 * memcmp compares two. It stays zero unless the chain asks, so that one graph serves many files. */
typedef struct tp_units {
    tp_ground ground;
    int16_t has_ground, is_in_degrees, has_terms, is_calibrated;
    /* For each channel and band, the factor and the offset that make a physical value of a decoded
     * sample, or the file's own if it is not calibrated. */
    float terms[4 + TP_MAX_BANDS][2];
} tp_units;

typedef enum tp_measuring {
    TP_MEASURES_NOTHING,
    TP_MEASURES_FRAME, /* its result, whose tiles are then never made */
    TP_MEASURES_ALL    /* likewise, together with those of other frames */
} tp_measuring;

enum {
    TP_ALL_COUNTED = -1 /* as a round */
};

typedef struct tp_graph_spec {
    /* The input, then the files of tp_chain_files, then in an iteration the original if the chain
     * reads it as @0. */
    tp_image_desc sources[TP_MAX_SOURCES];
    int source_count;
    int layers; /* how many frames of a stack the input holds; 0 if it is no stack */
    /* The input is a plane among others along the third axis. Otherwise it is the only one. */
    bool has_neighbours;
    int repeats; /* how many times the chain is applied in a row; 0 counts as 1 */
    /* The graph works out its size, and all of an intermediate's layout. For YUV the layout is the
     * one that is seen, and the caller states the size in `yuv`. */
    tp_image_desc output;
    tp_rect part;  /* of the chain's result, if the output is to be only that; else empty */
    bool from_yuv; /* the file that it all stems from is YUV, so YUV output is not clipped to RGB */
    bool is_mixed; /* the job's frames differ in layout, so code that serves them all is wanted */
    bool may_convert;    /* and some of them may have a conversion */
    tp_sample_form form; /* of the input, if the chain has a fill */

    /* These are the only options that a graph reads, apart from those that describe `output`. */
    tp_border border;
    bool linear, raw;
    tp_stack stack;
    double kappa;
    tp_measuring measures;
    /* If not 0, others count parts of the input too (kernels/statistics/counts.h). From 1, the
     * graph only counts that round, for its `share` of the input. */
    int round;
    tp_rect share;
    tp_units units;

    bool scales_output; /* though `raw` is set, 0..1 fills the range of the output's integers */
} tp_graph_spec;

/* Returns a spec with those options, and no images yet. */
tp_graph_spec tp_spec_with(const tp_options *options);

/* Lists the files of the chain's second images, each once, with those of the stages before a stack
 * first. Returns how many, or -1 if too many. */
int tp_chain_files(const tp_chain *chain, const char *paths[TP_MAX_SOURCES - 1], tp_error *error);

/* The input's layout as it is `seen`, as the chain changes it: with the alpha or colour that fills
 * and overlays bring in, and the channels, bands and depth that a stage or the stack states. Where
 * the output `marks_holes` as nodata or by a mask, a transparent fill needs no alpha. */
tp_layout tp_wanted_layout(const tp_chain *chain, const tp_graph_spec *spec, tp_layout seen,
                           bool marks_holes);

/* Of the last stage that states a default depth; else zero. */
tp_stage_result tp_chain_result(const tp_chain *chain);

/* True if a stage leaves the units of the input's file; with `stretches`, for the range 0..1. */
bool tp_chain_rescales(const tp_chain *chain, bool stretches);

/* Of the stages' fills; infinity if there is none. */
float tp_least_fill_alpha(const tp_chain *chain);

/* The output that the options' depth, channels and nodata ask for, if the input is `seen`. */
tp_image_desc tp_asked_output(const tp_layout *seen, const tp_options *options);

/* True if every stage only moves samples, as a crop does. */
bool tp_chain_only_moves(const tp_chain *chain);

bool tp_same_desc(const tp_image_desc *a, const tp_image_desc *b);
bool tp_same_spec(const tp_graph_spec *a, const tp_graph_spec *b);

static inline tp_layout tp_seen(const tp_image_desc *desc)
{
    tp_layout seen = tp_seen_layout(&desc->layout, &desc->yuv);
    seen.bands -= desc->has_mask;
    return seen;
}

#endif
