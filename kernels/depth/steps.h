/* Helpers for recipes that reach along the third axis. `plain` is as in kernels/steps.h. */
#ifndef TP_KERNELS_DEPTH_STEPS_H
#define TP_KERNELS_DEPTH_STEPS_H

#include "kernels/steps.h"

/* Returns `plain` as a step that reads `need` in so many planes to each side. Its code is `lib`,
 * after `sums` unless that is NULL. */
tp_node tp_depth_step(const tp_node *plain, tp_need need, int reach_z, const char *sums,
                      const char *lib, double cost);

/* Adds a step of kernels/lib/along_z.cl that combines the planes of `input` into so many floats a
 * pixel, by `sums` and `defines`. Returns its index. */
int tp_add_sums_along_z(tp_graph *graph, const tp_node *plain, int input, int reach_z, int floats,
                        const char *sums, const char *defines);

/* Gives `plain` the table of an ellipsoid's rows. Both radii are at least 1. */
bool tp_add_chords(tp_graph *graph, tp_node *plain, int radius, int radius_z, tp_error *error);

/* Returns the last step of kernels/lib/ellipsoid.cl, having added the first. Both get `defines`. */
tp_node tp_ellipsoid_steps(tp_graph *graph, const tp_node *plain, int input, int radius,
                           int radius_z, int floats, const char *defines);

/* Writes the 2 `radius` + 1 weights of a Gaussian, which sum to 1. */
void tp_gaussian_weights(double sigma, int radius, float *weights);

#endif
