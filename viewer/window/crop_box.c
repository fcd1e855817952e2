/* The box of a stage that cuts a rectangle out, dragged on the picture of that stage's input. */
#include "viewer/window/window.h"

#include <stdlib.h>

/* The edges that a drag moves. With none, it draws a new box. */
enum {
    LEFT = 1,
    TOP = 2,
    RIGHT = 4,
    BOTTOM = 8,
    ALL_EDGES = 15
};

void view_show_box(view_window *w, int stage)
{
    if (stage >= 0 && !view_may_edit(w))
        return;
    w->boxed = stage >= 0 ? w->settings.document.ids[stage] : 0;
    w->fits = true;
    if (stage >= 0)
        view_select(w, stage, -1);
    view_request_settings(w);
}

/* The library works out where the arguments put it. One that does not fit counts as all. */
static tp_rect find_box(const view_window *w, int stage)
{
    const tp_layout input = view_input_of_stage(w, stage);
    tp_geometry place = {.size = sizeof place};
    tp_error error;
    tp_chain *alone = tp_chain_create(&error);
    bool fits = alone &&
                tp_chain_add(alone, view_document_stage(&w->settings.document, stage), &error) &&
                tp_chain_geometry(alone, 1, &input, &place, &error);
    tp_chain_destroy(alone);
    return fits ? (tp_rect){(int)place.origin[0], (int)place.origin[1], place.width, place.height}
                : tp_whole_rect(&input);
}

static void press_box(view_window *w, const view_hotspot *spot)
{
    view_select(w, spot->index, -1);
    w->box_at_press = find_box(w, spot->index);
}

/* Moves the box's `start` and `length` along one axis, and keeps it within the input's `side`. */
static void drag_along(const view_window *w, int axis, int edges, int side, int *start, int *length)
{
    const double corner = axis ? view_camera_of(w).y : view_camera_of(w).x;
    const int by = (int)lround((w->pointer[axis] - w->pressed_at[axis]) / w->zoom);
    if (edges == ALL_EDGES) {
        *start = TP_CLAMP(*start + by, 0, side - *length);
        return;
    }
    int ends[2] = {*start + (edges & LEFT << axis ? by : 0),
                   *start + *length + (edges & RIGHT << axis ? by : 0)};
    if (!edges) {
        ends[0] = (int)lround((w->pressed_at[axis] - corner) / w->zoom);
        ends[1] = (int)lround((w->pointer[axis] - corner) / w->zoom);
    }
    *start = TP_CLAMP(TP_MIN(ends[0], ends[1]), 0, side - 1);
    *length = TP_CLAMP(TP_MAX(ends[0], ends[1]), *start + 1, side) - *start;
}

static void drag_box(view_window *w, const view_hotspot *spot)
{
    int travel = abs(w->pointer[0] - w->pressed_at[0]) + abs(w->pointer[1] - w->pressed_at[1]);
    if (!w->has_step && travel < (spot->part ? 1 : view_px(w, 6))) /* a click draws no box */
        return;
    const tp_layout input = view_input_of_stage(w, spot->index);
    tp_rect box = w->box_at_press;
    drag_along(w, 0, spot->part, input.width, &box.x, &box.width);
    drag_along(w, 1, spot->part, input.height, &box.y, &box.height);
    tp_error error;
    if (view_set_box(&w->settings, spot->index, box, &error))
        view_commit(w);
    else
        view_notice(&w->state, "%s", error.message);
}

/* The parts of `all` around `box`. */
static void shade_around(view_window *w, tp_rect all, tp_rect box)
{
    const view_colour shade = 0x000000a0;
    view_fill(w->draw, view_cut_top(&all, TP_MAX(box.y - all.y, 0)), shade);
    view_fill(w->draw, view_cut_bottom(&all, TP_MAX(all.y + all.height - box.y - box.height, 0)),
              shade);
    view_fill(w->draw, view_cut_left(&all, TP_MAX(box.x - all.x, 0)), shade);
    view_fill(w->draw, view_cut_right(&all, TP_MAX(all.x + all.width - box.x - box.width, 0)),
              shade);
}

/* The box is three by three hotspots: its corners, its edges, and its middle. */
static void draw_handles(view_window *w, view_hotspot spot, tp_rect box, bool can_move)
{
    const int reach = view_px(w, 8), side = view_px(w, 8);
    const int xs[4] = {box.x - reach, box.x + reach, box.x + box.width - reach,
                       box.x + box.width + reach};
    const int ys[4] = {box.y - reach, box.y + reach, box.y + box.height - reach,
                       box.y + box.height + reach};
    for (int i = 0; i < 9; i++) {
        const int x = i % 3, y = i / 3;
        spot.rect = (tp_rect){xs[x], ys[y], xs[x + 1] - xs[x], ys[y + 1] - ys[y]};
        spot.part = (x == 0 ? LEFT : x == 2 ? RIGHT : 0) | (y == 0 ? TOP : y == 2 ? BOTTOM : 0);
        if (!spot.part) {
            spot.part = can_move ? ALL_EDGES : 0;
            view_add_hotspot(w, spot);
            continue;
        }
        /* Handles lie inside the box, so that they show where that fills the picture. */
        tp_rect handle = {box.x + x * (box.width - side) / 2, box.y + y * (box.height - side) / 2,
                          side, side};
        view_fill(w->draw, view_inset(handle, -1, -1), VIEW_BACKDROP);
        view_fill(w->draw, handle, view_add_hotspot(w, spot) ? VIEW_TEXT : VIEW_ACCENT);
    }
}

void view_draw_box(view_window *w)
{
    const int stage = view_document_find(&w->settings.document, w->boxed);
    const tp_layout input = view_input_of_stage(w, stage);
    const tp_geometry *shown = &w->snapshot.render.geometry;
    if (shown->width != input.width || shown->height != input.height) /* it is yet to come */
        return;
    const tp_rect box = find_box(w, stage), near = view_inset(w->picture, -64, -64);
    const tp_rect seen = tp_overlap(view_on_screen(w, box), near);
    const view_hotspot spot = {w->picture, stage, .press = press_box, .drag = drag_box};
    view_add_hotspot(w, spot);
    shade_around(w, tp_overlap(view_on_screen(w, tp_whole_rect(&input)), near), seen);
    if (view_is_empty(seen))
        return;
    view_outline(w->draw, seen, view_px(w, 1), VIEW_ACCENT);
    draw_handles(w, spot, seen, box.width < input.width || box.height < input.height);
}
