#include "formats/zarr/write/sink.h"

#include <stdlib.h>

typedef struct shard {
    tp_zarr_entry entry; /* its place counts files */
    int64_t count;       /* of the chunks that it has so far */
    tp_spooled chunks[]; /* as in its index */
} shard;

void tp_zarr_worker_close(tp_zarr_worker *worker)
{
    tp_zarr_coder_close(&worker->coder);
    tp_storage_destroy(&worker->encoded);
}

uint64_t tp_zarr_worker_bytes(const tp_zarr_image *image)
{
    uint64_t tables = image->array.codec.level > 1 ? 16 * TP_MIB : TP_MIB;
    return tp_zarr_encoded_bound(image->chunk_bytes) + 128 * TP_KIB +
           TP_MIN(tables, 16 * image->chunk_bytes);
}

static uint8_t *room_of(const tp_zarr_sink *sink, tp_zarr_worker *worker, tp_error *error)
{
    if (!worker->encoded)
        worker->encoded = tp_storage_create(TP_IN_MEMORY, sink->spool.slot_bytes, error);
    return worker->encoded ? worker->encoded->memory : NULL;
}

void tp_zarr_sink_open(tp_zarr_sink *sink, const tp_zarr_image *image, tp_partial *partial,
                       bool keeps, uint64_t memory)
{
    sink->image = image;
    sink->partial = partial;
    sink->keeps = keeps;
    sink->monitor = TP_MONITOR;
    sink->spool = (tp_spool){tp_zarr_encoded_bound(image->chunk_bytes), .limit = memory};
}

/* ---- Shards ---- */

/* It is no longer in the table. */
static void destroy_shard(tp_zarr_sink *sink, shard *old)
{
    tp_lock(&sink->monitor);
    for (size_t i = tp_zarr_shard_chunks(&sink->image->array); i-- > 0;)
        tp_spool_return(&sink->spool, &old->chunks[i]);
    tp_unlock(&sink->monitor);
    free(old);
}

static bool is_complete(const tp_zarr_image *image, const shard *open)
{
    tp_zarr_point first = tp_zarr_first_chunk(image, open->entry.place);
    tp_zarr_point count = tp_zarr_grid(image, open->entry.level, image->chunk);
    for (int axis = 0; axis < TP_ZARR_AXES; axis++)
        count.at[axis] =
            TP_MIN(count.at[axis] - first.at[axis], image->file.at[axis] / image->chunk.at[axis]);
    return open->count == tp_zarr_product(count);
}

static bool write_contents(tp_zarr_sink *sink, const shard *full, uint8_t *room,
                           tp_partial_file *file, tp_error *error)
{
    size_t count = tp_zarr_shard_chunks(&sink->image->array);
    size_t bytes = count * TP_ZARR_INDEX_ENTRY_BYTES;
    uint64_t *index = tp_alloc(2 * count + 1, sizeof *index, error);
    bool ok = index != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        const tp_spooled *chunk = &full->chunks[i];
        index[2 * i] = chunk->bytes ? file->size : UINT64_MAX;
        index[2 * i + 1] = chunk->bytes ? chunk->bytes : UINT64_MAX;
        if (chunk->bytes) {
            const uint8_t *data = tp_spooled_bytes(&sink->spool, chunk, room, error);
            ok = data && tp_partial_file_write(file, data, chunk->bytes, error);
        }
    }
    if (ok)
        index[2 * count] = tp_crc32c((const uint8_t *)index, bytes);
    ok = ok && tp_partial_file_write(file, index, bytes + TP_ZARR_CRC32C_BYTES, error);
    free(index);
    return ok;
}

/* Destroys it. */
static bool write_shard(tp_zarr_sink *sink, tp_zarr_worker *worker, shard *full, tp_error *error)
{
    int level = full->entry.level;
    tp_zarr_name name =
        tp_zarr_name_of(sink->image, level, tp_zarr_first_chunk(sink->image, full->entry.place));
    tp_partial_file file;
    uint8_t *room = room_of(sink, worker, error);
    bool ok = room && tp_partial_file_open(&file, sink->partial, error) &&
              tp_partial_file_close(&file, write_contents(sink, full, room, &file, error),
                                    name.text, error);
    sink->written[level] += ok;
    destroy_shard(sink, full);
    return ok;
}

