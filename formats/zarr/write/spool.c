#include "formats/zarr/write/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The list has room for every slot, so that returning one cannot fail. */
static bool add_slot(tp_spool *spool, tp_error *error)
{
    if (!spool->file && !(spool->file = tp_storage_create(TP_IN_FILE, 0, error)))
        return false;
    int64_t *slots = tp_grow(spool->free_slots, (size_t)spool->slot_count, sizeof *slots, error);
    if (!slots)
        return false;
    spool->free_slots = slots;
    if (ftruncate(spool->file->file, (spool->slot_count + 1) * (off_t)spool->slot_bytes) != 0)
        return tp_fail(error, "cannot write a temporary file: %s; TMPDIR says where",
                       strerror(errno));
    slots[spool->free_count++] = spool->slot_count++;
    return true;
}

bool tp_spool_take(tp_spool *spool, size_t bytes, tp_spooled *buffer, tp_error *error)
{
    tp_spooled taken = {.bytes = bytes};
    if (spool->spares && bytes == spool->slot_bytes) {
        taken.memory = spool->spares;
        spool->spares = taken.memory->next;
        taken.memory->next = NULL;
    } else if (spool->used + bytes <= spool->limit) {
        if (!(taken.memory = tp_storage_create(TP_IN_MEMORY, bytes, error)))
            return false;
        spool->used += bytes;
    } else {
        if (spool->free_count == 0 && !add_slot(spool, error))
            return false;
        taken.slot = spool->free_slots[--spool->free_count];
    }
    *buffer = taken;
    return true;
}

void tp_spool_return(tp_spool *spool, tp_spooled *buffer)
{
    if (buffer->memory && buffer->bytes == spool->slot_bytes) {
        buffer->memory->next = spool->spares;
        spool->spares = buffer->memory;
    } else if (buffer->memory) {
        spool->used -= buffer->bytes;
        tp_storage_destroy(&buffer->memory);
    } else if (buffer->bytes) {
        spool->free_slots[spool->free_count++] = buffer->slot;
    }
    *buffer = (tp_spooled){0};
}

tp_store tp_spooled_store(const tp_spool *spool, const tp_spooled *buffer, size_t row_bytes)
{
    const tp_layout layout = {(int)row_bytes, (int)(buffer->bytes / row_bytes), 1, TP_DEPTH_U8, 0};
    return buffer->memory
               ? tp_store_in(buffer->memory, 0, &layout)
               : tp_store_in(spool->file, (uint64_t)buffer->slot * spool->slot_bytes, &layout);
}

uint8_t *tp_spooled_bytes(const tp_spool *spool, const tp_spooled *buffer, uint8_t *room,
                          tp_error *error)
{
    if (buffer->memory)
        return buffer->memory->memory;
    tp_store store = tp_spooled_store(spool, buffer, buffer->bytes);
    return tp_store_read(&store, tp_store_rect(&store), room, error) ? room : NULL;
}

void tp_spool_close(tp_spool *spool)
{
    tp_storage_destroy(&spool->spares);
    tp_storage_destroy(&spool->file);
    free(spool->free_slots);
    *spool = (tp_spool){0};
}
