/* What the user can do to the settings and the files. */
#include "viewer/chain/command.h"
#include "viewer/window/window.h"

void view_request_settings(view_window *w)
{
    tp_text stages = {0};
    view_settings_write(&w->settings, &stages);
    view_request_stages(&w->state, &stages, w->settings.chain);
    tp_text_free(&stages);
}

void view_set_argument(view_window *w, const char *text)
{
    view_control *control = &w->settings.controls[w->selected];
    const char *now = view_control_text(control), *next = text ? text : control->declared.preset;
    if (now && next ? strcmp(now, next) == 0 : now == next)
        return;
    tp_error error;
    if (w->snapshot.writing == VIEW_JOB) {
        view_notice(&w->state, "Tuning starts once %s is written", w->args->output);
    } else if (!view_settings_set(&w->settings, control, text, &error)) {
        view_notice(&w->state, "%s", error.message);
    } else {
        if (!view_has_slider(control))
            view_watch_reset(&w->watch, &w->settings);
        view_request_settings(w);
    }
}

void view_reload(view_window *w)
{
    size_t count = w->settings.count;
    tp_error error;
    /* If it fails, so will the workers, and they say why. */
    if (view_settings_reload(&w->settings, &error) && count != w->settings.count) {
        view_select(w, -1);
        w->drag = w->drag == VIEW_SLIDER ? VIEW_NO_DRAG : w->drag;
    }
    view_request_settings(w);
}

void view_find_target(view_window *w)
{
    tp_text_free(&w->target);
    view_choose_target(w->args, w->snapshot.input.is_sequence, &w->target);
}

void view_save(view_window *w)
{
    view_find_target(w);
    if (w->target.failed)
        view_notice(&w->state, "Cannot save: out of memory");
    else
        view_start_save(&w->state, w->target.data);
}

void view_leave(view_window *w)
{
    view_snapshot_take(&w->snapshot, &w->state);
    bool waits = w->snapshot.writing == VIEW_SAVE && !w->leaving;
    if (waits)
        view_notice(&w->state, "Closing once the file is saved; close again to cancel it");
    w->leaving = true;
    glfwSetWindowShouldClose(w->glfw, !waits);
}
