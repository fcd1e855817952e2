/* Text and small shapes, rendered once at the screen's density and kept in a texture. */
#ifndef TP_VIEWER_DRAW_GLYPH_ATLAS_H
#define TP_VIEWER_DRAW_GLYPH_ATLAS_H

#include "viewer/draw/draw.h"
#include "viewer/draw/font.h"

typedef struct view_glyph_atlas view_glyph_atlas;

view_glyph_atlas *view_atlas_create(view_draw_context *draw, tp_error *error);
void view_atlas_destroy(view_glyph_atlas *atlas);

/* Screen pixels for each unit of the layout. */
void view_atlas_set_scale(view_glyph_atlas *atlas, double scale);

/* Text is UTF-8. */
int view_text_width(view_glyph_atlas *atlas, view_style style, const char *text);

typedef enum view_align {
    VIEW_LEFT,
    VIEW_CENTRE,
    VIEW_RIGHT,
    VIEW_TAIL /* at the left, but it is the start that gives way */
} view_align;

/* One line, halfway down `box`, cut short with an ellipsis if need be. Returns its width. */
int view_text(view_glyph_atlas *atlas, tp_rect box, view_align align, view_style style,
              view_colour colour, const char *text);

/* Lines of `leading` pixels, as many as fit, broken at spaces where it can. Returns their height.
 * A clear colour only measures. */
int view_paragraph(view_glyph_atlas *atlas, tp_rect box, int leading, view_style style,
                   view_colour colour, const char *text);

void view_round_box(view_glyph_atlas *atlas, tp_rect rect, int radius, view_colour colour);

/* It fills a square of `side` pixels around (x, y), and points left (-1) or right (1). */
void view_triangle(view_glyph_atlas *atlas, int x, int y, int side, int direction,
                   view_colour colour);

#endif
