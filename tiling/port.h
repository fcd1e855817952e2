/* A port: the buffers through which one image's tiles enter or leave one slot, in any transfer
 * mode.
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

/* True if tiles move straight between this store and the device. */
bool tp_port_is_direct(tp_transfer_mode mode, const tp_store *store);

/* Close it even if this fails. */
bool tp_port_open(tp_port *port, tp_device *device, tp_transfer_mode mode, bool inbound,
                  size_t bytes, bool direct, tp_error *error);

/* No command may be using it. Accepts a zeroed port. */
void tp_port_close(tp_port *port, tp_device *device);

/* A tile in a whole store, with `stride` bytes from row to row. */
typedef struct tp_block {
    uint8_t *start;
    size_t row_bytes, rows, stride;
} tp_block;

tp_block tp_block_in(const tp_store *store, tp_rect rect);

/* Writes a tile straight from its store, or reads it straight into it. */
bool tp_port_move(tp_port *port, tp_commands *list, tp_block tile, tp_error *error);

/* Copies a rectangle between a store on the device and the port's buffer, from `offset` in that. */
bool tp_port_copy(tp_port *port, tp_commands *list, const tp_store *store, tp_rect rect,
                  size_t offset, tp_error *error);

/* True if part of `host` can be sent while the rest is still being filled. */
static inline bool tp_port_sends_parts(const tp_port *port)
{
    return !port->mappable;
}

/* An inbound port's commands. Sending, of those bytes of `host`, comes before the kernels.
 * Reclaiming comes after them, and makes `host` ready for the next tile. */
bool tp_port_send(tp_port *port, tp_commands *list, size_t from, size_t end, tp_error *error);
bool tp_port_reclaim(tp_port *port, tp_commands *list, tp_error *error);

/* An outbound port's commands. Yielding gives the buffer back to the device, before the kernels.
 * Fetching comes after them, and `host` has the bytes once the commands are complete. */
bool tp_port_yield(tp_port *port, tp_commands *list, tp_error *error);
bool tp_port_fetch(tp_port *port, tp_commands *list, size_t bytes, tp_error *error);

#endif
