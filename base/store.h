/* A row window: the few rows of an image that are between a producer and a consumer.
 *
 * Rows live in bands, each one stretch of memory that is used again once its rows are released. The
 * producer claims rows, fills them and publishes them; the consumer awaits rows, reads them and
 * releases them. All four take the row that the range ends before, and go from top to bottom. A
 * full window blocks the producer, which bounds memory whatever the image's height. */
#ifndef TP_BASE_STORE_H
#define TP_BASE_STORE_H

#include "base/layout.h"
#include "base/threads.h"

typedef struct tp_store {
    tp_layout layout;
    size_t stride;
    int strip_rows;
    bool borrowed; /* one band, which is the caller's whole image */
    bool pinned;
    bool spooled; /* it has no bands: the whole image is in `spool`, from `offset` */
    int spool;
    uint64_t offset;

    tp_monitor monitor;
    uint8_t **bands;
    void *spare;    /* freed bands, each holding a pointer to the next */
    void *slabs;    /* that bands are cut from, each starting with a pointer to the next */
    uint8_t *uncut; /* of the latest slab */
    int uncut_bands;
    int first, last; /* the bands from `first` to before `last` have memory */
    int most_bands;
    int published, released;
    bool stopped;
} tp_store;

/* Holds `rows` rows at once, wherever they start. On failure the window can still be destroyed. */
bool tp_store_init(tp_store *window, const tp_layout *layout, int strip_rows, int rows,
                   tp_error *error);

/* A window on a whole image in memory. It never blocks. */
bool tp_store_borrow(tp_store *window, const tp_image *image, bool pinned, tp_error *error);

/* A window on a whole image in a file, which serves only tp_store_get. It never blocks. */
tp_store tp_spooled_window(const tp_layout *layout, int spool, uint64_t offset);

/* Accepts a zeroed window. */
void tp_store_destroy(tp_store *window);

/* Makes room for `more` rows beyond those asked for so far. */
void tp_store_widen(tp_store *window, int more);

/* Both fail with TP_CANCELLED once the window is stopped. */
bool tp_store_claim(tp_store *window, int end, tp_error *error);
bool tp_store_await(tp_store *window, int end, tp_error *error);

void tp_store_publish(tp_store *window, int end);

/* Rows may be released before they arrive, to skip them. */
void tp_store_release(tp_store *window, int end);

/* Wakes both sides for good, when one of them has failed. Accepts a zeroed window. */
void tp_store_stop(tp_store *window);

static inline uint8_t *tp_store_row(const tp_store *window, int y)
{
    return window->bands[y / window->strip_rows] +
           (size_t)(y % window->strip_rows) * window->stride;
}

/* Copy between a rectangle of the window and a block whose rows touch. */
bool tp_store_get(const tp_store *window, tp_rect rect, uint8_t *block, tp_error *error);
void tp_store_put(tp_store *window, tp_rect rect, const uint8_t *block);

#endif
