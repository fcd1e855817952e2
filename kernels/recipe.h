/* The host's side of a built-in filter that is more than a `pixel` function. */
#ifndef TP_KERNELS_RECIPE_H
#define TP_KERNELS_RECIPE_H

#include "kernels/graph.h"

enum {
    TP_MAX_STEPS = 4,
    TP_MAX_OWN_STEPS = 3 /* before and after the chain */
};

typedef struct tp_recipe {
    const char *name;

    /* When the stage is added: checks arguments against each other, and fills stage->data. */
    bool (*prepare)(tp_stage *stage, tp_error *error);

    /* Adds the stage's nodes, its result last. `plain` is the node that the stage would be as a
     * `pixel` function, which is what is added by default. */
    void (*expand)(tp_graph *graph, const tp_node *plain);

    /* Says what the stage does to the coordinates of an input of that width and height, by changing
     * `geometry`, which starts as the identity. */
    bool (*geometry)(const tp_stage *stage, const int input[2], tp_geometry *geometry,
                     tp_error *error);

    /* Runs before `expand`, and gives `plain` data that depends on the image's size. */
    bool (*add_data)(tp_graph *graph, tp_node *plain, tp_error *error);

    bool is_identity; /* the result is the input, so a chain of such stages converts no sample */
} tp_recipe;

/* The recipes of kernels/recipes, ending with NULL. */
extern const tp_recipe *const tp_recipes[];

/* Adds a copy of `node` and returns its index. */
int tp_graph_add(tp_graph *graph, const tp_node *node);

/* The same for a step that stores `floats` a pixel for the next step alone. */
int tp_graph_add_partial(tp_graph *graph, const tp_node *step, int floats);

/* Adds zeroed words to the table, as `node`'s data. The pointer lasts until the next call. */
tp_word *tp_graph_add_data(tp_graph *graph, tp_node *node, size_t count, tp_error *error);

/* `plain` as one step of a tuned kernel, reading only `need`. */
tp_node tp_step(const tp_node *plain, tp_need need, tp_shape gpu, tp_shape cpu, double cost,
                const char *defines, ...) TP_PRINTF(6);

/* `plain` as the one step of kernels/lib/columns.cl. */
tp_node tp_columns_step(const tp_node *plain);

/* Adds the steps of kernels/lib/resample.cl that make `node` with that many taps, across and down.
 */
void tp_add_resampling(tp_graph *graph, const tp_node *node, const int64_t taps[2]);

/* The size of what kernels/lib/weighted.cl calls a tp_sum. */
int tp_weighted_floats(const tp_node *plain);

/* Lets `step` read the stage's input at its own position, as its last input. */
void tp_step_reads_centre(tp_node *step, const tp_node *plain);

/* The floats that a computed image with those facts is stored in. */
static inline int tp_channels_for(unsigned facts)
{
    return !(facts & TP_GREY) ? 4 : facts & TP_OPAQUE ? 1 : 2;
}

/* Our own steps. The first two read node *latest and set it to their own; the last reads the
 * graph's last node. */
bool tp_add_from_yuv(tp_graph *graph, int *latest, tp_error *error);
bool tp_add_stack(tp_graph *graph, int *latest, tp_error *error);
bool tp_add_to_yuv(tp_graph *graph, tp_error *error);

extern const tp_recipe tp_bilateral_recipe, tp_blur_recipe, tp_box_recipe, tp_convolve_recipe,
    tp_crop_recipe, tp_dilate_recipe, tp_erode_recipe, tp_levels_recipe, tp_lut_recipe,
    tp_median_recipe, tp_nlmeans_recipe, tp_resize_recipe, tp_unsharp_recipe;

#endif
