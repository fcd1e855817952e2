#include "viewer/draw/glyph_atlas.h"

#include <math.h>
#include <stdlib.h>

enum {
    ATLAS_SIDE = 1024,
    SLOTS = 1024,
    DISC = VIEW_STYLES, /* shapes are kept like letters, with their size as the code */
    TRIANGLE,
    ELLIPSIS = 0x2026,
    REPLACEMENT = 0xfffd
};

typedef struct glyph {
    int key; /* 0 for a free slot */
    tp_rect rect, texels;
    int advance;
} glyph;

struct view_glyph_atlas {
    view_draw_context *draw;
    view_fonts *fonts;
    double scale;
    view_texture texture;
    int x, y, shelf; /* the next free place, and the height of its row */
    glyph glyphs[SLOTS];
    int count;
    view_bitmap bitmap;
    uint8_t rgba[VIEW_MAX_GLYPH * VIEW_MAX_GLYPH][4];
};

view_glyph_atlas *view_atlas_create(view_draw_context *draw, tp_error *error)
{
    view_glyph_atlas *atlas = tp_alloc(1, sizeof *atlas, error);
    if (!atlas)
        return NULL;
    atlas->draw = draw;
    atlas->fonts = view_fonts_open(error);
    if (atlas->fonts && (view_texture_size(draw, &atlas->texture, ATLAS_SIDE, ATLAS_SIDE) ||
                         tp_fail(error, "OpenGL has no room for a texture")))
        return atlas;
    view_atlas_destroy(atlas);
    return NULL;
}

void view_atlas_destroy(view_glyph_atlas *atlas)
{
    if (atlas)
        view_fonts_close(atlas->fonts);
    free(atlas);
}

static void clear(view_glyph_atlas *atlas)
{
    view_draw_flush(atlas->draw);
    memset(atlas->glyphs, 0, sizeof atlas->glyphs);
    atlas->x = atlas->y = atlas->shelf = atlas->count = 0;
}

void view_atlas_set_scale(view_glyph_atlas *atlas, double scale)
{
    if (scale != atlas->scale)
        clear(atlas);
    atlas->scale = scale;
}

static void rasterize_shape(int shape, int side, view_bitmap *bitmap)
{
    bitmap->rect = (tp_rect){0, 0, side, side};
    for (int y = 0; y < side; y++) {
        for (int x = 0; x < side; x++) {
            double across = x + 0.5, down = fabs(y + 0.5 - side / 2.0);
            double inside = shape == DISC ? side / 2.0 - hypot(across - side / 2.0, down)
                                          : ((side - across) / 2 - down) * 2 / sqrt(5);
            bitmap->coverage[y][x] = (uint8_t)(UINT8_MAX * TP_CLAMP(inside + 0.5, 0, 1));
        }
    }
}

static tp_rect upload_bitmap(view_glyph_atlas *atlas)
{
    const view_bitmap *bitmap = &atlas->bitmap;
    int width = bitmap->rect.width, height = bitmap->rect.height;
    if (atlas->x + width > ATLAS_SIDE) {
        atlas->y += atlas->shelf;
        atlas->x = atlas->shelf = 0;
    }
    tp_rect texels = {atlas->x, atlas->y, width, height};
    atlas->x += width;
    atlas->shelf = TP_MAX(atlas->shelf, height);
    for (int i = 0; i < width * height; i++) {
        memset(atlas->rgba[i], UINT8_MAX, 3);
        atlas->rgba[i][3] = bitmap->coverage[i / width][i % width];
    }
    view_texture_write(atlas->draw, &atlas->texture, texels, atlas->rgba[0]);
    return texels;
}

/* The result is valid until the next call. */
static const glyph *find_glyph(view_glyph_atlas *atlas, int kind, int code)
{
    if (atlas->count > SLOTS / 2 || atlas->y + atlas->shelf + VIEW_MAX_GLYPH > ATLAS_SIDE)
        clear(atlas);
    int key = 8 * code + kind + 1, slot = key % SLOTS;
    while (atlas->glyphs[slot].key && atlas->glyphs[slot].key != key)
        slot = (slot + 1) % SLOTS;
    if (atlas->glyphs[slot].key)
        return &atlas->glyphs[slot];
    memset(&atlas->bitmap, 0, sizeof atlas->bitmap);
    if (kind < VIEW_STYLES)
        view_rasterize_glyph(atlas->fonts, (view_style)kind, atlas->scale, code, &atlas->bitmap);
    else
        rasterize_shape(kind, code, &atlas->bitmap);
    atlas->count++;
    atlas->glyphs[slot] =
        (glyph){key, atlas->bitmap.rect, upload_bitmap(atlas), atlas->bitmap.advance};
    return &atlas->glyphs[slot];
}

