#include "viewer/images/pixel_buffer.h"

#include "base/host.h"

#include <stdlib.h>

/* An overview has more pixels than a screen, as the window averages several for each of its own. */
enum {
    LEAST_OVERVIEW_PIXELS = 1 << 20,
    MOST_OVERVIEW_PIXELS = 1 << 24
};

void view_preallocate(view_preallocation *preallocated)
{
    for (int i = 0; i < TP_COUNT(preallocated->pixels) && preallocated->bytes; i++)
        preallocated->pixels[i] = tp_alloc_touched(preallocated->bytes, NULL);
}

void view_preallocation_free(view_preallocation *preallocated)
{
    for (int i = 0; i < TP_COUNT(preallocated->pixels); i++)
        free(atomic_exchange(&preallocated->pixels[i], NULL));
}

static void *take_pages(view_preallocation *preallocated, size_t bytes, tp_error *error)
{
    void *pixels = NULL;
    for (int i = 0; preallocated && i < TP_COUNT(preallocated->pixels) &&
                    bytes == preallocated->bytes && !pixels;
         i++)
        pixels = atomic_exchange(&preallocated->pixels[i], NULL);
    return pixels ? pixels : tp_alloc_pages(bytes, error);
}

view_pixel_buffer *view_buffer_create(const tp_layout *frame, tp_rect rect, int step,
                                      view_preallocation *preallocated, tp_error *error)
{
    view_pixel_buffer *buffer = tp_alloc(1, sizeof *buffer, error);
    if (!buffer)
        return NULL;
    tp_layout kept = *frame;
    kept.width = TP_DIV_UP(rect.width, step);
    kept.height = TP_DIV_UP(rect.height, step);
    /* In an overview the pixel just before a filled part may be read, so all start black. */
    size_t bytes = tp_image_bytes(&kept);
    void *pixels = step > 1 ? tp_alloc(bytes, 1, error) : take_pages(preallocated, bytes, error);
    *buffer = (view_pixel_buffer){
        .references = 1,
        .created_at = tp_now(),
        .frame = *frame,
        .rect = rect,
        .step = step,
        .image = {kept, pixels, tp_row_bytes(&kept)},
    };
    if (buffer->image.pixels)
        return buffer;
    free(buffer);
    return NULL;
}

view_pixel_buffer *view_buffer_retain(view_pixel_buffer *buffer)
{
    if (buffer)
        buffer->references++;
    return buffer;
}

void view_buffer_release(view_pixel_buffer *buffer)
{
    if (!buffer || --buffer->references > 0)
        return;
    view_colours_release(buffer->colours);
    free(buffer->stored.pixels);
    free(buffer->image.pixels);
    free(buffer);
}

int view_step_for(const tp_layout *frame, uint64_t budget)
{
    uint64_t most = TP_MAX(budget / tp_pixel_bytes(frame), LEAST_OVERVIEW_PIXELS);
    int step = 1;
    while ((uint64_t)TP_DIV_UP(frame->width, step) * TP_DIV_UP(frame->height, step) > most) {
        most = TP_MIN(most, MOST_OVERVIEW_PIXELS);
        step++;
    }
    return step;
}

void view_buffer_store(view_pixel_buffer *buffer, const tp_image *tile, tp_rect place, int factor)
{
    const tp_rect own = {buffer->rect.x / factor, buffer->rect.y / factor,
                         TP_DIV_UP(buffer->rect.width, factor),
                         TP_DIV_UP(buffer->rect.height, factor)};
    tp_rect part = tp_overlap(place, own);
    if (!part.width)
        return;
    int step = buffer->step / factor, x = part.x - own.x, y = part.y - own.y;
    int first = TP_DIV_UP(x, step), count = TP_DIV_UP(x + part.width, step) - first;
    size_t size = tp_pixel_bytes(&buffer->frame);
    for (int row = TP_DIV_UP(y, step); row * step < y + part.height; row++) {
        uint8_t *to = (uint8_t *)buffer->image.pixels + row * buffer->image.stride + first * size;
        const uint8_t *from = (const uint8_t *)tile->pixels +
                              (own.y + row * step - place.y) * tile->stride +
                              (own.x + first * step - place.x) * size;
        if (step == 1)
            memcpy(to, from, count * size);
        for (size_t i = 0; step > 1 && i < (size_t)count; i++)
            memcpy(to + i * size, from + i * step * size, size);
    }
}

bool view_buffer_store_yuv(view_pixel_buffer *buffer, const tp_yuv *yuv, int y,
                           const tp_image *rows, tp_error *error)
{
    tp_image *stored = &buffer->stored;
    if (!stored->pixels) {
        const tp_layout layout = tp_yuv_storage(yuv);
        *stored = (tp_image){layout, tp_alloc_pages(tp_image_bytes(&layout), error),
                             tp_row_bytes(&layout)};
        if (!stored->pixels)
            return false;
        buffer->yuv = *yuv;
    }
    for (size_t row = 0; row < (size_t)rows->layout.height; row++)
        memcpy((uint8_t *)stored->pixels + (y + row) * stored->stride,
               (const uint8_t *)rows->pixels + row * rows->stride, stored->stride);
    return true;
}

static tp_rect bounds(tp_rect a, tp_rect b)
{
    int x = TP_MIN(a.x, b.x), y = TP_MIN(a.y, b.y);
    return (tp_rect){x, y, TP_MAX(a.x + a.width, b.x + b.width) - x,
                     TP_MAX(a.y + a.height, b.y + b.height) - y};
}

static bool make_a_rectangle(tp_rect a, tp_rect b)
{
    return tp_rect_pixels(bounds(a, b)) + tp_rect_pixels(tp_overlap(a, b)) ==
           tp_rect_pixels(a) + tp_rect_pixels(b);
}

void view_coverage_add(view_coverage *coverage, tp_rect rect)
{
    if (!rect.width)
        return;
    coverage->loose += coverage->loose > 0;
    if (view_coverage_contains(coverage, rect))
        return;
    while (coverage->count > 0) {
        bool joins = make_a_rectangle(coverage->rects[coverage->count - 1], rect);
        if (!joins && coverage->count < TP_COUNT(coverage->rects))
            break;
        coverage->loose += !joins;
        rect = bounds(coverage->rects[--coverage->count], rect);
    }
    coverage->rects[coverage->count++] = rect;
}

bool view_coverage_contains(const view_coverage *coverage, tp_rect rect)
{
    for (int i = 0; i < coverage->count; i++) {
        if (view_contains(coverage->rects[i], rect))
            return true;
    }
    return false;
}

const uint8_t *view_buffer_pixel(const view_pixel_buffer *buffer, int x, int y)
{
    return (const uint8_t *)buffer->image.pixels +
           (y - buffer->rect.y) / buffer->step * buffer->image.stride +
           (x - buffer->rect.x) / buffer->step * tp_pixel_bytes(&buffer->frame);
}

void view_buffer_inherit_colours(view_pixel_buffer *result, const view_pixel_buffer *input)
{
    if (tp_is_grey(&result->frame) || !tp_is_grey(&input->frame))
        result->colours = view_colours_retain(input->colours);
}
