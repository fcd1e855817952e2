/* The commands of one tile. */
#include "kernels/codegen.h"
#include "tiling/groups.h"
#include "tiling/kept.h"
#include "tiling/tallies.h"

#include <stdlib.h>

_Static_assert(sizeof(tp_rect) == sizeof(cl_int4), "kernels take a tp_rect as an int4");

typedef struct tile {
    tp_ring *ring;
    tp_slot *slot;
    const tp_plan *plan;
    const tp_rect *rects;
    tp_stats *stats;
    int frames; /* gathered */
    int iteration, band;
    int layer; /* of a stack, where each has a launch of its own */
} tile;

static size_t bytes_of(const tile *t, int node)
{
    return tp_rect_pixels(t->rects[node]) * tp_pixel_bytes(&t->plan->graph->nodes[node].layout);
}

static tp_port *port_of(const tile *t, int node)
{
    return &t->slot->ports[tp_port_for(t->slot->frame, node)];
}

static bool is_offloaded(const tile *t, int node)
{
    return tp_port_for(t->slot->frame, node) > TP_PORT_OUT;
}

static bool set_argument(cl_kernel kernel, int index, size_t size, const void *value,
                         tp_error *error)
{
    return TP_CL(error, clSetKernelArg, kernel, (cl_uint)index, size, value);
}

/* The buffer of a source or an output whose store is on the device. */
static cl_mem store_buffer(const tile *t, int node)
{
    const tp_frame *frame = t->slot->frame;
    bool is_output = t->plan->graph->nodes[node].is_output;
    if (node > 0 && !is_output)
        return frame->sources[node].store.storage->buffer;
    bool swapped = t->iteration % 2 == 1;
    return (is_output != swapped ? &frame->output : &frame->sources->store)->storage->buffer;
}

static bool is_fetched(const tile *t, int node)
{
    return tp_is_fetched(t->plan, node, t->slot->place.target);
}

/* True if the tile sends that source, or computes that node. */
static bool makes(const tile *t, int node)
{
    return t->rects[node].width > 0 && !is_fetched(t, node);
}

/* Sets a node's buffer and view as the two arguments from `index`. */
static bool set_image(const tile *t, cl_kernel kernel, int index, int node, const tp_node *core,
                      tp_error *error)
{
    const tp_graph *graph = t->plan->graph;
    const tp_place *place = &t->plan->places[node];
    const tp_node *image = &graph->nodes[node];
    tp_image_view at = {.rect = image->on_device  ? tp_whole_rect(&image->layout)
                                : place->resident ? image->needed
                                                  : t->rects[node]};
    if (image->kept_planes)
        at = tp_kept_view(t->ring, t->slot, node, t->rects[node],
                          t->slot->frame->step.at - core->delay);
    else
        at.buffer = image->on_device     ? store_buffer(t, node)
                    : place->buffer >= 0 ? t->ring->buffers[place->buffer]
                                         : port_of(t, node)->buffer;
    cl_mem buffer = at.buffer;
    tp_rect view = at.rect;
    bool is_apart = image->holds_bands ? index == TP_ARG_OUT
                                       : image->in_band && place->resident && !image->is_output;
    int before = (is_apart ? t->band * tp_layers_of(image) : 0) + (image->layers ? t->layer : 0);
    view.y -= before * view.height;
    if (core->layers && !image->layers)
        view.height = 0;
    if (image->tally.method) { /* as kernels/lib/tally.cl takes it */
        int counters = (int)(tp_tally_bytes(t->plan, image) / sizeof(uint64_t));
        view = (tp_rect){.x = before * counters, .width = counters};
    }
    return set_argument(kernel, index, sizeof(cl_mem), &buffer, error) &&
           set_argument(kernel, index + 1, sizeof view, &view, error);
}

/* Moves a tile's part of a history that is on the host into or out of its buffer. */
static bool move_history(const tile *t, const tp_store *store, tp_rect area, bool inbound,
                         tp_error *error)
{
    return !tp_store_exists(store) || store->location == TP_ON_DEVICE ||
           tp_move_remembered(t->slot, store, (tp_image_view){t->ring->history[inbound], area},
                              area, inbound, t->stats, error);
}

