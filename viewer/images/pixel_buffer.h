/* A pixel buffer: a rectangle of a frame that the window keeps, in the frame's own samples. */
#ifndef TP_VIEWER_IMAGES_PIXEL_BUFFER_H
#define TP_VIEWER_IMAGES_PIXEL_BUFFER_H

#include "base/yuv.h"
#include "viewer/images/colours.h"

#include <stdatomic.h>

/* The part of a buffer that is filled. Tiles come in reading order, so they join into few rects.
 * Those of an input that is turned obliquely do not, and the rects then take in the gaps too. */
typedef struct view_coverage {
    tp_rect rects[6];
    int count;
    unsigned loose; /* 0 while the rects have no gaps; from then on it counts the additions */
} view_coverage;

/* Samples are written first and added to `coverage` afterwards, so a reader that copies `coverage`
 * under the preview state's lock may read them without it. A halo is rewritten, but unchanged. */
typedef struct view_pixel_buffer {
    atomic_int references;
    double created_at; /* tells it from an earlier buffer at the same address */
    tp_layout frame;
    tp_rect rect;
    int step;       /* it holds one pixel in so many, each way; above 1 it is an overview */
    tp_image image; /* of those pixels */
    view_coverage coverage;
    view_colours *_Atomic colours; /* set at most once */

    /* Of an input that is YUV and may be held: the frame as it is stored, which is what the stages
     * start from. Otherwise `yuv` is zero. */
    tp_yuv yuv;
    tp_image stored;
} view_pixel_buffer;

/* Which of a pixel's samples are shown, from 0: one as grey, or two or three as red, green and
 * blue. Zero shows the image as it is. */
typedef struct view_picks {
    int count, samples[3];
} view_picks;

/* Those picks, or zero if the layout lacks one of them. */
static inline view_picks view_picks_for(view_picks picks, const tp_layout *layout)
{
    for (int i = 0; i < picks.count; i++) {
        if (picks.samples[i] >= layout->channels + layout->bands)
            return (view_picks){0};
    }
    return picks;
}

/* Likewise, with the layout's colour channels in place of zero. */
static inline view_picks view_samples_shown(view_picks picks, const tp_layout *layout)
{
    picks = view_picks_for(picks, layout);
    return picks.count ? picks : (view_picks){tp_is_grey(layout) ? 1 : 3, {0, 1, 2}};
}

/* Memory for a job's first two buffers. The main thread faults it in while OpenCL starts. */
typedef struct view_preallocation {
    size_t bytes; /* of each; set before any other thread looks */
    void *_Atomic pixels[2];
} view_preallocation;

void view_preallocate(view_preallocation *preallocated);
void view_preallocation_free(view_preallocation *preallocated);

/* Returns a buffer with one reference. `preallocated` may be NULL. */
view_pixel_buffer *view_buffer_create(const tp_layout *frame, tp_rect rect, int step,
                                      view_preallocation *preallocated, tp_error *error);

/* Both accept NULL. */
view_pixel_buffer *view_buffer_retain(view_pixel_buffer *buffer);
void view_buffer_release(view_pixel_buffer *buffer);

/* Shows a result through its input's profile, unless that is a grey one and the result has colours.
 */
void view_buffer_inherit_colours(view_pixel_buffer *result, const view_pixel_buffer *input);

/* 1 if a frame fits in `budget` bytes, else the step of its overview. */
int view_step_for(const tp_layout *frame, uint64_t budget);

/* Copies the pixels that the buffer holds out of `tile`, which lies at `place` in a copy of the
 * frame that is smaller by `factor`. That divides the buffer's step and its corner. */
void view_buffer_store(view_pixel_buffer *buffer, const tp_image *tile, tp_rect place, int factor);

/* Copies rows of the frame as it is stored, from row `y` on. */
bool view_buffer_store_yuv(view_pixel_buffer *buffer, const tp_yuv *yuv, int y,
                           const tp_image *rows, tp_error *error);

void view_coverage_add(view_coverage *coverage, tp_rect rect);
bool view_coverage_contains(const view_coverage *coverage, tp_rect rect);

/* True only if every pixel of the rectangle is known to be there. */
static inline bool view_coverage_fills(const view_coverage *coverage, tp_rect rect)
{
    return !coverage->loose && view_coverage_contains(coverage, rect);
}

/* The kept pixel at or before (x, y), which must lie in `rect`. */
const uint8_t *view_buffer_pixel(const view_pixel_buffer *buffer, int x, int y);

static inline bool view_contains(tp_rect outer, tp_rect inner)
{
    return inner.x >= outer.x && inner.x + inner.width <= outer.x + outer.width &&
           inner.y >= outer.y && inner.y + inner.height <= outer.y + outer.height;
}

#endif
