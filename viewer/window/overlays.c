/* What lies over the picture: errors, notices and the list of keys. */
#include "viewer/window/window.h"

static const char *const keys[][2] = {
    {"A  Delete", "Add a stage, remove the chosen one"},
    {"Shift+Up  Down", "Move the stage"},
    {"D  L", "Bypass it, show its result"},
    {"Up  Down", "Choose a parameter"},
    {"[  ]", "Lower it, raise it"},
    {"Enter  R", "Set its value, reset it"},
    {"X", "Drag a crop's box"},
    {"Ctrl+Z  Ctrl+Y", "Undo, redo"},
    {"Drag, wheel", "Pan, zoom at the pointer"},
    {"F  1  +  -", "Fit, 1:1, zoom in and out"},
    {"B", "Before and after divider"},
    {"C  N", "Stretch the contrast, next channel"},
    {"T  P", "Tile outlines, panels"},
    {"Space", "Play, pause"},
    {"Left  Right", "Step; with Shift, by ten"},
    {"Home  End", "First frame, last frame"},
    {"PgUp  PgDn", "Step along z"},
    {"S", "Save at full size"},
    {"Y  Ctrl+C", "Copy the command"},
    {"H  ?", "This list"},
    {"Q  Esc", "Close, and print the command"},
};

void view_badge(view_window *w, int x, int y, view_align align, view_style style,
                view_colour background, view_colour colour, const char *text)
{
    int padding = view_px(w, 8);
    int width = TP_MIN(view_text_width(w->atlas, style, text) + 2 * padding,
                       w->picture.width - 2 * padding);
    tp_rect box = {x - (align == VIEW_RIGHT    ? width
                        : align == VIEW_CENTRE ? width / 2
                                               : 0),
                   y, width, view_px(w, 22)};
    view_round_box(w->atlas, box, view_px(w, 5), background);
    view_text(w->atlas, view_inset(box, padding, 0), VIEW_LEFT, style, colour, text);
}

static void draw_problem(view_window *w)
{
    int margin = view_px(w, 12), leading = view_px(w, 17);
    tp_rect background = view_inset(w->picture, margin, margin),
            box = view_inset(background, view_px(w, 16), margin);
    box.height = w->snapshot.render.references ? box.height * 2 / 3 : box.height;
    background.height =
        view_paragraph(w->atlas, box, leading, VIEW_MONO, 0, w->snapshot.problem.message) +
        2 * margin;
    view_fill(w->draw, background, 0x2a1215ff);
    view_fill(w->draw, (tp_rect){background.x, background.y, view_px(w, 4), background.height},
              VIEW_ERROR);
    view_paragraph(w->atlas, box, leading, VIEW_MONO, 0xffdadaff, w->snapshot.problem.message);
}

double view_notice_end(const view_window *w)
{
    return w->snapshot.noticed_at + 2.5 +
           0.04 * (double)strlen(w->snapshot.notice); /* time to read it */
}

static void draw_notice(view_window *w)
{
    const char *text = w->snapshot.notice;
    int padding = view_px(w, 10), leading = view_px(w, 18);
    tp_rect box = {
        0, 0, TP_MIN(view_text_width(w->atlas, VIEW_PLAIN, text), w->picture.width - 6 * padding),
        4 * leading};
    box.height = view_paragraph(w->atlas, box, leading, VIEW_PLAIN, 0, text);
    box.x = w->picture.x + (w->picture.width - box.width) / 2;
    box.y = w->picture.y + w->picture.height - view_px(w, 48) - box.height;
    view_round_box(w->atlas, view_inset(box, -padding - view_px(w, 2), -view_px(w, 7)),
                   view_px(w, 7), 0x2a2f3af4);
    view_paragraph(w->atlas, box, leading, VIEW_PLAIN, VIEW_TEXT, text);
}

static void draw_keys(view_window *w)
{
    int padding = view_px(w, 18), column = view_px(w, 134);
    int leading =
        TP_CLAMP((w->all.height - 3 * padding) / TP_COUNT(keys), view_px(w, 14), view_px(w, 23));
    tp_rect background = {0, 0, view_px(w, 410), TP_COUNT(keys) * leading + 2 * padding};
    tp_rect area = view_contains(w->picture, background) ? w->picture : w->all;
    background.x = (area.width - background.width) / 2;
    background.y = (area.height - background.height) / 2;
    if (!view_contains(w->picture, background)) /* it hides parts of the panels */
        view_fill(w->draw, w->all, 0x000000c0);
    view_round_box(w->atlas, view_inset(background, -1, -1), view_px(w, 10) + 1, VIEW_BORDER);
    view_round_box(w->atlas, background, view_px(w, 10), VIEW_SURFACE);
    for (int i = 0; i < TP_COUNT(keys); i++) {
        tp_rect line = {background.x + padding, background.y + padding + i * leading, column,
                        leading};
        view_text(w->atlas, line, VIEW_LEFT, VIEW_BOLD, VIEW_ACCENT, keys[i][0]);
        line.x += column;
        line.width = background.width - padding - column;
        view_text(w->atlas, line, VIEW_LEFT, VIEW_PLAIN, VIEW_TEXT, keys[i][1]);
    }
}

void view_draw_overlays(view_window *w)
{
    if (w->snapshot.problem.status)
        draw_problem(w);
    if (*w->snapshot.notice && w->snapshot.now < view_notice_end(w))
        draw_notice(w);
    if (w->shows_keys)
        draw_keys(w);
}
