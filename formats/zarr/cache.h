/* The decoded chunks of one array, shared by the decoders of all its planes, so that a chunk which
 * spans many planes is decoded once. A slab is the chunks that one plane passes through.
 *
 * A chunk goes as soon as all its samples have been served, or the frames have moved past it. The
 * cache grows to two slabs of the part of the plane that is read, within its limit. Beyond that it
 * drops the chunk that was used longest ago. Once a dropped chunk has been asked for again, it moves
 * such chunks to a temporary file instead. */
#ifndef TP_FORMATS_ZARR_CACHE_H
#define TP_FORMATS_ZARR_CACHE_H

#include "formats/zarr/level.h"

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

typedef struct tp_zarr_request {
    int64_t plane[3]; /* its t, c and z */
    tp_rect rect;
    tp_rect wanted; /* all that will be asked for of this plane */

    /* Is given each part of `rect` that lies in one chunk. `rows` is NULL if that is missing. */
    void (*take)(void *user, tp_rect part, const uint8_t *rows, size_t stride);
    void *user;
} tp_zarr_request;

/* Any thread may call it. While another decodes a chunk that it needs, it decodes later ones. */
bool tp_zarr_cache_read(tp_zarr_cache *cache, const tp_zarr_request *request, tp_error *error);

#endif
