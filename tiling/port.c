#include "tiling/port.h"

#include <stdlib.h>

static const tp_command writing = {.lane = TP_LANE_WRITE, .label = "write"};
static const tp_command reading = {.lane = TP_LANE_READ, .label = "read"};
static const tp_command before_writing = {.lane = TP_LANE_WRITE};
static const tp_command around_reading = {.lane = TP_LANE_READ};

bool tp_port_is_direct(tp_transfer_mode mode, const tp_store *store)
{
    return (mode == TP_TRANSFER_PINNED && store->location == TP_IN_PINNED_MEMORY) ||
           (mode == TP_TRANSFER_PAGEABLE && store->pixels);
}

bool tp_port_open(tp_port *port, tp_device *device, tp_transfer_mode mode, bool inbound,
                  size_t bytes, bool direct, tp_error *error)
{
    *port = (tp_port){.mode = mode, .inbound = inbound, .bytes = bytes};
    cl_mem_flags flags = (inbound ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY) |
                         (mode == TP_TRANSFER_AUTO ? CL_MEM_ALLOC_HOST_PTR : 0);
    port->buffer = tp_device_buffer(device, flags, bytes, NULL, error);
    if (!port->buffer || direct)
        return port->buffer != NULL;
    if (mode == TP_TRANSFER_PINNED) {
        port->host = tp_device_pin(device, bytes, error);
    } else if (mode == TP_TRANSFER_PAGEABLE) {
        port->host = tp_alloc(bytes, 1, error);
    } else {
        port->mappable = mode == TP_TRANSFER_AUTO
                             ? port->buffer
                             : tp_device_buffer(device, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, error);
        if (!port->mappable || !inbound)
            return port->mappable != NULL;
        port->host =
            tp_device_map(device, port->mappable, CL_MAP_WRITE_INVALIDATE_REGION, bytes, error);
    }
    return port->host != NULL;
}

void tp_port_close(tp_port *port, tp_device *device)
{
    if (port->mappable && port->host)
        tp_device_unmap(device, port->mappable, port->host);
    else if (port->mode == TP_TRANSFER_PINNED)
        tp_device_unpin(device, port->host);
    else
        free(port->host);
    if (port->mappable != port->buffer)
        tp_release_buffer(&port->mappable);
    tp_release_buffer(&port->buffer);
    *port = (tp_port){0};
}

static bool map(tp_port *port, tp_commands *list, tp_command command, size_t bytes, tp_error *error)
{
    if (!tp_commands_begin(list, command, error))
        return false;
    cl_int code;
    port->host = clEnqueueMapBuffer(list->queue, port->mappable, CL_FALSE,
                                    port->inbound ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ, 0,
                                    bytes, TP_WAIT_LIST(list), &code);
    return tp_commands_end(list, code, "clEnqueueMapBuffer", error);
}

static bool unmap(tp_port *port, tp_commands *list, tp_command command, tp_error *error)
{
    if (!TP_ENQUEUE(list, command, error, clEnqueueUnmapMemObject, port->mappable, port->host))
        return false;
    port->host = NULL;
    return true;
}

tp_block tp_block_in(const tp_store *store, tp_rect rect)
{
    size_t pixel = tp_pixel_bytes(&store->layout);
    return (tp_block){tp_store_pixel(store, rect.x, rect.y), pixel * (size_t)rect.width,
                      (size_t)rect.height, store->stride};
}

