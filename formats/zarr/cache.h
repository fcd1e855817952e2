/* The decoded chunks of one array, shared by the decoders of all its planes, so that a chunk which
 * spans many planes is decoded once. A slab is the chunks that one plane passes through.
 *
 * A chunk goes as soon as all its samples have been served, or the frames have moved past it. The
 * cache grows to two slabs of the part of the plane that is read, within its limit. Beyond that it
 * drops the chunk that was used longest ago. Once a dropped chunk has been asked for again, it
 * moves such chunks to a temporary file instead. */
#ifndef TP_FORMATS_ZARR_CACHE_H
#define TP_FORMATS_ZARR_CACHE_H

#include "formats/zarr/entries.h"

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
