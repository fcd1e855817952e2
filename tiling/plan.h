/* The plan: which rectangles to compute, in which buffers. Geometry alone; it needs no device.
 *
 * One rule gives every rectangle: walking the passes backwards, each maps the area that it must
 * make to the areas that it reads.
 *
 * A sweep takes one grid of tiles over one node. Most plans have one, over the output. A node that
 * is read anywhere (`halo all`) is resident: an earlier sweep leaves it whole on the device. So is
 * the small image between the two passes of a strong shrink, which spares each tile the many rows
 * that its halo would span; but not with a second image, or where the tiles are asked for.
 *
 * Each tally has a sweep too. What it reads stays resident for the later ones if there is room and
 * the tiles are not asked for, and is else sent and computed again.
 *
 * A node that keeps planes is resident too, though its planes are a history's (tiling/history.h).
 * If that is on the host, each tile fetches its part of those that it reads. */
#ifndef TP_TILING_PLAN_H
#define TP_TILING_PLAN_H

#include "kernels/graph.h"

enum {
    TP_MAX_SLOTS = 4,
    TP_MOST_GATHERED = 256,
    TP_MOST_OPEN_LAYERS = 64 /* of a stack; the others wait in a temporary file */
};

typedef struct tp_limits {
    int columns, rows;  /* as asked for; 0 to choose by `tile_bytes` */
    size_t tile_bytes;  /* a good size for one transfer */
    double launch_work; /* operations that one launch should not exceed */
    int slots;
    bool one_frame;       /* so it needs no more slots than it has tiles */
    bool has_history;     /* else a stage that remembers has no frame to remember */
    bool history_on_host; /* so the device holds only a tile of it */
    int gather;           /* the most frames that may share a tile */
    tp_variant variant;
    int groups; /* that run at once in a pass with a workspace, a group's scratch memory */

    uint64_t device_bytes, buffer_bytes, host_bytes;
    uint64_t host_limit;  /* as the user knows it, of which `host_bytes` is left; for messages */
    uint64_t tile_memory; /* if not 0, tiles shrink until their buffers take at most this, or no
                             further */
    uint64_t image_bytes; /* of the device's, by whole images that the caller keeps there */
    bool staged;          /* each slot has host memory as well as device memory */
    bool shares_memory;   /* device memory is host memory too */
    bool streams_on_device[2]; /* the input's store and the output's, whose rows count there */
    /* Not 0: the frame streams, and the codecs get a quarter of `host_bytes` or, if that
     * is more, this. */
    uint64_t codec_bytes;
} tp_limits;

typedef struct tp_sweep {
    int target; /* a node */
    int grid[2];
} tp_sweep;

typedef struct tp_place {
    bool resident;
    int buffer;        /* shared by all tiles; -1 for a node that is only in slots, or not stored */
    size_t tile_bytes; /* the most that a tile holds of it */
    int tile_rows;
} tp_place;

typedef struct tp_plan {
    const tp_graph *graph;
    tp_limits limits;
    tp_sweep *sweeps;
    int sweep_count;
    bool keeps_extra; /* some nodes are resident only to save work */
    tp_place *places; /* for each node */
    size_t *buffer_bytes;
    int buffer_count;
    size_t workspace_bytes;
    size_t history_tile_bytes; /* of each of two buffers, for a history that is on the host */
    int slots;
    int gather;                        /* frames that fit in a tile; above 1, the grid is 1x1 */
    uint64_t tiles;                    /* of all sweeps */
    uint64_t device_bytes, host_bytes; /* that it needs */
    uint64_t tile_memory;              /* the part of `device_bytes` that shrinks with the tiles */
    const char *subdivided_for;        /* the limit that took more tiles than were asked for */
} tp_plan;

/* Free it even if this fails. */
bool tp_plan_make(tp_plan *plan, const tp_graph *graph, const tp_limits *limits, tp_error *error);
void tp_plan_free(tp_plan *plan);

/* Fills `rects`, one for each node, with what this tile must fetch or compute. The others are
 * empty. Down a sweep's rows, no rectangle's top moves up unless its node is revisited. */
void tp_plan_tile(const tp_plan *plan, const tp_sweep *sweep, int column, int row, tp_rect *rects);

/* Of one copy of the whole result of a node that remembers. */
static inline size_t tp_history_bytes(const tp_graph *graph, int node)
{
    const tp_layout *layout = &graph->nodes[node].layout;
    return 4 * sizeof(float) * (size_t)tp_runs_of(&graph->nodes[node]) * (size_t)layout->width *
           (size_t)layout->height;
}

/* Of the planes that a node keeps for one track. */
static inline size_t tp_kept_bytes(const tp_node *node)
{
    return (size_t)node->kept_planes * (size_t)tp_runs_of(node) * tp_rect_pixels(node->needed) *
           tp_pixel_bytes(&node->layout);
}

/* True for a node that a tile of that sweep may fetch from a history, and does not make. */
static inline bool tp_is_fetched(const tp_plan *plan, int node, int target)
{
    return plan->limits.history_on_host && plan->graph->nodes[node].kept_planes && node != target;
}

static inline bool tp_node_remembers(const tp_node *node)
{
    return node->stage && node->stage->filter.remembers;
}

/* How many copies of its counters a tally has for each band and layer. */
int tp_plan_copies(const tp_plan *plan, const tp_node *tally);

/* Of a tally's counters for one band and layer, with all their copies. */
static inline size_t tp_tally_bytes(const tp_plan *plan, const tp_node *node)
{
    return sizeof(uint64_t) * (size_t)node->tally.counters * (size_t)tp_plan_copies(plan, node);
}

/* The work-groups of a launch that makes `area`. */
size_t tp_plan_groups(const tp_plan *plan, const tp_pass *pass, tp_rect area);

/* Sets the sweeps' targets and the places' buffers: the part that no grid changes. Without
 * `may_keep_extra`, only the nodes that must be resident are. */
bool tp_plan_place(tp_plan *plan, bool may_keep_extra, tp_error *error);

#endif