bool tp_port_move(tp_port *port, tp_commands *list, tp_block tile, tp_error *error)
{
    size_t bytes = tile.row_bytes * tile.rows;
    const size_t origin[3] = {0, 0, 0}, region[3] = {tile.row_bytes, tile.rows, 1};
    if (tile.stride == tile.row_bytes && port->inbound)
        return TP_ENQUEUE(list, writing, error, clEnqueueWriteBuffer, port->buffer, CL_FALSE, 0,
                          bytes, tile.start);
    if (tile.stride == tile.row_bytes)
        return TP_ENQUEUE(list, reading, error, clEnqueueReadBuffer, port->buffer, CL_FALSE, 0,
                          bytes, tile.start);
    if (port->inbound)
        return TP_ENQUEUE(list, writing, error, clEnqueueWriteBufferRect, port->buffer, CL_FALSE,
                          origin, origin, region, tile.row_bytes, 0, tile.stride, 0, tile.start);
    return TP_ENQUEUE(list, reading, error, clEnqueueReadBufferRect, port->buffer, CL_FALSE, origin,
                      origin, region, tile.row_bytes, 0, tile.stride, 0, tile.start);
}

bool tp_port_copy(tp_port *port, tp_commands *list, const tp_store *store, tp_rect rect,
                  size_t offset, tp_error *error)
{
    const tp_command copying = {.lane = TP_LANE_COMPUTE};
    size_t pixel = tp_pixel_bytes(&store->layout), row_bytes = pixel * (size_t)rect.width;
    const int from = !port->inbound, to = port->inbound; /* the store's side is the first */
    bool ok = true;
    for (int y = rect.y; ok && y < rect.y + rect.height;) {
        tp_device_rows part = tp_store_device_rows(store, y);
        size_t rows = (size_t)TP_MIN(part.count, rect.y + rect.height - y);
        cl_mem buffers[2] = {part.buffer, port->buffer};
        const size_t starts[2] = {part.offset, offset}, strides[2] = {store->stride, row_bytes};
        const size_t origins[2][3] = {
            {pixel * (size_t)(rect.x - store->x), part.offset / store->stride},
            {0, offset / row_bytes}};
        const size_t region[3] = {row_bytes, rows, 1};
        ok = row_bytes == store->stride
                 ? TP_ENQUEUE(list, copying, error, clEnqueueCopyBuffer, buffers[from], buffers[to],
                              starts[from], starts[to], rows * row_bytes)
                 : TP_ENQUEUE(list, copying, error, clEnqueueCopyBufferRect, buffers[from],
                              buffers[to], origins[from], origins[to], region, strides[from], 0,
                              strides[to], 0);
        offset += rows * row_bytes;
        y += (int)rows;
    }
    return ok;
}

bool tp_port_send(tp_port *port, tp_commands *list, size_t from, size_t end, tp_error *error)
{
    if (port->mode == TP_TRANSFER_AUTO)
        return unmap(port, list, writing, error);
    if (port->mode == TP_TRANSFER_MAPPED)
        return unmap(port, list, before_writing, error) &&
               TP_ENQUEUE(list, writing, error, clEnqueueCopyBuffer, port->mappable, port->buffer,
                          from, from, end - from);
    return TP_ENQUEUE(list, writing, error, clEnqueueWriteBuffer, port->buffer, CL_FALSE, from,
                      end - from, port->host + from);
}

/* Mapping again as part of this tile's commands means that the next tile never waits for a map. */
bool tp_port_reclaim(tp_port *port, tp_commands *list, tp_error *error)
{
    return !port->mappable || map(port, list, around_reading, port->bytes, error);
}

bool tp_port_yield(tp_port *port, tp_commands *list, tp_error *error)
{
    return !port->mappable || !port->host || unmap(port, list, before_writing, error);
}

bool tp_port_fetch(tp_port *port, tp_commands *list, size_t bytes, tp_error *error)
{
    if (port->mode == TP_TRANSFER_AUTO)
        return map(port, list, reading, bytes, error);
    if (port->mode == TP_TRANSFER_MAPPED)
        return TP_ENQUEUE(list, reading, error, clEnqueueCopyBuffer, port->buffer, port->mappable,
                          0, 0, bytes) &&
               map(port, list, around_reading, bytes, error);
    return tp_port_move(port, list, (tp_block){port->host, bytes, 1, bytes}, error);
}
