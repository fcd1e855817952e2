#include "formats/zarr/entries.h"

#include <stdlib.h>
#include <unistd.h>

/* So much is kept even if nothing shows that it is needed. */
static const uint64_t ample_bytes = 64 * TP_MIB;

enum {
    MOST_BUCKETS = 1 << 18
};

/* ---- Sizes ---- */

/* Loaders get up to a third of the limit. */
static uint64_t loaders_within_limit(const tp_zarr_cache_settings *settings)
{
    return TP_MAX(settings->limit / 3 / tp_zarr_loader_bytes(settings->level), 1);
}

/* With `loaders` in use, and so many frames open whose planes pass through `slab` chunks. */
static uint64_t count_buffers(const tp_zarr_cache_settings *settings, uint64_t loaders, int frames,
                              int64_t slab)
{
    const tp_zarr_level *level = settings->level;
    uint64_t bytes = tp_zarr_chunk_bytes(&level->array) + TP_ZARR_SPARE + sizeof(tp_zarr_entry);
    uint64_t left =
        settings->limit - TP_MIN(loaders * tp_zarr_loader_bytes(level), settings->limit);
    int64_t run =
        1 + tp_zarr_run_end(level, settings->samples, &(tp_zarr_place){0}, (int64_t[3]){0});
    int64_t slabs = 1 + TP_DIV_UP(TP_CLAMP(frames, 1, 256), run);
    uint64_t needed =
        (uint64_t)(slabs * slab) * (uint64_t)TP_DIV_UP(settings->samples, level->chunk[TP_ZARR_C]);
    return TP_CLAMP(left / bytes, 1, TP_MAX(needed, ample_bytes / bytes));
}

uint64_t tp_zarr_cache_least_bytes(const tp_zarr_level *level)
{
    return tp_zarr_chunk_bytes(&level->array) + tp_zarr_loader_bytes(level);
}

uint64_t tp_zarr_cache_bytes(const tp_zarr_cache_settings *settings, int threads)
{
    const tp_zarr_level *level = settings->level;
    tp_rect plane = {0, 0, (int)level->shape[TP_ZARR_X], (int)level->shape[TP_ZARR_Y]};
    uint64_t loaders = TP_MIN(loaders_within_limit(settings), (uint64_t)threads);
    uint64_t buffers = count_buffers(settings, loaders, threads,
                                     (int64_t)tp_rect_pixels(tp_zarr_chunks_under(level, plane)));
    return TP_MIN(buffers, (uint64_t)tp_zarr_chunk_count(level)) *
               tp_zarr_chunk_bytes(&level->array) +
           loaders * tp_zarr_loader_bytes(level);
}

/* ---- Entries; under the monitor ---- */

uint64_t tp_zarr_cache_most_buffers(const tp_zarr_cache *cache)
{
    return count_buffers(&cache->settings, cache->loaders, cache->settings.progress->most_open,
                         cache->widest_slab);
}

static tp_zarr_bucket *bucket_of(const tp_zarr_cache *cache, int64_t number)
{
    return &cache->buckets[number % cache->bucket_count];
}

tp_zarr_entry *tp_zarr_cache_find(const tp_zarr_cache *cache, int64_t number)
{
    tp_zarr_entry *found = bucket_of(cache, number)->first;
    while (found && found->number != number)
        found = found->next_in_bucket;
    return found;
}

tp_zarr_fate tp_zarr_cache_fate(const tp_zarr_cache *cache, int64_t number)
{
    const tp_zarr_bucket *own = bucket_of(cache, number);
    return own->left == number ? own->fate : TP_CHUNK_UNKNOWN;
}

static void leave_ring(const tp_zarr_entry *chunk)
{
    chunk->older->newer = chunk->newer;
    chunk->newer->older = chunk->older;
}

void tp_zarr_cache_set_state(tp_zarr_cache *cache, tp_zarr_entry *chunk, tp_zarr_entry_state state)
{
    tp_zarr_entry *ring = state == TP_CHUNK_IN_MEMORY ? &cache->in_memory : &cache->elsewhere;
    if (chunk->older)
        leave_ring(chunk);
    chunk->state = state;
    chunk->older = ring->older;
    chunk->newer = ring;
    ring->older = ring->older->newer = chunk;
}

static void release_buffer(tp_zarr_cache *cache, tp_zarr_entry *chunk)
{
    if (chunk->buffer) {
        chunk->buffer->next = cache->spare_buffers;
        cache->spare_buffers = chunk->buffer;
        chunk->buffer = NULL;
    }
}

