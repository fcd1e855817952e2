#include "tiling/ring.h"

#include <stdlib.h>

static bool needs_mailboxes(const tp_ring *ring, const tp_frame *frame)
{
    return ring->polled || frame->plan->graph->reports;
}

bool tp_ring_is_direct(const tp_ring *ring, const tp_frame *frame, const tp_store *store)
{
    return frame->plan->gather == 1 &&
           (store == &frame->output || !frame->plan->graph->spec.layers) &&
           tp_port_is_direct(ring->transfer, store);
}

int tp_port_for(const tp_frame *frame, int node)
{
    const tp_graph *graph = frame->plan->graph;
    if (node < graph->source_count)
        return tp_is_offloaded(&frame->sources[node].store, &graph->nodes[node])
                   ? TP_PORT_OFFLOADED_IN
                   : node;
    return tp_is_offloaded(&frame->output, tp_graph_output(graph)) ? TP_PORT_OFFLOADED_OUT
                                                                   : TP_PORT_OUT;
}

static bool is_outbound(int port)
{
    return port == TP_PORT_OUT || port == TP_PORT_OFFLOADED_OUT;
}

/* What a frame asks of a slot's port. */
typedef struct demand {
    size_t bytes;
    bool direct;
} demand;

static demand demand_of(const tp_ring *ring, const tp_frame *frame, int port)
{
    const tp_graph *graph = frame->plan->graph;
    bool outbound = is_outbound(port);
    int node = outbound ? graph->node_count - 1 : port < TP_MAX_SOURCES ? port : 0;
    if ((!outbound && node >= graph->source_count) || graph->nodes[node].on_device ||
        tp_port_for(frame, node) != port)
        return (demand){0, true};
    const tp_store *store = outbound ? &frame->output : &frame->sources[node].store;
    return (demand){frame->plan->places[node].tile_bytes,
                    port > TP_PORT_OUT || tp_ring_is_direct(ring, frame, store)};
}

static bool meets(const tp_port *port, demand wanted)
{
    return port->bytes >= wanted.bytes && (port->mappable || wanted.direct || port->host);
}

static uint64_t beyond(uint64_t has, uint64_t needs)
{
    return has > needs ? has - needs : 0;
}

/* What the ring would have beyond the plan, once grown: in ports, and in all. */
static uint64_t surplus(const tp_ring *ring, const tp_frame *frame, uint64_t *in_ports)
{
    const tp_plan *plan = frame->plan;
    *in_ports = 0;
    for (int i = 0; i < TP_PORTS; i++) {
        uint64_t wanted = demand_of(ring, frame, i).bytes;
        *in_ports += TP_MAX(ring->slots->ports[i].bytes, wanted) *
                         (uint64_t)TP_MAX(ring->slot_count, plan->slots) -
                     wanted * (uint64_t)plan->slots;
    }
    uint64_t bytes = *in_ports + beyond(ring->workspace_bytes, plan->workspace_bytes) +
                     2 * beyond(ring->history_bytes[0], plan->history_tile_bytes);
    for (int i = 0; i < ring->buffer_count; i++)
        bytes += beyond(ring->buffer_bytes[i], i < plan->buffer_count ? plan->buffer_bytes[i] : 0);
    return bytes;
}

uint64_t tp_ring_device_bytes(const tp_ring *ring, const tp_frame *frame)
{
    uint64_t in_ports;
    return frame->plan->device_bytes + surplus(ring, frame, &in_ports);
}

static bool is_affordable(const tp_ring *ring, const tp_frame *frame)
{
    const tp_limits *limits = &frame->plan->limits;
    uint64_t in_ports, all = surplus(ring, frame, &in_ports);
    uint64_t on_host = (limits->staged ? in_ports : 0) + (limits->shares_memory ? all : 0);
    return frame->plan->device_bytes + all <= limits->device_bytes &&
           frame->plan->host_bytes + on_host <= limits->host_bytes;
}

bool tp_ring_suits(const tp_ring *ring, const tp_frame *frame)
{
    const tp_plan *plan = frame->plan;
    bool suits = ring->slot_count >= plan->slots && ring->buffer_count >= plan->buffer_count &&
                 ring->workspace_bytes >= plan->workspace_bytes &&
                 ring->history_bytes[1] >= plan->history_tile_bytes &&
                 (ring->mailboxes || !needs_mailboxes(ring, frame));
    for (int i = 0; suits && i < TP_PORTS; i++)
        suits = meets(&ring->slots->ports[i], demand_of(ring, frame, i));
    for (int i = 0; suits && i < plan->buffer_count; i++)
        suits = ring->buffer_bytes[i] >= plan->buffer_bytes[i];
    return suits && is_affordable(ring, frame);
}

