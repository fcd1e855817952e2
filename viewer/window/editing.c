/* What the user can do to the chain. */
#include "viewer/window/window.h"

/* How many stages, bypassed or not, lead to the picture. */
static int count_shown(const view_window *w)
{
    const view_document *document = &w->settings.document;
    int boxed = view_document_find(document, w->boxed);
    int last = view_document_find(document, document->looks_after);
    return boxed >= 0 ? boxed : last >= 0 ? last + 1 : document->count;
}

/* If a kernel file cannot be read, the workers fail on it too, and say why. */
static void request(view_window *w, bool has_new_files)
{
    tp_text_free(&w->active_stages);
    view_settings_write(&w->settings, w->settings.document.count, &w->active_stages);
    tp_chain_destroy(w->active);
    w->active = view_make_chain(&w->active_stages, &(tp_error){0});
    w->result.is_known = false;

    tp_text shown = {0};
    view_settings_write(&w->settings, count_shown(w), &shown);
    if (has_new_files || !w->state.request.chain_version ||
        !view_same_stages(&shown, &w->state.request.stages)) { /* only this thread sets those */
        bool is_all = view_same_stages(&shown, &w->active_stages);
        tp_chain *chain = is_all ? w->active : view_make_chain(&shown, &(tp_error){0});
        w->shows_look = chain && tp_chain_has_look(chain);
        view_watch_reset(&w->watch, &w->settings);
        view_request_stages(&w->state, &shown, chain);
        if (!is_all)
            tp_chain_destroy(chain);
    }
    tp_text_free(&shown);
}

void view_request_settings(view_window *w)
{
    request(w, false);
}

/* After a change that may have brought other controls than the `count` that there were. */
static void keep_selection(view_window *w, size_t count)
{
    const view_settings *settings = &w->settings;
    if (count != settings->count ||
        (w->selected >= 0 && settings->controls[w->selected].stage != w->stage))
        w->selected = -1;
    w->stage = TP_MIN(w->stage, settings->document.count - 1);
    w->typing &= w->selected >= 0;
    if (view_document_find(&settings->document, w->boxed) < 0)
        w->boxed = 0;
}

void view_reload(view_window *w)
{
    size_t count = w->settings.count;
    tp_error error;
    if (view_settings_reload(&w->settings, &error)) {
        view_history_amend(&w->history, &w->settings.document, &error);
        keep_selection(w, count);
    }
    if (count != w->settings.count) {
        w->held = (view_hotspot){0};
        view_close_menu(w);
    }
    w->is_save_stale = true;
    request(w, true);
}

bool view_may_edit(view_window *w)
{
    if (w->snapshot.writing == VIEW_JOB)
        view_notice(&w->state, "Tuning starts once %s is written", w->args->output);
    return w->snapshot.writing != VIEW_JOB;
}

/* All that one drag or one held key does is one step. */
void view_commit(view_window *w)
{
    tp_error error;
    bool goes_on = w->has_step && (w->held.drag || w->repeats);
    if (!(goes_on ? view_history_amend : view_history_add)(&w->history, &w->settings.document,
                                                           &error))
        view_notice(&w->state, "This change cannot be undone: %s", error.message);
    w->has_step = w->has_changed = true;
    view_request_settings(w);
}

/* `chosen` is the stage to choose if the change has succeeded, or -1 to keep the choice. */
static void conclude(view_window *w, bool ok, const tp_error *error, int chosen)
{
    if (!ok) {
        view_notice(&w->state, "%s", error->message);
        return;
    }
    if (chosen >= 0) {
        w->boxed = 0;
        view_select(w, TP_MIN(chosen, w->settings.document.count - 1), -1);
    }
    view_commit(w);
}

void view_edit_argument(view_window *w, const char *text)
{
    const view_control *control = &w->settings.controls[w->selected];
    const char *now = control->declared.text, *next = text ? text : control->declared.preset;
    tp_error error;
    if ((now && next ? strcmp(now, next) != 0 : now != next) && view_may_edit(w))
        conclude(w, view_set_argument(&w->settings, control, text, &error), &error, -1);
}

bool view_edit_add(view_window *w, const char *stage, tp_error *error)
{
    int place = w->stage >= 0 ? w->stage + 1 : w->settings.document.count;
    if (!view_insert_stage(&w->settings, place, stage, error))
        return false;
    /* A box that has no arguments yet is there to be dragged. */
    bool wants_box = view_has_box(&w->settings, place) && !strchr(stage, ':');
    w->boxed = wants_box ? w->settings.document.ids[place] : 0;
    view_select(w, place, -1);
    view_commit(w);
    return true;
}

static bool may_edit_stage(view_window *w, int stage)
{
    if (stage < 0 && w->settings.document.count > 0)
        view_notice(&w->state, "First choose a stage, with Up and Down or a click on its name");
    return stage >= 0 && stage < w->settings.document.count && view_may_edit(w);
}

void view_edit_remove(view_window *w, int stage)
{
    tp_error error;
    if (may_edit_stage(w, stage))
        conclude(w, view_remove_stage(&w->settings, stage, &error), &error, stage);
}

void view_edit_move(view_window *w, int stage, int place)
{
    tp_error error;
    if (may_edit_stage(w, stage) && place >= 0 && place < w->settings.document.count &&
        place != stage)
        conclude(w, view_move_stage(&w->settings, stage, place, &error), &error, place);
}

void view_edit_bypass(view_window *w, int stage)
{
    if (!may_edit_stage(w, stage))
        return;
    w->settings.document.bypassed[stage] ^= true;
    view_commit(w);
}

void view_edit_look(view_window *w, int stage)
{
    view_document *document = &w->settings.document;
    if (!may_edit_stage(w, stage))
        return;
    document->looks_after =
        document->looks_after == document->ids[stage] ? 0 : document->ids[stage];
    w->boxed = 0;
    view_commit(w);
}

/* A step that no longer fits its kernel files is passed over, so that the others stay in reach. */
void view_travel(view_window *w, int direction)
{
    view_history *history = &w->history;
    const size_t count = w->settings.count;
    size_t to = history->at + (size_t)direction; /* before the first step it wraps around */
    tp_error error;
    if (to >= history->count)
        view_notice(&w->state, "There is nothing to %s", direction < 0 ? "undo" : "redo");
    while (to < history->count && !view_settings_adopt(&w->settings, &history->steps[to], &error)) {
        view_notice(&w->state, "A step no longer fits the files: %s", error.message);
        to += (size_t)direction;
    }
    if (to >= history->count)
        return;
    history->at = to;
    w->has_step = false;
    keep_selection(w, count);
    view_request_settings(w);
}

tp_layout view_input_of_stage(const view_window *w, int stage)
{
    tp_layout input = w->snapshot.input.layout;
    tp_geometry before = {.size = sizeof before};
    int stages = view_active_before(&w->settings.document, stage);
    if (w->active && tp_chain_geometry(w->active, stages, &input, &before, &(tp_error){0})) {
        input.width = before.width;
        input.height = before.height;
    }
    return input;
}
