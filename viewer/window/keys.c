/* The keys. overlays.c lists them for the user. */
#include "viewer/window/window.h"

#include <ctype.h>
#include <limits.h>

static bool is_enter(int key)
{
    return key == GLFW_KEY_ENTER || key == GLFW_KEY_KP_ENTER;
}

/* ---- While a value or a search is being typed ---- */

static void type_text(view_window *w, const char *text)
{
    size_t length = strlen(w->typed), more = strcspn(text, "\r\n");
    if (length + more >= sizeof w->typed)
        return;
    memcpy(w->typed + length, text, more);
    w->typed[length + more] = '\0';
    view_narrow_menu(w);
}

static void type_letter(view_window *w, unsigned code)
{
    char bytes[5] = {0}; /* as UTF-8 */
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    bytes[0] = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
    for (int i = 1; i <= more; i++)
        bytes[i] = (char)(0x80 | (code >> 6 * (more - i) & 0x3f));
    type_text(w, bytes);
}

static void erase_letter(view_window *w)
{
    size_t length = strlen(w->typed);
    while (length > 0 && (w->typed[--length] & 0xc0) == 0x80) {
    }
    w->typed[length] = '\0';
    view_narrow_menu(w);
}

static void key_in_menu(view_window *w, int key)
{
    if (is_enter(key))
        view_choose_in_menu(w);
    else if (key == GLFW_KEY_ESCAPE)
        view_close_menu(w);
    else if (key == GLFW_KEY_UP || key == GLFW_KEY_DOWN)
        view_move_in_menu(w, key == GLFW_KEY_UP ? -1 : 1);
    else if (key == GLFW_KEY_PAGE_UP || key == GLFW_KEY_PAGE_DOWN)
        view_move_in_menu(w, key == GLFW_KEY_PAGE_UP ? -10 : 10);
}

/* Only a text can be emptied. For the others an empty field means that nothing was typed. */
static void key_in_value(view_window *w, int key)
{
    w->typing = !is_enter(key) && key != GLFW_KEY_ESCAPE;
    if (is_enter(key) &&
        (*w->typed || view_widget_of(&w->settings.controls[w->selected]) == VIEW_FIELD))
        view_edit_argument(w, *w->typed ? w->typed : NULL);
}

/* ---- Otherwise ---- */

static void toggle_box(view_window *w)
{
    int stage = w->stage >= 0 && view_has_box(&w->settings, w->stage) ? w->stage : -1;
    for (int i = 0; stage < 0 && i < w->settings.document.count; i++)
        stage = view_has_box(&w->settings, i) ? i : -1;
    if (stage < 0)
        view_notice(&w->state, "No stage has a box to drag; A adds one, such as crop");
    view_show_box(w, w->boxed ? -1 : stage);
}

/* Holding one of these down would only do harm. */
static void handle_single_letter(view_window *w, int letter)
{
    if (letter == 'a')
        view_open_stage_menu(w);
    else if (letter == 'd')
        view_edit_bypass(w, w->stage);
    else if (letter == 'l')
        view_edit_look(w, w->stage);
    else if (letter == 'x')
        toggle_box(w);
    else if (letter == 'y')
        view_copy_command(w);
    else if (letter == 's')
        view_save(w);
    else if (letter == 'q')
        view_leave(w);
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
        view_nudge(w, letter == '[' ? -1 : 1);
    else if (letter == 'r')
        view_reset_control(w);
    else if (letter == 'n')
        view_next_channel(w);
    else if (letter == ' ')
        view_toggle_playing(w);
    else if (!w->repeats)
        handle_single_letter(w, letter);
}

static void on_letter(GLFWwindow *glfw, unsigned code)
{
    view_window *w = view_glfw.glfwGetWindowUserPointer(glfw);
    w->dirty = true;
    if (w->typing || w->menu.choose)
        type_letter(w, code);
    else if (code < 0x80)
        handle_letter(w, tolower((int)code));
}

