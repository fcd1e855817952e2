/* The changes of viewer/chain/settings.h: each writes the stages anew, in some order. */
#include "viewer/chain/settings.h"

#include <stdio.h>

enum {
    NEW_STAGE = -1
};

/* The stages of a new document, by their places in the present one. */
typedef struct arrangement {
    int places[VIEW_MAX_STAGES];
    int count;
    const char *new_text; /* of the one that is NEW_STAGE */
    int changed;          /* the place of the one that gets `arguments`, if those are set */
    const view_arguments *arguments;
} arrangement;

static arrangement as_it_is(const view_settings *settings)
{
    arrangement all = {.count = settings->document.count};
    for (int i = 0; i < all.count; i++)
        all.places[i] = i;
    return all;
}

/* The new N for the result that was @N. For a stage that has gone, its input stands in. */
static int follow_result(const arrangement *all, int number)
{
    for (; number > 0; number--) {
        for (int i = 0; i < all->count; i++) {
            if (all->places[i] == number - 1)
                return i + 1;
        }
    }
    return 0;
}

/* Returns whether any has changed. */
static bool follow_results(const arrangement *all, view_arguments *arguments)
{
    bool changed = false;
    for (int i = 0; i < arguments->count; i++) {
        const char *text = arguments->texts[i];
        double number;
        if (arguments->declared[i].kind != TP_PARAMETER_IMAGE || !text || *text != '@' ||
            !tp_parse_number(text + 1, &number) || number > VIEW_MAX_STAGES)
            continue;
        int fresh = follow_result(all, (int)number);
        changed |= fresh != number;
        snprintf(arguments->numbers[i].text, sizeof arguments->numbers[i].text, "@%d", fresh);
        arguments->texts[i] = arguments->numbers[i].text;
    }
    return changed;
}

/* A stage that nothing has happened to stays as it was typed. */
static void write_stages(const view_settings *settings, const arrangement *all, tp_text *stages)
{
    for (int i = 0; i < all->count; i++) {
        int place = all->places[i];
        const char *text = place == NEW_STAGE && all->new_text
                               ? all->new_text
                               : view_document_stage(&settings->document, place);
        view_arguments own;
        view_read_arguments(&own, settings->chain, place);
        if (all->arguments && place == all->changed)
            view_write_stage(stages, text, all->arguments);
        else if (follow_results(all, &own))
            view_write_stage(stages, text, &own);
        else
            tp_text_append(stages, text, strlen(text) + 1);
    }
}

static bool rearrange(view_settings *settings, const arrangement *all, tp_error *error)
{
    const view_document *old = &settings->document;
    view_document document = {.count = all->count, .looks_after = old->looks_after};
    for (int i = 0; i < all->count; i++) {
        int place = all->places[i];
        document.ids[i] = place == NEW_STAGE ? ++settings->last_id : old->ids[place];
        document.bypassed[i] = place != NEW_STAGE && old->bypassed[place];
    }
    if (all->new_text || view_document_find(&document, document.looks_after) < 0)
        document.looks_after = 0; /* a new stage is to be seen */
    write_stages(settings, all, &document.stages);
    bool ok = view_settings_adopt(settings, &document, error);
    tp_text_free(&document.stages);
    return ok;
}

void view_settings_write(const view_settings *settings, int end, tp_text *stages)
{
    arrangement active = {0};
    for (int i = 0; i < end; i++) {
        if (!settings->document.bypassed[i])
            active.places[active.count++] = i;
    }
    write_stages(settings, &active, stages);
}

bool view_set_arguments(view_settings *settings, int stage, const view_arguments *arguments,
                        tp_error *error)
{
    arrangement all = as_it_is(settings);
    all.changed = stage;
    all.arguments = arguments;
    return rearrange(settings, &all, error);
}

bool view_set_argument(view_settings *settings, const view_control *control, const char *text,
                       tp_error *error)
{
    view_arguments arguments;
    view_read_arguments(&arguments, settings->chain, control->stage);
    for (int i = 0; text && i < arguments.count; i++) {
        if (control->declared.excludes >> i & 1)
            arguments.texts[i] = NULL;
    }
    arguments.texts[control->index] = text;
    return view_set_arguments(settings, control->stage, &arguments, error);
}

static void take_out(arrangement *all, int at)
{
    memmove(&all->places[at], &all->places[at + 1], (size_t)(--all->count - at) * sizeof(int));
}

static void put_in(arrangement *all, int at, int place)
{
    memmove(&all->places[at + 1], &all->places[at], (size_t)(all->count++ - at) * sizeof(int));
    all->places[at] = place;
}

bool view_insert_stage(view_settings *settings, int place, const char *text, tp_error *error)
{
    arrangement all = as_it_is(settings);
    if (all.count == VIEW_MAX_STAGES)
        return tp_misuse(error, "a chain may have at most %d stages", VIEW_MAX_STAGES);
    put_in(&all, place, NEW_STAGE);
    all.new_text = text;
    return rearrange(settings, &all, error);
}

bool view_remove_stage(view_settings *settings, int stage, tp_error *error)
{
    arrangement all = as_it_is(settings);
    take_out(&all, stage);
    return rearrange(settings, &all, error);
}

bool view_move_stage(view_settings *settings, int stage, int place, tp_error *error)
{
    arrangement all = as_it_is(settings);
    take_out(&all, stage);
    put_in(&all, place, stage);
    return rearrange(settings, &all, error);
}

bool view_has_box(const view_settings *settings, int stage)
{
    int counts[TP_AXIS_Y + 1] = {0};
    for (size_t i = 0; i < settings->count; i++)
        counts[settings->controls[i].declared.axis] += settings->controls[i].stage == stage;
    return counts[TP_AXIS_X] == 2 && counts[TP_AXIS_Y] == 2;
}

/* Any other argument would only say where the box is counted from. */
bool view_set_box(view_settings *settings, int stage, tp_rect box, tp_error *error)
{
    const int values[][2] = {[TP_AXIS_X] = {box.x, box.width}, [TP_AXIS_Y] = {box.y, box.height}};
    int taken[TP_AXIS_Y + 1] = {0};
    view_arguments arguments;
    view_read_arguments(&arguments, settings->chain, stage);
    for (int i = 0; i < arguments.count; i++) {
        tp_axis axis = arguments.declared[i].axis;
        if (axis == TP_AXIS_NONE)
            arguments.texts[i] = NULL;
        else
            view_put_number(&arguments, i, values[axis][taken[axis]++]);
    }
    return view_set_arguments(settings, stage, &arguments, error);
}
