/* Playing, stepping and seeking, through frames and along the axes of a hyperstack. */
#include "viewer/window/window.h"

#include <stdio.h>

enum {
    BACK = -1,
    PLAY,
    FORWARD
};

/* In units of the layout. */
enum {
    FIRST_ROW = 36,
    FURTHER_ROW = 28,
    BUTTON = 30,
    LABEL = 148
};

/* In place of an axis: all frames in their order. */
#define FRAMES VIEW_AXES

/* The first row's axis. Where a file has several series, only its frames lead to them all. */
static view_axis axis_that_plays(const view_window *w)
{
    const int *sizes = w->state.source.sizes;
    if ((int64_t)sizes[VIEW_T] * sizes[VIEW_Z] * sizes[VIEW_C] != w->snapshot.input.last)
        return FRAMES;
    return sizes[VIEW_T] > 1 ? VIEW_T : sizes[VIEW_Z] > 1 ? VIEW_Z : VIEW_C;
}

static bool has_further_row(const view_window *w, view_axis axis)
{
    return w->state.source.sizes[axis] > 1 && axis != axis_that_plays(w);
}

int view_transport_height(const view_window *w)
{
    int height = FIRST_ROW;
    for (view_axis axis = 0; axis < VIEW_AXES; axis++)
        height += has_further_row(w, axis) ? FURTHER_ROW : 0;
    return w->snapshot.input.is_sequence ? height : 0;
}

int view_place_on_axis(const view_window *w, view_axis axis)
{
    const view_source *source = &w->state.source;
    return source->sizes[axis]
               ? (w->snapshot.frame - 1) / source->strides[axis] % source->sizes[axis]
               : 0;
}

/* The snapshot follows at once, so that keys in quick succession each count. */
static bool go_to_frame(view_window *w, int64_t frame, bool backwards)
{
    const view_input_info *input = &w->snapshot.input;
    bool moves =
        view_request_frame(&w->state, (int)TP_CLAMP(frame, input->first, input->last), backwards);
    if (moves)
        view_snapshot_take(&w->snapshot, &w->state);
    return moves;
}

static int64_t frame_on_axis(const view_window *w, view_axis axis, int64_t place)
{
    const view_source *source = &w->state.source;
    place = TP_CLAMP(place, 0, source->sizes[axis] - 1);
    return w->snapshot.frame + (place - view_place_on_axis(w, axis)) * source->strides[axis];
}

void view_go_along_axis(view_window *w, view_axis axis, int64_t place)
{
    go_to_frame(w, frame_on_axis(w, axis, place), false);
}

/* The frame that lies so many steps along the axis that plays. */
static int64_t frame_after(const view_window *w, int64_t steps)
{
    const view_input_info *input = &w->snapshot.input;
    const view_axis axis = axis_that_plays(w);
    if (axis != FRAMES)
        return frame_on_axis(w, axis, view_place_on_axis(w, axis) + steps);
    int64_t from = w->snapshot.frame;
    if (steps < 0) /* the last pass of an iteration need not be a multiple of the stride */
        from = TP_DIV_UP(from, input->stride) * input->stride;
    return TP_CLAMP(from + steps * input->stride, input->first, input->last);
}

void view_step(view_window *w, int frames)
{
    view_request_playing(&w->state, false);
    view_snapshot_take(&w->snapshot, &w->state);
    if (w->snapshot.input.is_sequence)
        go_to_frame(w, frame_after(w, frames), frames < 0);
}

void view_toggle_playing(view_window *w)
{
    view_snapshot_take(&w->snapshot, &w->state);
    const view_snapshot *snapshot = &w->snapshot;
    const bool starts = !snapshot->playing && snapshot->input.is_sequence;
    if (starts && frame_after(w, 1) == snapshot->frame)
        go_to_frame(w, frame_after(w, -INT32_MAX), false);
    else if (starts && snapshot->problem.status) /* a damaged frame has stopped it */
        go_to_frame(w, frame_after(w, 1), false);
    view_request_playing(&w->state, starts);
    w->next_frame_at = w->last_frame_at = 0;
}

double view_keep_playing(view_window *w)
{
    const view_snapshot *snapshot = &w->snapshot;
    if (!snapshot->playing || snapshot->resolved != snapshot->serial)
        return INFINITY;
    if (frame_after(w, 1) == snapshot->frame || snapshot->problem.status) {
        view_request_playing(&w->state, false);
        w->dirty = true;
        return 0;
    }
    if (snapshot->now < w->next_frame_at)
        return w->next_frame_at;
    /* Every frame is shown, so a slow chain plays slowly, and lost time is not made up. */
    double period = 1 / snapshot->input.fps;
    w->next_frame_at = fmax(w->next_frame_at, snapshot->now - period / 2) + period;
    double took = w->last_frame_at ? snapshot->now - w->last_frame_at : period;
    w->play_rate = 1 / (w->last_frame_at ? 0.8 / w->play_rate + 0.2 * took : took);
    w->last_frame_at = snapshot->now;
    if (!view_request_frame(&w->state, (int)frame_after(w, 1), false))
        view_request_playing(&w->state, false);
    return 0;
}

