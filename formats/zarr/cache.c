/* Serving a request. All of it is under the monitor, unless it says otherwise. */
#include "formats/zarr/cache.h"

enum {
    MOST_AHEAD = 64 /* chunks that a thread looks past the one that it waits for */
};

/* Moves `place` on to a later chunk of the request's plane that nobody has started on. It stays
 * within half of the buffers, so that such chunks do not push out each other. */
static bool find_other_work(const tp_zarr_cache *cache, const tp_zarr_request *request,
                            tp_zarr_place *place)
{
    const tp_zarr_level *level = cache->settings.level;
    tp_rect wanted = tp_zarr_chunks_under(level, request->wanted);
    uint64_t reach = TP_MIN(tp_zarr_cache_most_buffers(cache) / 2, MOST_AHEAD);
    if (!cache->spare_loaders && cache->loaders == cache->most_loaders)
        return false;
    for (uint64_t step = 0; step < reach; step++) {
        if (++place->at[TP_ZARR_X] >= wanted.x + wanted.width) {
            place->at[TP_ZARR_X] = wanted.x;
            if (++place->at[TP_ZARR_Y] >= wanted.y + wanted.height)
                break;
        }
        int64_t number = tp_zarr_chunk_number(level, place);
        if (!tp_zarr_cache_find(cache, number) &&
            tp_zarr_cache_fate(cache, number) != TP_CHUNK_FINISHED)
            return true;
    }
    return false;
}

/* The chunk, ready to be read; or NULL. */
static tp_zarr_entry *await_chunk(tp_zarr_cache *cache, const tp_zarr_request *request,
                                  const tp_zarr_place *place, tp_error *error)
{
    int64_t number = tp_zarr_chunk_number(cache->settings.level, place);
    for (;;) {
        tp_zarr_entry *chunk = tp_zarr_cache_find(cache, number);
        if (chunk && chunk->state != TP_CHUNK_BUSY)
            return chunk;
        tp_zarr_place other = *place;
        if (chunk && !find_other_work(cache, request, &other))
            tp_wait(&cache->monitor);
        else if (!tp_zarr_cache_load(cache, &other, request->plane, error))
            return NULL;
    }
}

/* Outside the monitor. `cell` is the chunk's rectangle in the plane. */
static bool hand_over(const tp_zarr_cache *cache, const tp_zarr_request *request,
                      const tp_zarr_entry *chunk, tp_zarr_loader *loader, tp_rect cell,
                      tp_error *error)
{
    const tp_zarr_level *level = cache->settings.level;
    tp_rect part = tp_overlap(cell, request->rect);
    int64_t plane = 0;
    for (int axis = 0; axis < TP_ZARR_Y; axis++)
        plane = plane * level->chunk[axis] + request->plane[axis] % level->chunk[axis];
    int row = (int)plane * cell.height + (part.y - cell.y);
    size_t bytes = tp_sample_bytes(level->array.depth), stride = (size_t)cell.width * bytes;
    const uint8_t *rows = chunk->buffer ? chunk->buffer->memory + (size_t)row * stride : NULL;
    if (loader && !(rows = tp_zarr_read_spilled(loader, level, cache->file, chunk->slot, row,
                                                part.height, error)))
        return false;
    request->take(request->user, part, rows ? rows + (size_t)(part.x - cell.x) * bytes : NULL,
                  stride);
    return true;
}

static bool serve(tp_zarr_cache *cache, const tp_zarr_request *request, const tp_zarr_place *place,
                  tp_error *error)
{
    const tp_zarr_level *level = cache->settings.level;
    tp_zarr_entry *chunk = await_chunk(cache, request, place, error);
    if (!chunk)
        return false;
    int width = (int)level->chunk[TP_ZARR_X], height = (int)level->chunk[TP_ZARR_Y];
    tp_rect cell = {(int)place->at[TP_ZARR_X] * width, (int)place->at[TP_ZARR_Y] * height, width,
                    height};
    int64_t run_end = tp_zarr_run_end(level, cache->settings.samples, place, request->plane);
    chunk->run_end = TP_MAX(chunk->run_end, run_end);
    chunk->readers++;
    tp_zarr_cache_set_state(cache, chunk, chunk->state);
    tp_zarr_loader *loader =
        chunk->state == TP_CHUNK_IN_FILE ? tp_zarr_cache_take_loader(cache, error) : NULL;
    bool ok = loader || chunk->state != TP_CHUNK_IN_FILE;
    tp_unlock(&cache->monitor);
    ok = ok && hand_over(cache, request, chunk, loader, cell, error);
    tp_lock(&cache->monitor);
    chunk->unserved -= (int64_t)tp_rect_pixels(tp_overlap(cell, request->rect));
    if (--chunk->readers == 0 && chunk->unserved <= 0)
        tp_zarr_cache_drop(cache, chunk, TP_CHUNK_FINISHED);
    tp_zarr_cache_return_loader(cache, loader);
    return ok;
}

bool tp_zarr_cache_read(tp_zarr_cache *cache, const tp_zarr_request *request, tp_error *error)
{
    const tp_zarr_level *level = cache->settings.level;
    const tp_rect chunks = tp_zarr_chunks_under(level, request->rect);
    const int64_t slab = (int64_t)tp_rect_pixels(tp_zarr_chunks_under(level, request->wanted));
    tp_zarr_place place;
    for (int axis = 0; axis < TP_ZARR_Y; axis++)
        place.at[axis] = request->plane[axis] / level->chunk[axis];
    bool ok = true;
    tp_lock(&cache->monitor);
    cache->widest_slab = TP_MAX(cache->widest_slab, slab);
    for (int64_t i = 0; ok && i < (int64_t)tp_rect_pixels(chunks); i++) {
        place.at[TP_ZARR_Y] = chunks.y + i / chunks.width;
        place.at[TP_ZARR_X] = chunks.x + i % chunks.width;
        ok = serve(cache, request, &place, error);
    }
    tp_unlock(&cache->monitor);
    return ok;
}
