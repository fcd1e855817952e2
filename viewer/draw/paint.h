/* Converts a pixel buffer's samples to the screen's colours, at any zoom. */
#ifndef TP_VIEWER_DRAW_PAINT_H
#define TP_VIEWER_DRAW_PAINT_H

#include "viewer/images/image_cache.h"

enum {
    VIEW_CELL = 128, /* the most pixels a side that are painted at once */
    VIEW_MAX_TAPS = 4
};

/* The stored values that show as black and as white. If both are 0, the depth's range is used. */
typedef struct view_tone {
    float black, white;
    bool linear; /* floats are linear light */
    view_picks picks;
} view_tone;

/* The tone that spreads a composite's values from black to white, less 0.2% at each end. */
view_tone view_stretch(const view_composite *composite, view_picks picks, bool has_nodata);

typedef struct view_sampler {
    const view_pixel_buffer *buffer;
    tp_rect bounds;    /* the only part of the frame to read */
    tp_geometry place; /* where the zoomed picture lies in the frame */
    int most_taps;     /* samples that are averaged along each axis, for one pixel */
    view_tone tone;
} view_sampler;

int view_taps(const view_sampler *sampler);

/* True if the picture's rows cross the frame's rows and columns. */
static inline bool view_is_oblique(const view_sampler *sampler)
{
    const tp_geometry *place = &sampler->place;
    return (place->scale[0] != 0 || place->scale[1] != 0) &&
           (place->skew[0] != 0 || place->skew[1] != 0);
}

/* Paints `part` of the zoomed picture, opaque, into the cell that holds it. If it is oblique, only
 * the pixels within the bounds are painted. */
void view_paint(const view_sampler *sampler, tp_rect part, uint8_t cell[VIEW_CELL][VIEW_CELL][4]);

#endif
