/* Choosing the grids: as asked for or as suits the device, then finer until the limits hold. */
#include "tiling/plan.h"

#include "base/text.h"
#include "kernels/codegen.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Subdividing stops here: smaller tiles would be all overhead. */
static const int least_side[2] = {32, 8};

/* A chosen tile is at least this many times its two halos, which are work done twice. */
static const int sides_per_halo = 4;

typedef struct planner {
    tp_plan *plan;
    tp_rect *rects, *largest; /* for each node */
    tp_sweep *saved;
    size_t largest_buffer;
    double work; /* of the longest launch */
} planner;

static int side(const tp_plan *plan, int node, int axis)
{
    tp_rect needed = plan->graph->nodes[node].needed;
    return TP_MAX(axis ? needed.height : needed.width, 1);
}

/* A resident source arrives in whole rows, so that they can be copied into place as one block. */
static int most_tiles(const tp_plan *plan, const tp_sweep *sweep, int axis, int least)
{
    assert(least > 0);
    bool strips = axis == 0 && (sweep->target < plan->graph->source_count ||
                                plan->graph->nodes[sweep->target].strips);
    return strips ? 1 : TP_DIV_UP(side(plan, sweep->target, axis), least);
}

/* Unless the graph turns, widths depend on the column alone and heights on the row alone, so a
 * diagonal sees them all. */
static void find_largest(planner *p, const tp_sweep *sweep)
{
    const int nodes = p->plan->graph->node_count, *grid = sweep->grid;
    bool turns = tp_graph_turns(p->plan->graph);
    memset(p->largest, 0, (size_t)nodes * sizeof *p->largest);
    for (int64_t i = 0; i < (turns ? (int64_t)grid[0] * grid[1] : TP_MAX(grid[0], grid[1])); i++) {
        tp_plan_tile(p->plan, sweep, (int)(i % grid[0]), (int)(turns ? i / grid[0] : i % grid[1]),
                     p->rects);
        for (int n = 0; n < nodes; n++) {
            p->largest[n].width = TP_MAX(p->largest[n].width, p->rects[n].width);
            p->largest[n].height = TP_MAX(p->largest[n].height, p->rects[n].height);
        }
    }
}

static void measure_sweep(planner *p, const tp_sweep *sweep)
{
    tp_plan *plan = p->plan;
    const tp_graph *graph = plan->graph;
    find_largest(p, sweep);
    for (int n = 0; n < graph->node_count; n++) {
        tp_place *place = &plan->places[n];
        size_t bytes = tp_rect_pixels(p->largest[n]) * tp_pixel_bytes(&graph->nodes[n].layout) *
                       (size_t)(tp_layers_of(&graph->nodes[n]) * plan->gather);
        bytes *= graph->nodes[n].holds_bands ? (size_t)graph->nodes[n].bands : 1;
        place->tile_bytes = TP_MAX(place->tile_bytes, bytes + TP_BUFFER_SLACK);
        place->tile_rows = TP_MAX(place->tile_rows, p->largest[n].height);
    }
    for (const tp_pass *pass = graph->passes; pass < graph->passes + graph->pass_count; pass++) {
        if (tp_is_fetched(plan, pass->output, sweep->target))
            continue;
        tp_rect area = p->largest[pass->output];
        size_t workspace = graph->nodes[pass->core].shapes[plan->limits.variant].workspace *
                           tp_plan_groups(plan, pass, area);
        plan->workspace_bytes = TP_MAX(plan->workspace_bytes, workspace);
        if (plan->limits.history_on_host && tp_node_remembers(&graph->nodes[pass->core]))
            plan->history_tile_bytes =
                TP_MAX(plan->history_tile_bytes, 4 * sizeof(float) * tp_rect_pixels(area));
        p->work = TP_MAX(p->work, pass->cost * (double)tp_rect_pixels(area) * plan->gather);
    }
    plan->tiles += (uint64_t)sweep->grid[0] * (uint64_t)sweep->grid[1];
}

