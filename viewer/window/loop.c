/* The window's turn: look at the studio, draw if need be, and sleep until there is cause. */
#include "base/host.h"
#include "viewer/window/window.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <stdio.h>

/* Seconds. The callbacks of a run do not wake the window, as that may wait for the display. */
static const double look_interval = 0.004, quickest_redraw = 1.0 / 30;

/* Seconds that the camera must rest before its region is fetched. */
static const double camera_rest = 0.15;

/* Progress is redrawn so that it takes no more than this share of a core from the run. */
static const double drawing_share = 0.1;

static tp_rect cut_bottom(tp_rect *rect, int height)
{
    height = TP_MIN(height, rect->height);
    rect->height -= height;
    return (tp_rect){rect->x, rect->y + rect->height, rect->width, height};
}

static void lay_out(view_window *w)
{
    float scale;
    glfwGetFramebufferSize(w->glfw, &w->all.width, &w->all.height);
    glfwGetWindowContentScale(w->glfw, &scale, NULL);
    w->scale = TP_CLAMP(scale, 1, 6);
    view_ink_scale(w->ink, w->scale);
    tp_rect rest = w->all;
    w->status = cut_bottom(&rest, view_px(w, 30));
    int side = w->hides_panels || rest.width < view_px(w, 400)
                   ? 0
                   : TP_MIN(view_px(w, 270), rest.width * 3 / 10);
    rest.width -= side;
    w->panel = side ? (tp_rect){rest.width, 0, side, rest.height} : (tp_rect){0};
    w->lanes =
        cut_bottom(&rest, w->hides_panels || rest.height < view_px(w, 260) ? 0 : view_px(w, 86));
    w->transport = cut_bottom(&rest, w->scene.source.is_sequence ? view_px(w, 36) : 0);
    w->picture = rest;
    view_place_picture(w);
}

static void retitle(view_window *w)
{
    const view_scene *scene = &w->scene;
    char title[sizeof w->title], frame[32] = "";
    if (scene->source.is_sequence && scene->shot.users && !scene->playing && !scene->writing)
        snprintf(frame, sizeof frame, " [%d]", scene->shot.frame);
    const char *name = w->request->input;
    snprintf(title, sizeof title, "%.200s%s%s - tilepipe", name, frame,
             scene->writing          ? " (writing)"
             : scene->problem.status ? " (error)"
             : scene->playing        ? " (playing)"
                                     : "");
    if (strcmp(title, w->title) != 0)
        glfwSetWindowTitle(w->glfw, memcpy(w->title, title, sizeof title));
}

void view_draw(view_window *w)
{
    lay_out(w);
    view_pen_begin(w->pen, TP_MAX(w->all.width, 1), TP_MAX(w->all.height, 1), VIEW_BACKDROP);
    const struct {
        tp_rect area;
        void (*draw)(view_window *w);
    } parts[] = {
        {w->picture, view_draw_picture}, {w->transport, view_draw_transport},
        {w->lanes, view_draw_lanes},     {w->panel, view_draw_panel},
        {w->status, view_draw_status},   {w->all, view_draw_overlays},
    };
    for (int i = 0; i < TP_COUNT(parts); i++) {
        view_clip(w->pen, parts[i].area);
        if (parts[i].area.width > 0 && parts[i].area.height > 0)
            parts[i].draw(w);
    }
    view_pen_flush(w->pen);
    glfwSwapBuffers(w->glfw);
    retitle(w);
    w->dirty = false;
}

/* Takes a new scene, and notes if it differs in more than progress. */
static void look(view_window *w)
{
    view_scene *scene = &w->scene;
    unsigned settled = scene->settled, shown = scene->shot.serial;
    bool busy = scene->busy, playing = scene->playing, complete = scene->shot.complete;
    bool is_sequence = scene->source.is_sequence;
    double noticed_at = scene->noticed_at;
    bool noticeable = scene->now < view_notice_end(w);
    view_writing writing = scene->writing;
    view_scene_take(scene, &w->studio);
    view_place_picture(w);
    if (writing != scene->writing)
        view_find_target(w);
    w->dirty |= settled != scene->settled || playing != scene->playing ||
                writing != scene->writing || is_sequence != scene->source.is_sequence ||
                noticed_at != scene->noticed_at || noticeable != (scene->now < view_notice_end(w));
    if (!scene->playing && scene->writing != VIEW_JOB)
        w->dirty |= (busy && !scene->busy) ||
                    (scene->shot.complete && (!complete || shown != scene->shot.serial));
}

/* Returns when to be called again. */
static double tell_region(view_window *w)
{
    tp_rect sight = view_in_sight(w);
    int step = (int)fmax(1, 1 / w->zoom);
    if (memcmp(&sight, &w->told, sizeof sight) == 0 && step == w->told_step)
        return INFINITY;
    if (tp_now() < w->moved_at + camera_rest)
        return w->moved_at + camera_rest;
    w->told = sight;
    w->told_step = step;
    view_wish_region(&w->studio, sight, step);
    return 0;
}

bool view_is_pointless(const view_window *w)
{
    const view_scene *scene = &w->scene;
    return scene->problem.status && !scene->shot.users && scene->settled == 1 &&
           (scene->problem.status == TP_USAGE || isinf(w->watch.due));
}

void view_loop(view_window *w)
{
    double redraw_at = 0;
    while (!glfwWindowShouldClose(w->glfw)) {
        const view_scene *scene = &w->scene;
        if (scene->writing != VIEW_JOB && view_watch_poll(&w->watch, &w->settings)) {
            view_reload(w);
            w->dirty = true;
        }
        view_studio_prune(&w->studio);
        look(w);
        if (view_is_pointless(w) || (w->leaving && !scene->writing))
            break;
        double wake_at = view_keep_playing(w); /* first, so that the workers run while it draws */
        bool rough = !scene->playing && (w->canvases[0].rough || w->canvases[1].rough);
        if (w->dirty || ((scene->busy || rough) && scene->now >= redraw_at)) {
            view_draw(w);
            double took = tp_now() - scene->now;
            redraw_at = scene->now +
                        fmax(quickest_redraw, scene->busy ? fmin(took / drawing_share, 0.5) : 0);
            rough = !scene->playing && (w->canvases[0].rough || w->canvases[1].rough);
        }
        wake_at = fmin(wake_at, tell_region(w));
        if (scene->busy || rough)
            wake_at =
                fmin(wake_at, scene->playing ? scene->now + look_interval
                                             : fmin(redraw_at, scene->now + 2 * quickest_redraw));
        if (scene->now < view_notice_end(w))
            wake_at = fmin(wake_at, view_notice_end(w));
        if (scene->writing != VIEW_JOB)
            wake_at = fmin(wake_at, w->watch.due);
        if (isinf(wake_at))
            glfwWaitEvents();
        else if (wake_at > tp_now())
            glfwWaitEventsTimeout(fmax(wake_at - tp_now(), 0));
        else
            glfwPollEvents();
    }
}
