/* Memory for whole frames, used again from one to the next: fresh pages cost more than a copy. */
#ifndef TP_PIPELINE_POOL_H
#define TP_PIPELINE_POOL_H

#include "tiling/device.h"

typedef struct tp_buffer {
    uint8_t *memory;
    size_t bytes;
    tp_device *pinned_by; /* or NULL */
    struct tp_buffer *next;
} tp_buffer;

/* Start it as {.monitor = TP_MONITOR, .limit = ...}. Any thread may use it. */
typedef struct tp_pool {
    tp_monitor monitor;
    uint64_t limit, bytes; /* spare buffers go, to keep all within the limit */
    tp_buffer *spare;
} tp_pool;

/* Pinned for `device`, unless that is NULL. */
tp_buffer *tp_pool_take(tp_pool *pool, size_t bytes, tp_device *device, tp_error *error);

/* Accepts and leaves NULL. */
void tp_pool_give(tp_pool *pool, tp_buffer **buffer);

/* Frees the spare buffers. */
void tp_pool_free(tp_pool *pool);

#endif