void tp_zarr_cache_drop(tp_zarr_cache *cache, tp_zarr_entry *chunk, tp_zarr_fate why)
{
    tp_zarr_bucket *own = bucket_of(cache, chunk->number);
    tp_zarr_entry **link = &own->first;
    while (*link != chunk)
        link = &(*link)->next_in_bucket;
    *link = chunk->next_in_bucket;
    own->left = chunk->number;
    own->fate = why;
    leave_ring(chunk);
    release_buffer(cache, chunk);
    if (chunk->slot >= 0)
        cache->spare_slots[cache->spare_slot_count++] = chunk->slot;
    cache->entries--;
    free(chunk);
}

static tp_zarr_fate fate_now(const tp_zarr_cache *cache, const tp_zarr_entry *chunk)
{
    return cache->settings.progress->lowest > chunk->run_end ? TP_CHUNK_PASSED : TP_CHUNK_EVICTED;
}

/* Drops the chunks that the frames have moved past. */
static void sweep(tp_zarr_cache *cache, tp_zarr_entry *ring)
{
    const tp_zarr_progress *progress = cache->settings.progress;
    for (tp_zarr_entry *chunk = ring->newer, *next; chunk != ring; chunk = next) {
        next = chunk->newer;
        bool is_due = cache->returns_to[TP_CHUNK_PASSED] &&
                      (progress->goes_back || progress->lowest <= chunk->last_frame);
        if (chunk->state != TP_CHUNK_BUSY && !chunk->readers &&
            fate_now(cache, chunk) == TP_CHUNK_PASSED && !is_due)
            tp_zarr_cache_drop(cache, chunk, TP_CHUNK_PASSED);
    }
}

static void sweep_if_crowded(tp_zarr_cache *cache)
{
    const tp_zarr_cache_settings *settings = &cache->settings;
    uint64_t bytes = tp_zarr_chunk_bytes(&settings->level->array) + sizeof(tp_zarr_entry);
    int64_t lowest = settings->progress->lowest;
    if (lowest == cache->swept_below || (cache->entries * bytes < ample_bytes &&
                                         cache->entries < tp_zarr_cache_most_buffers(cache)))
        return;
    cache->swept_below = lowest;
    sweep(cache, &cache->in_memory);
    sweep(cache, &cache->elsewhere);
}

/* ---- Making room, and filling it. These let go of the monitor for a while. ---- */

static bool spill(tp_zarr_cache *cache, tp_zarr_entry *chunk, tp_error *error)
{
    if (!cache->file && !(cache->file = tp_storage_create(TP_IN_FILE, 0, error)))
        return false;
    if (!cache->spare_slot_count) { /* the list has room for every slot, so dropping cannot fail */
        int64_t *grown = tp_grow(cache->spare_slots, (size_t)cache->slots, sizeof *grown, error);
        if (!grown)
            return false;
        cache->spare_slots = grown;
        grown[cache->spare_slot_count++] = cache->slots++;
    }
    chunk->slot = cache->spare_slots[--cache->spare_slot_count];
    tp_zarr_cache_set_state(cache, chunk, TP_CHUNK_BUSY);
    tp_unlock(&cache->monitor);
    bool ok = tp_zarr_spill(cache->settings.level, cache->file, chunk->slot, chunk->buffer->memory,
                            error);
    tp_lock(&cache->monitor);
    release_buffer(cache, chunk);
    tp_zarr_cache_set_state(cache, chunk, TP_CHUNK_IN_FILE);
    if (!ok)
        tp_zarr_cache_drop(cache, chunk, TP_CHUNK_UNKNOWN);
    pthread_cond_broadcast(&cache->monitor.changed);
    return ok;
}

/* Gives the chunk a buffer. */
static bool make_room(tp_zarr_cache *cache, tp_zarr_entry *chunk, tp_error *error)
{
    sweep_if_crowded(cache);
    while (!cache->spare_buffers && cache->buffers >= tp_zarr_cache_most_buffers(cache)) {
        tp_zarr_entry *oldest = cache->in_memory.newer;
        while (oldest != &cache->in_memory && oldest->readers)
            oldest = oldest->newer;
        if (oldest == &cache->in_memory) {
            tp_wait(&cache->monitor);
        } else if (!cache->returns_to[fate_now(cache, oldest)]) {
            tp_zarr_cache_drop(cache, oldest, fate_now(cache, oldest));
            break;
        } else if (!spill(cache, oldest, error)) {
            return false;
        }
    }
    chunk->buffer = cache->spare_buffers;
    if (chunk->buffer) {
        cache->spare_buffers = chunk->buffer->next;
        chunk->buffer->next = NULL;
    } else if ((chunk->buffer = tp_zarr_chunk_storage(cache->settings.level, error))) {
        cache->buffers++;
    }
    return chunk->buffer != NULL;
}

tp_zarr_loader *tp_zarr_cache_take_loader(tp_zarr_cache *cache, tp_error *error)
{
    while (!cache->spare_loaders && cache->loaders == cache->most_loaders)
        tp_wait(&cache->monitor);
    tp_zarr_loader *loader = cache->spare_loaders;
    if (loader)
        cache->spare_loaders = loader->next;
    else if ((loader = tp_alloc(1, sizeof *loader, error)))
        cache->loaders++;
    return loader;
}

