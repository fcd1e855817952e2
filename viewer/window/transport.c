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
    const view_source *source = &w->scene.source;
    return !source->once && (source->counted || source->likely) &&
           view_end_of(source) > source->first;
}

void view_step(view_window *w, int frames)
{
    view_wish_playing(&w->studio, false);
    view_scene_take(&w->scene, &w->studio);
    const view_source *source = &w->scene.source;
    if (!source->is_sequence)
        return;
    int64_t from = w->scene.frame;
    if (frames < 0) /* the last pass of an iteration need not be a multiple of the stride */
        from = TP_DIV_UP(from, source->stride) * source->stride;
    int64_t to = from + (int64_t)frames * source->stride;
    view_wish_frame(&w->studio, (int)TP_CLAMP(to, source->first, source->last), frames < 0);
}

void view_toggle_playing(view_window *w)
{
    view_scene_take(&w->scene, &w->studio);
    const view_scene *scene = &w->scene;
    if (!scene->playing && scene->frame >= scene->source.last)
        view_wish_frame(&w->studio, scene->source.first, false);
    else if (!scene->playing && scene->problem.status && scene->source.is_sequence)
        view_wish_frame(&w->studio, scene->frame + 1, false); /* a damaged frame has stopped it */
    view_wish_playing(&w->studio, !scene->playing && scene->source.is_sequence);
    w->next_frame_at = w->last_frame_at = 0;
}

double view_keep_playing(view_window *w)
{
    const view_scene *scene = &w->scene;
    if (!scene->playing || scene->settled != scene->serial)
        return INFINITY;
    if (scene->frame >= scene->source.last || scene->problem.status) {
        view_wish_playing(&w->studio, false);
        w->dirty = true;
        return 0;
    }
    if (scene->now < w->next_frame_at)
        return w->next_frame_at;
    /* Every frame is shown, so a slow chain plays slowly, and lost time is not made up. */
    double period = 1 / scene->source.fps;
    w->next_frame_at = fmax(w->next_frame_at, scene->now - period / 2) + period;
    double took = w->last_frame_at ? scene->now - w->last_frame_at : period;
    w->play_rate = 1 / (w->last_frame_at ? 0.8 / w->play_rate + 0.2 * took : took);
    w->last_frame_at = scene->now;
    if (!view_wish_frame(&w->studio, scene->frame + 1, false))
        view_wish_playing(&w->studio, false);
    return 0;
}

void view_seek_to_pointer(view_window *w)
{
    const view_source *source = &w->scene.source;
    double place = (double)(w->pointer[0] - track(w).x) / TP_MAX(track(w).width, 1);
    double steps =
        round(TP_CLAMP(place, 0, 1) * (view_end_of(source) - source->first) / source->stride);
    view_wish_frame(&w->studio,
                    place >= 1 ? source->last : source->first + (int)steps * source->stride, false);
}

void view_press_transport(view_window *w)
{
    if (view_points_at(w, button(w, PLAY))) {
        view_toggle_playing(w);
    } else if (w->pointer[0] < button(w, BUTTONS).x) {
        view_step(w, w->pointer[0] < button(w, PLAY).x ? -1 : 1);
    } else if (can_seek(w) && w->pointer[0] < track(w).x + track(w).width + view_px(w, 12)) {
        w->drag = VIEW_SEEK;
        view_wish_playing(&w->studio, false);
        view_seek_to_pointer(w);
    }
}

static void draw_button(view_window *w, int which)
{
    tp_rect box = button(w, which);
    bool enabled = w->scene.writing != VIEW_JOB && (which != BACK || !w->scene.source.once);
    view_colour colour = !enabled ? VIEW_GROOVE : view_points_at(w, box) ? VIEW_ACCENT : VIEW_TEXT;
    int x = box.x + box.width / 2, y = box.y + box.height / 2, direction = which - PLAY;
    int half = view_px(w, direction ? 5 : 7), bar = view_px(w, direction ? 2 : 4);
    if (direction || !w->scene.playing)
        view_triangle(w->ink, x, y, 2 * half, direction ? direction : 1, colour);
    for (int side = -1; side <= 1; side += 2) {
        if (direction ? side == direction : w->scene.playing)
            view_fill(
                w->pen,
                (tp_rect){x + side * (direction ? half : bar) - bar / 2, y - half, bar, 2 * half},
                colour);
    }
}

void view_draw_transport(view_window *w)
{
    const view_source *source = &w->scene.source;
    view_fill(w->pen, w->transport, VIEW_SURFACE);
    view_fill(
        w->pen,
        (tp_rect){w->transport.x, w->transport.y + w->transport.height - 1, w->transport.width, 1},
        VIEW_GROOVE);
    for (int which = 0; which < BUTTONS; which++)
        draw_button(w, which);
    tp_rect line = track(w);
    int frame = TP_MIN(w->scene.frame, view_end_of(source));
    view_round_box(w->ink, line, line.height, VIEW_GROOVE);
    int end = line.x + line.width, knob = view_px(w, 12);
    if (can_seek(w) && line.width > 0) {
        line.width = (int)(line.width * ((double)frame - source->first) /
                           (view_end_of(source) - source->first));
        view_round_box(w->ink, line, line.height, VIEW_ACCENT);
        view_round_box(w->ink,
                       (tp_rect){line.x + line.width - knob / 2, line.y + (line.height - knob) / 2,
                                 knob, knob},
                       knob, VIEW_TEXT);
    }
    char text[64];
    snprintf(text, sizeof text,
             source->counted  ? "%s %d of %d"
             : source->likely ? "%s %d of ~%d"
                              : "%s %d",
             w->request->options.iterate ? "Pass" : "Frame", frame, view_end_of(source));
    view_text(w->ink, (tp_rect){end, w->transport.y, view_px(w, 148), w->transport.height},
              VIEW_RIGHT, VIEW_PLAIN, VIEW_TEXT, text);
}
