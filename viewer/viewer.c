/* Opening and closing the window. studio.h says how its pictures are made. */
#include "viewer/command.h"
#include "viewer/window.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <stdlib.h>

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
    glfwInitHint(GLFW_COCOA_CHDIR_RESOURCES, GLFW_FALSE);
    if (!glfwInit())
        return fail_to_open(error);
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

static bool show(view_window *w, tp_error *error)
{
    /* Mesa and PoCL may share one LLVM, whose start is not safe on two threads at once. */
    view_draw(w);
    bool ok = view_studio_start(&w->studio, glfwPostEmptyEvent, error);
    view_scene_take(&w->scene, &w->studio);
    ok = ok && view_loop(w, error);
    glfwHideWindow(w->glfw);
    view_studio_stop(&w->studio);
    return ok && say_command(w, error) && check_files(w, error);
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
    viewer_result result = !prepare(w, error)       ? VIEWER_FAILED
                           : !open_window(w, error) ? VIEWER_UNAVAILABLE
                           : show(w, error)         ? VIEWER_DONE
                                                    : VIEWER_FAILED;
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
