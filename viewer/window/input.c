/* The pointer and the keys. */
#include "viewer/window/window.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>

static view_window *mark_dirty(GLFWwindow *glfw)
{
    view_window *w = glfwGetWindowUserPointer(glfw);
    w->dirty = true;
    return w;
}

static void slide(view_window *w)
{
    const view_control *control = &w->settings.controls[w->selected];
    tp_short_text value =
        view_slider_text(control, view_scale_for(w, control), view_place_pointed_at(w));
    view_set_argument(w, value.text);
}

static void nudge(view_window *w, int direction)
{
    if (w->selected < 0 && w->settings.count)
        view_select(w, 0);
    if (w->selected < 0 || !view_has_slider(&w->settings.controls[w->selected]))
        return;
    const view_control *control = &w->settings.controls[w->selected];
    tp_short_text value = view_slider_step(control, view_scale_for(w, control), direction);
    view_set_argument(w, value.text);
}

static void start_typing(view_window *w)
{
    const view_control *control = &w->settings.controls[w->selected];
    w->typing = w->panel.width > 0;
    snprintf(w->typed, sizeof w->typed, "%s",
             !view_has_slider(control) && control->text ? control->text : "");
}

static void on_move(GLFWwindow *glfw, double x, double y)
{
    view_window *w = mark_dirty(glfw);
    int width, height, pixels, old[2] = {w->pointer[0], w->pointer[1]};
    glfwGetWindowSize(glfw, &width, &height);
    glfwGetFramebufferSize(glfw, &pixels, &height);
    double density = (double)pixels / TP_MAX(width, 1); /* above 1 on macOS and Wayland */
    w->pointer[0] = (int)floor(x * density);
    w->pointer[1] = (int)floor(y * density);
    if (w->drag == VIEW_PAN) {
        view_pan(w, w->pointer[0] - old[0], w->pointer[1] - old[1]);
    } else if (w->drag == VIEW_DIVIDER) {
        double place = (double)(w->pointer[0] - w->picture.x) / TP_MAX(w->picture.width, 1);
        w->divider = TP_CLAMP(place, 0, 1);
    } else if (w->drag == VIEW_SLIDER) {
        slide(w);
    } else if (w->drag == VIEW_SEEK) {
        view_seek_to_pointer(w);
    }
}

static void on_enter(GLFWwindow *glfw, int entered)
{
    view_window *w = mark_dirty(glfw);
    if (!entered && !w->drag)
        w->pointer[0] = w->pointer[1] = INT_MIN / 2;
}

static void press(view_window *w, int button)
{
    bool on_value;
    int control = view_control_pointed_at(w, &on_value);
    w->typing = w->shows_keys = false;
    if (control >= 0) {
        view_select(w, control);
        if (button == GLFW_MOUSE_BUTTON_RIGHT) {
            view_set_argument(w, w->settings.controls[control].first);
        } else if (on_value) {
            start_typing(w);
        } else {
            w->drag = VIEW_SLIDER;
            slide(w);
        }
    } else if (view_points_at(w, w->transport)) {
        view_press_transport(w);
    } else if (view_points_at(w, w->picture)) {
        w->drag = view_points_at_divider(w) ? VIEW_DIVIDER : VIEW_PAN;
    }
}

static void on_button(GLFWwindow *glfw, int button, int action, int modifiers)
{
    (void)modifiers;
    view_window *w = mark_dirty(glfw);
    w->drag = VIEW_NO_DRAG;
    if (action == GLFW_PRESS)
        press(w, button);
}

static void on_scroll(GLFWwindow *glfw, double across, double up)
{
    (void)across;
    view_window *w = mark_dirty(glfw);
    double zoom = w->zoom * exp2(up / 3);
    if (view_points_at(w, w->panel))
        view_scroll_panel(w, view_px(w, -40 * up));
    else
        view_zoom_to(w, (zoom - 1) * (w->zoom - 1) < 0 ? 1 : zoom); /* it stops at 1:1 */
}