void tp_zarr_cache_return_loader(tp_zarr_cache *cache, tp_zarr_loader *loader)
{
    if (loader) {
        loader->next = cache->spare_loaders;
        cache->spare_loaders = loader;
    }
    pthread_cond_broadcast(&cache->monitor.changed);
}

static bool decode(tp_zarr_cache *cache, tp_zarr_loader *loader, const tp_zarr_place *place,
                   tp_zarr_entry *chunk, tp_error *error)
{
    const tp_zarr_level *level = cache->settings.level;
    int64_t shard = tp_zarr_shard_number(level, place);
    int64_t *trusted = &cache->trusted[shard % TP_ZARR_TRUSTED_SHARDS];
    bool trusts_index = *trusted == shard + 1, missing;
    tp_unlock(&cache->monitor);
    bool ok = tp_zarr_load(loader, level, cache->folder, place, trusts_index, chunk->buffer->memory,
                           &missing, error);
    tp_lock(&cache->monitor);
    if (!ok)
        return false;
    *trusted = shard + 1;
    if (missing)
        release_buffer(cache, chunk);
    tp_zarr_cache_set_state(cache, chunk, missing ? TP_CHUNK_MISSING : TP_CHUNK_IN_MEMORY);
    return true;
}

bool tp_zarr_cache_load(tp_zarr_cache *cache, const tp_zarr_place *place, const int64_t *plane,
                        tp_error *error)
{
    const tp_zarr_level *level = cache->settings.level;
    tp_zarr_entry *chunk = tp_alloc(1, sizeof *chunk, error);
    if (!chunk)
        return false;
    int64_t number = tp_zarr_chunk_number(level, place);
    *chunk =
        (tp_zarr_entry){.next_in_bucket = bucket_of(cache, number)->first,
                        .number = number,
                        .slot = -1,
                        .unserved = tp_zarr_samples_inside(level, place),
                        .run_end = tp_zarr_run_end(level, cache->settings.samples, place, plane),
                        .last_frame = tp_zarr_last_frame(level, cache->settings.samples, place)};
    bucket_of(cache, number)->first = chunk;
    cache->entries++;
    cache->returns_to[tp_zarr_cache_fate(cache, number)] = true;
    tp_zarr_cache_set_state(cache, chunk, TP_CHUNK_BUSY);
    tp_zarr_loader *loader = tp_zarr_cache_take_loader(cache, error);
    bool ok =
        loader && make_room(cache, chunk, error) && decode(cache, loader, place, chunk, error);
    if (!ok)
        tp_zarr_cache_drop(cache, chunk, TP_CHUNK_UNKNOWN);
    tp_zarr_cache_return_loader(cache, loader);
    return ok;
}

/* ---- The whole cache ---- */

tp_zarr_cache *tp_zarr_cache_create(const tp_zarr_cache_settings *settings, int folder,
                                    tp_error *error)
{
    tp_zarr_cache *cache = tp_alloc(1, sizeof *cache, error);
    if (!cache) {
        close(folder);
        return NULL;
    }
    cache->settings = *settings;
    cache->folder = folder;
    cache->monitor = TP_MONITOR;
    cache->in_memory.older = cache->in_memory.newer = &cache->in_memory;
    cache->elsewhere.older = cache->elsewhere.newer = &cache->elsewhere;
    cache->returns_to[TP_CHUNK_PASSED] = settings->reads_all;
    cache->most_loaders = loaders_within_limit(settings);
    cache->bucket_count = TP_MIN(tp_zarr_chunk_count(settings->level), MOST_BUCKETS);
    cache->buckets = tp_alloc((size_t)cache->bucket_count, sizeof *cache->buckets, error);
    if (cache->buckets)
        return cache;
    tp_zarr_cache_destroy(cache);
    return NULL;
}

void tp_zarr_cache_destroy(tp_zarr_cache *cache)
{
    if (!cache)
        return;
    tp_zarr_entry *const rings[] = {&cache->in_memory, &cache->elsewhere};
    for (int i = 0; i < TP_COUNT(rings); i++) {
        for (tp_zarr_entry *chunk = rings[i]->newer, *next; chunk != rings[i]; chunk = next) {
            next = chunk->newer;
            release_buffer(cache, chunk);
            free(chunk);
        }
    }
    for (tp_zarr_loader *loader; (loader = cache->spare_loaders); free(loader)) {
        cache->spare_loaders = loader->next;
        tp_zarr_loader_close(loader);
    }
    tp_storage_destroy(&cache->spare_buffers);
    tp_storage_destroy(&cache->file);
    close(cache->folder);
    free(cache->spare_slots);
    free(cache->buckets);
    free(cache);
}