static size_t buffer_bytes_of(const tp_plan *plan, int n)
{
    const tp_node *node = &plan->graph->nodes[n];
    const tp_place *place = &plan->places[n];
    if (tp_is_fetched(plan, n, -1))
        return place->tile_bytes * (size_t)node->kept_planes *
               (size_t)(node->holds_bands ? 1 : tp_runs_of(node));
    if (!place->resident || node->kept_planes)
        return place->tile_bytes;
    size_t each = node->tally.method ? tp_tally_bytes(plan, node)
                                     : tp_rect_pixels(node->needed) * tp_pixel_bytes(&node->layout);
    return (size_t)tp_runs_of(node) * (size_t)tp_layers_of(node) * each + TP_BUFFER_SLACK;
}

static void add_up_memory(planner *p)
{
    tp_plan *plan = p->plan;
    const tp_graph *graph = plan->graph;
    const tp_limits *limits = &plan->limits;
    uint64_t slots = 0, stores = 0, device_stores = 0, history = 0, resident = 0, counters = 0;
    p->largest_buffer = TP_MAX(plan->workspace_bytes, plan->history_tile_bytes);
    for (int n = 0; n < graph->node_count; n++) {
        const tp_place *place = &plan->places[n];
        const tp_layout *layout = &graph->nodes[n].layout;
        if (tp_node_remembers(&graph->nodes[n]) && limits->has_history &&
            !limits->history_on_host) {
            history += 2 * tp_history_bytes(graph, n);
            p->largest_buffer = TP_MAX(p->largest_buffer, tp_history_bytes(graph, n));
        }
        if (graph->nodes[n].on_device)
            continue;
        size_t bytes = buffer_bytes_of(plan, n);
        if (graph->nodes[n].tally.method)
            counters = TP_MAX(counters, tp_tally_bytes(plan, &graph->nodes[n]));
        resident += place->resident && !graph->nodes[n].kept_planes ? bytes : 0;
        if (place->buffer >= 0)
            plan->buffer_bytes[place->buffer] = TP_MAX(plan->buffer_bytes[place->buffer], bytes);
        if (n < graph->source_count || n == graph->node_count - 1) {
            slots += (uint64_t)plan->slots * place->tile_bytes;
            bool on_device = n == 0 ? limits->streams_on_device[0]
                                    : n >= graph->source_count && limits->streams_on_device[1];
            *(on_device ? &device_stores : &stores) +=
                (uint64_t)place->tile_rows * tp_row_bytes(layout) *
                (uint64_t)TP_MIN(tp_layers_of(&graph->nodes[n]), TP_MOST_OPEN_LAYERS);
        }
        p->largest_buffer = TP_MAX(p->largest_buffer, bytes);
    }
    uint64_t buffers = 0;
    for (int i = 0; i < plan->buffer_count; i++)
        buffers += plan->buffer_bytes[i];
    plan->tile_memory =
        slots + buffers - resident + plan->workspace_bytes + 2 * plan->history_tile_bytes;
    plan->device_bytes = plan->tile_memory + resident + device_stores + history +
                         limits->image_bytes + graph->table.count * sizeof(tp_word) +
                         (uint64_t)plan->slots * (TP_NOTES + 1) * sizeof(uint32_t);
    uint64_t host = (limits->staged ? slots : 0) +
                    (limits->shares_memory ? plan->device_bytes : 0) + plan->history_tile_bytes +
                    counters;
    if (limits->codec_bytes)
        host += stores + TP_MAX((host + stores) / 3, limits->codec_bytes);
    plan->host_bytes = host;
}

static uint64_t over(uint64_t needed, uint64_t limit)
{
    return needed > limit ? needed - limit : 0;
}

