/* The commands of one tile. */
#include "kernels/source.h"
#include "tiling/ring.h"

_Static_assert(sizeof(tp_rect) == sizeof(cl_int4), "kernels take a tp_rect as an int4");

typedef struct tile {
    tp_ring *ring;
    tp_slot *slot;
    const tp_plan *plan;
    const tp_rect *rects;
    tp_stats *stats;
    int band;
} tile;

static size_t bytes_of(const tile *t, int node)
{
    return tp_rect_pixels(t->rects[node]) * tp_pixel_bytes(&t->plan->graph->nodes[node].layout);
}

static bool set_argument(cl_kernel kernel, int index, size_t size, const void *value,
                         tp_error *error)
{
    return TP_CL(error, clSetKernelArg, kernel, (cl_uint)index, size, value);
}

/* Sets a node's buffer and view as the two arguments from `index`. */
static bool set_image(const tile *t, cl_kernel kernel, int index, int node, tp_error *error)
{
    const tp_graph *graph = t->plan->graph;
    const tp_place *place = &t->plan->places[node];
    const tp_layout *layout = &graph->nodes[node].layout;
    cl_mem buffer = place->buffer >= 0           ? t->ring->buffers[place->buffer]
                    : node < graph->source_count ? t->slot->in[node].buffer
                                                 : t->slot->out.buffer;
    int top = graph->nodes[node].in_band ? -t->band * layout->height : 0;
    tp_rect view =
        place->resident ? (tp_rect){0, top, layout->width, layout->height} : t->rects[node];
    return set_argument(kernel, index, sizeof(cl_mem), &buffer, error) &&
           set_argument(kernel, index + 1, sizeof view, &view, error);
}

static bool launch(const tile *t, int index, tp_error *error)
{
    const tp_task *task = t->slot->task;
    const tp_pass *pass = &t->plan->graph->passes[index];
    const tp_node *core = &t->plan->graph->nodes[pass->core];
    const tp_shape *shape = &core->shapes[t->plan->limits.variant];
    cl_kernel kernel = task->program->kernels[index];
    tp_rect area = t->rects[pass->output];
    cl_uint workspace = (cl_uint)shape->workspace;
    bool ok = set_image(t, kernel, TP_ARG_OUT, pass->output, error) &&
              set_argument(kernel, TP_ARG_AREA, sizeof area, &area, error) &&
              set_argument(kernel, TP_ARG_TABLE, sizeof(cl_mem), &task->program->table, error) &&
              set_argument(kernel, TP_ARG_NOTES, sizeof(cl_mem), &t->slot->notes, error) &&
              set_argument(kernel, TP_ARG_WORKSPACE, sizeof(cl_mem), &t->ring->workspace, error) &&
              set_argument(kernel, TP_ARG_WORKSPACE_BYTES, sizeof workspace, &workspace, error) &&
              set_argument(kernel, TP_ARG_FRAME, sizeof task->frame, &task->frame, error) &&
              set_argument(kernel, TP_ARG_ITERATION, sizeof(int), &task->iteration, error) &&
              set_argument(kernel, TP_ARG_BAND, sizeof t->band, &t->band, error);
    for (int i = 0; ok && i < pass->leaf_count; i++)
        ok = set_image(t, kernel, TP_ARG_LEAVES + 2 * i, pass->leaves[i], error);

    /* One dimension, since drivers limit the others to 65,535 groups. */
    size_t group = (size_t)shape->group[0] * (size_t)shape->group[1];
    size_t items = group * tp_plan_groups(t->plan, pass, area);
    tp_command command = {
        .lane = TP_LANE_COMPUTE, .track = core->stage->number, .label = pass->label};
    t->stats->launches++;
    return ok && TP_ENQUEUE(&t->slot->trail, command, error, clEnqueueNDRangeKernel, kernel, 1,
                            NULL, &items, &group);
}

static bool keep_source(const tile *t, int node, tp_error *error)
{
    size_t offset = (size_t)t->rects[node].y * tp_row_bytes(&t->plan->graph->nodes[node].layout);
    return TP_ENQUEUE(&t->slot->trail, (tp_command){.lane = TP_LANE_COMPUTE}, error,
                      clEnqueueCopyBuffer, t->slot->in[node].buffer,
                      t->ring->buffers[t->plan->places[node].buffer], 0, offset, bytes_of(t, node));
}

static bool enqueue_writes(const tile *t, tp_error *error)
{
    tp_slot *slot = t->slot;
    const uint32_t zero = 0;
    if (slot->has_notes &&
        !TP_ENQUEUE(&slot->trail, (tp_command){.lane = TP_LANE_WRITE}, error, clEnqueueFillBuffer,
                    slot->notes, &zero, sizeof zero, 0, sizeof slot->mailbox->notes))
        return false;
    slot->has_notes = false;
    if (!tp_port_yield(&slot->out, &slot->trail, error))
        return false;
    for (int n = 0; n < t->plan->graph->source_count; n++) {
        if (t->rects[n].width == 0)
            continue;
        t->stats->writes++;
        t->stats->bytes_to_device += bytes_of(t, n);
        if (!tp_port_send(&slot->in[n], &slot->trail, &slot->task->sources[n], t->rects[n],
                          error) ||
            (t->plan->places[n].resident && !keep_source(t, n, error)))
            return false;
    }
    return true;
}

static bool enqueue_reads(const tile *t, tp_error *error)
{
    const tp_graph *graph = t->plan->graph;
    const tp_command housekeeping = {.lane = TP_LANE_READ};
    tp_slot *slot = t->slot;
    for (int n = 0; n < graph->source_count; n++) {
        if (t->rects[n].width > 0 && !tp_port_reclaim(&slot->in[n], &slot->trail, error))
            return false;
    }
    if (slot->rect.width > 0) {
        t->stats->reads++;
        t->stats->bytes_from_device += bytes_of(t, graph->node_count - 1);
        if (!tp_port_fetch(&slot->out, &slot->trail, slot->task->output, slot->rect, error))
            return false;
    }
    if (!t->ring->polled && !graph->reports)
        return true;
    slot->mailbox->arrived = 0;
    return TP_ENQUEUE(&slot->trail, housekeeping, error, clEnqueueReadBuffer, slot->notes, CL_FALSE,
                      0, sizeof *slot->mailbox, slot->mailbox);
}

bool tp_ring_enqueue(tp_ring *ring, tp_slot *slot, const tp_rect *rects, tp_stats *stats,
                     tp_error *error)
{
    tile t = {ring, slot, slot->task->plan, rects, stats, 0};
    const tp_graph *graph = t.plan->graph;
    bool ok = enqueue_writes(&t, error);
    for (; ok && t.band <= graph->bands; t.band++) { /* the last round is for the channels */
        for (int i = 0; ok && i < graph->pass_count; i++) {
            int node = graph->passes[i].output;
            bool due =
                rects[node].width > 0 && graph->nodes[node].in_band == (t.band < graph->bands);
            ok = !due || launch(&t, i, error);
        }
    }
    return ok && enqueue_reads(&t, error) && tp_trail_flush(&slot->trail, error);
}
