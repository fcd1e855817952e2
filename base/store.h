/* A store: the pixels of an image, or of one region of it, while they are at rest.
 *
 * A whole store has all its rows at once, at any location. It only refers to its storage, so it may
 * be copied, and it never makes anyone wait: its users must take turns by other means.
 *
 * A streaming store has just the rows that are between a producer and a consumer, in strips of
 * plain memory, or of a device's, that it uses again. The producer claims rows, fills them and
 * publishes them; the consumer awaits rows, reads them and releases them. All four calls take the
 * row that the range ends before, and go from top to bottom. A full store makes the producer wait,
 * which bounds memory whatever the image's height. The same calls do nothing on a whole store.
 *
 * All coordinates are the image's. */
#ifndef TP_BASE_STORE_H
#define TP_BASE_STORE_H

#include "base/layout.h"
#include "base/storage.h"
#include "base/threads.h"

/* Zero is no store. */
typedef struct tp_store {
    tp_layout layout; /* with the size of the region */
    int x, y;         /* where the region starts in the image */
    size_t stride;
    tp_location location;

    /* Of a whole store. */
    uint8_t *pixels;           /* in plain or pinned memory */
    const tp_storage *storage; /* in a file or on a device */
    uint64_t offset;           /* in a file */
    tp_thread_pool *pool;      /* in memory: if set, a large copy is shared */
    int copy_threads;          /* among up to so many of its threads */

    /* Of a streaming store; all but the first two are under the monitor. */
    int strip_rows;
    void **strips; /* from `first` to before `last`: each one's memory, or its tp_storage */
    tp_monitor monitor;
    int first, last;
    int base_strips, most_strips; /* that may have memory at once, before and after widening */
    int published, released;      /* rows, counted from the region's top */
    bool stopped;
    void **spares; /* released strips, with room for all */
    int spare_count;
    tp_storage *slabs; /* that strips are cut from, the latest first */
    int uncut;         /* strips that are left in the latest slab */

    /* Set these and the location after tp_store_init, to put the strips on a device. */
    tp_storage *(*create_strip)(void *device, size_t bytes, tp_error *error);
    void *device;
} tp_store;

/* A whole store, `offset` bytes into the storage. */
tp_store tp_store_in(const tp_storage *storage, uint64_t offset, const tp_layout *layout);

/* A whole store in the caller's own memory, which is plain or pinned. */
tp_store tp_store_of(const tp_image *image, tp_location location);

/* A streaming store that holds `rows` rows at once, wherever they start. Destroy it even if this
 * fails. */
bool tp_store_init(tp_store *store, const tp_layout *layout, int strip_rows, int rows,
                   tp_error *error);
void tp_store_destroy(tp_store *store);

static inline bool tp_store_exists(const tp_store *store)
{
    return store->layout.width > 0;
}

static inline tp_rect tp_store_rect(const tp_store *store)
{
    return (tp_rect){store->x, store->y, store->layout.width, store->layout.height};
}

/* Lets a streaming store hold `rows` rows beyond those that it was made for. */
void tp_store_widen(tp_store *store, int rows);

/* Both fail with TP_CANCELLED once the store is stopped. */
bool tp_store_claim(tp_store *store, int end, tp_error *error);
bool tp_store_await(tp_store *store, int end, tp_error *error);

void tp_store_publish(tp_store *store, int end);

/* Rows may be released before they arrive, to skip them. */
void tp_store_release(tp_store *store, int end);

/* Wakes both sides for good, when one of them has failed. */
void tp_store_stop(tp_store *store);

/* Of a store in memory: the region's first pixel in row `y`. The rows of one strip touch. */
static inline uint8_t *tp_store_row(const tp_store *store, int y)
{
    y -= store->y;
    if (!store->strips)
        return store->pixels + (size_t)y * store->stride;
    return (uint8_t *)store->strips[y / store->strip_rows] +
           (size_t)(y % store->strip_rows) * store->stride;
}

/* Of a store on a device: the rows from `y` on that lie in one buffer. */
typedef struct tp_device_rows {
    void *buffer;
    size_t offset;
    int count;
} tp_device_rows;

tp_device_rows tp_store_device_rows(const tp_store *store, int y);

static inline uint8_t *tp_store_pixel(const tp_store *store, int x, int y)
{
    return tp_store_row(store, y) + tp_pixel_bytes(&store->layout) * (size_t)(x - store->x);
}

/* Copy between a rectangle of a store on the host and a block whose rows touch. */
bool tp_store_read(const tp_store *store, tp_rect rect, uint8_t *block, tp_error *error);
bool tp_store_write(const tp_store *store, tp_rect rect, const uint8_t *block, tp_error *error);

#endif
