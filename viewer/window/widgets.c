/* The small parts that the window is made of. */
#include "viewer/window/window.h"

enum {
    KNOB = 14 /* units of the layout */
};

void view_clip_to(view_window *w, tp_rect rect)
{
    w->clip = rect;
    view_clip(w->draw, rect);
}

bool view_add_hotspot(view_window *w, view_hotspot spot)
{
    const view_hotspot *held = &w->held;
    bool is_held = held->drag && held->drag == spot.drag && held->index == spot.index &&
                   held->part == spot.part;
    tp_rect seen = tp_overlap(spot.rect, w->clip);
    if (view_is_empty(seen))
        return false;
    if (view_points_at(w, seen))
        w->pointed_at = spot;
    return is_held || (!held->drag && view_points_at(w, seen));
}

void view_button(view_window *w, view_hotspot spot, const char *label, bool is_on)
{
    bool is_lit = view_add_hotspot(w, spot) && spot.press;
    view_round_box(w->atlas, spot.rect, view_px(w, 5),
                   is_on    ? VIEW_ACCENT
                   : is_lit ? VIEW_MUTED
                            : VIEW_RAISED);
    view_text(w->atlas, view_inset(spot.rect, view_px(w, 3), 0), VIEW_CENTRE, VIEW_SMALL,
              is_on        ? VIEW_BACKDROP
              : spot.press ? VIEW_TEXT
                           : VIEW_MUTED,
              label);
}

void view_slider(view_window *w, tp_rect box, double place, view_colour colour)
{
    int knob = view_px(w, KNOB), thickness = view_px(w, 4);
    if (box.width < knob)
        return;
    tp_rect track = {box.x, box.y + (box.height - thickness) / 2, box.width, thickness};
    view_round_box(w->atlas, track, thickness, VIEW_BORDER);
    if (place < 0)
        return;
    int x = (int)lround(fmin(place, 1) * (track.width - knob));
    track.width = x + knob / 2;
    view_round_box(w->atlas, track, thickness, colour);
    view_round_box(w->atlas, (tp_rect){track.x + x, track.y + (thickness - knob) / 2, knob, knob},
                   knob, colour == VIEW_MUTED ? VIEW_FAINT : VIEW_TEXT);
}

double view_place_along(const view_window *w, tp_rect box)
{
    tp_rect track = view_inset(box, view_px(w, KNOB) / 2, 0);
    return TP_CLAMP((double)(w->pointer[0] - track.x) / TP_MAX(track.width, 1), 0, 1);
}

void view_switch(view_window *w, tp_rect box, bool is_on)
{
    view_round_box(w->atlas, box, box.height, is_on ? VIEW_ACCENT : VIEW_MUTED);
    tp_rect knob = (is_on ? view_cut_right : view_cut_left)(&box, box.height);
    view_round_box(w->atlas, view_inset(knob, view_px(w, 2), view_px(w, 2)), knob.height,
                   VIEW_TEXT);
}

void view_field(view_window *w, tp_rect box, const char *text, view_colour colour, bool has_cursor)
{
    view_round_box(w->atlas, box, view_px(w, 4), VIEW_BACKDROP);
    tp_rect inner = view_inset(box, view_px(w, 6), 0);
    int width = view_text(w->atlas, inner, VIEW_TAIL, VIEW_MONO, colour, text);
    tp_rect cursor = {inner.x + width, box.y, view_px(w, 2), box.height};
    if (has_cursor)
        view_fill(w->draw, view_inset(cursor, 0, view_px(w, 3)), VIEW_ACCENT);
}

void view_drop_down(view_window *w, view_hotspot spot, const char *text, view_colour colour)
{
    bool is_lit = view_add_hotspot(w, spot);
    view_round_box(w->atlas, spot.rect, view_px(w, 4), is_lit ? VIEW_BORDER : VIEW_BACKDROP);
    tp_rect inner = view_inset(spot.rect, view_px(w, 6), 0);
    tp_rect arrow = view_cut_right(&inner, view_px(w, 8));
    for (int row = 0; row < arrow.width / 2; row++)
        view_fill(w->draw,
                  (tp_rect){arrow.x + row, arrow.y + (arrow.height - arrow.width / 2) / 2 + row,
                            arrow.width - 2 * row, 1},
                  VIEW_FAINT);
    view_cut_right(&inner, view_px(w, 4));
    view_text(w->atlas, inner, VIEW_LEFT, VIEW_MONO, colour, text);
}

void view_plain_text(char *to, size_t room, const char *text)
{
    for (const char *last = to + room - 1; *text && to < last; text++) {
        *to = *text;
        to += *text != '`';
    }
    *to = '\0';
}
