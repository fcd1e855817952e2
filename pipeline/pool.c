#include "pipeline/pool.h"

#include "base/host.h"

#include <stdlib.h>

static void destroy_all(tp_buffer *buffer)
{
    while (buffer) {
        tp_buffer *next = buffer->next;
        if (buffer->pinned_by)
            tp_device_unpin(buffer->pinned_by, buffer->memory);
        else
            free(buffer->memory);
        free(buffer);
        buffer = next;
    }
}

/* A spare that fits, or else NULL and in *surplus those that must make room for a new one. */
static tp_buffer *find(tp_pool *pool, size_t bytes, const tp_device *device, tp_buffer **surplus)
{
    for (tp_buffer **link = &pool->spare; *link; link = &(*link)->next) {
        tp_buffer *found = *link;
        if (found->pinned_by == device && found->bytes >= bytes &&
            found->bytes - bytes <= bytes / 8) {
            *link = found->next;
            return found;
        }
    }
    pool->bytes += bytes;
    while (pool->spare && pool->bytes > pool->limit) {
        tp_buffer *spare = pool->spare;
        pool->spare = spare->next;
        pool->bytes -= spare->bytes;
        spare->next = *surplus;
        *surplus = spare;
    }
    return NULL;
}

tp_buffer *tp_pool_take(tp_pool *pool, size_t bytes, tp_device *device, tp_error *error)
{
    tp_buffer *surplus = NULL;
    tp_lock(&pool->monitor);
    tp_buffer *buffer = find(pool, bytes, device, &surplus);
    tp_unlock(&pool->monitor);
    destroy_all(surplus);
    if (buffer || !(buffer = tp_alloc(1, sizeof *buffer, error)))
        return buffer;
    *buffer =
        (tp_buffer){device ? tp_device_pin(device, bytes, error) : tp_alloc_touched(bytes, error),
                    bytes, device, NULL};
    if (buffer->memory)
        return buffer;
    free(buffer);
    return NULL;
}

void tp_pool_give(tp_pool *pool, tp_buffer **buffer)
{
    if (!*buffer)
        return;
    tp_lock(&pool->monitor);
    (*buffer)->next = pool->spare;
    pool->spare = *buffer;
    tp_unlock(&pool->monitor);
    *buffer = NULL;
}

void tp_pool_free(tp_pool *pool)
{
    tp_lock(&pool->monitor);
    tp_buffer *spare = pool->spare;
    pool->spare = NULL;
    for (const tp_buffer *buffer = spare; buffer; buffer = buffer->next)
        pool->bytes -= buffer->bytes;
    tp_unlock(&pool->monitor);
    destroy_all(spare);
}
