#include "formats/zarr/loader.h"

#include "base/store.h"

void tp_zarr_loader_close(tp_zarr_loader *loader)
{
    tp_zarr_coder_close(&loader->coder);
    tp_storage_destroy(&loader->unordered);
}

uint64_t tp_zarr_loader_bytes(const tp_zarr_level *level)
{
    const uint64_t context_bytes = 256 * TP_KIB;
    return context_bytes +
           tp_zarr_chunk_bytes(&level->array) * (tp_zarr_level_is_in_order(level) ? 1 : 2);
}

tp_storage *tp_zarr_chunk_storage(const tp_zarr_level *level, tp_error *error)
{
    return tp_storage_create(TP_IN_MEMORY, tp_zarr_chunk_bytes(&level->array) + TP_ZARR_SPARE,
                             error);
}

bool tp_zarr_load(tp_zarr_loader *loader, const tp_zarr_level *level, int folder,
                  const tp_zarr_place *place, bool trusts_index, uint8_t *samples, bool *missing,
                  tp_error *error)
{
    tp_zarr_array array = level->array;
    array.index_is_trusted = trusts_index;
    int64_t at[TP_ZARR_MAX_RANK] = {0};
    for (int axis = 0; axis < TP_ZARR_AXES; axis++) {
        if (level->dimension[axis] >= 0)
            at[level->dimension[axis]] = place->at[axis];
    }
    bool transposes = !tp_zarr_level_is_in_order(level);
    if (transposes && !loader->unordered &&
        !(loader->unordered = tp_zarr_chunk_storage(level, error)))
        return false;
    if (!tp_zarr_read_chunk(&array, folder, at, &loader->coder,
                            transposes ? loader->unordered->memory : samples, missing, error))
        return *level->path && tp_fail_in(error, "array %s", level->path);
    if (transposes && !*missing)
        tp_zarr_level_transpose(level, loader->unordered->memory, samples);
    return true;
}

/* The chunk as an image whose planes lie one below the other. */
static tp_store store_in_slot(const tp_zarr_level *level, tp_storage *file, int64_t slot)
{
    size_t bytes = tp_zarr_chunk_bytes(&level->array);
    tp_layout layout = {
        .width = (int)level->chunk[TP_ZARR_X], .channels = 1, .depth = level->array.depth};
    layout.height = (int)(bytes / tp_row_bytes(&layout));
    return tp_store_in(file, (uint64_t)slot * bytes, &layout);
}

bool tp_zarr_spill(const tp_zarr_level *level, tp_storage *file, int64_t slot,
                   const uint8_t *samples, tp_error *error)
{
    tp_store store = store_in_slot(level, file, slot);
    return tp_store_write(&store, tp_store_rect(&store), samples, error);
}

const uint8_t *tp_zarr_read_spilled(tp_zarr_loader *loader, const tp_zarr_level *level,
                                    tp_storage *file, int64_t slot, int first_row, int rows,
                                    tp_error *error)
{
    tp_store store = store_in_slot(level, file, slot);
    uint8_t *block = tp_zarr_coder_buffer(&loader->coder, store.stride * (size_t)rows, error);
    tp_rect rect = {0, first_row, store.layout.width, rows};
    return block && tp_store_read(&store, rect, block, error) ? block : NULL;
}