/* `history` has this frame's result and the last one's. */
static bool set_history(const tile *t, cl_kernel kernel, const tp_store history[2], tp_rect area,
                        tp_error *error)
{
    cl_mem buffers[2] = {NULL, NULL};
    bool on_device = history->location == TP_ON_DEVICE;
    for (int i = 0; i < 2 && tp_store_exists(&history[i]); i++)
        buffers[i] = on_device ? history[i].storage->buffer : t->ring->history[i];
    tp_rect view = area;
    if (on_device) {
        view = tp_whole_rect(&history->layout);
        view.y = -(int)(history->offset / history->stride);
    }
    return set_argument(kernel, TP_ARG_PRESENT, sizeof(cl_mem), &buffers[0], error) &&
           set_argument(kernel, TP_ARG_PREVIOUS, sizeof(cl_mem), &buffers[1], error) &&
           set_argument(kernel, TP_ARG_HISTORY_VIEW, sizeof view, &view, error);
}

static bool set_planes(const tile *t, cl_kernel kernel, const tp_pass *pass, tp_error *error)
{
    const tp_graph *graph = t->plan->graph;
    const tp_frame *frame = t->slot->frame;
    const tp_node *core = &graph->nodes[pass->core];
    int number = frame->number;
    cl_int4 planes = {.s = {0, 1, 1, 0}};
    if (graph->spec.has_neighbours) {
        number = frame->step.numbers[core->delay];
        planes.s[0] = frame->step.at - core->delay;
        planes.s[1] = frame->step.planes;
    }
    for (int i = 0; graph->spec.has_neighbours && i < pass->leaf_count; i++) {
        const int leaf = pass->leaves[i];
        if (!tp_reach_into(graph, core, leaf))
            continue;
        const tp_node *keeper = &graph->nodes[leaf];
        planes.s[2] = keeper->kept_planes;
        planes.s[3] =
            tp_runs_of(keeper) * (is_fetched(t, leaf) ? t->rects[leaf] : keeper->needed).height;
    }
    return set_argument(kernel, TP_ARG_FRAME, sizeof number, &number, error) &&
           set_argument(kernel, TP_ARG_PLANES, sizeof planes, &planes, error);
}

static bool launch(const tile *t, int index, tp_error *error)
{
    const tp_frame *frame = t->slot->frame;
    const tp_pass *pass = &t->plan->graph->passes[index];
    const tp_node *core = &t->plan->graph->nodes[pass->core];
    const tp_shape *shape = &frame->program->shapes[index];
    cl_kernel kernel = frame->program->kernels[index];
    tp_rect area = tp_core_area(pass, t->rects[pass->output]);
    cl_int header = (cl_int)core->header;
    cl_uint workspace = (cl_uint)shape->workspace;
    int iteration = frame->iteration + t->iteration;
    const tp_store history[2] = {tp_history_store(frame->history, core, t->band, 0),
                                 tp_history_store(frame->history, core, t->band, 1)};
    bool ok = set_image(t, kernel, TP_ARG_OUT, pass->output, core, error) &&
              set_argument(kernel, TP_ARG_AREA, sizeof area, &area, error) &&
              set_argument(kernel, TP_ARG_TABLE, sizeof(cl_mem), &frame->program->table, error) &&
              set_argument(kernel, TP_ARG_HEADER, sizeof header, &header, error) &&
              set_argument(kernel, TP_ARG_NOTES, sizeof(cl_mem), &t->slot->notes, error) &&
              set_argument(kernel, TP_ARG_WORKSPACE, sizeof(cl_mem), &t->ring->workspace, error) &&
              set_argument(kernel, TP_ARG_WORKSPACE_BYTES, sizeof workspace, &workspace, error) &&
              set_planes(t, kernel, pass, error) &&
              set_argument(kernel, TP_ARG_ITERATION, sizeof iteration, &iteration, error) &&
              set_history(t, kernel, history, area, error) &&
              set_argument(kernel, TP_ARG_LAYER, sizeof t->layer, &t->layer, error) &&
              set_argument(kernel, TP_ARG_BAND, sizeof t->band, &t->band, error);
    for (int i = 0; ok && i < pass->leaf_count; i++)
        ok = set_image(t, kernel, TP_ARG_LEAVES + 2 * i, pass->leaves[i], core, error);

    /* Groups with a workspace take blocks in turn, so the plan's count serves smaller blocks too.
     */
    size_t groups = workspace || core->tally.method ? tp_plan_groups(t->plan, pass, area)
                                                    : tp_block_count(shape, area);
    /* A frame's blocks are all in the first dimension, since drivers limit the others to 65,535. */
    const size_t group[2] = {tp_group_items(shape), 1};
    const size_t items[2] = {group[0] * groups,
                             (size_t)(workspace ? 1 : t->frames * tp_layers_of(core))};
    tp_command command = {.lane = TP_LANE_COMPUTE, .track = pass->track, .label = pass->label};
    t->stats->launches++;
    return ok && move_history(t, &history[1], area, true, error) &&
           TP_ENQUEUE(&t->slot->list, command, error, clEnqueueNDRangeKernel, kernel, 2, NULL,
                      items, group) &&
           move_history(t, &history[0], area, false, error);
}

