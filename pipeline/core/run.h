/* A run: what lasts for one stream, or for one call such as tp_run_file or tp_probe. */
#ifndef TP_PIPELINE_CORE_RUN_H
#define TP_PIPELINE_CORE_RUN_H

#include "formats/registry.h"
#include "pipeline/core/budget.h"
#include "pipeline/core/colours.h"
#include "pipeline/core/compiled.h"
#include "pipeline/core/context.h"
#include "pipeline/core/measurements.h"

typedef struct tp_run {
    tp_context *context;   /* NULL if the run only looks at headers */
    const tp_chain *chain; /* never empty */
    tp_chain *copy;        /* a chain of `copy` alone, once something has needed it */
    /* With stages before a stack: `chain` with them, and `copy` likewise. */
    tp_chain *with_before, *copy_with_before;
    tp_options options; /* with `threads` filled in */
    tp_observer observer;
    tp_budget budget;
    tp_chain_cache cache;
    bool keeps_compiled; /* it has taken the context's, and gives them back */
    tp_colours colours;

    /* How many frames go through the chain; 0 if unknown. Set it before the first. */
    int64_t frames;

    int usual_kind; /* of layout in a batch; -1 if they differ, 0 if unknown (files/mixture.h) */

    /* As in tp_decoder, for the job in progress. */
    unsigned kept_depths;
    bool keeps_form, keeps_premultiplied, keeps_inks, takes_halves, shows_display;

    /* What a chain remembers from one hyperstack of a folder to the next, and their planes. */
    bool has_several_files;
    tp_history history;
    int history_steps[TP_AXES + 1];

    /* Before it makes its output, a run may pass over its frames to count them. */
    tp_statistics statistics;
    bool shares_statistics; /* there are several frames for `over_all` to mean */
    tp_measuring measures;  /* in the pass in progress */
    bool nests;             /* in such a pass, a batch's files give all their frames */
    tp_input *piped;        /* a pipe's bytes, where they are read more than once */
    tp_measurements measurements;

    tp_first_error error;
    tp_first_error device_error; /* in opening or building, which every frame would repeat */
    tp_monitor opening;          /* held while the devices are opened */

    tp_monitor monitor; /* for the rest */
    tp_stats stats;
    uint64_t peak_offload_bytes; /* on the device, beside those of tiles */
    uint64_t used_devices;       /* a bit for each */
} tp_run;

/* Checks the options and claims the context; touches no device. End the run even if this fails. */
bool tp_run_begin(tp_run *run, tp_context *context, const tp_chain *chain,
                  const tp_options *options, tp_error *error);

/* Every scheduler must be closed. Returns whether the run succeeded. */
bool tp_run_end(tp_run *run, tp_stats *stats, tp_error *error);

/* Adds to one of the run's `stats`, from any thread. */
void tp_run_count(tp_run *run, uint64_t *counter, uint64_t more);

/* A chain that changes nothing, made on the first call. Not for two threads at once. */
const tp_chain *tp_run_identity_chain(tp_run *run, tp_error *error);

/* That chain, with the stages that run before a stack. */
const tp_chain *tp_run_loading_chain(tp_run *run, tp_error *error);

/* Says how many of a batch's files failed, where `error` has the first cause. Returns false. */
bool tp_fail_batch(const tp_run *run, uint64_t failed, size_t files, tp_error *error);

/* True in a pass that only counts. */
static inline bool tp_run_only_measures(const tp_run *run)
{
    return run->measures || run->statistics.asker;
}

/* Calls `pass` once for each round that the statistics of that stage take. `pass` is to run all
 * frames. */
bool tp_run_rounds(tp_run *run, int asker, bool (*pass)(void *user, tp_error *error), void *user,
                   tp_error *error);

/* Likewise for each stage that measures all frames. */
bool tp_run_share_statistics(tp_run *run, bool (*pass)(void *user, tp_error *error), void *user,
                             tp_error *error);

/* The first device. Opens the devices, or waits for the thread that is doing so. */
tp_device *tp_run_device(tp_run *run, tp_error *error);

/* How many devices the frames are spread over, once those are open. */
int tp_run_device_count(const tp_run *run);

/* What to plan `frame` with on device number `index`. NULL stands for a frame that is whole. */
tp_limits tp_run_limits(tp_run *run, int index, const tp_frame *frame);

/* "-" by what messages call it. */
const char *tp_input_name(const char *path);

/* The fields of a decoder that its caller sets. `sharers` is how many divide the codecs' memory. */
tp_decoder tp_run_decoder(tp_run *run, const char *path, int threads, int sharers);

#endif
