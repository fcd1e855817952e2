/* Pixels that the window keeps: a rectangle of a frame, in the frame's own samples. */
#ifndef TP_VIEWER_IMAGES_PIXEL_BUFFER_H
#define TP_VIEWER_IMAGES_PIXEL_BUFFER_H

#include "base/layout.h"

#include <stdatomic.h>

/* What has arrived. Tiles come in reading order, so they join into very few rectangles. */
typedef struct view_cover {
    tp_rect rects[6];
    int count;
} view_cover;

/* Samples are written first and covered afterwards, so a reader that has copied `cover` under the
 * studio's lock needs no lock for the samples. Only a halo is written again, and unchanged. */
typedef struct view_sheet {
    atomic_int users;
    double born; /* tells it from an earlier one at the same address */
    tp_layout frame;
    tp_rect rect;
    int step;       /* it holds one pixel in so many, each way */
    tp_image image; /* of those pixels */
    view_cover cover;
} view_sheet;

/* Memory for a job's first two sheets, which the window's thread gets while the job starts. */
typedef struct view_stock {
    size_t bytes; /* of each; set before any other thread looks */
    void *_Atomic pixels[2];
} view_stock;

void view_stock_fill(view_stock *stock);
void view_stock_empty(view_stock *stock);

/* `stock` may be NULL. */
view_sheet *view_sheet_create(const tp_layout *frame, tp_rect rect, int step, view_stock *stock,
                              tp_error *error);

/* Both accept NULL. */
view_sheet *view_sheet_retain(view_sheet *sheet);
void view_sheet_release(view_sheet *sheet);

/* 1 if a frame fits in `budget` bytes, else the step of its overview. */
int view_step_for(const tp_layout *frame, uint64_t budget);

/* Keeps its share of `tile`, which lies at `place` in the frame. */
void view_sheet_store(view_sheet *sheet, const tp_image *tile, tp_rect place);

void view_cover_add(view_cover *cover, tp_rect rect);
bool view_cover_holds(const view_cover *cover, tp_rect rect);

/* The kept pixel at or before (x, y), which must lie in `rect`. */
const uint8_t *view_sheet_pixel(const view_sheet *sheet, int x, int y);

/* Its sides are 0 if they do not meet. */
tp_rect view_overlap(tp_rect a, tp_rect b);

static inline bool view_holds(tp_rect outer, tp_rect inner)
{
    return inner.x >= outer.x && inner.x + inner.width <= outer.x + outer.width &&
           inner.y >= outer.y && inner.y + inner.height <= outer.y + outer.height;
}

#endif