static void type_letter(view_window *w, unsigned code)
{
    size_t length = strlen(w->typed);
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    if (length + (size_t)more + 2 > sizeof w->typed)
        return;
    w->typed[length++] = (char)(more ? 0xff80U >> more | code >> 6 * more : code); /* as UTF-8 */
    while (more-- > 0)
        w->typed[length++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    w->typed[length] = '\0';
}

static void type_key(view_window *w, int key)
{
    if (key == GLFW_KEY_BACKSPACE) {
        size_t length = strlen(w->typed);
        while (length > 0 && (w->typed[--length] & 0xc0) == 0x80) {
        }
        w->typed[length] = '\0';
    } else if (key == GLFW_KEY_ENTER || key == GLFW_KEY_KP_ENTER) {
        w->typing = false;
        if (*w->typed || !view_has_slider(&w->settings.controls[w->selected]))
            view_set_argument(w, *w->typed ? w->typed : NULL);
    } else if (key == GLFW_KEY_ESCAPE) {
        w->typing = false;
    }
}

/* Letters go by what they type and not by their place, so they hold on any keyboard. */
static void handle_letter(view_window *w, int letter)
{
    w->stretches ^= letter == 'c';
    w->hides_tiles ^= letter == 't';
    w->hides_panels ^= letter == 'p';
    w->shows_keys ^= letter == 'h' || letter == '?';
    w->fits |= letter == 'f' || letter == '0';
    if (letter == '1')
        view_zoom_to(w, 1);
    else if (letter == '+' || letter == '=')
        view_zoom_to(w, exp2(floor(log2(w->zoom) + 1e-6) + 1));
    else if (letter == '-')
        view_zoom_to(w, exp2(ceil(log2(w->zoom) - 1e-6) - 1));
    else if (letter == 'b')
        w->divider = w->divider > 0 ? 0 : 0.5;
    else if (letter == '[' || letter == ']')
        nudge(w, letter == '[' ? -1 : 1);
    else if (letter == 'r' && w->selected >= 0)
        view_set_argument(w, w->settings.controls[w->selected].first);
    else if (letter == ' ')
        view_toggle_playing(w);
    else if (letter == 's' && !w->repeats)
        view_save(w);
    else if (letter == 'q' && !w->repeats)
        view_leave(w);
}

static void on_letter(GLFWwindow *glfw, unsigned code)
{
    view_window *w = mark_dirty(glfw);
    if (w->typing)
        type_letter(w, code);
    else if (code < 0x80)
        handle_letter(w, tolower((int)code));
}

static void handle_key(view_window *w, int key, bool shifted)
{
    int count = (int)w->settings.count;
    bool up = key == GLFW_KEY_UP || (key == GLFW_KEY_TAB && shifted);
    if ((up || key == GLFW_KEY_DOWN || key == GLFW_KEY_TAB) && count)
        view_select(w,
                    up ? (TP_MAX(w->selected, 0) + count - 1) % count : (w->selected + 1) % count);
    else if ((key == GLFW_KEY_ENTER || key == GLFW_KEY_KP_ENTER) && w->selected >= 0)
        start_typing(w);
    else if (key == GLFW_KEY_LEFT || key == GLFW_KEY_RIGHT)
        view_step(w, (key == GLFW_KEY_LEFT ? -1 : 1) * (shifted ? 10 : 1));
    else if (key == GLFW_KEY_HOME || key == GLFW_KEY_END)
        view_step(w, key == GLFW_KEY_HOME ? -INT_MAX : INT_MAX);
    else if (key == GLFW_KEY_F1 || (key == GLFW_KEY_ESCAPE && w->shows_keys))
        w->shows_keys = !w->shows_keys;
    else if (key == GLFW_KEY_ESCAPE && !w->repeats)
        view_leave(w);
}

static void on_key(GLFWwindow *glfw, int key, int scancode, int action, int modifiers)
{
    (void)scancode;
    if (action == GLFW_RELEASE)
        return;
    view_window *w = mark_dirty(glfw);
    w->repeats = action == GLFW_REPEAT;
    if (w->typing)
        type_key(w, key);
    else
        handle_key(w, key, modifiers & GLFW_MOD_SHIFT);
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

void view_listen(view_window *w)
{
    w->pointer[0] = w->pointer[1] = INT_MIN / 2;
    glfwSetWindowUserPointer(w->glfw, w);
    glfwSetCursorPosCallback(w->glfw, on_move);
    glfwSetCursorEnterCallback(w->glfw, on_enter);
    glfwSetMouseButtonCallback(w->glfw, on_button);
    glfwSetScrollCallback(w->glfw, on_scroll);
    glfwSetCharCallback(w->glfw, on_letter);
    glfwSetKeyCallback(w->glfw, on_key);
    glfwSetWindowCloseCallback(w->glfw, on_close);
    glfwSetWindowRefreshCallback(w->glfw, on_refresh);
    glfwSetFramebufferSizeCallback(w->glfw, on_resize);
    glfwSetWindowContentScaleCallback(w->glfw, on_rescale);
}