/* Under the monitor. */
static shard *find_shard(tp_zarr_sink *sink, int level, tp_zarr_point place, tp_error *error)
{
    tp_zarr_entry **link = tp_zarr_link(&sink->shards, level, place);
    size_t chunks = tp_zarr_shard_chunks(&sink->image->array);
    if (!*link && (*link = tp_alloc(1, sizeof(shard) + chunks * sizeof(tp_spooled), error)))
        **link = (tp_zarr_entry){.level = level, .place = place};
    return (shard *)*link;
}

static bool add_to_shard(tp_zarr_sink *sink, tp_zarr_worker *worker, int level, tp_zarr_point chunk,
                         size_t size, tp_error *error)
{
    const tp_zarr_image *image = sink->image;
    int64_t at[TP_ZARR_MAX_RANK];
    tp_zarr_array_place(image, chunk, at);
    tp_lock(&sink->monitor);
    shard *open = find_shard(sink, level, tp_zarr_file_of(image, chunk), error);
    tp_spooled *buffer = open ? &open->chunks[tp_zarr_index_entry(&image->array, at)] : NULL;
    bool ok = buffer && tp_spool_take(&sink->spool, size, buffer, error);
    tp_unlock(&sink->monitor);
    if (!ok)
        return false;
    tp_store store = tp_spooled_store(&sink->spool, buffer, size);
    if (!tp_store_write(&store, tp_store_rect(&store), worker->encoded->memory, error))
        return false;
    tp_lock(&sink->monitor);
    open->count++;
    bool is_last = is_complete(image, open);
    if (is_last)
        tp_zarr_unlink(&sink->shards, &open->entry);
    tp_unlock(&sink->monitor);
    return !is_last || write_shard(sink, worker, open, error);
}

/* ---- Chunks ---- */

bool tp_zarr_sink_put(tp_zarr_sink *sink, tp_zarr_worker *worker, int level, tp_zarr_point chunk,
                      uint8_t *samples, tp_error *error)
{
    const tp_zarr_image *image = sink->image;
    tp_zarr_name name = tp_zarr_name_of(image, level, chunk);
    if (sink->keeps && tp_partial_has(sink->partial, name.text))
        return true;
    tp_zarr_pad(image, tp_zarr_extent(image, level, chunk), samples);
    uint8_t *room = room_of(sink, worker, error);
    size_t size = room ? tp_zarr_encode(&image->array.codec, &worker->coder, samples,
                                        image->chunk_bytes, room, error)
                       : 0;
    if (size && image->array.is_sharded)
        return add_to_shard(sink, worker, level, chunk, size, error);
    bool ok = size && tp_partial_put(sink->partial, name.text, room, size, error);
    sink->written[level] += ok;
    return ok;
}

bool tp_zarr_sink_flush(tp_zarr_sink *sink, tp_error *error)
{
    tp_zarr_worker worker = {0};
    bool ok = true;
    for (int i = 0; i < TP_COUNT(sink->shards.buckets); i++) {
        for (tp_zarr_entry **link = &sink->shards.buckets[i]; ok && *link;) {
            shard *open = (shard *)*link;
            if (is_complete(sink->image, open)) {
                *link = open->entry.next;
                ok = write_shard(sink, &worker, open, error);
            } else {
                link = &open->entry.next;
            }
        }
    }
    tp_zarr_worker_close(&worker);
    return ok;
}

void tp_zarr_sink_close(tp_zarr_sink *sink)
{
    for (int i = 0; i < TP_COUNT(sink->shards.buckets); i++) {
        for (tp_zarr_entry *entry; (entry = sink->shards.buckets[i]);) {
            sink->shards.buckets[i] = entry->next;
            destroy_shard(sink, (shard *)entry);
        }
    }
    tp_spool_close(&sink->spool);
}
