/* A chain: stages in order. */
#ifndef TP_KERNELS_CHAIN_H
#define TP_KERNELS_CHAIN_H

#include "kernels/stage.h"

enum {
    TP_MAX_STAGES = 64,
    TP_MAX_PARTS = 256, /* stages and their parts together */
    TP_MAX_HALO = 4096
};

struct tp_chain {
    /* By their numbers: `count` of its own, and then those that run before a stack is combined. */
    tp_stage *stages[TP_MAX_STAGES];
    int count, before_count;
    tp_stage *all[TP_MAX_PARTS]; /* with their parts, by their ids */
    int all_count;
    double changed; /* when it last did, which tells it from an earlier chain at its address */
    int borrowed;   /* so many of those are another chain's */
};

/* A chain that borrows the stages of `chain`, and has those of `before`, a list ended by NULL. */
tp_chain *tp_chain_with_before(const tp_chain *chain, const char *const *before, tp_error *error);

/* True if any stage or part does, as tp_stage_goes_along says. */
bool tp_chain_goes_along(const tp_chain *chain);

/* True if a stage takes @0 as a second image. */
bool tp_chain_sees_original(const tp_chain *chain);

/* True if the stage's statistics are over all frames. */
static inline bool tp_measures_all(const tp_stage *stage)
{
    return stage->question.over_all && (stage->question.kind || stage->filter.measures);
}

/* The first such stage or part that runs after the one with that id, or after none for 0. */
const tp_stage *tp_next_measuring_all(const tp_chain *chain, int id);

#endif