static void drag_track(view_window *w, const view_hotspot *spot)
{
    const view_input_info *input = &w->snapshot.input;
    const view_axis axis = (view_axis)spot->index;
    const double place = view_place_along(w, view_inset(spot->rect, spot->part, 0));
    view_request_playing(&w->state, false);
    if (axis != FRAMES) {
        view_go_along_axis(w, axis, lround(place * (w->state.source.sizes[axis] - 1)));
        return;
    }
    int64_t steps = lround(place * (view_end_of(input) - input->first) / input->stride);
    go_to_frame(w, place >= 1 ? input->last : input->first + steps * input->stride, false);
}

static void press_button(view_window *w, const view_hotspot *spot)
{
    if (spot->index == PLAY)
        view_toggle_playing(w);
    else
        view_step(w, spot->index);
}

static void draw_button(view_window *w, int direction, tp_rect box)
{
    bool enabled =
        w->snapshot.writing != VIEW_JOB && (direction != BACK || !w->snapshot.input.read_once);
    bool is_lit = view_add_hotspot(w, (view_hotspot){box, direction, .press = press_button});
    view_colour colour = !enabled ? VIEW_BORDER : is_lit ? VIEW_ACCENT : VIEW_TEXT;
    int x = box.x + box.width / 2, y = box.y + box.height / 2;
    int half = view_px(w, direction ? 5 : 7), bar = view_px(w, direction ? 2 : 4);
    if (direction || !w->snapshot.playing)
        view_triangle(w->atlas, x, y, 2 * half, direction ? direction : 1, colour);
    for (int side = -1; side <= 1; side += 2) {
        if (direction ? side == direction : w->snapshot.playing)
            view_fill(
                w->draw,
                (tp_rect){x + side * (direction ? half : bar) - bar / 2, y - half, bar, 2 * half},
                colour);
    }
}

/* `place` is below 0 where there is no seeking. */
static void draw_track(view_window *w, tp_rect row, view_axis axis, double place, const char *label)
{
    const int margin = view_px(w, 6);
    view_text(w->atlas, view_cut_right(&row, TP_MIN(view_px(w, LABEL), row.width * 3 / 5)),
              VIEW_RIGHT, VIEW_PLAIN, VIEW_TEXT, label);
    if (place >= 0)
        view_add_hotspot(w, (view_hotspot){row, (int)axis, margin, .drag = drag_track});
    view_slider(w, view_inset(row, margin, 0), place, VIEW_ACCENT);
}

static void draw_frames(view_window *w, tp_rect row)
{
    const view_input_info *input = &w->snapshot.input;
    const int end = view_end_of(input), frame = TP_MIN(w->snapshot.frame, end);
    bool can_seek = !input->read_once && (input->counted || input->likely) && end > input->first;
    char text[64];
    snprintf(text, sizeof text,
             input->counted  ? "%s %d of %d"
             : input->likely ? "%s %d of ~%d"
                             : "%s %d",
             w->args->options.iterate ? "Pass" : "Frame", frame, end);
    draw_track(w, row, FRAMES,
               can_seek ? ((double)frame - input->first) / (end - input->first) : -1, text);
}

static void draw_axis(view_window *w, tp_rect row, view_axis axis)
{
    const int place = view_place_on_axis(w, axis), size = w->state.source.sizes[axis];
    if (axis == VIEW_C && view_draw_channel_buttons(
                              w, view_inset(row, view_px(w, 6), (row.height - view_px(w, 22)) / 2)))
        return;
    char text[128];
    if (axis == VIEW_C)
        snprintf(text, sizeof text, "Channel %s", view_plane_name(w, place, &(tp_short_text){""}));
    else
        snprintf(text, sizeof text, "%c %d of %d", axis == VIEW_T ? 't' : 'z', place + 1, size);
    draw_track(w, row, axis, (double)place / (size - 1), text);
}

void view_draw_transport(view_window *w)
{
    tp_rect rest = w->transport;
    view_fill(w->draw, rest, VIEW_SURFACE);
    view_fill(w->draw, (tp_rect){rest.x, rest.y + rest.height - 1, rest.width, 1}, VIEW_BORDER);
    view_cut_left(&rest, view_px(w, 4));
    view_cut_right(&rest, view_px(w, 12));
    tp_rect buttons = view_cut_left(&rest, 3 * view_px(w, BUTTON));
    buttons = view_cut_top(&buttons, view_px(w, FIRST_ROW));
    for (int direction = BACK; direction <= FORWARD; direction++)
        draw_button(w, direction, view_cut_left(&buttons, view_px(w, BUTTON)));
    const tp_rect first = view_cut_top(&rest, view_px(w, FIRST_ROW));
    if (axis_that_plays(w) == FRAMES)
        draw_frames(w, first);
    else
        draw_axis(w, first, axis_that_plays(w));
    rest.y -= view_px(w, 3); /* so that the last row has as much room below it as the first above */
    for (view_axis axis = 0; axis < VIEW_AXES; axis++) {
        if (has_further_row(w, axis))
            draw_axis(w, view_cut_top(&rest, view_px(w, FURTHER_ROW)), axis);
    }
}
