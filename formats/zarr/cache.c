#include "formats/zarr/cache.h"

#include "formats/zarr/loader.h"

#include <stdlib.h>
#include <unistd.h>

/* So much is kept even if nothing shows that it is needed. */
static const uint64_t ample_bytes = 64 * TP_MIB;

enum {
    MOST_BUCKETS = 1 << 18,
    MOST_AHEAD = 64, /* chunks that a thread looks past the one that it waits for */
    TRUSTED_SHARDS = 1024
};

typedef enum entry_state {
    BUSY, /* a thread is decoding it, or moving it to the file */
    IN_MEMORY,
    IN_FILE,
    MISSING
} entry_state;

/* Why a chunk left the cache. */
typedef enum fate {
    UNKNOWN,
    FINISHED, /* nothing more was expected of it */
    EVICTED,  /* within a run of frames that it holds */
    PASSED    /* between two such runs */
} fate;

typedef struct entry {
    struct entry *older, *newer, *next_in_bucket;
    int64_t number;
    entry_state state;
    int readers;
    tp_storage *buffer;
    int64_t slot; /* in the file, or -1 */
    int64_t unserved, run_end, last_frame;
} entry;

typedef struct bucket {
    entry *first;
    int64_t left; /* the number of the last chunk that left it */
    fate fate;
} bucket;

struct tp_zarr_cache {
    tp_zarr_cache_settings settings;
    int folder;

    tp_monitor monitor;
    bucket *buckets;
    int64_t bucket_count;
    entry in_memory, elsewhere; /* the heads of two rings, whose `newer` is the oldest entry */
    uint64_t entries;
    int64_t swept_below;
    bool returns_to[PASSED + 1]; /* the job asks again for chunks of that fate */
    int64_t widest_slab;         /* in chunks of one plane */

    tp_storage *spare_buffers;
    tp_zarr_loader *spare_loaders;
    uint64_t buffers, loaders, most_loaders;

    tp_storage *file;
    int64_t slots, *spare_slots;
    size_t spare_slot_count;

