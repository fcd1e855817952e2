#include "base/store.h"

#include "base/host.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool tp_store_init(tp_store *window, const tp_layout *layout, int strip_rows, int rows,
                   tp_error *error)
{
    *window = (tp_store){
        .layout = *layout,
        .stride = tp_row_bytes(layout),
        .strip_rows = strip_rows,
        .monitor = TP_MONITOR,
        .most_bands = TP_DIV_UP(rows, strip_rows) + 1,
    };
    window->bands = tp_alloc(TP_DIV_UP(layout->height, strip_rows), sizeof *window->bands, error);
    return window->bands != NULL;
}

bool tp_store_borrow(tp_store *window, const tp_image *image, bool pinned, tp_error *error)
{
    int height = image->layout.height;
    if (!tp_store_init(window, &image->layout, height, height, error))
        return false;
    if (image->stride)
        window->stride = image->stride;
    window->borrowed = true;
    window->pinned = pinned;
    window->bands[window->last++] = image->pixels;
    window->published = height;
    return true;
}

tp_store tp_spooled_window(const tp_layout *layout, int spool, uint64_t offset)
{
    return (tp_store){
        .layout = *layout,
        .stride = tp_row_bytes(layout),
        .strip_rows = layout->height,
        .borrowed = true,
        .spooled = true,
        .spool = spool,
        .offset = offset,
        .monitor = TP_MONITOR,
        .published = layout->height,
    };
}

static void *pop(void **list)
{
    void *first = *list;
    *list = *(void **)first;
    return first;
}

/* A window that may hold many bands takes them several at a time, to get huge pages. */
static void *new_band(tp_store *window, tp_error *error)
{
    const size_t line = 64, slab_bytes = 8 * TP_MIB;
    size_t bytes = TP_DIV_UP(window->stride * (size_t)window->strip_rows, line) * line;
    if (window->uncut_bands == 0) {
        int rest = TP_DIV_UP(window->layout.height, window->strip_rows) - window->last;
        int room = window->most_bands - (window->last - window->first);
        int count = (int)TP_CLAMP(slab_bytes / bytes, 1, (size_t)TP_MIN(rest, room));
        uint8_t *slab = tp_alloc_pages(line + bytes * (size_t)count, error);
        if (!slab)
            return NULL;
        *(void **)slab = window->slabs;
        window->slabs = slab;
        window->uncut = slab + line;
        window->uncut_bands = count;
    }
    window->uncut_bands--;
    window->uncut += bytes;
    return window->uncut - bytes;
}

void tp_store_destroy(tp_store *window)
{
    while (window->slabs)
        free(pop(&window->slabs));
    free(window->bands);
    *window = (tp_store){0};
}

void tp_store_widen(tp_store *window, int more)
{
    tp_lock(&window->monitor);
    window->most_bands += TP_DIV_UP(more, window->strip_rows);
    tp_wake_and_unlock(&window->monitor);
}

static bool stopped(tp_error *error)
{
    tp_error_set(error, TP_CANCELLED, "cancelled");
    return false;
}

bool tp_store_claim(tp_store *window, int end, tp_error *error)
{
    bool ok = true;
    tp_lock(&window->monitor);
    while (ok && !window->stopped && window->last < TP_DIV_UP(end, window->strip_rows)) {
        if (window->last - window->first >= window->most_bands) {
            tp_wait(&window->monitor);
            continue;
        }
        void *band = window->spare ? pop(&window->spare) : new_band(window, error);
        ok = band != NULL;
        if (ok)
            window->bands[window->last++] = band;
    }
    ok = ok && (!window->stopped || stopped(error));
    tp_unlock(&window->monitor);
    return ok;
}

bool tp_store_await(tp_store *window, int end, tp_error *error)
{
    tp_lock(&window->monitor);
    while (!window->stopped && window->published < end)
        tp_wait(&window->monitor);
    bool ok = !window->stopped || stopped(error);
    tp_unlock(&window->monitor);
    return ok;
}

/* Moves one of the two marks down, and recycles the bands that are above both. */
static void advance(tp_store *window, int *mark, int end)
{
    tp_lock(&window->monitor);
    *mark = TP_MAX(*mark, end);
    int done = TP_MIN(window->published, window->released) / window->strip_rows;
    while (window->first < done && !window->borrowed) {
        void *band = window->bands[window->first++];
        *(void **)band = window->spare;
        window->spare = band;
    }
    tp_wake_and_unlock(&window->monitor);
}

void tp_store_publish(tp_store *window, int end)
{
    advance(window, &window->published, end);
}

void tp_store_release(tp_store *window, int end)
{
    advance(window, &window->released, end);
}

void tp_store_stop(tp_store *window)
{
    if (!window->bands)
        return;
    tp_lock(&window->monitor);
    window->stopped = true;
    tp_wake_and_unlock(&window->monitor);
}

static bool read_spool(int spool, uint64_t offset, uint8_t *to, size_t bytes, tp_error *error)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = pread(spool, to + done, bytes - done, (off_t)(offset + done));
        if (got <= 0 && (got == 0 || errno != EINTR))
            return tp_fail(error, "cannot read a temporary file: %s", strerror(got ? errno : EIO));
        done += (size_t)TP_MAX(got, 0);
    }
    return true;
}

bool tp_store_get(const tp_store *window, tp_rect rect, uint8_t *block, tp_error *error)
{
    size_t pixel = tp_pixel_bytes(&window->layout), bytes = pixel * (size_t)rect.width;
    size_t left = pixel * (size_t)rect.x;
    int step = window->borrowed && bytes == window->stride ? rect.height : 1;
    bytes *= (size_t)step;
    for (int y = rect.y; y < rect.y + rect.height; y += step, block += bytes) {
        if (!window->spooled)
            memcpy(block, tp_store_row(window, y) + left, bytes);
        else if (!read_spool(window->spool, window->offset + window->stride * (size_t)y + left,
                             block, bytes, error))
            return false;
    }
    return true;
}

void tp_store_put(tp_store *window, tp_rect rect, const uint8_t *block)
{
    size_t pixel = tp_pixel_bytes(&window->layout), bytes = pixel * (size_t)rect.width;
    int step = window->borrowed && bytes == window->stride ? rect.height : 1;
    bytes *= (size_t)step;
    for (int y = rect.y; y < rect.y + rect.height; y += step, block += bytes)
        memcpy(tp_store_row(window, y) + pixel * (size_t)rect.x, block, bytes);
}
