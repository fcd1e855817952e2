#include "viewer/chain/settings.h"

#include <stdlib.h>

/* Gives the control the argument that it had when it was first seen. */
static bool find_first(view_settings *settings, view_control *control, int id, tp_error *error)
{
    for (size_t i = 0; i < settings->first_count; i++) {
        const struct view_first_argument *first = &settings->firsts[i];
        if (first->id == id && strcmp(first->name, control->declared.name) == 0) {
            control->first = first->text;
            return true;
        }
    }
    struct view_first_argument *firsts =
        tp_grow(settings->firsts, settings->first_count, sizeof *firsts, error);
    if (!firsts)
        return false;
    settings->firsts = firsts;
    const char *given = view_given_text(&control->declared);
    char *name = strdup(control->declared.name), *text = given ? strdup(given) : NULL;
    if (!name || (given && !text)) {
        free(name);
        free(text);
        return tp_no_memory(error);
    }
    firsts[settings->first_count++] = (struct view_first_argument){id, name, text};
    control->first = text;
    return true;
}

/* `settings` only lends its first arguments. */
static bool read_controls(view_settings *fresh, view_settings *settings, tp_error *error)
{
    for (int stage = 0; stage < fresh->document.count; stage++) {
        tp_parameter declared = {.size = sizeof declared};
        for (int i = 0; tp_chain_parameter(fresh->chain, stage, i, &declared); i++) {
            view_control *all = tp_grow(fresh->controls, fresh->count, sizeof *all, error);
            if (!all)
                return false;
            fresh->controls = all;
            all[fresh->count] =
                (view_control){stage, i, declared, tp_chain_traits(fresh->chain, stage, i), NULL};
            if (!find_first(settings, &all[fresh->count++], fresh->document.ids[stage], error))
                return false;
        }
    }
    return true;
}

static void free_chain(view_settings *settings)
{
    tp_text_free(&settings->document.stages);
    tp_chain_destroy(settings->chain);
    free(settings->controls);
}

bool view_settings_adopt(view_settings *settings, const view_document *document, tp_error *error)
{
    view_settings fresh = {0};
    view_document_copy(&fresh.document, document);
    fresh.chain = view_make_chain(&fresh.document.stages, error);
    bool ok = fresh.chain && read_controls(&fresh, settings, error);
    free_chain(ok ? settings : &fresh);
    if (ok) {
        settings->document = fresh.document;
        settings->chain = fresh.chain;
        settings->controls = fresh.controls;
        settings->count = fresh.count;
    }
    return ok;
}

bool view_settings_open(view_settings *settings, const char *const *stages, size_t count,
                        tp_error *error)
{
    *settings = (view_settings){0};
    view_document document = {.count = (int)count};
    for (size_t i = 0; i < count; i++) {
        tp_text_append(&document.stages, stages[i], strlen(stages[i]) + 1);
        document.ids[i] = ++settings->last_id;
    }
    bool ok = view_settings_adopt(settings, &document, error);
    tp_text_free(&document.stages);
    return ok;
}

void view_settings_close(view_settings *settings)
{
    free_chain(settings);
    for (size_t i = 0; i < settings->first_count; i++) {
        free(settings->firsts[i].name);
        free(settings->firsts[i].text);
    }
    free(settings->firsts);
}

/* Reads the file with no arguments but its images, which have no defaults. */
static tp_chain *read_bare(const tp_text *before, const char *typed, view_arguments arguments)
{
    tp_text stages = {0};
    view_copy_stages(&stages, before);
    for (int i = 0; i < arguments.count; i++) {
        if (arguments.declared[i].kind != TP_PARAMETER_IMAGE)
            arguments.texts[i] = NULL;
    }
    view_write_stage(&stages, typed, &arguments);
    tp_chain *chain = view_make_chain(&stages, &(tp_error){0});
    tp_text_free(&stages);
    return chain;
}

/* Carries the arguments over to parameters whose types or ranges may have changed. */
static void carry(view_arguments *to, const view_arguments *from)
{
    for (int i = 0; i < to->count; i++) {
        const tp_parameter *declared = &to->declared[i];
        for (int k = 0; k < from->count; k++) {
            const tp_parameter *old = &from->declared[k];
            if (!from->texts[k] || strcmp(old->name, declared->name) != 0)
                continue;
            if (old->kind <= TP_PARAMETER_INT && declared->kind <= TP_PARAMETER_INT)
                view_put_number(to, i, old->value);
            else if (old->kind == declared->kind)
                to->texts[i] = from->texts[k];
        }
    }
}

/* Appends the stage of a kernel file by the names of its arguments, since a place may now mean
 * another parameter. If the file cannot be read, that shows when the document is. */
static void write_for_new_file(const view_settings *settings, int stage, tp_text *stages)
{
    const char *typed = view_document_stage(&settings->document, stage);
    view_arguments old, fresh;
    view_read_arguments(&old, settings->chain, stage);
    tp_chain *bare = read_bare(stages, typed, old);
    if (bare) {
        view_read_arguments(&fresh, bare, stage);
        carry(&fresh, &old);
    }
    view_write_stage(stages, typed, bare ? &fresh : &old);
    tp_chain_destroy(bare);
}

bool view_settings_reload(view_settings *settings, tp_error *error)
{
    view_document document = settings->document;
    document.stages = (tp_text){0};
    for (int stage = 0; stage < document.count; stage++) {
        const char *text = view_document_stage(&settings->document, stage);
        if (tp_chain_kernel_file(settings->chain, stage))
            write_for_new_file(settings, stage, &document.stages);
        else
            tp_text_append(&document.stages, text, strlen(text) + 1);
    }
    bool ok = view_settings_adopt(settings, &document, error);
    tp_text_free(&document.stages);
    return ok;
}
