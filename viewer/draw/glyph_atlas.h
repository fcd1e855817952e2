/* Draws text and small shapes. Each is rasterized once, at the screen's density, into a texture. */
#ifndef TP_VIEWER_DRAW_GLYPH_ATLAS_H
#define TP_VIEWER_DRAW_GLYPH_ATLAS_H

#include "viewer/draw/draw.h"
#include "viewer/draw/font.h"

typedef struct view_glyph_atlas view_glyph_atlas;

view_glyph_atlas *view_atlas_create(view_draw_context *draw, tp_error *error);
void view_atlas_destroy(view_glyph_atlas *atlas);

/* `scale` is screen pixels for each unit of the layout. A change empties the atlas. */
void view_atlas_set_scale(view_glyph_atlas *atlas, double scale);

/* Text is UTF-8. */
int view_text_width(view_glyph_atlas *atlas, view_style style, const char *text);

typedef enum view_align {
    VIEW_LEFT,
    VIEW_CENTRE,
    VIEW_RIGHT,
    VIEW_TAIL /* like VIEW_LEFT, but text that is too long loses its start */
} view_align;

/* Draws one line, halfway down `box`, cut short with an ellipsis if need be. Returns its width. */
int view_text(view_glyph_atlas *atlas, tp_rect box, view_align align, view_style style,
              view_colour colour, const char *text);

/* Draws as many lines of `leading` pixels as fit, broken at spaces where it can, and returns their
 * height. With a colour of 0 it only measures. */
int view_paragraph(view_glyph_atlas *atlas, tp_rect box, int leading, view_style style,
                   view_colour colour, const char *text);

void view_round_box(view_glyph_atlas *atlas, tp_rect rect, int radius, view_colour colour);

/* It fills a square of `side` pixels around (x, y), and points left (-1) or right (1). */
void view_triangle(view_glyph_atlas *atlas, int x, int y, int side, int direction,
                   view_colour colour);

#endif