/* Sizes everything for the current grids, and returns the bytes by which it misses the limits. */
static uint64_t measure(planner *p)
{
    tp_plan *plan = p->plan;
    plan->tiles = plan->workspace_bytes = plan->history_tile_bytes = 0;
    p->work = 0;
    for (int n = 0; n < plan->graph->node_count; n++) {
        plan->places[n].tile_bytes = plan->buffer_bytes[n] = 0;
        plan->places[n].tile_rows = 0;
    }
    for (int i = 0; i < plan->sweep_count; i++)
        measure_sweep(p, &plan->sweeps[i]);
    uint64_t in_flight = plan->limits.one_frame ? plan->tiles : UINT64_MAX;
    plan->slots = (int)TP_MIN(in_flight, (uint64_t)plan->limits.slots);
    add_up_memory(p);
    return over(plan->device_bytes, plan->limits.device_bytes) +
           over(plan->host_bytes, plan->limits.host_bytes) +
           over(p->largest_buffer, plan->limits.buffer_bytes);
}

/* How many of the target's pixels one tile's halos are worth, along `axis`. */
static int halo_span(planner *p, int target, int axis)
{
    const tp_plan *plan = p->plan;
    int width = side(plan, target, 0), height = side(plan, target, 1), span = 0;
    tp_plan_tile(plan, &(tp_sweep){target, {width, height}}, width / 2, height / 2, p->rects);
    for (int n = 0; n < target; n++) {
        int64_t length = axis ? p->rects[n].height : p->rects[n].width;
        int64_t scaled = length * side(plan, target, axis) / side(plan, n, axis);
        span = (int)TP_MAX(span, scaled - 1);
    }
    return span;
}

static void choose_grid(planner *p, tp_sweep *sweep)
{
    const tp_plan *plan = p->plan;
    const tp_graph *graph = plan->graph;
    tp_plan_tile(plan, &(tp_sweep){sweep->target, {1, 1}}, 0, 0, p->rects);
    size_t bytes = 0;
    for (int n = 0; n <= sweep->target; n++) {
        /* Grey floats aside, a computed image takes about five times its samples' room. */
        size_t share = n < graph->source_count || n == graph->node_count - 1 ? 1 : 6;
        size_t own = tp_rect_pixels(p->rects[n]) * tp_pixel_bytes(&graph->nodes[n].layout) / share;
        /* Each frame of a stack is a write of its own, so its tiles may be some times larger. */
        own *= (size_t)TP_DIV_UP(tp_layers_of(&graph->nodes[n]), 8);
        bytes = TP_MAX(bytes, graph->nodes[n].on_device ? 0 : own);
    }
    /* With nothing to transfer, a GPU has nothing to gain from tiles. */
    if (tp_graph_output(graph)->on_device && graph->nodes->on_device &&
        plan->limits.variant == TP_VARIANT_GPU)
        bytes = 0;
    int64_t tiles = (int64_t)TP_DIV_UP(bytes, plan->limits.tile_bytes);
    /* A pass with a workspace has large blocks, and a tile needs enough to fill the device. */
    for (const tp_pass *pass = graph->passes; pass < graph->passes + graph->pass_count; pass++) {
        const tp_shape *shape = &graph->nodes[pass->core].shapes[plan->limits.variant];
        int64_t blocks =
            (int64_t)tp_rect_pixels(p->rects[pass->output]) / shape->block[0] / shape->block[1];
        if (shape->workspace && p->rects[pass->output].width > 0)
            tiles = TP_MIN(tiles, blocks / plan->limits.groups);
    }
    /* A strip of a turned image would read a narrow or a slanting one, so its tiles are square. */
    double aspect = side(plan, sweep->target, 1) / (double)side(plan, sweep->target, 0);
    int64_t most_rows = tp_graph_turns(graph) && most_tiles(plan, sweep, 0, 1) > 1
                            ? (int64_t)ceil(sqrt((double)tiles * aspect))
                            : tiles;
    for (int axis = 1; axis >= 0; axis--) {
        int least = sides_per_halo * halo_span(p, sweep->target, axis);
        int most = most_tiles(plan, sweep, axis, TP_MAX(least, least_side[axis]));
        sweep->grid[axis] = (int)TP_CLAMP(axis ? TP_MIN(tiles, most_rows) : tiles, 1, most);
        tiles /= sweep->grid[axis];
    }
}

