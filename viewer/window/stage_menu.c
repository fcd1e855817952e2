/* The menu that adds a stage: the built-in filters, and the kernel files that are within reach. */
#include "viewer/window/window.h"

#include <stdio.h>
#include <stdlib.h>

/* What is typed is the stage if no entry matches it, as for the path of a kernel file. */
static void add_chosen(view_window *w, const view_menu_entry *entry)
{
    const char *arguments = w->typed + strcspn(w->typed, ":");
    tp_text stage = {0};
    if (entry)
        view_write_name(&stage, entry->name);
    tp_text_add(&stage, entry ? arguments : w->typed);
    tp_error error;
    if (stage.failed ? tp_no_memory(&error) : view_edit_add(w, tp_text_string(&stage), &error)) {
        view_close_menu(w);
    } else {
        bool has_example = entry && *entry->example;
        snprintf(w->menu.problem, sizeof w->menu.problem,
                 has_example ? "%.700s\nFor example: %.200s" : "%.700s", error.message,
                 has_example ? entry->example : "");
        if (entry && !*arguments) { /* it may only lack an argument, which can now be typed */
            snprintf(w->typed, sizeof w->typed, "%s:", entry->name);
            view_narrow_menu(w);
        }
    }
    tp_text_free(&stage);
}

static void add_filter(void *user, const tp_filter_info *filter)
{
    view_add_entry(user, filter->name, filter->about, filter->example);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const view_menu_entry *)a)->name, ((const view_menu_entry *)b)->name);
}

void view_open_stage_menu(view_window *w)
{
    if (!view_may_edit(w))
        return;
    view_open_menu(w, "Search the filters and kernel files, or type a stage such as blur:3",
                   (tp_rect){0}, add_chosen);
    tp_error error;
    if (!tp_list_filters(add_filter, w, &error))
        view_notice(&w->state, "%s", error.message);
    const size_t built_in = w->menu.count;
    tp_list_kernel_files(add_filter, w);
    if (w->menu.count > built_in)
        qsort(w->menu.entries + built_in, w->menu.count - built_in, sizeof *w->menu.entries,
              by_name);
}
