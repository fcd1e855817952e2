/* Draws a composite. It is painted in square cells at the screen's own resolution, which a texture
 * caches. So a pan paints only the new cells, and no image is too large for OpenGL. */
#ifndef TP_VIEWER_DRAW_CANVAS_H
#define TP_VIEWER_DRAW_CANVAS_H

#include "viewer/draw/draw.h"
#include "viewer/draw/paint.h"

typedef struct view_camera {
    double zoom; /* screen pixels for one of the output */
    int x, y;    /* of the output's corner, in the window */
} view_camera;

/* Zero is an empty canvas. */
typedef struct view_canvas {
    view_texture texture;
    struct view_cell {
        uint64_t digest; /* of what it shows */
        bool coarse;
    } * cells;
    int columns, rows;
    bool coarse; /* some cells were painted with few taps, and should be painted again */
} view_canvas;

typedef struct view_viewport {
    tp_rect room; /* the most that any drawing will cover */
    view_camera camera;
    view_tone tone;
    bool at_rest; /* nothing is moving, so there is time to repaint coarse cells */
} view_viewport;

/* Draws the cells that meet `area`. Fails for lack of memory. */
bool view_canvas_draw(view_canvas *canvas, view_draw_context *draw, const view_composite *composite,
                      const view_viewport *viewport, tp_rect area, view_colour tint);

void view_canvas_free(view_canvas *canvas);

#endif
