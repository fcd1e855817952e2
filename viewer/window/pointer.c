/* The pointer, and what the desktop tells the window. */
#include "viewer/window/window.h"

#include <limits.h>

static view_window *mark_dirty(GLFWwindow *glfw)
{
    view_window *w = view_glfw.glfwGetWindowUserPointer(glfw);
    w->dirty = true;
    return w;
}

static void on_move(GLFWwindow *glfw, double x, double y)
{
    view_window *w = mark_dirty(glfw);
    int width, height, pixels;
    view_glfw.glfwGetWindowSize(glfw, &width, &height);
    view_glfw.glfwGetFramebufferSize(glfw, &pixels, &height);
    double density = (double)pixels / TP_MAX(width, 1); /* above 1 on macOS and Wayland */
    const int now[2] = {(int)floor(x * density), (int)floor(y * density)};
    for (int axis = 0; axis < 2; axis++) {
        w->moved_by[axis] = now[axis] - w->pointer[axis];
        w->pointer[axis] = now[axis];
    }
    if (w->held.drag)
        w->held.drag(w, &w->held);
}

static void on_enter(GLFWwindow *glfw, int entered)
{
    view_window *w = mark_dirty(glfw);
    if (!entered && !w->held.drag)
        w->pointer[0] = w->pointer[1] = INT_MIN / 2;
}

/* The other buttons always pan, also where the left one drags a box. */
static void press(view_window *w, int button)
{
    const view_hotspot spot = w->pointed_at;
    w->typing = w->shows_keys = w->has_step = w->repeats = false;
    memcpy(w->pressed_at, w->pointer, sizeof w->pointer);
    w->moved_by[0] = w->moved_by[1] = 0;
    if (button == GLFW_MOUSE_BUTTON_LEFT) {
        w->held = spot;
        if (spot.press)
            spot.press(w, &spot);
        if (spot.drag)
            spot.drag(w, &spot);
    } else if (button == GLFW_MOUSE_BUTTON_RIGHT && spot.reset) {
        spot.reset(w, &spot);
    } else if (view_points_at(w, w->picture) && !w->menu.choose) {
        w->held = (view_hotspot){w->picture, .drag = view_drag_picture};
    }
}

static void on_button(GLFWwindow *glfw, int button, int action, int modifiers)
{
    (void)modifiers;
    view_window *w = view_glfw.glfwGetWindowUserPointer(glfw);
    const view_hotspot held = w->held;
    w->held = (view_hotspot){0};
    if (held.release)
        held.release(w, &held);
    if (action == GLFW_PRESS && w->dirty) /* the hotspots are out of date */
        view_draw_window(w);
    if (action == GLFW_PRESS)
        press(w, button);
    w->dirty = true;
}

static void on_scroll(GLFWwindow *glfw, double across, double up)
{
    (void)across;
    view_window *w = mark_dirty(glfw);
    double zoom = w->zoom * exp2(up / 3);
    if (w->menu.choose)
        view_move_in_menu(w, (int)lround(-up));
    else if (view_points_at(w, w->panel))
        w->scroll += view_px(w, -40 * up);
    else
        view_zoom_to(w, (zoom - 1) * (w->zoom - 1) < 0 ? 1 : zoom); /* it stops at 1:1 */
}

static void on_drop(GLFWwindow *glfw, int count, const char **paths)
{
    view_window *w = mark_dirty(glfw);
    if (count == 1)
        view_take_dropped(w, *paths);
    else
        view_notice(&w->state, "Drop one file at a time, or their folder");
}

static void on_close(GLFWwindow *glfw)
{
    view_leave(mark_dirty(glfw));
}

static void on_refresh(GLFWwindow *glfw)
{
    mark_dirty(glfw);
}

static void on_resize(GLFWwindow *glfw, int width, int height)
{
    (void)width, (void)height;
    mark_dirty(glfw);
}

static void on_rescale(GLFWwindow *glfw, float x, float y)
{
    (void)x, (void)y;
    mark_dirty(glfw);
}

void view_listen_to_pointer(view_window *w)
{
    w->pointer[0] = w->pointer[1] = INT_MIN / 2;
    view_glfw.glfwSetCursorPosCallback(w->glfw, on_move);
    view_glfw.glfwSetCursorEnterCallback(w->glfw, on_enter);
    view_glfw.glfwSetMouseButtonCallback(w->glfw, on_button);
    view_glfw.glfwSetScrollCallback(w->glfw, on_scroll);
    view_glfw.glfwSetDropCallback(w->glfw, on_drop);
    view_glfw.glfwSetWindowCloseCallback(w->glfw, on_close);
    view_glfw.glfwSetWindowRefreshCallback(w->glfw, on_refresh);
    view_glfw.glfwSetFramebufferSizeCallback(w->glfw, on_resize);
    view_glfw.glfwSetWindowContentScaleCallback(w->glfw, on_rescale);
}