/* Escape leaves one thing at a time, and the window last. One too many must not cost a chain. */
static void escape(view_window *w)
{
    if (w->shows_keys) {
        w->shows_keys = false;
    } else if (w->boxed) {
        view_show_box(w, -1);
    } else if (w->has_changed && !w->is_warned_of_closing) {
        view_notice(&w->state, "Press Esc again to close the window");
        w->is_warned_of_closing = true;
    } else {
        view_leave(w);
    }
}

static void handle_key(view_window *w, int key, bool shifted)
{
    const int down = key == GLFW_KEY_UP ? -1 : key == GLFW_KEY_DOWN, stride = shifted ? 10 : 1;
    if (down && shifted)
        view_edit_move(w, w->stage, w->stage + down);
    else if (down || key == GLFW_KEY_TAB)
        view_select_next(w, shifted || down < 0 ? -1 : 1);
    else if (is_enter(key) && w->boxed && w->selected < 0)
        view_show_box(w, -1);
    else if (is_enter(key))
        view_activate(w);
    else if ((key == GLFW_KEY_DELETE || key == GLFW_KEY_BACKSPACE) && !w->repeats)
        view_edit_remove(w, w->stage);
    else if (key == GLFW_KEY_LEFT || key == GLFW_KEY_RIGHT)
        view_step(w, key == GLFW_KEY_LEFT ? -stride : stride);
    else if (key == GLFW_KEY_HOME || key == GLFW_KEY_END)
        view_step(w, key == GLFW_KEY_HOME ? -INT_MAX : INT_MAX);
    else if (key == GLFW_KEY_PAGE_UP || key == GLFW_KEY_PAGE_DOWN)
        view_go_along_axis(w, VIEW_Z,
                           view_place_on_axis(w, VIEW_Z) +
                               (key == GLFW_KEY_PAGE_UP ? -stride : stride));
    else if (key == GLFW_KEY_F1)
        w->shows_keys = !w->shows_keys;
    else if (key == GLFW_KEY_ESCAPE && !w->repeats)
        escape(w);
}

/* With Control, or with a Mac's Command. */
static void handle_shortcut(view_window *w, const char *letter, bool shifted)
{
    if (w->typing || w->menu.choose) {
        const char *pasted =
            strcmp(letter, "v") == 0 ? view_glfw.glfwGetClipboardString(w->glfw) : NULL;
        if (pasted)
            type_text(w, pasted);
    } else if (strcmp(letter, "z") == 0 || strcmp(letter, "y") == 0) {
        view_travel(w, shifted || *letter == 'y' ? 1 : -1);
    } else if (strcmp(letter, "c") == 0) {
        view_copy_command(w);
    }
}

static void on_key(GLFWwindow *glfw, int key, int scancode, int action, int modifiers)
{
    view_window *w = view_glfw.glfwGetWindowUserPointer(glfw);
    if (action == GLFW_RELEASE)
        return;
    w->dirty = true;
    w->repeats = action == GLFW_REPEAT;
    w->has_step &= w->repeats;
    w->is_warned_of_closing &= key == GLFW_KEY_ESCAPE;
    w->held = (view_hotspot){0}; /* a key may remove what is being dragged */
    const bool shifted = modifiers & GLFW_MOD_SHIFT;
    const char *letter = modifiers & (GLFW_MOD_CONTROL | GLFW_MOD_SUPER)
                             ? view_glfw.glfwGetKeyName(key, scancode)
                             : NULL;
    if (letter)
        handle_shortcut(w, letter, shifted);
    else if (key == GLFW_KEY_BACKSPACE && (w->typing || w->menu.choose))
        erase_letter(w);
    else if (w->menu.choose)
        key_in_menu(w, key);
    else if (w->typing)
        key_in_value(w, key);
    else
        handle_key(w, key, shifted);
}

void view_listen_to_keys(view_window *w)
{
    view_glfw.glfwSetCharCallback(w->glfw, on_letter);
    view_glfw.glfwSetKeyCallback(w->glfw, on_key);
}