/* Halves the tiles along `axis`. False if they are as small as they get. */
static bool split(tp_plan *plan, int axis)
{
    bool changed = false;
    for (tp_sweep *sweep = plan->sweeps; sweep < plan->sweeps + plan->sweep_count; sweep++) {
        int finer = TP_MIN(2 * sweep->grid[axis], most_tiles(plan, sweep, axis, least_side[axis]));
        changed |= finer > sweep->grid[axis];
        sweep->grid[axis] = TP_MAX(sweep->grid[axis], finer);
    }
    return changed;
}

/* What finer tiles are to lower. */
typedef enum goal {
    LESS_EXCESS, /* over the limits */
    LESS_TILE_MEMORY,
    LESS_WORK /* in one launch */
} goal;

static double score(planner *p, goal wanted)
{
    uint64_t excess = measure(p);
    return wanted == LESS_WORK ? p->work
                               : (double)(wanted == LESS_EXCESS ? excess : p->plan->tile_memory);
}

/* Splits along the axis that serves the goal best. Rows win a near tie, since strips move as one
 * block. False if no split is left, or none lowers the work. */
static bool subdivide(planner *p, goal wanted)
{
    tp_plan *plan = p->plan;
    size_t bytes = (size_t)plan->sweep_count * sizeof *plan->sweeps;
    double work = p->work, scores[2] = {0};
    bool possible[2];
    memcpy(p->saved, plan->sweeps, bytes);
    for (int axis = 0; axis < 2; axis++) {
        possible[axis] = split(plan, axis);
        scores[axis] = score(p, wanted);
        possible[axis] &= wanted != LESS_WORK || p->work < 0.8 * work;
        memcpy(plan->sweeps, p->saved, bytes);
    }
    bool rows = possible[1] && (!possible[0] || scores[1] <= 1.1 * scores[0]);
    return (rows || possible[0]) && split(plan, rows);
}

static bool has_too_much_tile_memory(const tp_plan *plan)
{
    return plan->limits.tile_memory && plan->tile_memory > plan->limits.tile_memory;
}

static bool refuse(const planner *p, tp_error *error)
{
    const tp_plan *plan = p->plan;
    const tp_limits *limits = &plan->limits;
    const char *what =
        tp_graph_reads_anywhere(plan->graph)
            ? "'halo all' or a texture keeps a whole image on the device, so the job needs"
            : "even with the smallest tiles the job needs";
    if (p->largest_buffer > limits->buffer_bytes)
        return tp_fail(error, "%s one buffer of %s; the device allows %s", what,
                       tp_size_text(p->largest_buffer).text,
                       tp_size_text(limits->buffer_bytes).text);
    if (plan->device_bytes > limits->device_bytes)
        return tp_fail(error, "%s %s of device memory; the device memory limit is %s", what,
                       tp_size_text(plan->device_bytes).text,
                       tp_size_text(limits->device_bytes).text);
    uint64_t memory = limits->host_limit;
    if (limits->host_bytes < memory)
        return tp_fail(error,
                       "%s %s of memory; the memory limit is %s, and whole images leave %s of it",
                       what, tp_size_text(plan->host_bytes).text, tp_size_text(memory).text,
                       tp_size_text(limits->host_bytes).text);
    return tp_fail(error, "%s %s of memory; the memory limit is %s", what,
                   tp_size_text(plan->host_bytes).text, tp_size_text(limits->host_bytes).text);
}

