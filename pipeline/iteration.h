/* The job that applies the chain to one image many times.
 *
 * Each image is loaded into a state once. Steps then go from one of two states to the other, and an
 * output is packed from the latest. Where the states do not fit the device they are on the host,
 * and a step is a visit: several copies of the chain in one graph, with their halos added up. */
#ifndef TP_PIPELINE_ITERATION_H
#define TP_PIPELINE_ITERATION_H

#include "pipeline/pile.h"
#include "pipeline/state.h"

typedef struct tp_iteration {
    tp_job *job;
    tp_pile pile;
    const tp_chain *copy;
    tp_metadata trailer;
    int64_t outputs;
    /* In the order of a step's sources: the two that take turns are the first and one beyond the
     * last. */
    tp_state states[TP_MAX_SOURCES + 1];
    int source_count;
    bool has_original; /* as the last source */

    tp_home home;
    int passes_a_step;
    tp_demands demands;
    int64_t tickets;
} tp_iteration;

/* The spec that loads source `index` into a state. */
void tp_load_spec(const tp_iteration *it, int index, tp_graph_spec *spec);

/* The spec of a step from `from`. */
void tp_step_spec(const tp_iteration *it, const tp_image_desc *from, int repeats,
                  tp_graph_spec *spec);

/* Sizes the states. Needs no device, and refuses a chain that changes the size. */
bool tp_iteration_measure(tp_iteration *it, tp_error *error);

/* Decides where they live and how many passes a step takes, and allocates them. */
bool tp_iteration_house(tp_iteration *it, tp_error *error);

#endif
