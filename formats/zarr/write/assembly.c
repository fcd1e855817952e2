#include "formats/zarr/write/assembly.h"

#include "base/host.h"

#include <stdlib.h>

typedef struct chunk {
    tp_zarr_entry entry;
    tp_spooled samples;
    int64_t count; /* of the samples that it has so far */
    int top_level; /* the last that is made from it */
} chunk;

typedef struct worker {
    tp_zarr_worker sink;
    tp_storage *loaded, *halved; /* a chunk from the file, and a quarter of a chunk */
} worker;

static size_t row_bytes(const tp_zarr_image *image)
{
    return image->sample_bytes * (size_t)image->chunk.at[TP_ZARR_X];
}

static size_t halved_plane_bytes(const tp_zarr_image *image)
{
    return image->sample_bytes * (size_t)tp_level_side(image->chunk.at[TP_ZARR_X], 1) *
           (size_t)tp_level_side(image->chunk.at[TP_ZARR_Y], 1);
}

uint64_t tp_zarr_assembly_thread_bytes(const tp_zarr_image *image)
{
    return tp_zarr_worker_bytes(image) + image->chunk_bytes +
           (image->level_count > 1 ? image->chunk_bytes / 4 : 0);
}

/* ---- The chunks under way; all under the monitor ---- */

static void queue_if_complete(tp_zarr_assembly *assembly, chunk *open)
{
    tp_zarr_entry *entry = &open->entry;
    if (open->count <
        tp_zarr_product(tp_zarr_extent(assembly->sink->image, entry->level, entry->place)))
        return;
    tp_zarr_unlink(&assembly->open, entry);
    *(assembly->first ? &assembly->last->next : &assembly->first) = entry;
    assembly->last = entry;
    assembly->unfinished++;
    pthread_cond_signal(&assembly->for_threads);
}

/* Accepts NULL. */
static void destroy_chunk(tp_zarr_assembly *assembly, chunk *old)
{
    if (old)
        tp_spool_return(&assembly->spool, &old->samples);
    free(old);
}

static chunk *find_or_create(tp_zarr_assembly *assembly, tp_zarr_point place, int top_level,
                             tp_error *error)
{
    tp_zarr_entry **link;
    while (!*(link = tp_zarr_link(&assembly->open, 0, place)) &&
           !tp_spool_has_room(&assembly->spool) && assembly->unfinished > 0)
        tp_wait(&assembly->monitor);
    if (*link)
        return (chunk *)*link;
    chunk *made = tp_alloc(1, sizeof *made, error);
    if (!made ||
        !tp_spool_take(&assembly->spool, assembly->spool.slot_bytes, &made->samples, error)) {
        free(made);
        return NULL;
    }
    made->entry.place = place;
    made->top_level = top_level;
    *link = &made->entry;
    return made;
}

/* ---- Complete chunks ---- */

static void count_samples(tp_zarr_assembly *assembly, chunk *open, int64_t count)
{
    tp_lock(&assembly->monitor);
    open->count += count;
    queue_if_complete(assembly, open);
    tp_unlock(&assembly->monitor);
}

static uint8_t *memory_of(tp_storage **storage, size_t bytes, tp_error *error)
{
    if (!*storage)
        *storage = tp_storage_create(TP_IN_MEMORY, bytes, error);
    return *storage ? (*storage)->memory : NULL;
}

/* Each plane of the result has rows that touch. */
static bool halve_chunk(const tp_zarr_image *image, worker *w, tp_zarr_point extent,
                        uint8_t *samples, tp_error *error)
{
    size_t planes = (size_t)tp_zarr_chunk_planes(image), step = halved_plane_bytes(image);
    uint8_t *halved = memory_of(&w->halved, planes * step, error);
    int width = extent.at[TP_ZARR_X];
    for (size_t plane = 0; halved && plane < planes; plane++) {
        const tp_region from = {.rect = {0, 0, width, extent.at[TP_ZARR_Y]},
                                .pixels = samples + plane * (image->chunk_bytes / planes),
                                .stride = row_bytes(image)};
        if (tp_zarr_has_plane(image, extent, (int)plane))
            tp_halve(&image->halver, &from, halved + plane * step,
                     image->sample_bytes * (size_t)tp_level_side(width, 1));
    }
    return halved != NULL;
}

/* The first of the four to get here becomes their chunk of the next level, with its memory. So a
 * level never waits for any. It takes ownership of `done`. */
