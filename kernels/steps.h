/* Helpers for recipes. A step is a node whose kernel comes from kernels/lib, in place of a `pixel`
 * function. `plain` is the stage as a single node, as kernels/recipe.h describes it. */
#ifndef TP_KERNELS_STEPS_H
#define TP_KERNELS_STEPS_H

#include "kernels/graph.h"
#include "kernels/recipe.h"

/* Returns `plain` as a step that reads `need` as its first input, with the macros `defines`. */
tp_node tp_step(const tp_node *plain, tp_need need, tp_shape gpu, tp_shape cpu, double cost,
                const char *defines, ...) TP_PRINTF(6);

/* Adds to a step's macros. */
void tp_step_define(tp_node *step, const char *defines, ...) TP_PRINTF(2);

/* Returns `plain` as the one step of kernels/lib/columns.cl. */
tp_node tp_columns_step(const tp_node *plain);

/* Gives `step` a last input: the stage's own input, read at the output's position. */
void tp_step_reads_centre(tp_node *step, const tp_node *plain);

/* Adds a step that stores `floats` a pixel for the next step alone, and returns its index. */
int tp_graph_add_partial(tp_graph *graph, const tp_node *step, int floats);

/* Adds one or two steps of kernels/lib/resample.cl that make `node`. `taps` is across and down. */
void tp_add_resampling(tp_graph *graph, const tp_node *node, const int64_t taps[2]);

/* How many floats a tp_sum of kernels/lib/weighted.cl has, for this stage's input. */
int tp_weighted_floats(const tp_node *plain);

#endif
