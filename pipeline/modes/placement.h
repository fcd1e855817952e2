/* How large an iteration's intermediates are, and where they are stored.
 *
 * On the device, a step runs the chain's passes again and again in place. On the host, the tiles of
 * each step cross the bus, so a step has several copies of the chain, with their halos added up. */
#ifndef TP_PIPELINE_MODES_PLACEMENT_H
#define TP_PIPELINE_MODES_PLACEMENT_H

#include "pipeline/modes/image_job.h"

typedef struct tp_intermediate {
    tp_image_desc image; /* that it holds now; its channels may change from step to step */
    size_t bytes;        /* the most that it will hold */
    tp_storage *storage;
} tp_intermediate;

/* Set the first three, and leave the rest zero. */
typedef struct tp_placement {
    const tp_image_job *job;
    const tp_chain *copy, *loading; /* the second has the stages before a stack, */
    int loading_files;              /* which read the first so many auxiliary inputs */

    /* In the order of a step's sources: the input, the auxiliary inputs, and the original if the
     * chain sees it. One more follows, which takes turns with the first. */
    tp_intermediate intermediates[TP_MAX_SOURCES + 1];
    int source_count;
    bool has_original;

    tp_location location;
    uint64_t reserved_bytes;
    uint64_t
        least_tile_bytes; /* that the smallest tiles need on the device, beside the intermediates */
    int step_iterations;  /* the most that one step takes */
} tp_placement;

/* The spec that loads the input (0) or an auxiliary input (from 1) into an intermediate. */
tp_graph_spec tp_load_spec(const tp_placement *placement, int index);

/* The spec of a step from `from`, with so many copies of the chain. */
tp_graph_spec tp_step_spec(const tp_placement *placement, const tp_image_desc *from, int repeats);

/* Sizes the intermediates. Needs no device, and refuses a chain that changes the size. */
bool tp_placement_measure(tp_placement *placement, tp_error *error);

/* Chooses their location and allocates them. Free them even if this fails. */
bool tp_placement_allocate(tp_placement *placement, tp_error *error);
void tp_placement_free(tp_placement *placement);

#endif
