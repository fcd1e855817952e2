/* The event loop: take a snapshot, draw if need be, and sleep until an event or a deadline. */
#include "base/host.h"
#include "viewer/window/window.h"

#include <stdio.h>

/* Seconds. The window polls, because waking it from a run's callback may wait for the display. */
static const double poll_interval = 0.004, quickest_redraw = 1.0 / 30;

/* Seconds that the camera must rest before its region is fetched. */
static const double camera_rest = 0.15;

/* Progress is redrawn so that it takes no more than this share of a core from the run. */
static const double drawing_share = 0.1;

static void lay_out(view_window *w)
{
    float scale;
    view_glfw.glfwGetFramebufferSize(w->glfw, &w->all.width, &w->all.height);
    view_glfw.glfwGetWindowContentScale(w->glfw, &scale, NULL);
    w->scale = TP_CLAMP(scale, 1, 6);
    view_atlas_set_scale(w->atlas, w->scale);
    tp_rect rest = w->all;
    w->status = view_cut_bottom(&rest, view_px(w, 30));
    int side = w->hides_panels || rest.width < view_px(w, 400)
                   ? 0
                   : TP_CLAMP(rest.width * 3 / 10, view_px(w, 216), view_px(w, 270));
    rest.width -= side;
    w->panel = side ? (tp_rect){rest.width, 0, side, rest.height} : (tp_rect){0};
    const int transport = view_px(w, view_transport_height(w));
    bool has_lanes = !w->hides_panels && rest.height - transport >= view_px(w, 260);
    w->lanes = view_cut_bottom(&rest, has_lanes ? view_px(w, 86) : 0);
    w->transport = view_cut_bottom(&rest, transport);
    w->picture = rest;
    view_place_picture(w);
}

static void retitle(view_window *w)
{
    const view_snapshot *snapshot = &w->snapshot;
    char title[sizeof w->title], frame[32] = "";
    if (snapshot->input.is_sequence && snapshot->render.references && !snapshot->playing &&
        !snapshot->writing)
        snprintf(frame, sizeof frame, " [%d]", snapshot->render.frame);
    const char *name = w->args->input;
    snprintf(title, sizeof title, "%.200s%s%s - tilepipe", name, frame,
             snapshot->writing          ? " (writing)"
             : snapshot->problem.status ? " (error)"
             : snapshot->playing        ? " (playing)"
                                        : "");
    if (strcmp(title, w->title) != 0)
        view_glfw.glfwSetWindowTitle(w->glfw, memcpy(w->title, title, sizeof title));
}

void view_draw_window(view_window *w)
{
    lay_out(w);
    view_draw_begin(w->draw, TP_MAX(w->all.width, 1), TP_MAX(w->all.height, 1), VIEW_BACKDROP);
    const struct {
        tp_rect area;
        void (*draw)(view_window *w);
    } parts[] = {
        {w->picture, view_draw_picture}, {w->transport, view_draw_transport},
        {w->lanes, view_draw_lanes},     {w->panel, view_draw_panel},
        {w->status, view_draw_status},   {w->all, view_draw_overlays},
        {w->all, view_draw_menu},
    };
    w->pointed_at = (view_hotspot){0};
    w->has_histogram = false;
    for (int i = 0; i < TP_COUNT(parts); i++) {
        view_clip_to(w, parts[i].area);
        if (!view_is_empty(parts[i].area))
            parts[i].draw(w);
    }
    view_draw_flush(w->draw);
    view_glfw.glfwSwapBuffers(w->glfw);
    view_ask_for_histogram(w);
    retitle(w);
    w->dirty = false;
}

/* Takes a new snapshot, and marks the window dirty if more than the progress has changed. */
static void update_snapshot(view_window *w)
{
    const view_snapshot old = w->snapshot, *fresh = &w->snapshot;
    bool showed_notice = old.now < view_notice_end(w);
    view_snapshot_take(&w->snapshot, &w->state);
    view_place_picture(w);
    if (old.writing != fresh->writing)
        view_find_target(w);
    w->dirty |= old.resolved != fresh->resolved || old.playing != fresh->playing ||
                old.writing != fresh->writing ||
                old.input.is_sequence != fresh->input.is_sequence ||
                old.noticed_at != fresh->noticed_at ||
                (old.histogram.version != fresh->histogram.version && !fresh->playing) ||
                showed_notice != (fresh->now < view_notice_end(w));
    /* A region has its request's serial, and its whole run may fall between two snapshots. */
    bool new_render = !old.render.complete || old.render.serial != fresh->render.serial ||
                      old.render.added_at != fresh->render.added_at;
    if (!fresh->playing && fresh->writing != VIEW_JOB)
        w->dirty |= (old.busy && !fresh->busy) || (fresh->render.complete && new_render);
}

/* Returns when to be called again. */
static double request_visible_region(view_window *w)
{
    tp_rect visible = view_visible_region(w);
    int step = (int)fmax(1, 1 / w->zoom);
    if (memcmp(&visible, &w->requested_region, sizeof visible) == 0 && step == w->requested_step)
        return INFINITY;
    if (tp_now() < w->moved_at + camera_rest)
        return w->moved_at + camera_rest;
    w->requested_region = visible;
    w->requested_step = step;
    view_request_region(&w->state, visible, step);
    return 0;
}

bool view_has_failed_for_good(const view_window *w)
{
    const view_snapshot *snapshot = &w->snapshot;
    return !w->has_changed && snapshot->problem.status && !snapshot->render.references &&
           snapshot->resolved == 1 && (snapshot->problem.status == TP_USAGE || isinf(w->watch.due));
}

void view_loop(view_window *w)
{
    double redraw_at = 0;
    while (!view_glfw.glfwWindowShouldClose(w->glfw)) {
        const view_snapshot *snapshot = &w->snapshot;
        if (snapshot->writing != VIEW_JOB && view_watch_poll(&w->watch, &w->settings)) {
            view_reload(w);
            w->dirty = true;
        }
        view_cancel_stale_runs(&w->state);
        update_snapshot(w);
        if (view_has_failed_for_good(w) || (w->leaving && !snapshot->writing))
            break;
        double wake_at = view_keep_playing(w); /* first, so that the workers run while it draws */
        bool coarse = !snapshot->playing && (w->canvases[0].coarse || w->canvases[1].coarse);
        if (w->dirty || ((snapshot->busy || coarse) && snapshot->now >= redraw_at)) {
            view_draw_window(w);
            double took = tp_now() - snapshot->now;
            redraw_at = snapshot->now +
                        fmax(quickest_redraw, snapshot->busy ? fmin(took / drawing_share, 0.5) : 0);
            coarse = !snapshot->playing && (w->canvases[0].coarse || w->canvases[1].coarse);
        }
        wake_at = fmin(wake_at, request_visible_region(w));
        if (snapshot->busy || coarse)
            wake_at = fmin(wake_at, snapshot->playing
                                        ? snapshot->now + poll_interval
                                        : fmin(redraw_at, snapshot->now + 2 * quickest_redraw));
        if (snapshot->now < view_notice_end(w))
            wake_at = fmin(wake_at, view_notice_end(w));
        if (snapshot->writing != VIEW_JOB)
            wake_at = fmin(wake_at, w->watch.due);
        if (isinf(wake_at))
            view_glfw.glfwWaitEvents();
        else if (wake_at > tp_now())
            view_glfw.glfwWaitEventsTimeout(fmax(wake_at - tp_now(), 0));
        else
            view_glfw.glfwPollEvents();
    }
}
