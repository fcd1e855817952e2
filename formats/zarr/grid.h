/* How an array's chunks lie among its frames, which run through z, then c, then t. */
#ifndef TP_FORMATS_ZARR_GRID_H
#define TP_FORMATS_ZARR_GRID_H

#include "formats/zarr/level.h"

/* A chunk's place, counted in chunks along each axis. */
typedef struct tp_zarr_place {
    int64_t at[TP_ZARR_AXES];
} tp_zarr_place;

/* These number the chunks, and the shards, from 0. */
int64_t tp_zarr_chunk_number(const tp_zarr_level *level, const tp_zarr_place *place);
int64_t tp_zarr_shard_number(const tp_zarr_level *level, const tp_zarr_place *place);
int64_t tp_zarr_chunk_count(const tp_zarr_level *level);

/* The chunks that a rectangle of a plane touches, as a rectangle of their places. */
tp_rect tp_zarr_chunks_under(const tp_zarr_level *level, tp_rect rect);

/* How many of a chunk's samples lie inside the array. */
int64_t tp_zarr_samples_inside(const tp_zarr_level *level, const tp_zarr_place *place);

/* The last frame that the chunk holds a part of, where `samples` places along c make one frame. */
int64_t tp_zarr_last_frame(const tp_zarr_level *level, int samples, const tp_zarr_place *place);

/* The last of the frames that follow each other within the chunk from a plane on, whose t, c and z
 * are given. A chunk of several channels and a part of the depth has such a run for each channel.
 */
int64_t tp_zarr_run_end(const tp_zarr_level *level, int samples, const tp_zarr_place *place,
                        const int64_t plane[3]);

#endif
