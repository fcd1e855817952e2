/* What every kind of run shares: its options, its counts, and the way of its frames to the devices.
 *
 * Frames wait in one queue. Each device has a feeder thread that takes the next one, with any small
 * ones like it that are already waiting, and submits them to its engine. */
#ifndef TP_PIPELINE_RUN_H
#define TP_PIPELINE_RUN_H

#include "pipeline/context.h"
#include "pipeline/setup.h"

/* The caller sets the task's windows, outcome, numbers, kept images and `done`. */
typedef struct tp_frame {
    tp_task task;
    struct tp_run *run;
    tp_setup *setup;
    tp_demands demands;
    bool is_whole;     /* all its rows are there, so it may be gathered */
    bool is_rehearsal; /* it is made ready, but not run */
    bool is_hidden;    /* from the callbacks */
    bool is_unwanted;  /* by those that get pixels */
    uint64_t worth;    /* of each pixel, as progress when its tile lands */
    /* Called with the task's plan set, before the first tile. May be NULL. */
    bool (*planned)(struct tp_frame *frame, tp_error *error);

    atomic_bool at_fault; /* its failure says nothing of other frames or the device */
    struct tp_frame *queued;
} tp_frame;

/* The chain's second images. Zero is none. */
typedef struct tp_seconds {
    int count;
    const char *paths[TP_MAX_SOURCES];
    struct tp_source *sources;
    tp_image_desc pictures[TP_MAX_SOURCES];
    tp_image images[TP_MAX_SOURCES]; /* once loaded */
    uint64_t bytes;                  /* of those; less than the budget */
} tp_seconds;

typedef struct tp_run {
    tp_context *context;
    const tp_chain *chain; /* never empty */
    tp_chain *copy;        /* a chain of `copy` alone, once something has needed it */
    tp_options options;    /* with `threads` and `memory` filled in */
    tp_observer observer;
    tp_first_error outcome;
    tp_setups setups;
    tp_seconds seconds;

    /* Set before the first frame. */
    int64_t frames; /* that go through the chain; 0 if unknown */

    tp_monitor opening;    /* held while the devices are opened */
    tp_first_error health; /* a failure to open them or to build, which every frame would repeat */
    tp_history history;

    tp_monitor monitor; /* for the rest */
    tp_stats stats;
    tp_frame *first, *last;
    bool started, ending;
    tp_thread_group feeder, other_feeders;
} tp_run;

/* Checks the options; touches no device. End the run even if this fails. */
bool tp_run_begin(tp_run *run, tp_context *context, const tp_chain *chain,
                  const tp_options *options, tp_error *error);

/* Every frame must be done. Returns whether the run succeeded. */
bool tp_run_end(tp_run *run, tp_stats *stats, tp_error *error);

/* Not for two threads at once. */
const tp_chain *tp_run_copy_chain(tp_run *run, tp_error *error);

/* Opens the devices in the background, unless that has begun. It comes before the first frame. */
bool tp_run_start(tp_run *run, tp_error *error);

/* The first device, once it is open. */
tp_device *tp_run_device(tp_run *run, tp_error *error);

/* The same if frames in its pinned memory would save a copy; else NULL. */
tp_device *tp_run_pinning_device(tp_run *run);

tp_limits tp_run_limits(const tp_run *run, const tp_device *device, const tp_demands *demands);

/* Queues a frame and returns at once. */
void tp_run_send(tp_run *run, tp_frame *frame);

/* Waits for the queued frames and the feeders. */
void tp_run_stop_feeders(tp_run *run);

/* Makes the calls that come before a planned frame's tiles, and has those shown. */
void tp_frame_announce(tp_frame *frame);

/* Reads the second images' headers, and then, if asked, all their pixels. */
bool tp_seconds_open(tp_run *run, tp_error *error);
bool tp_seconds_load(tp_run *run, tp_error *error);
void tp_seconds_close(tp_seconds *seconds);

/* The budget, less the second images that are loaded. */
static inline uint64_t tp_run_budget(const tp_run *run)
{
    return run->options.memory - run->seconds.bytes;
}

/* A spec with that input and the second images, and no output yet. */
void tp_run_spec(const tp_run *run, const tp_image_desc *input, tp_graph_spec *spec);

#endif
