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
} view_tone;

/* The tone that spreads a composite's values from black to white, less 0.2% at each end. */
view_tone view_stretch(const view_composite *composite, bool has_nodata);

/* Along each axis, pixel i of the zoomed picture starts at origin + i * ratio in the frame. */
typedef struct view_sampler {
    const view_pixel_buffer *buffer;
    tp_rect bounds; /* the only part of the frame to read */
    double origin[2], ratio[2];
    int most_taps; /* samples that are averaged along each axis, for one pixel */
    view_tone tone;
} view_sampler;

int view_taps(const view_sampler *sampler);

/* Paints `part` of the zoomed picture, opaque, into the cell that holds it. */
void view_paint(const view_sampler *sampler, tp_rect part, uint8_t cell[VIEW_CELL][VIEW_CELL][4]);

#endif
