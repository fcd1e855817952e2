#include "tiling/ring.h"

#include <stdlib.h>

static bool needs_mailboxes(const tp_ring *ring, const tp_task *task)
{
    return ring->polled || task->plan->graph->reports;
}

static size_t output_bytes(const tp_plan *plan)
{
    return plan->places[plan->graph->node_count - 1].tile_bytes;
}

static bool port_suits(const tp_port *port, size_t bytes, const tp_window *window)
{
    return port->bytes >= bytes &&
           (port->mappable || tp_port_is_direct(port->mode, window) || port->host);
}

bool tp_ring_suits(const tp_ring *ring, const tp_task *task)
{
    const tp_plan *plan = task->plan;
    const tp_slot *slot = ring->slots;
    bool suits = ring->slot_count >= plan->slots && ring->buffer_count >= plan->buffer_count &&
                 ring->workspace_bytes >= plan->workspace_bytes &&
                 ring->device_bytes <= plan->limits.device_bytes &&
                 ring->host_bytes <= plan->limits.host_bytes &&
                 (ring->mailboxes || !needs_mailboxes(ring, task)) &&
                 port_suits(&slot->out, output_bytes(plan), task->output);
    for (int i = 0; suits && i < plan->graph->source_count; i++)
        suits = port_suits(&slot->in[i], plan->places[i].tile_bytes, &task->sources[i]);
    for (int i = 0; suits && i < plan->buffer_count; i++)
        suits = ring->buffer_bytes[i] >= plan->buffer_bytes[i];
    return suits;
}

static bool fill_slot(tp_ring *ring, tp_slot *slot, const tp_task *task, tp_error *error)
{
    const tp_plan *plan = task->plan;
    for (int i = 0; i < plan->graph->source_count; i++) {
        if (!tp_port_open(&slot->in[i], ring->device, ring->transfer, true,
                          plan->places[i].tile_bytes,
                          tp_port_is_direct(ring->transfer, &task->sources[i]), error))
            return false;
    }
    if (!tp_port_open(&slot->out, ring->device, ring->transfer, false, output_bytes(plan),
                      tp_port_is_direct(ring->transfer, task->output), error))
        return false;
    if (!ring->mailboxes)
        return true;
    slot->mailbox = &ring->mailboxes[slot - ring->slots];
    slot->notes = tp_device_buffer(ring->device, CL_MEM_READ_WRITE, sizeof(tp_mailbox),
                                   &(tp_mailbox){.arrived = 1}, error);
    return slot->notes != NULL;
}

static bool fill_buffers(tp_ring *ring, const tp_plan *plan, tp_error *error)
{
    ring->buffers = tp_alloc((size_t)plan->buffer_count, sizeof(cl_mem), error);
    ring->buffer_bytes = tp_alloc((size_t)plan->buffer_count, sizeof *ring->buffer_bytes, error);
    if (!ring->buffers || !ring->buffer_bytes)
        return false;
    for (int i = 0; i < plan->buffer_count; i++, ring->buffer_count++) {
        ring->buffer_bytes[i] = plan->buffer_bytes[i];
        ring->buffers[i] =
            tp_device_buffer(ring->device, CL_MEM_READ_WRITE, plan->buffer_bytes[i], NULL, error);
        if (!ring->buffers[i])
            return false;
    }
    ring->workspace_bytes = plan->workspace_bytes;
    if (ring->workspace_bytes)
        ring->workspace =
            tp_device_buffer(ring->device, CL_MEM_READ_WRITE, ring->workspace_bytes, NULL, error);
    return !ring->workspace_bytes || ring->workspace;
}

bool tp_ring_fill(tp_ring *ring, const tp_task *task, tp_queues *queues, tp_error *error)
{
    const tp_plan *plan = task->plan;
    ring->device_bytes = plan->device_bytes;
    ring->host_bytes = plan->host_bytes;
    if (needs_mailboxes(ring, task)) {
        ring->mailboxes = tp_device_pin(ring->device, TP_MAX_SLOTS * sizeof(tp_mailbox), error);
        if (!ring->mailboxes)
            return false;
    }
    while (ring->slot_count < plan->slots) {
        tp_slot *slot = &ring->slots[ring->slot_count++];
        slot->trail.queues = queues;
        if (!fill_slot(ring, slot, task, error))
            return false;
    }
    return fill_buffers(ring, plan, error);
}

void tp_ring_empty(tp_ring *ring)
{
    for (tp_slot *slot = ring->slots; slot < ring->slots + ring->slot_count; slot++) {
        tp_trail_clear(&slot->trail);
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
