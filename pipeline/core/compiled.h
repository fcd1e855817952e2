/* A compiled chain: a chain's graph for one spec, with its plan and program on each device. Frames
 * that are alike share one. */
#ifndef TP_PIPELINE_CORE_COMPILED_H
#define TP_PIPELINE_CORE_COMPILED_H

#include "tiling/plan.h"
#include "tiling/program.h"

/* Only that device's worker uses it. */
typedef struct tp_device_build {
    /* Each is without a graph until there is one. The second is for frames that never leave the
     * device, which may take turns with others. */
    tp_plan plans[2];
    tp_program program; /* zero until it is built */
} tp_device_build;

typedef struct tp_compiled_chain {
    tp_graph graph;
    tp_device_build *builds[TP_MOST_DEVICES];
    double changed; /* the chain's, when the graph was built */
    int holders;
    struct tp_compiled_chain *next;
} tp_compiled_chain;

/* Start it as {.monitor = TP_MONITOR}. Any thread may use it. */
typedef struct tp_chain_cache {
    tp_monitor monitor;
    tp_compiled_chain *latest;
} tp_chain_cache;

/* Finds the one for that chain and spec, which are all that a graph depends on, or builds its
 * graph. It lasts until it is released. */
tp_compiled_chain *tp_chain_cache_take(tp_chain_cache *cache, const tp_chain *chain,
                                       const tp_graph_spec *spec, tp_error *error);

/* Accepts NULL. */
void tp_chain_cache_release(tp_chain_cache *cache, tp_compiled_chain *compiled);

/* Moves all that `from` has into the empty `to`, for a later run. It drops their plans, and those
 * that refer to the colours of a run. None may be held. */
void tp_chain_cache_hand_over(tp_chain_cache *from, tp_chain_cache *to);

void tp_chain_cache_free(tp_chain_cache *cache);

#endif