static int next_code(const char **text)
{
    int code = (unsigned char)*(*text)++;
    if (code < 0x80)
        return code == '\t' || code == '\n' ? ' ' : code < ' ' || code == 0x7f ? REPLACEMENT : code;
    int more = code >= 0xf0 ? 3 : code >= 0xe0 ? 2 : code >= 0xc0 ? 1 : -1;
    code &= 0x3f >> TP_MAX(more, 0);
    for (; more > 0 && (**text & 0xc0) == 0x80; more--)
        code = code << 6 | (*(*text)++ & 0x3f);
    return more == 0 ? code : REPLACEMENT;
}

/* Returns the advance. */
static int put_glyph(view_glyph_atlas *atlas, view_style style, int code, int x, int y,
                     view_colour colour)
{
    const glyph *g = find_glyph(atlas, (int)style, code);
    if (colour)
        view_blit(atlas->draw, &atlas->texture, g->texels,
                  (tp_rect){x + g->rect.x, y + g->rect.y, g->rect.width, g->rect.height}, colour);
    return g->advance;
}

static int put_run(view_glyph_atlas *atlas, view_style style, const char *text, const char *end,
                   int x, int y, view_colour colour)
{
    int width = 0;
    while (text < end)
        width += put_glyph(atlas, style, next_code(&text), x + width, y, colour);
    return width;
}

/* Where the text stops being within `width`. */
static const char *end_within(view_glyph_atlas *atlas, view_style style, const char *text,
                              int width)
{
    for (const char *next = text; *text; text = next) {
        width -= put_glyph(atlas, style, next_code(&next), 0, 0, 0);
        if (width < 0)
            break;
    }
    return text;
}

int view_text_width(view_glyph_atlas *atlas, view_style style, const char *text)
{
    return put_run(atlas, style, text, text + strlen(text), 0, 0, 0);
}

int view_text(view_glyph_atlas *atlas, tp_rect box, view_align align, view_style style,
              view_colour colour, const char *text)
{
    int width = view_text_width(atlas, style, text), x = box.x, y = box.y + box.height / 2;
    if (width <= box.width) {
        x += align == VIEW_CENTRE  ? (box.width - width) / 2
             : align == VIEW_RIGHT ? box.width - width
                                   : 0;
        return put_run(atlas, style, text, text + strlen(text), x, y, colour);
    }
    int room = box.width - put_glyph(atlas, style, ELLIPSIS, 0, 0, 0);
    if (room <= 0)
        return 0;
    if (align == VIEW_TAIL) {
        text = end_within(atlas, style, text, width - room - 1);
        next_code(&text);
        x += put_glyph(atlas, style, ELLIPSIS, x, y, colour);
        put_run(atlas, style, text, text + strlen(text), x, y, colour);
    } else {
        x += put_run(atlas, style, text, end_within(atlas, style, text, room), x, y, colour);
        put_glyph(atlas, style, ELLIPSIS, x, y, colour);
    }
    return box.width;
}

int view_paragraph(view_glyph_atlas *atlas, tp_rect box, int leading, view_style style,
                   view_colour colour, const char *text)
{
    int height = 0;
    for (; *text && height + leading <= box.height; height += leading) {
        const char *end = end_within(atlas, style, text, box.width), *space = end;
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        while (*end && space > text && *space != ' ' && *space != '\n')
            space--;
        end = newline ? newline : space > text ? space : end;
        put_run(atlas, style, text, end, box.x, box.y + height + leading / 2, colour);
        text = end + (*end == ' ' || *end == '\n');
    }
    return height;
}

void view_round_box(view_glyph_atlas *atlas, tp_rect rect, int radius, view_colour colour)
{
    int r = TP_MIN(TP_MIN(radius, VIEW_MAX_GLYPH / 2 - 1), TP_MIN(rect.width, rect.height) / 2);
    if (r < 0)
        return;
    tp_rect disc =
        find_glyph(atlas, DISC, 2 * r + 1)->texels; /* its middle row and column stretch */
    const int starts[3] = {0, r, r + 1}, sides[3] = {r, 1, r};
    const int xs[4] = {0, r, rect.width - r, rect.width},
              ys[4] = {0, r, rect.height - r, rect.height};
    for (int i = 0; i < 9; i++) {
        int x = i % 3, y = i / 3;
        view_blit(atlas->draw, &atlas->texture,
                  (tp_rect){disc.x + starts[x], disc.y + starts[y], sides[x], sides[y]},
                  (tp_rect){rect.x + xs[x], rect.y + ys[y], xs[x + 1] - xs[x], ys[y + 1] - ys[y]},
                  colour);
    }
}

void view_triangle(view_glyph_atlas *atlas, int x, int y, int side, int direction,
                   view_colour colour)
{
    side = TP_CLAMP(side, 1, VIEW_MAX_GLYPH);
    tp_rect from = find_glyph(atlas, TRIANGLE, side)->texels;
    if (direction < 0)
        from = (tp_rect){from.x + side, from.y, -side, side};
    view_blit(atlas->draw, &atlas->texture, from, (tp_rect){x - side / 2, y - side / 2, side, side},
              colour);
}
