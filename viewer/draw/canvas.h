/* A pile of sheets on the screen. It is painted in cells at the screen's own resolution, which a
 * texture keeps: a pan paints only the new ones, and no image is too large for OpenGL. */
#ifndef TP_VIEWER_DRAW_CANVAS_H
#define TP_VIEWER_DRAW_CANVAS_H

#include "viewer/draw/draw.h"
#include "viewer/draw/paint.h"

typedef struct view_camera {
    double zoom; /* screen pixels for one of the output */
    int x, y;    /* of the output's corner, in the window */
} view_camera;

/* Zero is an empty one. */
typedef struct view_canvas {
    view_texture texture;
    struct view_cell {
        uint64_t digest; /* of what it shows */
        bool rough;
    } * cells;
    int columns, rows;
    bool rough; /* some cells of the last drawing want painting again, finely */
} view_canvas;

typedef struct view_easel {
    tp_rect room; /* the most that any drawing will cover */
    view_camera camera;
    view_tone tone;
    bool at_rest; /* so there is time to refine */
} view_easel;

/* Draws the cells that meet `area`. Fails for lack of memory. */
bool view_canvas_draw(view_canvas *canvas, view_pen *pen, const view_pile *pile,
                      const view_easel *easel, tp_rect area, view_colour tint);

void view_canvas_free(view_canvas *canvas);

#endif
