/* A stage: a filter with its arguments, for an image of any size. */
#ifndef TP_KERNELS_STAGE_H
#define TP_KERNELS_STAGE_H

#include "kernels/filter.h"

typedef struct tp_argument {
    const char *text; /* NULL for an optional one that is left out */
    double number;    /* its value; a choice's place; for an image, N of @N, or -1 for a file */
    float colour[4];
} tp_argument;

/* What a stage that reads all bands makes of them, where its recipe says. Zero keeps the channels
 * and the depth. */
typedef struct tp_stage_result {
    int channels, bands;
    tp_depth depth; /* the output's default, as is its nodata */
    bool has_nodata;
    bool needs_holes; /* it has that only if the input has one */
    double nodata;
} tp_stage_result;

typedef struct tp_stage {
    /* Its chain sets these. The stages of a `//! derive` line are parts of the stage whose file has
     * that, and share its first three. All are zero for the steps of kernels/implicit.h. */
    int number;                     /* from 1, in its chain */
    int position;                   /* the N that @N names its result by */
    bool is_before;                 /* it runs on each frame of a stack */
    int id;                         /* from 1, among all stages and parts */
    const struct tp_stage *follows; /* the part that a part reads; NULL for its stage's input */
    const struct tp_stage *derived[TP_MAX_IMAGES]; /* the last part of each of its lines */
    struct tp_stage *first, *next; /* a stage's parts and then itself, each after what it reads */

    tp_filter filter;
    const struct tp_recipe *recipe; /* all zero for a filter that is just a `pixel` function */
    char *words;                    /* what the arguments' texts point into */
    tp_argument arguments[TP_MAX_PARAMS];
    bool has_sides; /* its size was given as "640x480" */

    /* Its recipe may change these when it prepares it. */
    int most_nodes;       /* that it adds to a graph */
    bool only_moves;      /* as in tp_recipe */
    const float *fill;    /* the colour of what lies outside its input; NULL if nothing does */
    tp_question question; /* beside the summary that its filter may have */
    int last_channel;     /* that its input must have */
    bool skips_bands;     /* it is known to read none of the further ones */
    tp_stage_result result;

    int halo, halo_z;
    bool halo_varies; /* a float argument sets it, so the generated code must not contain it */
    float *data;      /* weights or a table from the recipe, which go into the graph's table */
    size_t data_count;
} tp_stage;

/* True if it reads other planes along the third axis, or may ask which plane it makes. */
static inline bool tp_stage_goes_along(const tp_stage *stage)
{
    return stage->halo_z > 0 || (!stage->filter.built_in && stage->filter.halo_z.count > 0);
}

/* Reads "NAME:ARG,..." into a stage that has its chain's fields. `named_in` and `source` are as for
 * tp_filter_load. Destroy the stage even if this fails. */
bool tp_stage_read(tp_stage *stage, const char *text, const char *named_in, const char *source,
                   tp_error *error);
void tp_stage_destroy(tp_stage *stage);

/* Finds an argument by its parameter's name, which the filter must have declared. */
const tp_argument *tp_stage_argument(const tp_stage *stage, const char *name);

/* What the stage does to coordinates, on an input of that size. Fails if it does not fit. */
bool tp_stage_geometry(const tp_stage *stage, int width, int height, tp_geometry *geometry,
                       tp_error *error);

#endif
