/* A row window: the few rows of an image that are between a producer and a consumer.
 *
 * Rows live in bands, each one stretch of memory that is used again once its rows are released. The
 * producer claims rows, fills them and publishes them; the consumer awaits rows, reads them and
 * releases them. All four take the row that the range ends before, and go from top to bottom. A
 * full window blocks the producer, which bounds memory whatever the image's height. */
#ifndef TP_BASE_WINDOW_H
#define TP_BASE_WINDOW_H

#include "base/layout.h"
#include "base/threads.h"

typedef struct tp_window {
    tp_layout layout;
    size_t stride;
    int band_rows;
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
} tp_window;

/* Holds `rows` rows at once, wherever they start. On failure the window can still be destroyed. */
bool tp_window_init(tp_window *window, const tp_layout *layout, int band_rows, int rows,
                    tp_error *error);

/* A window on a whole image in memory. It never blocks. */
bool tp_window_borrow(tp_window *window, const tp_image *image, bool pinned, tp_error *error);

/* A window on a whole image in a file, which serves only tp_window_get. It never blocks. */
tp_window tp_spooled_window(const tp_layout *layout, int spool, uint64_t offset);

/* Accepts a zeroed window. */
void tp_window_destroy(tp_window *window);

/* Makes room for `more` rows beyond those asked for so far. */
void tp_window_widen(tp_window *window, int more);

/* Both fail with TP_CANCELLED once the window is stopped. */
bool tp_window_claim(tp_window *window, int end, tp_error *error);
bool tp_window_await(tp_window *window, int end, tp_error *error);

void tp_window_publish(tp_window *window, int end);

/* Rows may be released before they arrive, to skip them. */
void tp_window_release(tp_window *window, int end);

/* Wakes both sides for good, when one of them has failed. Accepts a zeroed window. */
void tp_window_stop(tp_window *window);

static inline uint8_t *tp_window_row(const tp_window *window, int y)
{
    return window->bands[y / window->band_rows] + (size_t)(y % window->band_rows) * window->stride;
}

/* Copy between a rectangle of the window and a block whose rows touch. */
bool tp_window_get(const tp_window *window, tp_rect rect, uint8_t *block, tp_error *error);
void tp_window_put(tp_window *window, tp_rect rect, const uint8_t *block);

#endif
