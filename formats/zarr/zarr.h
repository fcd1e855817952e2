/* Zarr 2 and 3. A store is a folder of JSON metadata and of files that each hold a chunk of an
 * array, or a shard of several chunks.
 *
 *   zarr.c      the arithmetic of an array; format.c has the format
 *   codecs.c    a chunk's bytes, compressed and back
 *   chunks.c    reading a chunk from its file or its shard
 *   json.c, node.c, array.c   the metadata of a folder, and of an array
 *   ngff_*.c    OME's metadata of a group
 *   reader.c    a store as a container, with a level (level.c) for each array
 *   plane.c     the decoder of a frame, which copies from the chunks in cache.c */
#ifndef TP_FORMATS_ZARR_ZARR_H
#define TP_FORMATS_ZARR_ZARR_H

#include "formats/common/container.h"
#include "formats/zarr/codecs.h"

extern const tp_format tp_zarr_format;

enum {
    TP_ZARR_MAX_RANK = 5,
    TP_ZARR_MAX_CHUNK_BYTES = 1 << 30,  /* decoded */
    TP_ZARR_MAX_SHARD_CHUNKS = 1 << 22, /* in one shard */
    TP_ZARR_MAX_CHUNKS_LOG2 = 56,       /* in one array */

    /* A shard's index has an offset and a size for each chunk, of 8 bytes each, with the last
     * dimension changing fastest. Both are all ones for a chunk that is missing. */
    TP_ZARR_INDEX_ENTRY_BYTES = 16
};

/* One array. Dimensions are in the order of its metadata. */
typedef struct tp_zarr_array {
    int version; /* of Zarr: 2 or 3 */
    int rank;
    int64_t shape[TP_ZARR_MAX_RANK];
    char names[TP_ZARR_MAX_RANK][32]; /* empty where it states none */

    /* What is compressed as one. A chunk has this size even where the array ends inside it. */
    int64_t chunk[TP_ZARR_MAX_RANK];
    /* How a chunk's samples lie: the dimension that changes slowest comes first. */
    int order[TP_ZARR_MAX_RANK];
    tp_depth depth;
    bool is_bool, big_endian;
    uint8_t fill[8]; /* the sample of a missing chunk, in the host's byte order */
    tp_zarr_codec codec;

    /* What one file holds, in samples: a multiple of `chunk`, and equal to it unless sharded. */
    int64_t shard[TP_ZARR_MAX_RANK];
    bool is_sharded, index_at_start, index_has_crc32c, index_big_endian;
    bool index_is_trusted;    /* its checksum is known to be right, so one entry is read alone */
    bool index_is_transposed; /* its dimensions are in `index_order`, which is as `order` */
    int index_order[TP_ZARR_MAX_RANK];

    bool has_key_prefix; /* the files' names start with "c", as Zarr 3's do by default */
    char separator;      /* '/' or '.' */
} tp_zarr_array;

size_t tp_zarr_chunk_bytes(const tp_zarr_array *array);
size_t tp_zarr_shard_chunks(const tp_zarr_array *array);

typedef struct tp_zarr_key {
    char text[TP_ZARR_MAX_RANK * 21 + 2];
} tp_zarr_key;

/* The path, from the array's folder, of the file that holds a chunk. `at` counts chunks along each
 * dimension, here and below. */
tp_zarr_key tp_zarr_key_of(const tp_zarr_array *array, const int64_t *at);

/* The chunk's entry in the index of its shard. */
size_t tp_zarr_index_entry(const tp_zarr_array *array, const int64_t *at);

/* Reads a chunk of the array whose folder is open as `folder`. `samples` has room for the chunk and
 * TP_ZARR_SPARE more bytes, and gets the host's byte order. If the chunk is missing, that is
 * reported in `missing` and `samples` is left alone. An error names the chunk. */
bool tp_zarr_read_chunk(const tp_zarr_array *array, int folder, const int64_t *at,
                        tp_zarr_coder *coder, uint8_t *samples, bool *missing, tp_error *error);

#endif