/* A strip of a source is as wide as the part that is needed, so it goes into place as one block. */
static bool make_resident(const tile *t, int node, tp_error *error)
{
    const tp_node *source = &t->plan->graph->nodes[node];
    const tp_image_view to =
        source->kept_planes
            ? tp_kept_view(t->ring, t->slot, node, t->rects[node], t->slot->frame->step.at)
            : (tp_image_view){t->ring->buffers[t->plan->places[node].buffer], source->needed};
    const size_t bytes = bytes_of(t, node),
                 row_bytes = tp_pixel_bytes(&source->layout) * (size_t)to.rect.width;
    bool ok = true;
    for (int layer = 0; ok && layer < tp_layers_of(source); layer++) {
        int64_t row = (int64_t)layer * to.rect.height + t->rects[node].y - to.rect.y;
        ok = TP_ENQUEUE(&t->slot->list, (tp_command){.lane = TP_LANE_COMPUTE}, error,
                        clEnqueueCopyBuffer, port_of(t, node)->buffer, to.buffer,
                        (size_t)layer * bytes, (size_t)row * row_bytes, bytes);
    }
    return ok;
}

static void show_input(const tile *t, tp_frame *frame, const uint8_t *pixels, size_t stride)
{
    if (frame->show)
        frame->show(frame, true, t->rects[0], pixels, stride, t->slot->ends_frame);
}

/* Copies a source's frames or layers into the slot, one after the other, and writes them as they
 * come: a stack's each on its own, and small frames once there is enough to outweigh a command. */
static bool stage(const tile *t, int node, tp_error *error)
{
    const size_t least_write = 256 * TP_KIB;
    tp_port *port = port_of(t, node);
    tp_rect rect = t->rects[node];
    int layers = tp_layers_of(&t->plan->graph->nodes[node]);
    size_t each = bytes_of(t, node), filled = 0, sent = 0;
    for (tp_frame *frame = t->slot->frame; frame; frame = frame->gathered) {
        for (int layer = 0; layer < layers; layer++) {
            if (!tp_store_read(tp_frame_store(frame, node, layer), rect, port->host + filled,
                               error))
                return false;
            if (node == 0 && layer == 0)
                show_input(t, frame, port->host + filled, each / (size_t)rect.height);
            filled += each;
            bool due = tp_port_sends_parts(port) && (layers > 1 || filled - sent >= least_write);
            if (!due && (frame->gathered || layer < layers - 1))
                continue;
            t->stats->writes++;
            if (!tp_port_send(port, &t->slot->list, sent, filled, error))
                return false;
            sent = filled;
        }
    }
    t->stats->bytes_to_device += filled;
    return true;
}

