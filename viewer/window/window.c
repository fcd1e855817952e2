/* Opens and closes the window. viewer/preview/state.h says how its pictures are made. */
#include "viewer/window/window.h"
#include "base/host.h"

#include <stdlib.h>
#include <time.h>

/* Seconds that the window waits at most for a job to get going. */
static const double head_start = 0.4;

static bool fail_to_open(tp_error *error)
{
    const char *cause = NULL;
    view_glfw.glfwGetError(&cause);
    return tp_fail(error, "cannot open a window: %s", cause ? cause : "there is no display");
}

/* A comfortable size, within most of the screen. */
static void choose_size(int *width, int *height)
{
    *width = 1280;
    *height = 800;
    GLFWmonitor *monitor = view_glfw.glfwGetPrimaryMonitor();
    int room[2] = {0};
    float scale = 1;
    if (!monitor)
        return;
    view_glfw.glfwGetMonitorWorkarea(monitor, NULL, NULL, &room[0], &room[1]);
#ifndef __APPLE__ /* where the room is in points already */
    view_glfw.glfwGetMonitorContentScale(monitor, &scale, NULL);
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
    view_glfw.glfwWindowHint(GLFW_SCALE_TO_MONITOR, GLFW_TRUE);
    view_glfw.glfwWindowHint(GLFW_ALPHA_BITS, 0);
    view_glfw.glfwWindowHint(GLFW_DEPTH_BITS, 0);
    view_glfw.glfwWindowHint(GLFW_STENCIL_BITS, 0);
    view_glfw.glfwWindowHint(GLFW_VISIBLE, GLFW_FALSE); /* until it listens */
    view_glfw.glfwWindowHintString(GLFW_X11_CLASS_NAME, "tilepipe");
    view_glfw.glfwWindowHintString(GLFW_X11_INSTANCE_NAME, "tilepipe");
    w->glfw = view_glfw.glfwCreateWindow(width, height, "tilepipe", NULL, NULL);
    if (!w->glfw)
        return fail_to_open(error);
    view_glfw.glfwMakeContextCurrent(w->glfw);
    view_glfw.glfwSwapInterval(1);
    w->draw = view_draw_create(view_glfw.glfwGetProcAddress, error);
    w->atlas = w->draw ? view_atlas_create(w->draw, error) : NULL;
    if (!w->atlas)
        return tp_fail_in(error, "cannot open a window");
    view_glfw.glfwSetWindowUserPointer(w->glfw, w);
    view_listen_to_pointer(w);
    view_listen_to_keys(w);
    view_glfw.glfwShowWindow(w->glfw);
    view_draw_window(w);
    return true;
}

static bool prepare(view_window *w, tp_error *error)
{
    return view_settings_open(&w->settings, w->args->stages, w->args->stage_count, error) &&
           view_history_add(&w->history, &w->settings.document, error) && view_open_input(w, error);
}

static bool say_command(view_window *w, tp_error *error)
{
    tp_text command = {0};
    view_write_present_command(w, &command);
    bool ok = !command.failed || tp_no_memory(error);
    if (ok)
        w->args->say(w->args->app, "the command for these settings is\n%s", command.data);
    tp_text_free(&command);
    return ok;
}

/* Loading OpenGL takes a tenth of a second, which a job need not wait for. But the two must not
 * start at once: Mesa and PoCL may share one LLVM, and one sets the environment that the other
 * reads. So the window comes once the job's program is built. */
static bool open_beside_job(view_window *w, tp_error *error)
{
    double deadline = tp_now() + head_start;
    view_preallocate(&w->state.preallocated);
    do {
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
        view_snapshot_take(&w->snapshot, &w->state);
    } while (w->snapshot.writing && !w->snapshot.activity.frames && tp_now() < deadline);
    if (view_has_failed_for_good(w))
        return true;
    bool starting = !w->snapshot.activity.frames;
    if (starting)
        tp_lock_environment();
    bool ok = open_window(w, error);
    if (starting)
        tp_unlock_environment();
    return ok;
}

/* There is a display, but no window, and the job has begun. */
static bool finish_without_window(view_window *w, tp_error *error)
{
    w->args->say(w->args->app, "warning: %s; going on without the window", error->message);
    tp_thread_group_join(&w->state.writer.thread);
    view_stop_workers(&w->state);
    return view_check_files(w, error);
}

static viewer_result show(view_window *w, tp_error *error)
{
    bool has_job = w->args->output != NULL;
    if (!view_glfw_load(error))
        return VIEWER_UNAVAILABLE;
    view_glfw.glfwInitHint(GLFW_COCOA_CHDIR_RESOURCES, GLFW_FALSE);
    if (!(view_glfw.glfwInit() || fail_to_open(error)) || (!has_job && !open_window(w, error)))
        return VIEWER_UNAVAILABLE;
    bool ok = view_start_workers(&w->state, view_glfw.glfwPostEmptyEvent, error);
    if (ok && has_job && !open_beside_job(w, error))
        return finish_without_window(w, error) ? VIEWER_DONE : VIEWER_FAILED;
    if (ok && w->glfw) {
        view_loop(w);
        view_glfw.glfwHideWindow(w->glfw);
    }
    view_stop_workers(&w->state);
    if (ok && view_has_failed_for_good(w)) {
        *error = w->snapshot.problem;
        return VIEWER_FAILED;
    }
    return ok && say_command(w, error) && view_check_files(w, error) ? VIEWER_DONE : VIEWER_FAILED;
}

viewer_result viewer_show(const viewer_args *args, tp_error *error)
{
    view_window *w = tp_alloc(1, sizeof *w, error);
    if (!w)
        return VIEWER_FAILED;
    w->args = args;
    w->zoom = 1;
    w->stage = w->selected = -1;
    viewer_result result = prepare(w, error) ? show(w, error) : VIEWER_FAILED;
    view_snapshot_clear(&w->snapshot);
    view_state_close(&w->state);
    view_settings_close(&w->settings);
    view_history_free(&w->history);
    view_close_menu(w);
    tp_chain_destroy(w->active);
    tp_text_free(&w->active_stages);
    tp_text_free(&w->target);
    free(w->dropped_path);
    view_canvas_free(&w->canvases[VIEW_BEFORE]);
    view_canvas_free(&w->canvases[VIEW_AFTER]);
    view_atlas_destroy(w->atlas);
    view_draw_destroy(w->draw);
    if (w->glfw) /* no glfwTerminate: Mesa leaks when it is unloaded, and the process ends anyway */
        view_glfw.glfwDestroyWindow(w->glfw);
    free(w);
    return result;
}