    int64_t trusted[TRUSTED_SHARDS]; /* the numbers, plus 1, of shards whose index is sound */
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
    uint64_t bytes = tp_zarr_chunk_bytes(&level->array) + TP_ZARR_SPARE + sizeof(entry);
    uint64_t left = settings->limit - TP_MIN(loaders * tp_zarr_loader_bytes(level), settings->limit);
    int64_t run = 1 + tp_zarr_run_end(level, settings->samples, &(tp_zarr_place){0}, (int64_t[3]){0});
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

/* ---- Entries; all from here on is under the monitor, unless it says otherwise ---- */

static uint64_t most_buffers(const tp_zarr_cache *cache)
{
    return count_buffers(&cache->settings, cache->loaders, cache->settings.progress->most_open,
                         cache->widest_slab);
}

static bucket *bucket_of(const tp_zarr_cache *cache, int64_t number)
{
    return &cache->buckets[number % cache->bucket_count];
}

static entry *find(const tp_zarr_cache *cache, int64_t number)
{
    entry *found = bucket_of(cache, number)->first;
    while (found && found->number != number)
        found = found->next_in_bucket;
    return found;
}

static fate fate_of(const tp_zarr_cache *cache, int64_t number)
{
    const bucket *own = bucket_of(cache, number);
    return own->left == number ? own->fate : UNKNOWN;
}

static void leave_ring(const entry *chunk)
{
    chunk->older->newer = chunk->newer;
    chunk->newer->older = chunk->older;
}

/* Also makes it the newest of its ring. */
static void set_state(tp_zarr_cache *cache, entry *chunk, entry_state state)
{
    entry *ring = state == IN_MEMORY ? &cache->in_memory : &cache->elsewhere;
    if (chunk->older)
        leave_ring(chunk);
    chunk->state = state;
    chunk->older = ring->older;
    chunk->newer = ring;
    ring->older = ring->older->newer = chunk;
}

static void release_buffer(tp_zarr_cache *cache, entry *chunk)
{
    if (chunk->buffer) {
        chunk->buffer->next = cache->spare_buffers;
        cache->spare_buffers = chunk->buffer;
        chunk->buffer = NULL;
    }
}

static void drop(tp_zarr_cache *cache, entry *chunk, fate why)
{
    bucket *own = bucket_of(cache, chunk->number);
    entry **link = &own->first;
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

static fate fate_now(const tp_zarr_cache *cache, const entry *chunk)
{
    return cache->settings.progress->lowest > chunk->run_end ? PASSED : EVICTED;
}

/* Drops the chunks that the frames have moved past. */
static void sweep(tp_zarr_cache *cache, entry *ring)
{
    const tp_zarr_progress *progress = cache->settings.progress;
    for (entry *chunk = ring->newer, *next; chunk != ring; chunk = next) {
        next = chunk->newer;
        bool is_due = cache->returns_to[PASSED] &&
                      (progress->goes_back || progress->lowest <= chunk->last_frame);
        if (chunk->state != BUSY && !chunk->readers && fate_now(cache, chunk) == PASSED && !is_due)
            drop(cache, chunk, PASSED);
    }
}

static void sweep_if_crowded(tp_zarr_cache *cache)
{
    const tp_zarr_cache_settings *settings = &cache->settings;
    uint64_t bytes = tp_zarr_chunk_bytes(&settings->level->array) + sizeof(entry);
    int64_t lowest = settings->progress->lowest;
    if (lowest == cache->swept_below ||
        (cache->entries * bytes < ample_bytes && cache->entries < most_buffers(cache)))
        return;
    cache->swept_below = lowest;
    sweep(cache, &cache->in_memory);
    sweep(cache, &cache->elsewhere);
}

/* ---- Making room, and filling it. These let go of the monitor for a while. ---- */

static bool spill(tp_zarr_cache *cache, entry *chunk, tp_error *error)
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
    set_state(cache, chunk, BUSY);
    tp_unlock(&cache->monitor);
    bool ok = tp_zarr_spill(cache->settings.level, cache->file, chunk->slot, chunk->buffer->memory,
                            error);
    tp_lock(&cache->monitor);
    release_buffer(cache, chunk);
    set_state(cache, chunk, IN_FILE);
    if (!ok)
        drop(cache, chunk, UNKNOWN);
    pthread_cond_broadcast(&cache->monitor.changed);
    return ok;
}

/* Gives the chunk a buffer. */
static bool make_room(tp_zarr_cache *cache, entry *chunk, tp_error *error)
{
    sweep_if_crowded(cache);
    while (!cache->spare_buffers && cache->buffers >= most_buffers(cache)) {
        entry *oldest = cache->in_memory.newer;
        while (oldest != &cache->in_memory && oldest->readers)
            oldest = oldest->newer;
        if (oldest == &cache->in_memory)
            tp_wait(&cache->monitor);
        else if (!cache->returns_to[fate_now(cache, oldest)])
            drop(cache, oldest, fate_now(cache, oldest));
        else if (!spill(cache, oldest, error))
            return false;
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

static tp_zarr_loader *take_loader(tp_zarr_cache *cache, tp_error *error)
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

static void return_loader(tp_zarr_cache *cache, tp_zarr_loader *loader)
{
    if (loader) {
        loader->next = cache->spare_loaders;
        cache->spare_loaders = loader;
    }
    pthread_cond_broadcast(&cache->monitor.changed);
}

static bool decode(tp_zarr_cache *cache, tp_zarr_loader *loader, const tp_zarr_place *place,
                   entry *chunk, tp_error *error)
{
    const tp_zarr_level *level = cache->settings.level;
    int64_t shard = tp_zarr_shard_number(level, place);
    int64_t *trusted = &cache->trusted[shard % TRUSTED_SHARDS];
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
    set_state(cache, chunk, missing ? MISSING : IN_MEMORY);
    return true;
}

/* A chunk that fails is forgotten, so each thread that needs it learns the cause for itself. */
static bool load(tp_zarr_cache *cache, const tp_zarr_place *place, const int64_t *plane,
                 tp_error *error)
{
    const tp_zarr_level *level = cache->settings.level;
    entry *chunk = tp_alloc(1, sizeof *chunk, error);
    if (!chunk)
        return false;
    int64_t number = tp_zarr_chunk_number(level, place);
    *chunk = (entry){.next_in_bucket = bucket_of(cache, number)->first,
                     .number = number,
                     .slot = -1,
                     .unserved = tp_zarr_samples_inside(level, place),
                     .run_end = tp_zarr_run_end(level, cache->settings.samples, place, plane),
                     .last_frame = tp_zarr_last_frame(level, cache->settings.samples, place)};
    bucket_of(cache, number)->first = chunk;
    cache->entries++;
    cache->returns_to[fate_of(cache, number)] = true;
    set_state(cache, chunk, BUSY);
    tp_zarr_loader *loader = take_loader(cache, error);
    bool ok = loader && make_room(cache, chunk, error) && decode(cache, loader, place, chunk, error);
    if (!ok)
        drop(cache, chunk, UNKNOWN);
    return_loader(cache, loader);
    return ok;
}

/* ---- Serving ---- */

/* Moves `place` on to a later chunk of the request's plane that nobody has started on. It stays
 * within half of the buffers, so that such chunks do not push out each other. */
static bool find_other_work(const tp_zarr_cache *cache, const tp_zarr_request *request,
                            tp_zarr_place *place)
{
    const tp_zarr_level *level = cache->settings.level;
    tp_rect wanted = tp_zarr_chunks_under(level, request->wanted);
    uint64_t reach = TP_MIN(most_buffers(cache) / 2, MOST_AHEAD);
    if (!cache->spare_loaders && cache->loaders == cache->most_loaders)
        return false;
    for (uint64_t step = 0; step < reach; step++) {
        if (++place->at[TP_ZARR_X] >= wanted.x + wanted.width) {
            place->at[TP_ZARR_X] = wanted.x;
            if (++place->at[TP_ZARR_Y] >= wanted.y + wanted.height)
                break;
        }
        int64_t number = tp_zarr_chunk_number(level, place);
        if (!find(cache, number) && fate_of(cache, number) != FINISHED)
            return true;
    }
    return false;
}

/* The chunk, ready to be read; or NULL. */
static entry *await_chunk(tp_zarr_cache *cache, const tp_zarr_request *request,
                          const tp_zarr_place *place, tp_error *error)
{
    int64_t number = tp_zarr_chunk_number(cache->settings.level, place);
    for (;;) {
        entry *chunk = find(cache, number);
        if (chunk && chunk->state != BUSY)
            return chunk;
        tp_zarr_place other = *place;
        if (chunk && !find_other_work(cache, request, &other))
            tp_wait(&cache->monitor);
        else if (!load(cache, &other, request->plane, error))
            return NULL;
    }
}

/* Outside the monitor. `cell` is the chunk's rectangle in the plane. */
static bool hand_over(const tp_zarr_cache *cache, const tp_zarr_request *request,
                      const entry *chunk, tp_zarr_loader *loader, tp_rect cell, tp_error *error)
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
    entry *chunk = await_chunk(cache, request, place, error);
    if (!chunk)
        return false;
    int width = (int)level->chunk[TP_ZARR_X], height = (int)level->chunk[TP_ZARR_Y];
    tp_rect cell = {(int)place->at[TP_ZARR_X] * width, (int)place->at[TP_ZARR_Y] * height, width,
                    height};
    int64_t run_end = tp_zarr_run_end(level, cache->settings.samples, place, request->plane);
    chunk->run_end = TP_MAX(chunk->run_end, run_end);
    chunk->readers++;
    set_state(cache, chunk, chunk->state);
    tp_zarr_loader *loader = chunk->state == IN_FILE ? take_loader(cache, error) : NULL;
    bool ok = loader || chunk->state != IN_FILE;
    tp_unlock(&cache->monitor);
    ok = ok && hand_over(cache, request, chunk, loader, cell, error);
    tp_lock(&cache->monitor);
    chunk->unserved -= (int64_t)tp_rect_pixels(tp_overlap(cell, request->rect));
    if (--chunk->readers == 0 && chunk->unserved <= 0)
        drop(cache, chunk, FINISHED);
    return_loader(cache, loader);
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
    cache->returns_to[PASSED] = settings->reads_all;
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
    entry *const rings[] = {&cache->in_memory, &cache->elsewhere};
    for (int i = 0; i < TP_COUNT(rings); i++) {
        for (entry *chunk = rings[i]->newer, *next; chunk != rings[i]; chunk = next) {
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