/* Reads the pixels of all frames in an offloaded port, which only callbacks need. */
static bool read_for_showing(const tile *t, int node, uint8_t **pixels, tp_error *error)
{
    size_t bytes = bytes_of(t, node) * (size_t)t->frames;
    free(*pixels);
    *pixels = tp_alloc(bytes, 1, error);
    t->stats->reads++;
    t->stats->bytes_from_device += bytes;
    return *pixels &&
           TP_ENQUEUE(&t->slot->list, (tp_command){.lane = TP_LANE_READ}, error,
                      clEnqueueReadBuffer, port_of(t, node)->buffer, node == 0, 0, bytes, *pixels);
}

static bool copy_in(const tile *t, tp_error *error)
{
    size_t each = bytes_of(t, 0), at = 0;
    bool shows = false;
    for (tp_frame *frame = t->slot->frame; frame; frame = frame->gathered, at += each) {
        shows |= frame->shows_input;
        if (!tp_port_copy(port_of(t, 0), &t->slot->list, &frame->sources->store, t->rects[0], at,
                          error))
            return false;
    }
    uint8_t *pixels = NULL;
    bool ok = !shows || read_for_showing(t, 0, &pixels, error);
    at = 0;
    for (tp_frame *frame = t->slot->frame; ok && shows && frame;
         frame = frame->gathered, at += each)
        show_input(t, frame, pixels + at, each / (size_t)t->rects[0].height);
    free(pixels);
    return ok;
}

static bool copy_out(const tile *t, int node, tp_error *error)
{
    size_t at = 0;
    bool shows = false;
    for (tp_frame *frame = t->slot->frame; frame; frame = frame->gathered) {
        shows |= frame->shows_output;
        if (!tp_port_copy(port_of(t, node), &t->slot->list, &frame->output, t->slot->rect, at,
                          error))
            return false;
        at += bytes_of(t, node);
    }
    return !shows || read_for_showing(t, node, &t->slot->shown, error);
}

static bool send(const tile *t, int node, tp_error *error)
{
    tp_frame *frame = t->slot->frame;
    if (is_offloaded(t, node))
        return copy_in(t, error);
    if (!tp_ring_is_direct(t->ring, frame, &frame->sources[node].store))
        return stage(t, node, error);
    tp_block block = tp_block_in(&frame->sources[node].store, t->rects[node]);
    if (node == 0)
        show_input(t, frame, block.start, block.stride);
    t->stats->writes++;
    t->stats->bytes_to_device += bytes_of(t, node);
    return tp_port_move(port_of(t, node), &t->slot->list, block, error);
}

static bool clear_notes(tp_slot *slot, tp_error *error)
{
    const uint32_t zero = 0;
    if (slot->has_notes &&
        !TP_ENQUEUE(&slot->list, (tp_command){.lane = TP_LANE_WRITE}, error, clEnqueueFillBuffer,
                    slot->notes, &zero, sizeof zero, 0, sizeof slot->mailbox->notes))
        return false;
    slot->has_notes = false;
    return true;
}

static bool enqueue_writes(const tile *t, tp_error *error)
{
    bool ok = tp_port_yield(port_of(t, t->plan->graph->node_count - 1), &t->slot->list, error);
    for (int n = 0; ok && n < t->plan->graph->source_count; n++) {
        if (makes(t, n))
            ok = send(t, n, error) && (!t->plan->places[n].resident || make_resident(t, n, error));
    }
    return ok;
}

/* The layers of a stack cannot share a launch if they would share its workspace. */
static bool launch_layers(tile *t, int pass, tp_error *error)
{
    const tp_node *core = &t->plan->graph->nodes[t->plan->graph->passes[pass].core];
    int launches = t->slot->frame->program->shapes[pass].workspace ? tp_layers_of(core) : 1;
    bool ok = true;
    for (t->layer = 0; ok && t->layer < launches; t->layer++)
        ok = launch(t, pass, error);
    return ok;
}

