/* Draws rectangles in the window's own pixels, from its top left. It needs only OpenGL 1.1. */
#ifndef TP_VIEWER_DRAW_DRAW_H
#define TP_VIEWER_DRAW_DRAW_H

#include "base/layout.h"

typedef uint32_t view_colour; /* 0xRRGGBBAA */

typedef struct view_draw_context view_draw_context;

typedef void (*view_gl_function)(void);

/* It draws to the current OpenGL context, which must outlive it, and whose functions `find` gives.
 */
view_draw_context *view_draw_create(view_gl_function (*find)(const char *name), tp_error *error);
void view_draw_destroy(view_draw_context *draw);

void view_draw_begin(view_draw_context *draw, int width, int height, view_colour background);

/* Drawing is batched. This sends the batch to OpenGL. */
void view_draw_flush(view_draw_context *draw);

/* Later drawing stays inside `rect`. */
void view_clip(view_draw_context *draw, tp_rect rect);

typedef struct view_texture {
    unsigned name; /* 0 until it has a size */
    int width, height;
} view_texture;

/* Gives it undefined RGBA pixels, which go with the context. False if the driver has no room. */
bool view_texture_size(view_draw_context *draw, view_texture *texture, int width, int height);
void view_texture_write(view_draw_context *draw, const view_texture *texture, tp_rect rect,
                        const uint8_t *rgba);

/* Stretches `from` over `to`, multiplied by `tint`. */
void view_blit(view_draw_context *draw, const view_texture *texture, tp_rect from, tp_rect to,
               view_colour tint);

void view_fill(view_draw_context *draw, tp_rect rect, view_colour colour);

/* The line lies inside the rectangle. */
void view_outline(view_draw_context *draw, tp_rect rect, int thickness, view_colour colour);

static inline view_colour view_fade(view_colour colour, unsigned alpha)
{
    return (colour & 0xffffff00) | alpha;
}

#endif
