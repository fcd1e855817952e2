/* Rasterizes glyphs, from a font of the system, or from stb_easy_font where there is none. */
#ifndef TP_VIEWER_DRAW_FONT_H
#define TP_VIEWER_DRAW_FONT_H

#include "base/layout.h"

typedef enum view_style {
    VIEW_PLAIN,
    VIEW_BOLD,
    VIEW_MONO,
    VIEW_SMALL,
    VIEW_STYLES
} view_style;

enum {
    VIEW_MAX_GLYPH = 128 /* pixels a side */
};

typedef struct view_bitmap {
    tp_rect rect; /* relative to the text position, which is halfway up a capital */
    int advance;
    uint8_t coverage[VIEW_MAX_GLYPH][VIEW_MAX_GLYPH];
} view_bitmap;

typedef struct view_fonts view_fonts;

view_fonts *view_fonts_open(tp_error *error);
void view_fonts_close(view_fonts *fonts);

/* `bitmap` must be zeroed. `code` is a Unicode code point, and `scale` the screen's density. */
void view_rasterize_glyph(const view_fonts *fonts, view_style style, double scale, int code,
                          view_bitmap *bitmap);

#endif
