/* What every kind of run shares: its options, its counts and its turn on the engine. */
#ifndef TP_PIPELINE_RUN_H
#define TP_PIPELINE_RUN_H

#include "pipeline/context.h"

typedef struct tp_run {
    tp_context *context;
    const tp_chain *chain; /* never empty */
    tp_chain *own_chain;
    tp_options options; /* with `threads` and `memory` filled in */
    bool many_frames;
    tp_observer observer;
    tp_stats stats;
    tp_outcome outcome;
    tp_engine *engine; /* once started */
} tp_run;

/* Checks the options; touches no device. End the run even if this fails. */
bool tp_run_begin(tp_run *run, tp_context *context, const tp_chain *chain,
                  const tp_options *options, tp_error *error);

/* Returns whether it succeeded. */
bool tp_run_end(tp_run *run, tp_stats *stats, tp_error *error);

/* A chain made ready for one layout. Zero is an empty one. */
typedef struct tp_setup {
    tp_graph graph;
    tp_plan plan;
    tp_program program;
} tp_setup;

/* Starts the device and the engine if need be, then plans and builds setup->graph. `direct` says
 * that the pixels are in pinned memory; `codec_bytes` is as in tp_limits. */
bool tp_run_prepare(tp_run *run, tp_setup *setup, bool direct, uint64_t codec_bytes,
                    tp_error *error);

/* Waits for every task, and gives the engine back. */
void tp_run_stop_engine(tp_run *run);

/* Warns of what a finished task's pixels lost on the way to `name`. */
void tp_run_warn_of_losses(tp_run *run, const tp_task *task, const char *name);

void tp_setup_free(tp_setup *setup);

#endif
