/* Which files of a store's full size this process has to make: those of its shard that it does not
 * keep.
 *
 * A slab is the fewest planes that fill whole files. Each slab needs one rectangle of each column,
 * which is empty if it has nothing to make there. */
#ifndef TP_PIPELINE_BLOCKS_NEEDS_H
#define TP_PIPELINE_BLOCKS_NEEDS_H

#include "formats/zarr/write/writer.h"

/* Zero is a freed one. */
typedef struct tp_needs {
    /* Set by the caller. */
    const tp_container_writer *container; /* whose writer is open, and knows its size */
    int column[2];                        /* its width and height, in files */
    int shard, shard_count;

    tp_zarr_point slab, slabs; /* frames in one along t, c and z; and how many there are */
    int64_t slab_count, column_count;
    tp_rect *rects;        /* in pixels; all slabs of the first column, then of the next */
    uint64_t pixels;       /* of all of them, in all their planes */
    int64_t made, skipped; /* frames that need something, and the shard's others */
} tp_needs;

bool tp_needs_find(tp_needs *needs, tp_error *error);
void tp_needs_free(tp_needs *needs);

/* The slab of the output's frame with that index. */
int64_t tp_slab_of(const tp_needs *needs, int64_t frame);

#endif
