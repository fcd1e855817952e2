#include "formats/zarr/zarr.h"

#include <inttypes.h>
#include <stdio.h>

size_t tp_zarr_chunk_bytes(const tp_zarr_array *array)
{
    size_t bytes = tp_sample_bytes(array->depth);
    for (int d = 0; d < array->rank; d++)
        bytes *= (size_t)array->chunk[d];
    return bytes;
}

static int64_t chunks_along_shard(const tp_zarr_array *array, int dimension)
{
    return array->shard[dimension] / array->chunk[dimension];
}

size_t tp_zarr_shard_chunks(const tp_zarr_array *array)
{
    size_t count = 1;
    for (int d = 0; d < array->rank; d++)
        count *= (size_t)chunks_along_shard(array, d);
    return count;
}

tp_zarr_key tp_zarr_key_of(const tp_zarr_array *array, const int64_t *at)
{
    tp_zarr_key key = {"c"};
    size_t length = array->has_key_prefix;
    for (int d = 0; d < array->rank; d++) {
        if (length)
            key.text[length++] = array->separator;
        length += (size_t)snprintf(key.text + length, sizeof key.text - length, "%" PRId64,
                                   at[d] / chunks_along_shard(array, d));
    }
    return key;
}

size_t tp_zarr_index_entry(const tp_zarr_array *array, const int64_t *at)
{
    int64_t entry = 0;
    for (int i = 0; i < array->rank; i++) {
        int d = array->index_is_transposed ? array->index_order[i] : i;
        entry = entry * chunks_along_shard(array, d) + at[d] % chunks_along_shard(array, d);
    }
    return (size_t)entry;
}
