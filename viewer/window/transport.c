/* Playing, stepping and seeking. */
#include "viewer/window/window.h"

#include <stdio.h>

enum {
    BACK,
    PLAY,
    FORWARD,
    BUTTONS
};

static tp_rect button(const view_window *w, int which)
{
    int side = view_px(w, 30);
    return (tp_rect){w->transport.x + view_px(w, 4) + which * side, w->transport.y, side,
                     w->transport.height};
}

static tp_rect track(const view_window *w)
{
    int left = button(w, BUTTONS).x + view_px(w, 12), height = view_px(w, 4);
    return (tp_rect){left, w->transport.y + (w->transport.height - height) / 2,
                     w->transport.x + w->transport.width - view_px(w, 160) - left, height};
}

static bool can_seek(const view_window *w)
{
    const view_input_info *input = &w->snapshot.input;
    return !input->read_once && (input->counted || input->likely) &&
           view_end_of(input) > input->first;
}

void view_step(view_window *w, int frames)
{
    view_request_playing(&w->state, false);
    view_snapshot_take(&w->snapshot, &w->state);
    const view_input_info *input = &w->snapshot.input;
    if (!input->is_sequence)
        return;
    int64_t from = w->snapshot.frame;
    if (frames < 0) /* the last pass of an iteration need not be a multiple of the stride */
        from = TP_DIV_UP(from, input->stride) * input->stride;
    int64_t to = from + (int64_t)frames * input->stride;
    view_request_frame(&w->state, (int)TP_CLAMP(to, input->first, input->last), frames < 0);
}

void view_toggle_playing(view_window *w)
{
    view_snapshot_take(&w->snapshot, &w->state);
    const view_snapshot *snapshot = &w->snapshot;
    if (!snapshot->playing && snapshot->frame >= snapshot->input.last)
        view_request_frame(&w->state, snapshot->input.first, false);
    else if (!snapshot->playing && snapshot->problem.status && snapshot->input.is_sequence)
        view_request_frame(&w->state, snapshot->frame + 1,
                           false); /* a damaged frame has stopped it */
    view_request_playing(&w->state, !snapshot->playing && snapshot->input.is_sequence);
    w->next_frame_at = w->last_frame_at = 0;
}

double view_keep_playing(view_window *w)
{
    const view_snapshot *snapshot = &w->snapshot;
    if (!snapshot->playing || snapshot->resolved != snapshot->serial)
        return INFINITY;
    if (snapshot->frame >= snapshot->input.last || snapshot->problem.status) {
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
    if (!view_request_frame(&w->state, snapshot->frame + 1, false))
        view_request_playing(&w->state, false);
    return 0;
}

void view_seek_to_pointer(view_window *w)
{
    const view_input_info *input = &w->snapshot.input;
    double place = (double)(w->pointer[0] - track(w).x) / TP_MAX(track(w).width, 1);
    double steps =
        round(TP_CLAMP(place, 0, 1) * (view_end_of(input) - input->first) / input->stride);
    view_request_frame(&w->state,
                       place >= 1 ? input->last : input->first + (int)steps * input->stride, false);
}

void view_press_transport(view_window *w)
{
    if (view_points_at(w, button(w, PLAY))) {
        view_toggle_playing(w);
    } else if (w->pointer[0] < button(w, BUTTONS).x) {
        view_step(w, w->pointer[0] < button(w, PLAY).x ? -1 : 1);
    } else if (can_seek(w) && w->pointer[0] < track(w).x + track(w).width + view_px(w, 12)) {
        w->drag = VIEW_SEEK;
        view_request_playing(&w->state, false);
        view_seek_to_pointer(w);
    }
}

static void draw_button(view_window *w, int which)
{
    tp_rect box = button(w, which);
    bool enabled =
        w->snapshot.writing != VIEW_JOB && (which != BACK || !w->snapshot.input.read_once);
    view_colour colour = !enabled ? VIEW_BORDER : view_points_at(w, box) ? VIEW_ACCENT : VIEW_TEXT;
    int x = box.x + box.width / 2, y = box.y + box.height / 2, direction = which - PLAY;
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

void view_draw_transport(view_window *w)
{
    const view_input_info *input = &w->snapshot.input;
    view_fill(w->draw, w->transport, VIEW_SURFACE);
    view_fill(
        w->draw,
        (tp_rect){w->transport.x, w->transport.y + w->transport.height - 1, w->transport.width, 1},
        VIEW_BORDER);
    for (int which = 0; which < BUTTONS; which++)
        draw_button(w, which);
    tp_rect line = track(w);
    int frame = TP_MIN(w->snapshot.frame, view_end_of(input));
    view_round_box(w->atlas, line, line.height, VIEW_BORDER);
    int end = line.x + line.width, knob = view_px(w, 12);
    if (can_seek(w) && line.width > 0) {
        line.width = (int)(line.width * ((double)frame - input->first) /
                           (view_end_of(input) - input->first));
        view_round_box(w->atlas, line, line.height, VIEW_ACCENT);
        view_round_box(w->atlas,
                       (tp_rect){line.x + line.width - knob / 2, line.y + (line.height - knob) / 2,
                                 knob, knob},
                       knob, VIEW_TEXT);
    }
    char text[64];
    snprintf(text, sizeof text,
             input->counted  ? "%s %d of %d"
             : input->likely ? "%s %d of ~%d"
                             : "%s %d",
             w->args->options.iterate ? "Pass" : "Frame", frame, view_end_of(input));
    view_text(w->atlas, (tp_rect){end, w->transport.y, view_px(w, 148), w->transport.height},
              VIEW_RIGHT, VIEW_PLAIN, VIEW_TEXT, text);
}
