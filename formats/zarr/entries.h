/* What a cache of chunks (cache.h) holds, and how it makes room for more. */
#ifndef TP_FORMATS_ZARR_ENTRIES_H
#define TP_FORMATS_ZARR_ENTRIES_H

#include "formats/zarr/loader.h"

/* Where the job is among the frames, which run through z, then c, then t. */
typedef struct tp_zarr_progress {
    _Atomic int64_t lowest; /* of the frames that are open */
    atomic_int most_open;   /* at one time, so far */
    atomic_bool goes_back;  /* a frame was opened after a later one */
} tp_zarr_progress;

typedef struct tp_zarr_cache_settings {
    const tp_zarr_level *level;
    const tp_zarr_progress *progress;
    int samples;    /* so many places along c make one frame */
    uint64_t limit; /* bytes; it holds one chunk in any case */
    bool reads_all; /* every frame will be read, as far as is known */
} tp_zarr_cache_settings;

typedef struct tp_zarr_cache tp_zarr_cache;

/* The most that it will hold if whole planes are read by so many threads, and the least that it
 * works with. */
uint64_t tp_zarr_cache_bytes(const tp_zarr_cache_settings *settings, int threads);
uint64_t tp_zarr_cache_least_bytes(const tp_zarr_level *level);

/* Takes over `folder`, the array's, even if it fails. Destroying accepts NULL. */
tp_zarr_cache *tp_zarr_cache_create(const tp_zarr_cache_settings *settings, int folder,
                                    tp_error *error);
void tp_zarr_cache_destroy(tp_zarr_cache *cache);

enum {
    TP_ZARR_TRUSTED_SHARDS = 1024
};

typedef enum tp_zarr_entry_state {
    TP_CHUNK_BUSY, /* a thread is decoding it, or moving it to the file */
    TP_CHUNK_IN_MEMORY,
    TP_CHUNK_IN_FILE,
    TP_CHUNK_MISSING
} tp_zarr_entry_state;

/* Why a chunk left the cache. */
typedef enum tp_zarr_fate {
    TP_CHUNK_UNKNOWN,
    TP_CHUNK_FINISHED, /* nothing more was expected of it */
    TP_CHUNK_EVICTED,  /* within a run of frames that it holds */
    TP_CHUNK_PASSED    /* between two such runs */
} tp_zarr_fate;

typedef struct tp_zarr_entry {
    struct tp_zarr_entry *older, *newer, *next_in_bucket;
    int64_t number;
    tp_zarr_entry_state state;
    int readers;
    tp_storage *buffer;
    int64_t slot; /* in the file, or -1 */
    int64_t unserved, run_end, last_frame;
} tp_zarr_entry;

typedef struct tp_zarr_bucket {
    tp_zarr_entry *first;
    int64_t left; /* the number of the last chunk that left it */
    tp_zarr_fate fate;
} tp_zarr_bucket;

struct tp_zarr_cache {
    tp_zarr_cache_settings settings;
    int folder;

    tp_monitor monitor;
    tp_zarr_bucket *buckets;
    int64_t bucket_count;
    /* The heads of two rings, whose `newer` is the oldest entry. */
    tp_zarr_entry in_memory, elsewhere;
    uint64_t entries;
    int64_t swept_below;
    bool returns_to[TP_CHUNK_PASSED + 1]; /* the job asks again for chunks of that fate */
    int64_t widest_slab;                  /* in chunks of one plane */

    tp_storage *spare_buffers;
    tp_zarr_loader *spare_loaders;
    uint64_t buffers, loaders, most_loaders;

    tp_storage *file;
    int64_t slots, *spare_slots;
    size_t spare_slot_count;

    /* The numbers, plus 1, of shards whose index is sound. */
    int64_t trusted[TP_ZARR_TRUSTED_SHARDS];
};

/* ---- Under the monitor ---- */

uint64_t tp_zarr_cache_most_buffers(const tp_zarr_cache *cache);
tp_zarr_entry *tp_zarr_cache_find(const tp_zarr_cache *cache, int64_t number);
tp_zarr_fate tp_zarr_cache_fate(const tp_zarr_cache *cache, int64_t number);
void tp_zarr_cache_drop(tp_zarr_cache *cache, tp_zarr_entry *chunk, tp_zarr_fate why);

/* Also makes it the newest of its ring. */
void tp_zarr_cache_set_state(tp_zarr_cache *cache, tp_zarr_entry *chunk, tp_zarr_entry_state state);

/* Taking one may wait. Returning accepts NULL, and wakes all who wait on the cache. */
tp_zarr_loader *tp_zarr_cache_take_loader(tp_zarr_cache *cache, tp_error *error);
void tp_zarr_cache_return_loader(tp_zarr_cache *cache, tp_zarr_loader *loader);

/* Adds a chunk, and lets go of the monitor meanwhile. One that fails is forgotten, so each thread
 * that needs it learns the cause for itself. */
bool tp_zarr_cache_load(tp_zarr_cache *cache, const tp_zarr_place *place, const int64_t *plane,
                        tp_error *error);

#endif