static bool pass_up(tp_zarr_assembly *assembly, const worker *w, chunk *done, tp_error *error)
{
    const tp_zarr_image *image = assembly->sink->image;
    int level = done->entry.level;
    tp_zarr_point place = done->entry.place, above = place;
    tp_zarr_point extent = tp_zarr_extent(image, level, place);
    for (int axis = TP_ZARR_Y; axis < TP_ZARR_AXES; axis++) {
        above.at[axis] /= 2;
        extent.at[axis] = tp_level_side(extent.at[axis], 1);
    }
    tp_lock(&assembly->monitor);
    tp_zarr_entry **link = tp_zarr_link(&assembly->open, level + 1, above);
    if (*link) {
        destroy_chunk(assembly, done);
    } else {
        done->entry = (tp_zarr_entry){.level = level + 1, .place = above};
        done->count = 0;
        *link = &done->entry;
    }
    chunk *open = (chunk *)*link;
    tp_unlock(&assembly->monitor);

    tp_store store = tp_spooled_store(&assembly->spool, &open->samples, row_bytes(image));
    int height = image->chunk.at[TP_ZARR_Y];
    tp_rect quarter = {place.at[TP_ZARR_X] % 2 * (int)(row_bytes(image) / 2),
                       place.at[TP_ZARR_Y] % 2 * (height / 2),
                       extent.at[TP_ZARR_X] * (int)image->sample_bytes, extent.at[TP_ZARR_Y]};
    const uint8_t *halved = w->halved->memory;
    for (int plane = 0; plane < tp_zarr_chunk_planes(image); plane++) {
        if (tp_zarr_has_plane(image, extent, plane) &&
            !tp_store_write(&store, quarter, halved, error))
            return false;
        quarter.y += height;
        halved += halved_plane_bytes(image);
    }
    count_samples(assembly, open, tp_zarr_product(extent));
    return true;
}

/* Clears *done if it has passed it on. */
static bool finish_chunk(tp_zarr_assembly *assembly, worker *w, chunk **done, tp_error *error)
{
    const tp_zarr_image *image = assembly->sink->image;
    chunk *own = *done;
    const tp_zarr_entry *entry = &own->entry;
    uint8_t *room = own->samples.memory ? NULL : memory_of(&w->loaded, image->chunk_bytes, error);
    uint8_t *samples = own->samples.memory || room
                           ? tp_spooled_bytes(&assembly->spool, &own->samples, room, error)
                           : NULL;
    if (!samples || !tp_not_cancelled(&assembly->container->pending->abandoned, error) ||
        !tp_zarr_sink_put(assembly->sink, &w->sink, entry->level, entry->place, samples, error))
        return false;
    if (entry->level == own->top_level)
        return true;
    if (!halve_chunk(image, w, tp_zarr_extent(image, entry->level, entry->place), samples, error))
        return false;
    *done = NULL;
    return pass_up(assembly, w, own, error);
}

static void finish_chunks(void *shared, int number)
{
    tp_zarr_assembly *assembly = shared;
    const tp_container_writer *container = assembly->container;
    worker w = {0};
    tp_lock(&assembly->monitor);
    for (;;) {
        while (!assembly->first && !assembly->is_closed)
            pthread_cond_wait(&assembly->for_threads, &assembly->monitor.mutex);
        chunk *done = (chunk *)assembly->first;
        if (!done)
            break;
        assembly->first = done->entry.next;
        tp_unlock(&assembly->monitor);

        tp_error error;
        double start = tp_now();
        int level = done->entry.level;
        if (!assembly->error.failed && !finish_chunk(assembly, &w, &done, &error))
            tp_first_error_set(&assembly->error, &error);
        tp_record_since(container->observer, start, TP_LANE_ENCODE,
                        container->folder.threads + number, level, "chunk");
        tp_lock(&assembly->monitor);
        destroy_chunk(assembly, done);
        assembly->unfinished--;
        pthread_cond_broadcast(&assembly->monitor.changed);
    }
    tp_unlock(&assembly->monitor);
    tp_zarr_worker_close(&w.sink);
    tp_storage_destroy(&w.loaded);
    tp_storage_destroy(&w.halved);
}

/* ---- Rows ---- */

/* The last level whose file over that chunk lies within the part. Along a side that is odd, four
 * pixels would lie in two chunks, so the level is left to be made from the stored one. */
static int top_level_of(const tp_zarr_image *image, tp_zarr_point place, tp_rect part)
{
    const int low[] = {[TP_ZARR_Y] = part.y, part.x};
    const int sides[] = {[TP_ZARR_Y] = part.height, part.width};
    tp_zarr_point file = tp_zarr_file_of(image, place);
    for (int level = 1; level < image->level_count; level++) {
        for (int axis = TP_ZARR_Y; axis < TP_ZARR_AXES; axis++) {
            int size = image->size.at[axis], side = image->chunk.at[axis];
            int64_t span = (int64_t)image->file.at[axis] << level;
            int64_t start = (file.at[axis] >> level) * span;
            if (start < low[axis] || TP_MIN(start + span, size) > low[axis] + sides[axis] ||
                (side % 2 && size > side))
                return level - 1;
        }
    }
    return image->level_count - 1;
}

/* With a constant `size`, the compiler makes a plain loop of it. */
static inline void pick(uint8_t *to, const uint8_t *from, size_t count, size_t step, size_t size)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * size, from + i * step, size);
}

static void copy_samples(uint8_t *to, const uint8_t *from, size_t count, size_t step, size_t size)
{
    if (step == size)
        memcpy(to, from, count * size);
    else if (size == 1)
        pick(to, from, count, step, 1);
    else if (size == 2)
        pick(to, from, count, step, 2);
    else if (size == 4)
        pick(to, from, count, step, 4);
    else
        pick(to, from, count, step, 8);
}

