/* A chain: filters with their arguments, for an image of any size. */
#ifndef TP_KERNELS_CHAIN_H
#define TP_KERNELS_CHAIN_H

#include "kernels/filter.h"

enum {
    TP_MAX_STAGES = 64,
    TP_MAX_HALO = 4096
};

typedef struct tp_argument {
    const char *text; /* NULL for an optional one that is left out */
    double number;    /* its value; a choice's place; for an image, N of @N, or -1 for a file */
    float colour[4];
} tp_argument;

typedef struct tp_stage {
    int number; /* from 1; 0 for the steps of kernels/implicit.h */
    tp_filter filter;
    const struct tp_recipe *recipe; /* all zero for a filter that is just a `pixel` function */
    char *words;                    /* what the arguments' texts point into */
    tp_argument arguments[TP_MAX_PARAMS];
    bool has_sides; /* its size was given as "640x480" */

    /* Its recipe may change these when it prepares it. */
    int most_nodes;    /* that it adds to a graph */
    bool only_moves;   /* as in tp_recipe */
    const float *fill; /* the colour of what lies outside its input; NULL if nothing does */

    int halo;
    bool halo_varies; /* a float argument sets it, so the generated code must not contain it */
    float *data;      /* weights or a table from the recipe, which go into the graph's table */
    size_t data_count;
} tp_stage;

struct tp_chain {
    tp_stage *stages[TP_MAX_STAGES];
    int count;
};

/* Finds an argument by its parameter's name, which the filter must have declared. */
const tp_argument *tp_stage_argument(const tp_stage *stage, const char *name);

/* What the stage does to coordinates, on an input of that size. Fails if it does not fit. */
bool tp_stage_geometry(const tp_stage *stage, int width, int height, tp_geometry *geometry,
                       tp_error *error);

/* True if a stage takes @0 as a second image. */
bool tp_chain_sees_original(const tp_chain *chain);

#endif
