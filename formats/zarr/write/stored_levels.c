#include "formats/zarr/write/stored_levels.h"

#include "base/host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

typedef struct level {
    tp_zarr_sink *sink;
    const tp_container_writer *container;
    int number;
    tp_zarr_array before; /* the array of the level before, */
    int folder;           /* and its folder */
    tp_zarr_point files, chunks_in_file;
    _Atomic int64_t next; /* chunk, counted file by file so that few shards are open */
    tp_first_error error;
} level;

/* The memory of a thread: one chunk, and then the planes of two by two of them. */
static size_t room_bytes(const tp_zarr_image *image)
{
    return 5 * image->chunk_bytes + TP_ZARR_SPARE;
}

static bool gather_quarter(const level *l, tp_zarr_coder *coder, tp_zarr_point place, uint8_t *room,
                           tp_error *error)
{
    const tp_zarr_image *image = l->sink->image;
    if (tp_zarr_product(tp_zarr_extent(image, l->number - 1, place)) == 0)
        return true;
    int64_t at[TP_ZARR_MAX_RANK];
    tp_zarr_array_place(image, place, at);
    bool missing;
    if (!tp_zarr_read_chunk(&l->before, l->folder, at, coder, room, &missing, error))
        return tp_fail_in(error, "%s/%d", l->sink->partial->path, l->number - 1);
    if (missing)
        return tp_fail(error, "%s/%s lacks a chunk; remove that file and resume",
                       l->sink->partial->path, tp_zarr_name_of(image, l->number - 1, place).text);
    size_t stride = image->sample_bytes * (size_t)image->chunk.at[TP_ZARR_X];
    size_t height = (size_t)image->chunk.at[TP_ZARR_Y];
    uint8_t *to = room + image->chunk_bytes + TP_ZARR_SPARE +
                  (size_t)(place.at[TP_ZARR_Y] % 2) * height * 2 * stride +
                  (size_t)(place.at[TP_ZARR_X] % 2) * stride;
    for (size_t row = 0; row < image->chunk_bytes / stride; row++)
        memcpy(to + (row / height * 2 * height + row % height) * 2 * stride, room + row * stride,
               stride);
    return true;
}

static bool make_chunk(const level *l, tp_zarr_worker *worker, tp_zarr_point place, uint8_t *room,
                       tp_error *error)
{
    const tp_zarr_image *image = l->sink->image;
    tp_rect stored = {0};
    for (int quarter = 0; quarter < 4; quarter++) {
        tp_zarr_point below = place;
        below.at[TP_ZARR_Y] = 2 * place.at[TP_ZARR_Y] + quarter / 2;
        below.at[TP_ZARR_X] = 2 * place.at[TP_ZARR_X] + quarter % 2;
        tp_zarr_point extent = tp_zarr_extent(image, l->number - 1, below);
        stored.width += quarter / 2 ? 0 : extent.at[TP_ZARR_X];
        stored.height += quarter % 2 ? 0 : extent.at[TP_ZARR_Y];
        if (!gather_quarter(l, &worker->coder, below, room, error))
            return false;
    }
    size_t stride = image->sample_bytes * (size_t)image->chunk.at[TP_ZARR_X];
    size_t step = stride * (size_t)image->chunk.at[TP_ZARR_Y];
    uint8_t *gathered = room + image->chunk_bytes + TP_ZARR_SPARE;
    for (size_t at = 0; at < image->chunk_bytes; at += step) {
        const tp_region from = {.rect = stored, .pixels = gathered + 4 * at, .stride = 2 * stride};
        tp_halve(&image->halver, &from, room + at, stride);
    }
    return tp_zarr_sink_put(l->sink, worker, l->number, place, room, error);
}

static void make_chunks(void *shared, int number)
{
    level *l = shared;
    const tp_zarr_image *image = l->sink->image;
    int64_t each = tp_zarr_product(l->chunks_in_file), count = tp_zarr_product(l->files) * each;
    tp_zarr_worker worker = {0};
    tp_storage *room = NULL;
    for (int64_t i = l->next++; i < count && !l->error.failed; i = l->next++) {
        tp_zarr_point place = tp_zarr_first_chunk(image, tp_zarr_point_in(l->files, i / each));
        tp_zarr_point within = tp_zarr_point_in(l->chunks_in_file, i % each);
        for (int axis = 0; axis < TP_ZARR_AXES; axis++)
            place.at[axis] += within.at[axis];
        if (tp_zarr_product(tp_zarr_extent(image, l->number, place)) == 0 ||
            tp_partial_has(l->sink->partial, tp_zarr_name_of(image, l->number, place).text))
            continue;
        tp_error error;
        double start = tp_now();
        if (!tp_not_cancelled(&l->container->pending->abandoned, &error) ||
            !(room || (room = tp_storage_create(TP_IN_MEMORY, room_bytes(image), &error))) ||
            !make_chunk(l, &worker, place, room->memory, &error))
            tp_first_error_set(&l->error, &error);
        tp_record_since(l->container->observer, start, TP_LANE_ENCODE, number, l->number, "chunk");
    }
    tp_storage_destroy(&room);
    tp_zarr_worker_close(&worker);
}

static bool check_full_size(const level *l, tp_error *error)
{
    const tp_zarr_image *image = l->sink->image;
    for (int64_t i = 0; i < tp_zarr_product(l->files); i++) {
        tp_zarr_name name =
            tp_zarr_name_of(image, 0, tp_zarr_first_chunk(image, tp_zarr_point_in(l->files, i)));
        if (!tp_partial_has(l->sink->partial, name.text))
            return tp_fail(error, "%s lacks the file %s, so it is not finished",
                           l->sink->partial->path, name.text);
    }
    return true;
}

static bool make_level(level *l, uint64_t memory, tp_error *error)
{
    const tp_zarr_image *image = l->sink->image;
    const tp_folder_request *request = &l->container->folder;
    char name[16];
    snprintf(name, sizeof name, "%d", l->number - 1);
    l->folder = openat(l->sink->partial->folder, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (l->folder < 0)
        return tp_fail(error, "cannot open %s/%s: %s", l->sink->partial->path, name,
                       strerror(errno));
    l->before = tp_zarr_level_array(image, l->number - 1);
    for (int axis = 0; axis < TP_ZARR_AXES; axis++)
        l->chunks_in_file.at[axis] = image->file.at[axis] / image->chunk.at[axis];
    uint64_t each = room_bytes(image) + image->chunk_bytes + tp_zarr_worker_bytes(image);
    tp_run_parallel(request->pool, (int)TP_CLAMP(memory / each, 1, (uint64_t)request->threads),
                    make_chunks, l);
    close(l->folder);
    return tp_first_error_check(&l->error, error);
}

bool tp_zarr_complete_levels(tp_zarr_sink *sink, const tp_container_writer *container,
                             uint64_t memory, tp_error *error)
{
    bool ok = true;
    for (int number = 0; ok && number < sink->image->level_count; number++) {
        level l = {sink, container, number,
                   .files = tp_zarr_grid(sink->image, number, sink->image->file)};
        if (sink->written[number] < tp_zarr_product(l.files))
            ok = number ? make_level(&l, memory, error) : check_full_size(&l, error);
    }
    return ok;
}
