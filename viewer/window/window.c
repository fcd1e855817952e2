/* Opening and closing the window. studio.h says how its pictures are made. */
#include "viewer/window/window.h"
#include "base/host.h"
#include "viewer/chain/command.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <stdlib.h>
#include <time.h>

/* Seconds that the window waits at most for a job to get going. */
static const double head_start = 0.4;

static bool fail_to_open(tp_error *error)
{
    const char *cause = NULL;
    glfwGetError(&cause);
    return tp_fail(error, "cannot open a window: %s", cause ? cause : "there is no display");
}

/* A comfortable size, within most of the screen. */
static void choose_size(int *width, int *height)
{
    *width = 1280;
    *height = 800;
    GLFWmonitor *monitor = glfwGetPrimaryMonitor();
    int room[2] = {0};
    float scale = 1;
    if (!monitor)
        return;
    glfwGetMonitorWorkarea(monitor, NULL, NULL, &room[0], &room[1]);
#ifndef __APPLE__ /* where the room is in points already */
    glfwGetMonitorContentScale(monitor, &scale, NULL);
#endif
    if (room[0] > 0 && room[1] > 0 && scale > 0) {
        *width = TP_CLAMP((int)(0.9 * room[0] / scale), 1, *width);
        *height = TP_CLAMP((int)(0.9 * room[1] / scale), 1, *height);
    }
}

static bool open_window(view_window *w, tp_error *error)
{
    int width, height;
    choose_size(&width, &height);
    glfwWindowHint(GLFW_SCALE_TO_MONITOR, GLFW_TRUE);
    glfwWindowHint(GLFW_ALPHA_BITS, 0);
    glfwWindowHint(GLFW_DEPTH_BITS, 0);
    glfwWindowHint(GLFW_STENCIL_BITS, 0);
    glfwWindowHint(GLFW_VISIBLE, GLFW_FALSE); /* until it listens */
    glfwWindowHintString(GLFW_X11_CLASS_NAME, "tilepipe");
    glfwWindowHintString(GLFW_X11_INSTANCE_NAME, "tilepipe");
    w->glfw = glfwCreateWindow(width, height, "tilepipe", NULL, NULL);
    if (!w->glfw)
        return fail_to_open(error);
    glfwMakeContextCurrent(w->glfw);
    glfwSwapInterval(1);
    w->pen = view_pen_create(error);
    w->ink = w->pen ? view_ink_create(w->pen, error) : NULL;
    if (!w->ink)
        return tp_fail_in(error, "cannot open a window");
    view_listen(w);
    glfwShowWindow(w->glfw);
    view_draw(w);
    return true;
}

static bool prepare(view_window *w, tp_error *error)
{
    const viewer_request *request = w->request;
    if (!view_studio_open(&w->studio, request, error) ||
        !view_settings_open(&w->settings, request->stages, request->stage_count, error))
        return false;
    view_watch_reset(&w->watch, &w->settings);
    view_publish(w);
    view_scene_take(&w->scene, &w->studio);
    view_find_target(w);
    w->stretches = request->options.raw || w->scene.source.layout.depth == TP_DEPTH_S16;
    return true;
}

/* It names the file that was saved with these settings, if there is one. */
static bool say_command(view_window *w, tp_error *error)
{
    const view_studio *studio = &w->studio;
    const viewer_request *request = w->request;
    view_find_target(w);
    const char *target = studio->written == studio->wish.edition ? studio->target.data
                         : request->output                       ? request->output
                                                                 : tp_text_string(&w->target);
    tp_text command = {0};
    tp_text_add(&command, "the command for these settings is\n");
    view_write_command(request, &studio->wish.stages, target, &command);
    bool ok = (!command.failed && !w->target.failed) || tp_no_memory(error);
    if (ok)
        request->say(request->app, command.data);
    tp_text_free(&command);
    return ok;
}

/* Whether every file that was asked for is there. */
static bool check_files(const view_window *w, tp_error *error)
{
    const view_studio *studio = &w->studio;
    if (studio->job.status == TP_CANCELLED)
        return tp_fail(error, "%s: cancelled, as the window was closed", w->request->output);
    if (studio->job.status) {
        *error = studio->job;
        return false;
    }
    return !studio->saving.status || tp_fail(error, "the last save did not succeed");
}

/* Loading OpenGL takes a tenth of a second, which a job need not wait for. But the two must not
 * start at once: Mesa and PoCL may share one LLVM, and one sets the environment that the other
 * reads. So the window comes once the job's program is built. */
static bool open_beside_job(view_window *w, tp_error *error)
{
    double deadline = tp_now() + head_start;
    view_stock_fill(&w->studio.stock);
    do {
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
        view_scene_take(&w->scene, &w->studio);
    } while (w->scene.writing && !w->scene.activity.frames && tp_now() < deadline);
    if (view_is_pointless(w))
        return true;
    bool starting = !w->scene.activity.frames;
    if (starting)
        tp_lock_environment();
    bool ok = open_window(w, error);
    if (starting)
        tp_unlock_environment();
    return ok;
}

/* There is a display, but no window, and the job has begun. */
static bool go_on_unseen(view_window *w, tp_error *error)
{
    tp_text line = {0};
    tp_text_printf(&line, "warning: %s; going on without the window", error->message);
    w->request->say(w->request->app, line.failed ? error->message : line.data);
    tp_text_free(&line);
    tp_thread_group_join(&w->studio.writer.crew);
    view_studio_stop(&w->studio);
    return check_files(w, error);
}

static viewer_result show(view_window *w, tp_error *error)
{
    bool has_job = w->request->output != NULL;
    glfwInitHint(GLFW_COCOA_CHDIR_RESOURCES, GLFW_FALSE);
    if (!(glfwInit() || fail_to_open(error)) || (!has_job && !open_window(w, error)))
        return VIEWER_UNAVAILABLE;
    bool ok = view_studio_start(&w->studio, glfwPostEmptyEvent, error);
    if (ok && has_job && !open_beside_job(w, error))
        return go_on_unseen(w, error) ? VIEWER_DONE : VIEWER_FAILED;
    if (ok && w->glfw) {
        view_loop(w);
        glfwHideWindow(w->glfw);
    }
    view_studio_stop(&w->studio);
    if (ok && view_is_pointless(w)) {
        *error = w->scene.problem;
        return VIEWER_FAILED;
    }
    return ok && say_command(w, error) && check_files(w, error) ? VIEWER_DONE : VIEWER_FAILED;
}

viewer_result viewer_show(const viewer_request *request, tp_error *error)
{
    view_window *w = tp_alloc(1, sizeof *w, error);
    if (!w)
        return VIEWER_FAILED;
    w->request = request;
    w->zoom = 1;
    w->fits = true;
    w->selected = -1;
    viewer_result result = prepare(w, error) ? show(w, error) : VIEWER_FAILED;
    view_scene_clear(&w->scene);
    view_studio_close(&w->studio);
    view_settings_close(&w->settings);
    tp_text_free(&w->target);
    view_canvas_free(&w->canvases[VIEW_BEFORE]);
    view_canvas_free(&w->canvases[VIEW_AFTER]);
    view_ink_destroy(w->ink);
    view_pen_destroy(w->pen);
    if (w->glfw) /* no glfwTerminate: Mesa leaks when it is unloaded, and the process ends anyway */
        glfwDestroyWindow(w->glfw);
    free(w);
    return result;
}
