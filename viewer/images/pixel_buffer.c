#include "viewer/images/pixel_buffer.h"

#include "base/host.h"

#include <stdlib.h>

/* An overview has more pixels than a screen, as the window averages several for each of its own. */
enum {
    LEAST_OVERVIEW_PIXELS = 1 << 20,
    MOST_OVERVIEW_PIXELS = 1 << 24
};

void view_stock_fill(view_stock *stock)
{
    for (int i = 0; i < TP_COUNT(stock->pixels) && stock->bytes; i++)
        stock->pixels[i] = tp_alloc_touched(stock->bytes, NULL);
}

void view_stock_empty(view_stock *stock)
{
    for (int i = 0; i < TP_COUNT(stock->pixels); i++)
        free(atomic_exchange(&stock->pixels[i], NULL));
}

static void *take_pages(view_stock *stock, size_t bytes, tp_error *error)
{
    void *pixels = NULL;
    for (int i = 0; stock && i < TP_COUNT(stock->pixels) && bytes == stock->bytes && !pixels; i++)
        pixels = atomic_exchange(&stock->pixels[i], NULL);
    return pixels ? pixels : tp_alloc_pages(bytes, error);
}

view_sheet *view_sheet_create(const tp_layout *frame, tp_rect rect, int step, view_stock *stock,
                              tp_error *error)
{
    view_sheet *sheet = tp_alloc(1, sizeof *sheet, error);
    if (!sheet)
        return NULL;
    tp_layout kept = *frame;
    kept.width = TP_DIV_UP(rect.width, step);
    kept.height = TP_DIV_UP(rect.height, step);
    /* Of an overview, the pixel just before a covered part may be read, so it starts black. */
    size_t bytes = tp_image_bytes(&kept);
    void *pixels = step > 1 ? tp_alloc(bytes, 1, error) : take_pages(stock, bytes, error);
    *sheet = (view_sheet){
        .users = 1,
        .born = tp_now(),
        .frame = *frame,
        .rect = rect,
        .step = step,
        .image = {kept, pixels, tp_row_bytes(&kept)},
    };
    if (sheet->image.pixels)
        return sheet;
    free(sheet);
    return NULL;
}

view_sheet *view_sheet_retain(view_sheet *sheet)
{
    if (sheet)
        sheet->users++;
    return sheet;
}

void view_sheet_release(view_sheet *sheet)
{
    if (!sheet || --sheet->users > 0)
        return;
    free(sheet->image.pixels);
    free(sheet);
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

tp_rect view_overlap(tp_rect a, tp_rect b)
{
    int x = TP_MAX(a.x, b.x), right = TP_MIN(a.x + a.width, b.x + b.width);
    int y = TP_MAX(a.y, b.y), bottom = TP_MIN(a.y + a.height, b.y + b.height);
    return right > x && bottom > y ? (tp_rect){x, y, right - x, bottom - y} : (tp_rect){0};
}

void view_sheet_store(view_sheet *sheet, const tp_image *tile, tp_rect place)
{
    tp_rect part = view_overlap(place, sheet->rect);
    if (!part.width)
        return;
    int step = sheet->step, x = part.x - sheet->rect.x, y = part.y - sheet->rect.y;
    int first = TP_DIV_UP(x, step), count = TP_DIV_UP(x + part.width, step) - first;
    size_t size = tp_pixel_bytes(&sheet->frame);
    for (int row = TP_DIV_UP(y, step); row * step < y + part.height; row++) {
        uint8_t *to = (uint8_t *)sheet->image.pixels + row * sheet->image.stride + first * size;
        const uint8_t *from = (const uint8_t *)tile->pixels +
                              (sheet->rect.y + row * step - place.y) * tile->stride +
                              (sheet->rect.x + first * step - place.x) * size;
        if (step == 1)
            memcpy(to, from, count * size);
        for (size_t i = 0; step > 1 && i < (size_t)count; i++)
            memcpy(to + i * size, from + i * step * size, size);
    }
}

static tp_rect bounds(tp_rect a, tp_rect b)
{
    int x = TP_MIN(a.x, b.x), y = TP_MIN(a.y, b.y);
    return (tp_rect){x, y, TP_MAX(a.x + a.width, b.x + b.width) - x,
                     TP_MAX(a.y + a.height, b.y + b.height) - y};
}

static bool make_a_rectangle(tp_rect a, tp_rect b)
{
    return tp_rect_pixels(bounds(a, b)) + tp_rect_pixels(view_overlap(a, b)) ==
           tp_rect_pixels(a) + tp_rect_pixels(b);
}

void view_cover_add(view_cover *cover, tp_rect rect)
{
    if (!rect.width)
        return;
    while (cover->count == TP_COUNT(cover->rects) ||
           (cover->count > 0 && make_a_rectangle(cover->rects[cover->count - 1], rect)))
        rect = bounds(cover->rects[--cover->count], rect);
    cover->rects[cover->count++] = rect;
}

bool view_cover_holds(const view_cover *cover, tp_rect rect)
{
    for (int i = 0; i < cover->count; i++) {
        if (view_holds(cover->rects[i], rect))
            return true;
    }
    return false;
}

const uint8_t *view_sheet_pixel(const view_sheet *sheet, int x, int y)
{
    return (const uint8_t *)sheet->image.pixels +
           (y - sheet->rect.y) / sheet->step * sheet->image.stride +
           (x - sheet->rect.x) / sheet->step * tp_pixel_bytes(&sheet->frame);
}
