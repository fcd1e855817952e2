/* A spool: room for chunks while they wait, in memory up to a limit and beyond that in a temporary
 * file. Its user keeps calls on one spool apart, but not the reading and writing of its buffers. */
#ifndef TP_FORMATS_ZARR_WRITE_SPOOL_H
#define TP_FORMATS_ZARR_WRITE_SPOOL_H

#include "base/store.h"

/* Zero is an empty one, once the first two are set. */
typedef struct tp_spool {
    size_t slot_bytes; /* the most that a buffer has; memory of just that size is used again */
    uint64_t limit, used;
    tp_storage *spares, *file;
    int64_t slot_count, free_count, *free_slots; /* in the file */
} tp_spool;

/* Zero is none. */
typedef struct tp_spooled {
    size_t bytes;
    tp_storage *memory; /* or else it is that slot of the file */
    int64_t slot;
} tp_spooled;

/* Whether a buffer of `slot_bytes` would be in memory. */
static inline bool tp_spool_has_room(const tp_spool *spool)
{
    return spool->spares || spool->used + spool->slot_bytes <= spool->limit;
}

/* Its contents are undefined. */
bool tp_spool_take(tp_spool *spool, size_t bytes, tp_spooled *buffer, tp_error *error);

/* Leaves none. Accepts none. */
void tp_spool_return(tp_spool *spool, tp_spooled *buffer);

/* The buffer as a grey image of 8 bits with rows of that many bytes. */
tp_store tp_spooled_store(const tp_spool *spool, const tp_spooled *buffer, size_t row_bytes);

/* The buffer's bytes, where they are or else read into `room`. NULL on failure. */
uint8_t *tp_spooled_bytes(const tp_spool *spool, const tp_spooled *buffer, uint8_t *room,
                          tp_error *error);

/* Every buffer must have been returned. */
void tp_spool_close(tp_spool *spool);

#endif
