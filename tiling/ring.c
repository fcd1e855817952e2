#include "tiling/ring.h"

#include <stdlib.h>

static bool needs_mailboxes(const tp_ring *ring, const tp_task *task)
{
    return ring->polled || task->plan->graph->reports;
}

bool tp_ring_is_direct(const tp_ring *ring, const tp_task *task, const tp_store *window)
{
    return task->plan->gather == 1 && (window == task->output || !task->plan->graph->spec.layers) &&
           tp_port_is_direct(ring->transfer, window);
}

/* What a task asks of a slot's port. Port TP_MAX_SOURCES is the outbound one. */
typedef struct demand {
    size_t bytes;
    bool direct;
} demand;

static demand demand_of(const tp_ring *ring, const tp_task *task, int port)
{
    const tp_graph *graph = task->plan->graph;
    bool outbound = port == TP_MAX_SOURCES;
    int node = outbound ? graph->node_count - 1 : port;
    if ((!outbound && port >= graph->source_count) || graph->nodes[node].kept)
        return (demand){0, true};
    return (demand){task->plan->places[node].tile_bytes,
                    tp_ring_is_direct(ring, task, outbound ? task->output : &task->sources[port])};
}

static const tp_port *port_of(const tp_slot *slot, int port)
{
    return port == TP_MAX_SOURCES ? &slot->out : &slot->in[port];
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
static uint64_t surplus(const tp_ring *ring, const tp_task *task, uint64_t *in_ports)
{
    const tp_plan *plan = task->plan;
    *in_ports = 0;
    for (int i = 0; i <= TP_MAX_SOURCES; i++) {
        uint64_t wanted = demand_of(ring, task, i).bytes;
        *in_ports += TP_MAX(port_of(ring->slots, i)->bytes, wanted) *
                         (uint64_t)TP_MAX(ring->slot_count, plan->slots) -
                     wanted * (uint64_t)plan->slots;
    }
    uint64_t bytes = *in_ports + beyond(ring->workspace_bytes, plan->workspace_bytes);
    for (int i = 0; i < ring->buffer_count; i++)
        bytes += beyond(ring->buffer_bytes[i], i < plan->buffer_count ? plan->buffer_bytes[i] : 0);
    return bytes;
}

uint64_t tp_ring_device_bytes(const tp_ring *ring, const tp_task *task)
{
    uint64_t in_ports;
    return task->plan->device_bytes + surplus(ring, task, &in_ports);
}

static bool is_affordable(const tp_ring *ring, const tp_task *task)
{
    const tp_limits *limits = &task->plan->limits;
    uint64_t in_ports, all = surplus(ring, task, &in_ports);
    uint64_t on_host = (limits->staged ? in_ports : 0) + (limits->shares_memory ? all : 0);
    return task->plan->device_bytes + all <= limits->device_bytes &&
           task->plan->host_bytes + on_host <= limits->host_bytes;
}

bool tp_ring_suits(const tp_ring *ring, const tp_task *task)
{
    const tp_plan *plan = task->plan;
    bool suits = ring->slot_count >= plan->slots && ring->buffer_count >= plan->buffer_count &&
                 ring->workspace_bytes >= plan->workspace_bytes &&
                 (ring->mailboxes || !needs_mailboxes(ring, task));
    for (int i = 0; suits && i <= TP_MAX_SOURCES; i++)
        suits = meets(port_of(ring->slots, i), demand_of(ring, task, i));
    for (int i = 0; suits && i < plan->buffer_count; i++)
        suits = ring->buffer_bytes[i] >= plan->buffer_bytes[i];
    return suits && is_affordable(ring, task);
}

/* Every slot gets the same: the task's demand, or what the first slot has if that is more. */
static bool fit_ports(tp_ring *ring, const tp_task *task, int index, tp_error *error)
{
    demand wanted = demand_of(ring, task, index);
    const tp_port *first = port_of(ring->slots, index);
    wanted.bytes = TP_MAX(wanted.bytes, first->bytes);
    wanted.direct &= !first->host;
    for (tp_slot *slot = ring->slots; slot < ring->slots + ring->slot_count; slot++) {
        tp_port *port = index == TP_MAX_SOURCES ? &slot->out : &slot->in[index];
        if (meets(port, wanted))
            continue;
        tp_port_close(port, ring->device);
        if (!tp_port_open(port, ring->device, ring->transfer, index < TP_MAX_SOURCES, wanted.bytes,
                          wanted.direct, error))
            return false;
    }
    return true;
}

static bool fit_mailboxes(tp_ring *ring, const tp_task *task, tp_error *error)
{
    if (!ring->mailboxes && needs_mailboxes(ring, task)) {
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

bool tp_ring_fit(tp_ring *ring, const tp_task *task, tp_queues *queues, tp_error *error)
{
    const tp_plan *plan = task->plan;
    if (!is_affordable(ring, task))
        tp_ring_empty(ring);
    while (ring->slot_count < plan->slots)
        ring->slots[ring->slot_count++].list.queues = queues;
    bool ok = fit_mailboxes(ring, task, error);
    for (int i = 0; ok && i <= TP_MAX_SOURCES; i++)
        ok = fit_ports(ring, task, i, error);
    for (int i = 0; ok && i < plan->buffer_count; i++)
        ok = (i < ring->buffer_count || add_buffer(ring, error)) &&
             fit_buffer(ring, &ring->buffers[i], &ring->buffer_bytes[i], plan->buffer_bytes[i],
                        error);
    return ok &&
           fit_buffer(ring, &ring->workspace, &ring->workspace_bytes, plan->workspace_bytes, error);
}

void tp_ring_empty(tp_ring *ring)
{
    for (tp_slot *slot = ring->slots; slot < ring->slots + ring->slot_count; slot++) {
        tp_commands_clear(&slot->list);
        for (int i = 0; i < TP_MAX_SOURCES; i++)
            tp_port_close(&slot->in[i], ring->device);
        tp_port_close(&slot->out, ring->device);
        tp_release_buffer(&slot->notes);
    }
    for (int i = 0; i < ring->buffer_count; i++)
        tp_release_buffer(&ring->buffers[i]);
    tp_release_buffer(&ring->workspace);
    tp_device_unpin(ring->device, ring->mailboxes);
    free(ring->buffers);
    free(ring->buffer_bytes);
    *ring = (tp_ring){.device = ring->device, .transfer = ring->transfer, .polled = ring->polled};
}
