#include "base/store.h"

#include "base/temporary.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

tp_store tp_store_in(const tp_storage *storage, uint64_t offset, const tp_layout *layout)
{
    return (tp_store){.layout = *layout,
                      .stride = tp_row_bytes(layout),
                      .location = storage->location,
                      .pixels = storage->memory ? storage->memory + offset : NULL,
                      .storage = storage,
                      .offset = offset};
}

tp_store tp_store_of(const tp_image *image, tp_location location)
{
    return (tp_store){.layout = image->layout,
                      .stride = image->stride ? image->stride : tp_row_bytes(&image->layout),
                      .location = location,
                      .pixels = image->pixels};
}

bool tp_store_init(tp_store *store, const tp_layout *layout, int strip_rows, int rows,
                   tp_error *error)
{
    *store = (tp_store){.layout = *layout,
                        .stride = tp_row_bytes(layout),
                        .strip_rows = strip_rows,
                        .monitor = TP_MONITOR};
    store->base_strips = store->most_strips = TP_DIV_UP(rows, strip_rows) + 1;
    size_t strips = (size_t)TP_DIV_UP(layout->height, strip_rows);
    store->strips = (void **)tp_alloc(2 * strips, sizeof *store->strips, error);
    store->spares = store->strips ? store->strips + strips : NULL;
    return store->strips != NULL;
}

void tp_store_destroy(tp_store *store)
{
    tp_storage_destroy(&store->slabs);
    free((void *)store->strips);
    *store = (tp_store){0};
}

void tp_store_widen(tp_store *store, int rows)
{
    if (!store->strips)
        return;
    tp_lock(&store->monitor);
    int strips = store->base_strips + TP_DIV_UP(rows, store->strip_rows);
    store->most_strips = TP_MAX(store->most_strips, strips);
    tp_wake_and_unlock(&store->monitor);
}

/* A store that may hold many strips takes them several at a time, to get huge pages. */
static void *new_strip(tp_store *store, tp_error *error)
{
    const size_t line = 64, slab_bytes = 8 * TP_MIB;
    size_t bytes = TP_DIV_UP(store->stride * (size_t)store->strip_rows, line) * line;
    if (store->uncut == 0) {
        int rest = TP_DIV_UP(store->layout.height, store->strip_rows) - store->last;
        int room = store->most_strips - (store->last - store->first);
        int count = (int)TP_CLAMP(slab_bytes / bytes, 1, (size_t)TP_MIN(rest, room));
        tp_storage *slab = tp_storage_create(TP_IN_MEMORY, bytes * (size_t)count, error);
        if (!slab)
            return NULL;
        slab->next = store->slabs;
        store->slabs = slab;
        store->uncut = count;
    }
    return store->slabs->memory + store->slabs->bytes - bytes * (size_t)store->uncut--;
}

/* OpenCL does not let two queues use one buffer at once, so each strip has its own. */
static void *new_device_strip(tp_store *store, tp_error *error)
{
    size_t bytes = store->stride * (size_t)store->strip_rows;
    tp_storage *strip = store->create_strip(store->device, bytes, error);
    if (strip) {
        strip->next = store->slabs;
        store->slabs = strip;
    }
    return strip;
}

static void *take_strip(tp_store *store, tp_error *error)
{
    if (store->spare_count > 0)
        return store->spares[--store->spare_count];
    return store->create_strip ? new_device_strip(store, error) : new_strip(store, error);
}

tp_device_rows tp_store_device_rows(const tp_store *store, int y)
{
    y -= store->y;
    int rows = store->strips ? store->strip_rows : store->layout.height;
    const tp_storage *storage = store->strips ? store->strips[y / rows] : store->storage;
    return (tp_device_rows){storage->buffer, (size_t)(y % rows) * store->stride,
                            TP_MIN(rows - y % rows, store->layout.height - y)};
}

static bool check_running(const tp_store *store, tp_error *error)
{
    if (store->stopped)
        tp_error_set(error, TP_CANCELLED, "cancelled");
    return !store->stopped;
}

bool tp_store_claim(tp_store *store, int end, tp_error *error)
{
    if (!store->strips)
        return true;
    bool ok = true;
    tp_lock(&store->monitor);
    while (ok && !store->stopped && store->last < TP_DIV_UP(end - store->y, store->strip_rows)) {
        if (store->last - store->first >= store->most_strips) {
            tp_wait(&store->monitor);
            continue;
        }
        void *strip = take_strip(store, error);
        ok = strip != NULL;
        if (ok)
            store->strips[store->last++] = strip;
    }
    ok = ok && check_running(store, error);
    tp_unlock(&store->monitor);
    return ok;
}

