/* What the user can do with files: open another, save, and take the command away. */
#include "viewer/chain/command.h"
#include "viewer/window/window.h"

#include <stdlib.h>
#include <strings.h>

bool view_open_input(view_window *w, tp_error *error)
{
    if (!view_state_open(&w->state, w->args, error))
        return false;
    view_request_settings(w);
    view_snapshot_take(&w->snapshot, &w->state);
    view_find_target(w);
    w->stretches = w->args->options.raw || w->snapshot.input.layout.depth == TP_DEPTH_S16;
    w->fits = true;
    w->picks = (view_picks){0};
    w->requested_step = 0;
    w->requested_histogram = (view_histogram_request){0};
    return true;
}

bool view_check_files(const view_window *w, tp_error *error)
{
    const view_state *state = &w->state;
    if (state->job.status == TP_CANCELLED)
        return tp_fail(error, "%s: cancelled, as the window was closed", w->args->output);
    if (state->job.status || w->earlier_failure.status) {
        *error = state->job.status ? state->job : w->earlier_failure;
        return false;
    }
    return !state->saving.status || tp_fail(error, "the last save did not succeed");
}

/* OUT belongs to the command line's input, so the new one is saved beside itself. It takes `path`.
 */
static void replace_input(view_window *w, char *path)
{
    tp_error error;
    view_stop_workers(&w->state);
    if (!view_check_files(w, &error))
        w->earlier_failure = error;
    view_snapshot_clear(&w->snapshot);
    view_state_close(&w->state);
    memset(&w->state, 0, sizeof w->state);
    free(w->dropped_path);
    w->dropped_args = *w->args;
    w->dropped_args.input = w->dropped_path = path;
    w->dropped_args.output = NULL;
    w->args = &w->dropped_args;
    w->has_changed = true;
    if (!view_open_input(w, &error) ||
        !view_start_workers(&w->state, view_glfw.glfwPostEmptyEvent, &error)) {
        w->earlier_failure = error;
        view_glfw.glfwSetWindowShouldClose(w->glfw, true);
    }
}

static bool add_kernel_file(view_window *w, const char *path, tp_error *error)
{
    tp_text stage = {0};
    view_write_name(&stage, path);
    bool ok = stage.failed ? tp_no_memory(error) : view_edit_add(w, stage.data, error);
    tp_text_free(&stage);
    return ok;
}

/* The present input stays unless the new one can be read. */
static bool open_dropped(view_window *w, const char *path, tp_error *error)
{
    if (view_is_pipe(path))
        return tp_fail(error, "%s is neither a file nor a folder", path);
    const tp_options options = view_reading_options(w->args);
    if (!tp_probe(path, &options, &(tp_input_info){.size = sizeof(tp_input_info)}, error))
        return false;
    char *copy = strdup(path);
    if (copy)
        replace_input(w, copy);
    return copy || tp_no_memory(error);
}

void view_take_dropped(view_window *w, const char *path)
{
    const char *dot = strrchr(path, '.');
    bool is_kernel = dot && strcasecmp(dot, ".cl") == 0;
    tp_error error;
    view_close_menu(w);
    view_snapshot_take(&w->snapshot, &w->state);
    if (w->snapshot.writing)
        view_notice(&w->state, "A file is still being written; drop this one after that");
    else if (!(is_kernel ? add_kernel_file : open_dropped)(w, path, &error))
        view_notice(&w->state, "%s", error.message);
}

void view_find_target(view_window *w)
{
    tp_text_free(&w->target);
    view_choose_target(w->args, w->snapshot.input.is_sequence, w->state.source.is_store,
                       &w->target);
}

void view_save(view_window *w)
{
    view_find_target(w);
    w->is_save_stale &= w->snapshot.writing != VIEW_NOT_WRITING;
    if (w->target.failed)
        view_notice(&w->state, "Cannot save: out of memory");
    else
        view_start_save(&w->state, &w->active_stages, w->target.data);
}

void view_leave(view_window *w)
{
    view_snapshot_take(&w->snapshot, &w->state);
    bool waits = w->snapshot.writing == VIEW_SAVE && !w->leaving;
    if (waits)
        view_notice(&w->state, "Closing once the file is saved; close again to cancel it");
    w->leaving = true;
    view_glfw.glfwSetWindowShouldClose(w->glfw, !waits);
}

/* It names the file that was saved with these settings, if there is one. */
void view_write_present_command(view_window *w, tp_text *command)
{
    view_state *state = &w->state;
    view_find_target(w);
    tp_lock(&state->monitor);
    bool is_saved = state->is_saved && !w->is_save_stale &&
                    view_same_stages(&state->saved_stages, &w->active_stages);
    view_write_command(w->args, &w->active_stages,
                       is_saved          ? state->target.data
                       : w->args->output ? w->args->output
                                         : tp_text_string(&w->target),
                       command);
    tp_unlock(&state->monitor);
    command->failed |= w->target.failed;
}

void view_copy_command(view_window *w)
{
    tp_text command = {0};
    view_write_present_command(w, &command);
    if (!command.failed)
        view_glfw.glfwSetClipboardString(w->glfw, command.data);
    view_notice(&w->state, "%s",
                command.failed ? "Cannot copy: out of memory" : "The command is on the clipboard");
    tp_text_free(&command);
}