/* Every slot gets the same: the frame's demand, or what the first slot has if that is more. */
static bool fit_ports(tp_ring *ring, const tp_frame *frame, int index, tp_error *error)
{
    demand wanted = demand_of(ring, frame, index);
    const tp_port *first = &ring->slots->ports[index];
    wanted.bytes = TP_MAX(wanted.bytes, first->bytes);
    wanted.direct &= !first->host && !first->mappable;
    for (tp_slot *slot = ring->slots; slot < ring->slots + ring->slot_count; slot++) {
        tp_port *port = &slot->ports[index];
        if (meets(port, wanted))
            continue;
        tp_port_close(port, ring->device);
        if (!tp_port_open(port, ring->device, ring->transfer, !is_outbound(index), wanted.bytes,
                          wanted.direct, error))
            return false;
    }
    return true;
}

static bool fit_mailboxes(tp_ring *ring, const tp_frame *frame, tp_error *error)
{
    if (!ring->mailboxes && needs_mailboxes(ring, frame)) {
        ring->mailboxes = tp_device_pin(ring->device, TP_MAX_SLOTS * sizeof(tp_mailbox), error);
        if (!ring->mailboxes)
            return false;
    }
    for (int i = 0; ring->mailboxes && i < ring->slot_count; i++) {
        tp_slot *slot = &ring->slots[i];
        slot->mailbox = &ring->mailboxes[i];
        if (!slot->notes)
            slot->notes = tp_device_buffer(ring->device, CL_MEM_READ_WRITE, sizeof(tp_mailbox),
                                           &(tp_mailbox){.arrived = 1}, error);
        if (!slot->notes)
            return false;
    }
    return true;
}

static bool fit_buffer(tp_ring *ring, cl_mem *buffer, size_t *has, size_t needs, tp_error *error)
{
    if (*has >= needs)
        return true;
    tp_release_buffer(buffer);
    *buffer = tp_device_buffer(ring->device, CL_MEM_READ_WRITE, needs, NULL, error);
    *has = *buffer ? needs : 0;
    return *buffer != NULL;
}

static bool add_buffer(tp_ring *ring, tp_error *error)
{
    size_t count = (size_t)ring->buffer_count;
    cl_mem *buffers = tp_grow(ring->buffers, count, sizeof(cl_mem), error);
    if (!buffers)
        return false;
    ring->buffers = buffers;
    size_t *bytes = tp_grow(ring->buffer_bytes, count, sizeof *bytes, error);
    if (!bytes)
        return false;
    ring->buffer_bytes = bytes;
    buffers[count] = NULL;
    bytes[ring->buffer_count++] = 0;
    return true;
}

bool tp_ring_fit(tp_ring *ring, const tp_frame *frame, tp_queues *queues, tp_error *error)
{
    const tp_plan *plan = frame->plan;
    if (!is_affordable(ring, frame))
        tp_ring_empty(ring);
    while (ring->slot_count < plan->slots)
        ring->slots[ring->slot_count++].list.queues = queues;
    bool ok = fit_mailboxes(ring, frame, error);
    for (int i = 0; ok && i < TP_PORTS; i++)
        ok = fit_ports(ring, frame, i, error);
    for (int i = 0; ok && i < plan->buffer_count; i++)
        ok = (i < ring->buffer_count || add_buffer(ring, error)) &&
             fit_buffer(ring, &ring->buffers[i], &ring->buffer_bytes[i], plan->buffer_bytes[i],
                        error);
    for (int i = 0; ok && i < 2; i++)
        ok = fit_buffer(ring, &ring->history[i], &ring->history_bytes[i], plan->history_tile_bytes,
                        error);
    return ok &&
           fit_buffer(ring, &ring->workspace, &ring->workspace_bytes, plan->workspace_bytes, error);
}

void tp_ring_empty(tp_ring *ring)
{
    for (tp_slot *slot = ring->slots; slot < ring->slots + ring->slot_count; slot++) {
        tp_commands_clear(&slot->list);
        for (int i = 0; i < TP_PORTS; i++)
            tp_port_close(&slot->ports[i], ring->device);
        free(slot->shown);
        tp_release_buffer(&slot->notes);
    }
    for (int i = 0; i < ring->buffer_count; i++)
        tp_release_buffer(&ring->buffers[i]);
    tp_release_buffer(&ring->workspace);
    tp_release_buffer(&ring->history[0]);
    tp_release_buffer(&ring->history[1]);
    tp_device_unpin(ring->device, ring->mailboxes);
    free(ring->buffers);
    free(ring->buffer_bytes);
    *ring = (tp_ring){.device = ring->device, .transfer = ring->transfer, .polled = ring->polled};
}
