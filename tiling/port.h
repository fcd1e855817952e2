/* A port: the way of one image's tiles into or out of one slot, in any transfer mode.
 *
 * Here TP_TRANSFER_AUTO means that host and device share memory: the device's buffer is itself
 * mapped, and nothing is transferred. */
#ifndef TP_TILING_PORT_H
#define TP_TILING_PORT_H

#include "base/store.h"
#include "tiling/queues.h"

typedef struct tp_port {
    tp_transfer_mode mode;
    bool inbound;
    size_t bytes;
    cl_mem buffer;   /* what kernels use */
    cl_mem mappable; /* mapped: the pinned buffer between; shared memory: `buffer` again */
    uint8_t *host;   /* NULL while unmapped, or if every transfer is direct */
} tp_port;

/* True if tiles move straight between this window and the device. */
bool tp_port_is_direct(tp_transfer_mode mode, const tp_store *window);

/* Close it even if this fails. */
bool tp_port_open(tp_port *port, tp_device *device, tp_transfer_mode mode, bool inbound,
                  size_t bytes, bool direct, tp_error *error);

/* No command may be using it. Accepts a zeroed port. */
void tp_port_close(tp_port *port, tp_device *device);

/* A tile in the caller's own memory, with `stride` bytes from row to row. */
typedef struct tp_block {
    uint8_t *start;
    size_t row_bytes, rows, stride;
} tp_block;

tp_block tp_block_in(const tp_store *window, tp_rect rect);

/* Writes or reads a tile that is direct. */
bool tp_port_move(tp_port *port, tp_commands *list, tp_block tile, tp_error *error);

/* True if part of `host` can be sent while the rest is still being filled. */
static inline bool tp_port_sends_parts(const tp_port *port)
{
    return !port->mappable;
}

/* An inbound port's two parts of a tile's list: before the kernels, sending those bytes of `host`,
 * and after them. */
bool tp_port_send(tp_port *port, tp_commands *list, size_t from, size_t end, tp_error *error);
bool tp_port_reclaim(tp_port *port, tp_commands *list, tp_error *error);

/* An outbound port's two parts. `host` has the bytes once the list is complete. */
bool tp_port_yield(tp_port *port, tp_commands *list, tp_error *error);
bool tp_port_fetch(tp_port *port, tp_commands *list, size_t bytes, tp_error *error);

#endif
