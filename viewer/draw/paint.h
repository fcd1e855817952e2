/* From a sheet's samples to the screen's colours. */
#ifndef TP_VIEWER_DRAW_PAINT_H
#define TP_VIEWER_DRAW_PAINT_H

#include "viewer/images/image_cache.h"

enum {
    VIEW_CELL = 128, /* the most pixels a side that are painted at once */
    VIEW_MAX_TAPS = 4
};

/* The stored values that show as black and as white; both 0 for those of the depth. */
typedef struct view_tone {
    float black, white;
    bool linear; /* floats are linear light */
} view_tone;

/* The tone that spreads a pile's values, less the outermost 0.2% at each end. */
view_tone view_stretch(const view_composite *composite, bool has_nodata);

/* Pixel i of the zoomed picture starts at origin + i * ratio in the sheet's frame. */
typedef struct view_sampler {
    const view_pixel_buffer *buffer;
    tp_rect bounds; /* the only part of the frame to read */
    double origin[2], ratio[2];
    int most_taps; /* each way, for one pixel */
    view_tone tone;
} view_sampler;

int view_taps(const view_sampler *sampler);

/* Paints `part` of the zoomed picture, opaque, into the cell that holds it. */
void view_paint(const view_sampler *sampler, tp_rect part, uint8_t cell[VIEW_CELL][VIEW_CELL][4]);

#endif
