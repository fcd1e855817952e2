/* What the cache does with a chunk outside its lock: decoding it, and moving it to a temporary file
 * and back. */
#ifndef TP_FORMATS_ZARR_LOADER_H
#define TP_FORMATS_ZARR_LOADER_H

#include "base/storage.h"
#include "formats/zarr/grid.h"

/* Working memory, for one thread at a time. Start it zeroed. */
typedef struct tp_zarr_loader {
    tp_zarr_coder coder;
    tp_storage *unordered; /* a chunk before it is transposed */
    struct tp_zarr_loader *next;
} tp_zarr_loader;

void tp_zarr_loader_close(tp_zarr_loader *loader);

/* The most that a loader holds. */
uint64_t tp_zarr_loader_bytes(const tp_zarr_level *level);

/* Room for a decoded chunk. */
tp_storage *tp_zarr_chunk_storage(const tp_zarr_level *level, tp_error *error);

/* As tp_zarr_read_chunk, but the samples are in the order of the axes. With `trusts_index`, it
 * reads only the chunk's own entry of a shard's index. */
bool tp_zarr_load(tp_zarr_loader *loader, const tp_zarr_level *level, int folder,
                  const tp_zarr_place *place, bool trusts_index, uint8_t *samples, bool *missing,
                  tp_error *error);

/* The file has a slot for each chunk in it. */
bool tp_zarr_spill(const tp_zarr_level *level, tp_storage *file, int64_t slot,
                   const uint8_t *samples, tp_error *error);

/* Reads rows of the chunk in a slot, counted through all its planes, into the loader's memory. */
const uint8_t *tp_zarr_read_spilled(tp_zarr_loader *loader, const tp_zarr_level *level,
                                    tp_storage *file, int64_t slot, int first_row, int rows,
                                    tp_error *error);

#endif
