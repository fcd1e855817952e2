/* A chain made ready for one spec. Frames that are alike share one. */
#ifndef TP_PIPELINE_SETUP_H
#define TP_PIPELINE_SETUP_H

#include "tiling/plan.h"
#include "tiling/program.h"

/* What a frame asks of its plan, beyond the options. */
typedef struct tp_demands {
    bool direct;                                  /* the pixels are in pinned memory */
    bool one_tile;                                /* unless the options say otherwise */
    uint64_t host_bytes, codec_bytes, held_bytes; /* as in tp_limits */
} tp_demands;

/* A setup on one device. Only that device's feeder uses it. */
typedef struct tp_ready {
    tp_demands demands;
    tp_plan plan; /* without a graph until there is one */
    tp_program program;
} tp_ready;

typedef struct tp_setup {
    tp_graph graph;
    tp_ready *ready[TP_MOST_DEVICES];
    int holders;
    struct tp_setup *next;
} tp_setup;

/* Start it as {.monitor = TP_MONITOR}. Any thread may use it. */
typedef struct tp_setups {
    tp_monitor monitor;
    tp_setup *latest;
} tp_setups;

/* Finds or builds one, which lasts until it is dropped. */
tp_setup *tp_setup_take(tp_setups *setups, const tp_chain *chain, const tp_graph_spec *spec,
                        const tp_options *options, tp_error *error);

/* Accepts NULL. */
void tp_setup_drop(tp_setups *setups, tp_setup *setup);

void tp_setups_free(tp_setups *setups);

#endif