static bool choose_grids(planner *p, tp_error *error)
{
    tp_plan *plan = p->plan;
    const tp_limits *limits = &plan->limits;
    for (tp_sweep *sweep = plan->sweeps; sweep < plan->sweeps + plan->sweep_count; sweep++) {
        if (limits->columns || limits->rows) {
            sweep->grid[0] = TP_CLAMP(limits->columns, 1, most_tiles(plan, sweep, 0, 1));
            sweep->grid[1] = TP_CLAMP(limits->rows, 1, most_tiles(plan, sweep, 1, 1));
        } else {
            choose_grid(p, sweep);
        }
    }
    const char *reason = NULL;
    while (measure(p) > 0) {
        reason = plan->host_bytes > limits->host_bytes       ? "the memory limit"
                 : plan->device_bytes > limits->device_bytes ? "the device memory limit"
                                                             : "the device's largest buffer";
        if (!subdivide(p, LESS_EXCESS))
            return refuse(p, error);
    }
    while (has_too_much_tile_memory(plan) && subdivide(p, LESS_TILE_MEMORY))
        measure(p);
    while (p->work > limits->launch_work && subdivide(p, LESS_WORK)) {
        reason = "the time that one launch may take";
        measure(p);
    }
    plan->subdivided_for = limits->columns || limits->rows ? reason : NULL;
    return measure(p) == 0 || refuse(p, error);
}

/* A frame this small takes the host longer to enqueue than the device to make. */
static void gather_small_frames(planner *p)
{
    tp_plan *plan = p->plan;
    size_t small_bytes = TP_MAX(512 * TP_KIB, plan->limits.tile_bytes / 16);
    const tp_graph *graph = plan->graph;
    size_t bytes =
        TP_MAX(plan->places[0].tile_bytes, plan->places[graph->node_count - 1].tile_bytes);
    bool holds_bands = false;
    for (int n = 0; n < graph->node_count; n++)
        holds_bands |= graph->nodes[n].holds_bands;
    if (plan->tiles > 1 || holds_bands || plan->workspace_bytes || bytes > small_bytes ||
        graph->spec.layers || graph->nodes->on_device || tp_graph_output(graph)->on_device ||
        tp_chain_remembers(graph->chain) || graph->spec.has_neighbours)
        return;
    int most = TP_CLAMP(plan->limits.gather, 1, TP_MOST_GATHERED);
    plan->gather = (int)TP_CLAMP(plan->limits.tile_bytes / bytes, 1, (size_t)most);
    while (
        (measure(p) > 0 || has_too_much_tile_memory(plan) || p->work > plan->limits.launch_work) &&
        plan->gather > 1)
        plan->gather /= 2;
}

static bool make(tp_plan *plan, const tp_graph *graph, const tp_limits *limits, bool may_keep_extra,
                 tp_error *error)
{
    *plan = (tp_plan){.graph = graph, .limits = *limits, .gather = 1};
    size_t nodes = (size_t)graph->node_count;
    planner p = {
        .plan = plan,
        .rects = tp_alloc(nodes, sizeof *p.rects, error),
        .largest = tp_alloc(nodes, sizeof *p.largest, error),
        .saved = tp_alloc(nodes, sizeof *p.saved, error),
    };
    bool ok = p.rects && p.largest && p.saved && tp_plan_place(plan, may_keep_extra, error) &&
              choose_grids(&p, error);
    if (ok)
        gather_small_frames(&p);
    free(p.rects);
    free(p.largest);
    free(p.saved);
    return ok;
}

bool tp_plan_make(tp_plan *plan, const tp_graph *graph, const tp_limits *limits, tp_error *error)
{
    bool ok = make(plan, graph, limits, !limits->columns && !limits->rows, error);
    if (!plan->keeps_extra || (ok && !has_too_much_tile_memory(plan)))
        return ok;
    /* What is resident only to save work may be just what does not fit. Of two plans that both fit,
     * or both do not, the smaller counts. */
    tp_plan other;
    tp_error other_error;
    bool other_ok = make(&other, graph, limits, false, &other_error);
    bool is_smaller = other.device_bytes + other.host_bytes < plan->device_bytes + plan->host_bytes;
    if (other_ok == ok ? !is_smaller : ok) {
        tp_plan_free(&other);
        return ok;
    }
    tp_plan_free(plan);
    *plan = other;
    return other_ok || tp_fail(error, "%s", other_error.message);
}

void tp_plan_free(tp_plan *plan)
{
    free(plan->sweeps);
    free(plan->places);
    free(plan->buffer_bytes);
    *plan = (tp_plan){0};
}
