/* The host's side of a built-in filter that is more than a `pixel` function. Recipes live in
 * kernels/recipes, which this folder knows only through tp_recipes. Any function may be NULL. */
#ifndef TP_KERNELS_RECIPE_H
#define TP_KERNELS_RECIPE_H

#include "base/common.h"

struct tp_graph;
struct tp_node;
struct tp_pass;
struct tp_stage;

typedef struct tp_recipe {
    const char *name;   /* of its filter */
    bool only_moves;    /* each pixel of the result is one of the input's or a fill, unchanged */
    bool is_identity;   /* and it stays where it is */
    bool takes_reduced; /* it resamples, and makes the same picture from a reduced input */
    bool reads_heights; /* in stored units if the file has no scale, on the ground */
    bool is_look;       /* it is taken to turn linear light into a display's values */

    /* Runs when the stage joins a chain: checks arguments together, and fills stage->data. */
    bool (*prepare)(struct tp_stage *stage, tp_error *error);

    /* Says what the stage does to the coordinates of an input of that width and height, by changing
     * `geometry`, which starts as the identity. */
    bool (*geometry)(const struct tp_stage *stage, const int input[2], tp_geometry *geometry,
                     tp_error *error);

    /* These run in turn when a graph is built. `plain` is the stage as one node that runs a `pixel`
     * function, already with the result's size. The first gives it data that depends on sizes. The
     * second adds the stage's nodes, its result last; without it, `plain` itself is added. */
    bool (*add_data)(struct tp_graph *graph, struct tp_node *plain, tp_error *error);
    void (*expand)(struct tp_graph *graph, const struct tp_node *plain);

    /* Both of those at once, for a stage whose steps depend on its data. */
    bool (*add_nodes)(struct tp_graph *graph, const struct tp_node *plain, tp_error *error);

    /* Runs after fusing, for each of its stage's passes. It may give the core another kernel. */
    void (*specialise)(struct tp_graph *graph, const struct tp_pass *pass);
} tp_recipe;

extern const tp_recipe *const tp_recipes[]; /* all of kernels/recipes, and then NULL */

#endif
