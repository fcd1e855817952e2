/* Reading a chunk from its file, or from its place in a shard. */
#include "base/bytes.h"
#include "formats/zarr/zarr.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* The bytes of a file that hold a chunk. */
typedef struct extent {
    uint64_t offset, size;
} extent;

static bool read_extent(int file, extent place, uint8_t *data, tp_error *error)
{
    for (uint64_t done = 0; done < place.size;) {
        ssize_t got = pread(file, data + done, place.size - done, (off_t)(place.offset + done));
        if (got == 0)
            return tp_fail(error, "it is cut short");
        if (got < 0 && errno != EINTR)
            return tp_fail(error, "cannot read: %s", strerror(errno));
        done += (uint64_t)TP_MAX(got, 0);
    }
    return true;
}

static bool check_index(int file, extent place, tp_zarr_coder *coder, tp_error *error)
{
    size_t entries = place.size - TP_ZARR_CRC32C_BYTES;
    uint8_t *index = tp_zarr_coder_buffer(coder, place.size, error);
    return index && read_extent(file, place, index, error) &&
           (tp_get(index + entries, TP_ZARR_CRC32C_BYTES, true) == tp_crc32c(index, entries) ||
            tp_fail(error, "the shard's index is damaged, as its checksum is wrong"));
}

/* With constant sizes, the compiler uses the processor's instructions for this. */
static void reorder(uint8_t *samples, size_t size, size_t bytes, bool little_endian)
{
    if (bytes == 2)
        tp_reorder(samples, size, 2, little_endian);
    else if (bytes == 4)
        tp_reorder(samples, size, 4, little_endian);
    else if (bytes == 8)
        tp_reorder(samples, size, 8, little_endian);
}

/* Narrows `place` from the whole shard to one chunk. */
static bool look_up(const tp_zarr_array *array, int file, const int64_t *at, tp_zarr_coder *coder,
                    extent *place, bool *missing, tp_error *error)
{
    size_t entries = tp_zarr_shard_chunks(array) * TP_ZARR_INDEX_ENTRY_BYTES;
    size_t size = entries + (array->index_has_crc32c ? TP_ZARR_CRC32C_BYTES : 0);
    if (place->size < size)
        return tp_fail(error, "the shard is shorter than its index");
    uint64_t start = array->index_at_start ? 0 : place->size - size;
    uint8_t entry[TP_ZARR_INDEX_ENTRY_BYTES];
    if ((array->index_has_crc32c && !array->index_is_trusted &&
         !check_index(file, (extent){start, size}, coder, error)) ||
        !read_extent(file,
                     (extent){start + tp_zarr_index_entry(array, at) * sizeof entry, sizeof entry},
                     entry, error))
        return false;
    extent found = {tp_get(entry, 8, !array->index_big_endian),
                    tp_get(entry + 8, 8, !array->index_big_endian)};
    *missing = found.offset == UINT64_MAX && found.size == UINT64_MAX;
    if (!*missing && (found.offset > place->size || found.size > place->size - found.offset))
        return tp_fail(error, "the shard's index points past its end");
    *place = found;
    return true;
}

static bool read_from(const tp_zarr_array *array, int file, const int64_t *at, tp_zarr_coder *coder,
                      uint8_t *samples, bool *missing, tp_error *error)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return tp_fail(error, "it is not a file");
    extent place = {0, (uint64_t)status.st_size};
    if (array->is_sharded && !look_up(array, file, at, coder, &place, missing, error))
        return false;
    if (*missing)
        return true;
    size_t size = tp_zarr_chunk_bytes(array);
    if (place.size > 2 * tp_zarr_encoded_bound(size))
        return tp_fail(error, "it is far larger than a chunk of %zu bytes can be", size);
    bool is_plain = !array->codec.compressor && !array->codec.has_crc32c && place.size == size;
    uint8_t *stored = is_plain ? samples : tp_zarr_coder_buffer(coder, place.size, error);
    if (!stored || !read_extent(file, place, stored, error) ||
        !(is_plain ||
          tp_zarr_decode(&array->codec, coder, stored, place.size, samples, size, error)))
        return false;
    reorder(samples, size, tp_sample_bytes(array->depth), !array->big_endian);
    return true;
}

bool tp_zarr_read_chunk(const tp_zarr_array *array, int folder, const int64_t *at,
                        tp_zarr_coder *coder, uint8_t *samples, bool *missing, tp_error *error)
{
    tp_zarr_key key = tp_zarr_key_of(array, at);
    /* Opening a named pipe would otherwise wait for a writer. */
    int file = openat(folder, key.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    *missing = file < 0 && errno == ENOENT;
    bool ok = file < 0 ? *missing || tp_fail(error, "cannot open: %s", strerror(errno))
                       : read_from(array, file, at, coder, samples, missing, error);
    if (file >= 0)
        close(file);
    if (!ok && array->is_sharded)
        return tp_fail_in(error, "chunk %zu of shard %s", tp_zarr_index_entry(array, at), key.text);
    return ok || tp_fail_in(error, "chunk %s", key.text);
}