/* `first` is the first sample of those rows that lies in one chunk, at `sample` of its pixel. */
static bool add_to_chunk(tp_zarr_assembly *assembly, const tp_zarr_rows *rows, tp_zarr_point first,
                         int sample, uint8_t *room, tp_error *error)
{
    const tp_zarr_image *image = assembly->sink->image;
    const tp_region *region = &rows->region;
    tp_zarr_point place;
    size_t row = 0; /* in the chunk, through all its planes */
    for (int axis = 0; axis < TP_ZARR_AXES; axis++) {
        int side = image->chunk.at[axis];
        place.at[axis] = first.at[axis] / side;
        row = axis == TP_ZARR_X ? row : row * (size_t)side + (size_t)(first.at[axis] % side);
    }
    int x = first.at[TP_ZARR_X], y = first.at[TP_ZARR_Y], height = image->chunk.at[TP_ZARR_Y];
    tp_rect rect =
        tp_overlap(region->rect, (tp_rect){x, y, image->chunk.at[TP_ZARR_X], height - y % height});
    int top_level = top_level_of(image, place, rows->part);
    tp_lock(&assembly->monitor);
    chunk *open = find_or_create(assembly, place, top_level, error);
    tp_unlock(&assembly->monitor);
    if (!open)
        return false;

    size_t size = image->sample_bytes, step = size * (size_t)rows->samples;
    size_t stride = row_bytes(image);
    const uint8_t *from = region->pixels + (size_t)(y - region->rect.y) * region->stride +
                          (size_t)(x - region->rect.x) * step + (size_t)sample * size;
    uint8_t *to = open->samples.memory ? open->samples.memory->memory + row * stride : room;
    for (size_t i = 0; i < (size_t)rect.height; i++)
        copy_samples(to + i * stride, from + i * region->stride, (size_t)rect.width, step, size);
    if (!open->samples.memory) {
        tp_store store = tp_spooled_store(&assembly->spool, &open->samples, stride);
        if (!tp_store_write(&store, (tp_rect){0, (int)row, (int)stride, rect.height}, room, error))
            return false;
    }
    count_samples(assembly, open, (int64_t)tp_rect_pixels(rect));
    return true;
}

bool tp_zarr_assembly_add(tp_zarr_assembly *assembly, const tp_zarr_rows *rows, uint8_t *room,
                          tp_error *error)
{
    const tp_zarr_point *sides = &assembly->sink->image->chunk;
    const int *plane = rows->plane.at;
    tp_rect rect = rows->region.rect;
    bool ok = tp_first_error_check(&assembly->error, error);
    for (int y = rect.y; y < rect.y + rect.height;
         y += sides->at[TP_ZARR_Y] - y % sides->at[TP_ZARR_Y]) {
        for (int x = rect.x; x < rect.x + rect.width; x += sides->at[TP_ZARR_X]) {
            for (int sample = 0; ok && sample < rows->samples; sample++) {
                tp_zarr_point first = {{plane[TP_PLANE_T],
                                        plane[TP_PLANE_C] * rows->samples + sample,
                                        plane[TP_PLANE_Z], y, x}};
                ok = add_to_chunk(assembly, rows, first, sample, room, error);
            }
        }
    }
    return ok;
}

/* ---- The whole ---- */

bool tp_zarr_assembly_open(tp_zarr_assembly *assembly, tp_zarr_sink *sink,
                           const tp_container_writer *container, int threads, uint64_t memory,
                           tp_error *error)
{
    assembly->sink = sink;
    assembly->container = container;
    assembly->monitor = TP_MONITOR;
    assembly->for_threads = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    assembly->spool = (tp_spool){sink->image->chunk_bytes, .limit = memory};
    return tp_thread_group_start(&assembly->threads, container->folder.pool, threads, finish_chunks,
                                 assembly, error);
}

bool tp_zarr_assembly_drain(tp_zarr_assembly *assembly, tp_error *error)
{
    tp_lock(&assembly->monitor);
    for (int i = 0; i < TP_COUNT(assembly->open.buckets); i++) {
        for (tp_zarr_entry *entry = assembly->open.buckets[i], *next; entry; entry = next) {
            next = entry->next;
            queue_if_complete(assembly, (chunk *)entry);
        }
    }
    while (assembly->unfinished > 0)
        tp_wait(&assembly->monitor);
    tp_unlock(&assembly->monitor);
    return tp_first_error_check(&assembly->error, error);
}

void tp_zarr_assembly_close(tp_zarr_assembly *assembly)
{
    if (!assembly->sink)
        return;
    tp_lock(&assembly->monitor);
    assembly->is_closed = true;
    pthread_cond_broadcast(&assembly->for_threads);
    tp_unlock(&assembly->monitor);
    tp_thread_group_join(&assembly->threads);
    for (int i = 0; i < TP_COUNT(assembly->open.buckets); i++) {
        for (tp_zarr_entry *entry; (entry = assembly->open.buckets[i]);) {
            assembly->open.buckets[i] = entry->next;
            destroy_chunk(assembly, (chunk *)entry);
        }
    }
    tp_spool_close(&assembly->spool);
    assembly->sink = NULL;
}
