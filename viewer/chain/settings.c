#include "viewer/chain/settings.h"

#include <math.h>
#include <stdlib.h>

static void add_escaped(tp_text *text, const char *word, const char *special)
{
    for (; *word; word++) {
        if (strchr(special, *word))
            tp_text_add(text, "\\");
        tp_text_append(text, word, 1);
    }
}

static void add_name(tp_text *text, const view_settings *settings, int stage)
{
    add_escaped(text, tp_chain_filter(settings->chain, stage), "\\:");
}

static void add_stage(tp_text *text, const view_settings *settings, int stage)
{
    add_name(text, settings, stage);
    char separator = ':';
    for (size_t i = 0; i < settings->count; i++) {
        const view_control *control = &settings->controls[i];
        if (control->stage != stage || !control->text)
            continue;
        tp_text_printf(text, "%c%s=", separator, control->declared.name);
        add_escaped(text, control->text, "\\,");
        separator = ',';
    }
}

void view_settings_write(const view_settings *settings, tp_text *stages)
{
    for (int stage = 0; stage < settings->stage_count; stage++) {
        if (settings->changed[stage])
            add_stage(stages, settings, stage);
        else
            tp_text_add(stages, settings->typed[stage]);
        tp_text_append(stages, "", 1);
    }
}

const char *view_control_text(const view_control *control)
{
    return control->text ? control->text : control->declared.preset;
}

static bool replace(char **string, const char *text, tp_error *error)
{
    char *copy = text ? strdup(text) : NULL;
    if (text && !copy)
        return tp_no_memory(error);
    free(*string);
    *string = copy;
    return true;
}

static bool differ(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) != 0 : a != b;
}

static bool add_control(view_settings *settings, int stage, const tp_parameter *declared,
                        tp_error *error)
{
    view_control *controls = tp_grow(settings->controls, settings->count, sizeof *controls, error);
    if (!controls)
        return false;
    settings->controls = controls;
    view_control *control = &controls[settings->count++];
    *control = (view_control){stage, *declared, NULL, NULL};
    const char *given = differ(declared->text, declared->preset) ? declared->text : NULL;
    return replace(&control->text, given, error) && replace(&control->first, given, error);
}

static bool read_controls(view_settings *settings, const tp_text *stages, tp_error *error)
{
    settings->chain = view_make_chain(stages, error);
    bool ok = settings->chain != NULL;
    for (int stage = 0; ok && stage < settings->stage_count; stage++) {
        tp_parameter declared = {.size = sizeof declared};
        for (int i = 0; ok && tp_chain_parameter(settings->chain, stage, i, &declared); i++)
            ok = add_control(settings, stage, &declared, error);
    }
    return ok;
}

bool view_settings_open(view_settings *settings, const char *const *stages, size_t count,
                        tp_error *error)
{
    *settings = (view_settings){.typed = stages, .stage_count = (int)count};
    tp_text text = {0};
    view_settings_write(settings, &text);
    bool ok = read_controls(settings, &text, error);
    tp_text_free(&text);
    return ok;
}

void view_settings_close(view_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++) {
        free(settings->controls[i].text);
        free(settings->controls[i].first);
    }
    free(settings->controls);
    tp_chain_destroy(settings->chain);
}

static view_control *find_control(const view_settings *settings, int stage, const char *name)
{
    for (size_t i = 0; i < settings->count; i++) {
        view_control *control = &settings->controls[i];
        if (control->stage == stage && strcmp(control->declared.name, name) == 0)
            return control;
    }
    return NULL;
}

/* Carries an argument over to a parameter whose type or range may have changed. */
static bool carry(char **to, const char *text, const tp_parameter *declared, tp_error *error)
{
    double value;
    if (!text || declared->kind > TP_PARAMETER_INT)
        return replace(to, text, error);
    if (!tp_parse_number(text, &value))
        return replace(to, NULL, error);
    double fitted = TP_CLAMP(value, declared->low, declared->high);
    if (declared->kind == TP_PARAMETER_INT)
        fitted = TP_CLAMP(round(value), ceil(declared->low), floor(declared->high));
    tp_short_text number = tp_number_text(fitted);
    return replace(to, fitted == value ? text : number.text, error);
}

bool view_settings_reload(view_settings *settings, tp_error *error)
{
    view_settings fresh = {.typed = settings->typed, .stage_count = settings->stage_count};
    tp_text stages = {0};
    for (int stage = 0; stage < settings->stage_count; stage++) {
        bool is_file = tp_chain_kernel_file(settings->chain, stage) != NULL;
        (is_file ? add_name : add_stage)(&stages, settings, stage);
        tp_text_append(&stages, "", 1);
        /* As typed, an argument may stand for a parameter that has moved or gone. */
        fresh.changed[stage] = settings->changed[stage] || is_file;
    }
    bool ok = read_controls(&fresh, &stages, error);
    tp_text_free(&stages);
    for (size_t i = 0; ok && i < fresh.count; i++) {
        view_control *control = &fresh.controls[i];
        const view_control *old = find_control(settings, control->stage, control->declared.name);
        if (!old ||
            (old->declared.kind > TP_PARAMETER_INT) != (control->declared.kind > TP_PARAMETER_INT))
            continue;
        ok = carry(&control->text, old->text, &control->declared, error) &&
             carry(&control->first, old->first, &control->declared, error);
    }
    view_settings_close(ok ? settings : &fresh);
    if (ok)
        *settings = fresh;
    return ok;
}

static bool check_number(const tp_parameter *declared, const char *text, tp_error *error)
{
    double value;
    bool whole = declared->kind == TP_PARAMETER_INT;
    if (tp_parse_number(text, &value) && value >= declared->low && value <= declared->high &&
        (!whole || value == floor(value)))
        return true;
    return tp_misuse(error, "%s must be a %s from %s to %s, not '%s'", declared->name,
                     whole ? "whole number" : "number", tp_number_text(declared->low).text,
                     tp_number_text(declared->high).text, text);
}

bool view_settings_set(view_settings *settings, view_control *control, const char *text,
                       tp_error *error)
{
    if (text && control->declared.kind <= TP_PARAMETER_INT &&
        !check_number(&control->declared, text, error))
        return false;
    if (!replace(&control->text, differ(text, control->declared.preset) ? text : NULL, error))
        return false;
    /* `excludes` counts a stage's parameters in declared order, which is that of its controls. */
    for (size_t i = 0, index = 0; text && i < settings->count; i++) {
        view_control *other = &settings->controls[i];
        if (other->stage == control->stage && control->declared.excludes >> index++ & 1)
            replace(&other->text, NULL, NULL);
    }
    settings->changed[control->stage] = true;
    return true;
}
