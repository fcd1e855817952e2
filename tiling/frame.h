/* A frame: one image on its way from its sources, through a device, to its output. This one struct
 * goes the whole way, in every kind of run. */
#ifndef TP_TILING_FRAME_H
#define TP_TILING_FRAME_H

#include "base/store.h"
#include "kernels/statistics/counts.h"
#include "kernels/statistics/statistics.h"
#include "tiling/history.h"
#include "tiling/program.h"

/* In the order that a frame goes through them. One that has failed skips the device. */
typedef enum tp_frame_state {
    TP_FRAME_NEW,       /* only its maker knows of it */
    TP_FRAME_ADMITTED,  /* it has its place in the queue, and its maker fills its stores */
    TP_FRAME_READY,     /* it waits for a device */
    TP_FRAME_COMPUTING, /* a device worker has it; if it streams, its codecs run meanwhile */
    TP_FRAME_COMPUTED,  /* no device needs it any more */
    TP_FRAME_FINISHING  /* an encode worker has it */
} tp_frame_state;

typedef enum tp_frame_role {
    TP_ROLE_OUTPUT, /* it makes a frame of the run's output */
    TP_ROLE_LOAD,   /* it reads an iteration's input or a neighbour, and the callbacks see just that
                     */
    TP_ROLE_INTERNAL, /* the callbacks do not see it */
    TP_ROLE_DRY_RUN   /* it is planned, built and allocated for, but not computed */
} tp_frame_role;

/* An image that a frame reads: a store that is filled already, or a decoder that will fill it. */
typedef struct tp_source {
    tp_store store;
    struct tp_decoder *decoder;
    int track; /* of the spans of the decoder's first thread */
} tp_source;

/* Where a frame stands along the third axis, if its graph has neighbours. Its first source is plane
 * `at`, unless that lies past the last. Its output is the plane that the graph's delay leaves, if
 * that is wanted. Planes count from 0. */
typedef struct tp_z_step {
    int at;
    int planes;             /* TP_UNKNOWN_PLANES until the last has been seen */
    int wanted;             /* the first plane that is wanted as an output, and has not been made */
    int track, track_count; /* as in tp_history */
    bool has_new_graph;     /* so nothing that is kept of earlier planes counts */
    int *numbers;           /* of the planes `at`, `at` - 1 and so on; the frame owns them */
} tp_z_step;

#define TP_UNKNOWN_PLANES (INT32_MAX / 2)

typedef struct tp_frame {
    /* Set by its maker. */
    tp_frame_role role;
    int number;    /* as users and kernels see it */
    int iteration; /* how many came before it */
    /* If not 0, all its stores are on the device, and it is computed so many times, the first
     * source and the output changing places in between. */
    int iterations;
    struct tp_compiled_chain *compiled; /* NULL if there is nothing to compute */
    struct tp_encoding *encoding;       /* NULL unless it goes into a file */
    uint64_t progress_weight;           /* what each pixel of its output counts for */
    tp_statistics *shared_statistics;   /* NULL if `over_all` is to mean this frame alone */
    tp_counting *counting;              /* if its spec has a round */
    int plane;                          /* which channel of a hyperstack it is, from 0 */
    const char *path;                   /* of its file, if its result is measured, */
    int64_t order;                      /* and where that comes among the others */
    tp_z_step step;
    const tp_conversion *screen_conversions[2]; /* of its input and its output, for a preview */
    tp_first_error error;
    /* If set, it is called once the sources' decoders are free again, on any thread. */
    void (*close_input)(void *input);
    void *input;

    /* The scheduler's, though a maker may make it stream or reserve nothing. The state and the
     * links are under the queue's lock. */
    tp_frame_state state;
    struct tp_frame_queue *queue;
    struct tp_frame *older, *newer;
    int64_t sequence; /* its place in the queue */
    bool streams;     /* its stores hold only some rows at a time, and it has the queue to itself */
    uint64_t reserved_bytes; /* of the budget, if it does not stream */
    uint64_t codec_bytes;    /* that its codecs need at the least, if it streams */
    uint64_t held_bytes;     /* of whole images in its decoders, if it streams */
    tp_storage *input_storage, *output_storage;
    atomic_bool has_output;           /* its streaming output store is made, so it may be stopped */
    struct tp_offloading *offloading; /* NULL unless a device may run one of its codecs */
    /* If set, the device worker calls it first, as the output's store depends on the device. */
    bool (*make_output)(struct tp_frame *frame, tp_error *error);
    void (*on_computed)(struct tp_frame *frame); /* called once, also after a failure */

    /* Set by the device worker, for the engine. */
    const tp_plan *plan;
    const tp_program *program;
    tp_history *history;       /* NULL if every stage is to see this frame as its first */
    struct tp_frame *gathered; /* the next frame that shares its one tile */
    /* Is shown each tile of the first source as it is sent, and of the output as it arrives. */
    void (*show)(struct tp_frame *frame, bool is_input, tp_rect rect, const uint8_t *pixels,
                 size_t stride, bool last);
    bool shows_input, shows_output; /* else `show` does not look at those pixels */

    /* The engine's. */
    uint32_t notes[TP_NOTES]; /* words in which kernels report, such as a read beyond a halo */
    tp_statistics statistics; /* its own */
    atomic_int holders;       /* the device worker, and each slot with one of its tiles */
    atomic_bool ends_run;     /* its error lies with the device or the chain, not with its files */

    tp_store output; /* no store if the tiles are only shown */
    int source_count;
    tp_source sources[]; /* the graph's sources, then a stack's layers after the first */
} tp_frame;

static inline tp_store *tp_frame_store(tp_frame *frame, int source, int layer)
{
    return &frame->sources[layer ? frame->plan->graph->source_count + layer - 1 : source].store;
}

/* True for a source's or an output's store that a codec on the device fills or empties. Its tiles
 * are copied within the device, and never cross the bus. */
static inline bool tp_is_offloaded(const tp_store *store, const tp_node *node)
{
    return store->location == TP_ON_DEVICE && !node->on_device;
}

/* True if the frame, which has its plan, is there to be counted and makes no output. */
static inline bool tp_is_only_measured(const tp_frame *frame)
{
    return frame->plan->graph->spec.measures ||
           (frame->shared_statistics && frame->shared_statistics->asker);
}

/* False if the frame's step has no plane of that node to make, or none that an output needs. */
bool tp_is_due(const tp_frame *frame, int node);

/* Wakes whoever waits on its stores. Call it once its error is set. */
void tp_frame_stop(tp_frame *frame);

/* Fails and stops it and the frames gathered with it, for a cause that ends the whole run. A frame
 * that has failed before keeps its own error. */
void tp_frame_fail_run(tp_frame *frame, const tp_error *error);

/* Gives up one hold. After the last, it and the frames gathered with it are computed. */
void tp_frame_release(tp_frame *frame);

#endif