bool tp_store_await(tp_store *store, int end, tp_error *error)
{
    if (!store->strips)
        return true;
    tp_lock(&store->monitor);
    while (!store->stopped && store->published < end - store->y)
        tp_wait(&store->monitor);
    bool ok = check_running(store, error);
    tp_unlock(&store->monitor);
    return ok;
}

/* Moves one of the two marks down, and recycles the strips that are above both. */
static void advance(tp_store *store, int *mark, int end)
{
    if (!store->strips)
        return;
    tp_lock(&store->monitor);
    if (*mark >= end - store->y) { /* each tile of a row says so, and many threads may be waiting */
        tp_unlock(&store->monitor);
        return;
    }
    *mark = end - store->y;
    int done = TP_MIN(store->published, store->released) / store->strip_rows;
    while (store->first < done)
        store->spares[store->spare_count++] = store->strips[store->first++];
    tp_wake_and_unlock(&store->monitor);
}

void tp_store_publish(tp_store *store, int end)
{
    advance(store, &store->published, end);
}

void tp_store_release(tp_store *store, int end)
{
    advance(store, &store->released, end);
}

void tp_store_stop(tp_store *store)
{
    if (!store->strips)
        return;
    tp_lock(&store->monitor);
    store->stopped = true;
    tp_wake_and_unlock(&store->monitor);
}

static bool copy_rect(const tp_store *store, tp_rect rect, uint8_t *block, bool writes,
                      tp_error *error)
{
    size_t pixel = tp_pixel_bytes(&store->layout), bytes = pixel * (size_t)rect.width;
    int step = !store->strips && bytes == store->stride ? rect.height : 1;
    bytes *= (size_t)step;
    for (int y = rect.y; y < rect.y + rect.height; y += step, block += bytes) {
        if (store->location != TP_IN_FILE) {
            uint8_t *row = tp_store_pixel(store, rect.x, y);
            memcpy(writes ? row : block, writes ? block : row, bytes);
            continue;
        }
        uint64_t at = store->offset + store->stride * (size_t)(y - store->y) +
                      pixel * (size_t)(rect.x - store->x);
        if (!tp_copy_temporary(store->storage->file, at, block, bytes, writes, error))
            return false;
    }
    return true;
}

typedef struct shared_copy {
    const tp_store *store;
    tp_rect rect;
    uint8_t *block;
    bool writes;
    int shares;
    atomic_int claimed;
} shared_copy;

/* Shares are claimed, since a thread may start late or not at all. */
static void copy_shares(void *shared, int number)
{
    (void)number;
    shared_copy *all = shared;
    const int64_t rows = all->rect.height;
    for (int share; (share = all->claimed++) < all->shares;) {
        const int top = (int)(rows * share / all->shares);
        tp_rect own = all->rect;
        own.y += top;
        own.height = (int)(rows * (share + 1) / all->shares) - top;
        size_t before = tp_pixel_bytes(&all->store->layout) * (size_t)own.width * (size_t)top;
        copy_rect(all->store, own, all->block + before, all->writes, NULL);
    }
}

static bool copy(const tp_store *store, tp_rect rect, uint8_t *block, bool writes, tp_error *error)
{
    const size_t bytes_a_thread = 512 * TP_KIB; /* which outweigh waking it */
    size_t shares = tp_rect_pixels(rect) * tp_pixel_bytes(&store->layout) / bytes_a_thread;
    int threads = (int)TP_MIN(shares, (size_t)TP_MIN(store->copy_threads, rect.height));
    if (threads <= 1)
        return copy_rect(store, rect, block, writes, error);
    tp_run_parallel(store->pool, threads, copy_shares,
                    &(shared_copy){store, rect, block, writes, threads, 0});
    return true;
}

bool tp_store_read(const tp_store *store, tp_rect rect, uint8_t *block, tp_error *error)
{
    return copy(store, rect, block, false, error);
}

bool tp_store_write(const tp_store *store, tp_rect rect, const uint8_t *block, tp_error *error)
{
    return copy(store, rect, (uint8_t *)block, true, error);
}