static bool enqueue_launches(tile *t, tp_error *error)
{
    const tp_graph *graph = t->plan->graph;
    bool ok = tp_tally_begin(t->ring, t->slot, error);
    for (int first = 0, end = 1; ok && first < graph->pass_count; first = end++) {
        const tp_node *node = &graph->nodes[graph->passes[first].output];
        while (tp_runs_with_next(graph, end - 1))
            end++;
        for (t->band = 0; t->band < tp_runs_of(node); t->band++) {
            for (int i = first; ok && i < end; i++)
                ok = !makes(t, graph->passes[i].output) || launch_layers(t, i, error);
        }
    }
    return ok && tp_tally_end(t->ring, t->slot, t->stats, error);
}

static bool enqueue_reads(const tile *t, tp_error *error)
{
    const tp_graph *graph = t->plan->graph;
    tp_slot *slot = t->slot;
    for (int n = 0; n < graph->source_count; n++) {
        if (makes(t, n) && !tp_port_reclaim(port_of(t, n), &slot->list, error))
            return false;
    }
    if (slot->rect.width == 0 || tp_graph_output(graph)->on_device)
        return true;
    int node = graph->node_count - 1;
    if (is_offloaded(t, node))
        return copy_out(t, node, error);
    size_t bytes = bytes_of(t, node) * (size_t)t->frames;
    t->stats->reads++;
    t->stats->bytes_from_device += bytes;
    const tp_store *output = &slot->frame->output;
    return tp_ring_is_direct(t->ring, slot->frame, output)
               ? tp_port_move(port_of(t, node), &slot->list, tp_block_in(output, slot->rect), error)
               : tp_port_fetch(port_of(t, node), &slot->list, bytes, error);
}

static bool end_commands(const tile *t, tp_error *error)
{
    tp_slot *slot = t->slot;
    if (t->ring->polled || t->plan->graph->reports) {
        slot->mailbox->arrived = 0;
        if (!TP_ENQUEUE(&slot->list, (tp_command){.lane = TP_LANE_READ}, error, clEnqueueReadBuffer,
                        slot->notes, CL_FALSE, 0, sizeof *slot->mailbox, slot->mailbox))
            return false;
    }
    return tp_commands_flush(&slot->list, error);
}

bool tp_ring_enqueue(tp_ring *ring, tp_slot *slot, const tp_rect *rects, tp_stats *stats,
                     tp_error *error)
{
    tile t = {
        .ring = ring, .slot = slot, .plan = slot->frame->plan, .rects = rects, .stats = stats};
    for (const tp_frame *frame = slot->frame; frame; frame = frame->gathered)
        t.frames++;
    return clear_notes(slot, error) && enqueue_writes(&t, error) &&
           tp_fetch_kept(ring, slot, rects, stats, error) && enqueue_launches(&t, error) &&
           tp_save_kept(ring, slot, rects, stats, error) && enqueue_reads(&t, error) &&
           end_commands(&t, error);
}

bool tp_ring_enqueue_iterations(tp_ring *ring, tp_slot *slot, tp_rect *rects, tp_stats *stats,
                                tp_error *error)
{
    const tp_plan *plan = slot->frame->plan;
    tile t = {
        .ring = ring, .slot = slot, .plan = plan, .rects = rects, .stats = stats, .frames = 1};
    bool ok = clear_notes(slot, error);
    for (; ok && t.iteration < slot->frame->iterations; t.iteration++) {
        for (const tp_sweep *sweep = plan->sweeps; sweep < plan->sweeps + plan->sweep_count;
             sweep++) {
            const int64_t tiles = (int64_t)sweep->grid[0] * sweep->grid[1];
            for (int64_t i = 0; ok && i < tiles; i++) {
                slot->place = (tp_sweep_place){sweep->target, i == 0, i == tiles - 1};
                tp_plan_tile(plan, sweep, (int)(i % sweep->grid[0]), (int)(i / sweep->grid[0]),
                             rects);
                ok = enqueue_launches(&t, error);
            }
        }
    }
    return ok && end_commands(&t, error);
}
