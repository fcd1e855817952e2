#include "kernels/stage.h"

#include "base/layout.h"
#include "base/text.h"
#include "kernels/recipe.h"
#include "kernels/text/lexer.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void tp_stage_destroy(tp_stage *stage)
{
    tp_filter_free(&stage->filter);
    free(stage->words);
    free(stage->data);
    free(stage);
}

const tp_argument *tp_stage_argument(const tp_stage *stage, const char *name)
{
    int param = tp_filter_find_param(&stage->filter, name);
    assert(param >= 0);
    return &stage->arguments[param];
}

/* A size of a kernel's own is taken to show the whole input. */
static bool work_out_size(const tp_stage *stage, const int input[2], tp_geometry *geometry,
                          tp_error *error)
{
    double variables[TP_SIZE_VARIABLES] = {[TP_SIZE_WIDTH] = input[0], [TP_SIZE_HEIGHT] = input[1]},
           size[2];
    for (int i = 0; i < stage->filter.param_count; i++)
        variables[i] = stage->arguments[i].number;
    tp_expression_evaluate(&stage->filter.size, variables, size);
    if (!(size[0] >= 0.5 && size[1] >= 0.5 && size[0] + size[1] < INT32_MAX))
        return tp_misuse(error, "its size comes out as %.6g by %.6g", size[0], size[1]);
    geometry->width = (int)round(size[0]);
    geometry->height = (int)round(size[1]);
    geometry->scale[0] = input[0] / round(size[0]);
    geometry->scale[1] = input[1] / round(size[1]);
    return tp_size_check(geometry->width, geometry->height, error);
}

bool tp_stage_geometry(const tp_stage *stage, int width, int height, tp_geometry *geometry,
                       tp_error *error)
{
    *geometry = (tp_geometry){sizeof *geometry, width, height, .scale = {1, 1}};
    if (stage->filter.size.count)
        return work_out_size(stage, (int[]){width, height}, geometry, error);
    return !stage->recipe->geometry ||
           stage->recipe->geometry(stage, (int[]){width, height}, geometry, error);
}

/* As strsep, except that a backslash makes the next character plain and is removed. *equals, if
 * wanted, becomes the piece's first '=' that was not escaped. */
static char *cut(char **rest, char separator, char **equals)
{
    char *piece = *rest, *from = piece, *to = piece;
    for (; *from && *from != separator; from++) {
        if (*from == '\\' && from[1])
            from++;
        else if (*from == '=' && equals && !*equals)
            *equals = to;
        *to++ = *from;
    }
    *rest = *from ? from + 1 : NULL;
    *to = '\0';
    return piece;
}

static tp_hint param_names(const tp_filter *filter, const char *typed)
{
    tp_hint hint = {.typed = typed};
    for (int i = 0; i < filter->param_count; i++)
        tp_hint_add(&hint, filter->params[i].name);
    return hint;
}

static bool refuse_surplus(const tp_filter *filter, const char *text, tp_error *error)
{
    if (filter->param_count == 0)
        return tp_misuse(error, "it takes no arguments, but got '%s'", text);
    double number;
    const char *hint = tp_filter_find_param(filter, "matrix") >= 0
                           ? " (put spaces between a matrix's numbers)"
                       : tp_parse_number(text, &number) ? " (write decimals with a point)"
                                                        : "";
    return tp_misuse(error, "'%s' is one argument too many; it takes: %s%s", text,
                     param_names(filter, "").valid, hint);
}

/* Takes "640x480" as the width and the height, and "50%" as the argument that may be a share. */
static bool expand_shorthand(tp_stage *stage, char **text, int *position, tp_error *error)
{
    const tp_filter *filter = &stage->filter;
    size_t digits = strspn(*text, "0123456789"), length = strlen(*text);
    for (int i = 0; i < filter->param_count && length && (*text)[length - 1] == '%'; i++)
        *position = filter->params[i].takes_percent ? i : *position;
    if (!filter->takes_sides || !digits || ((*text)[digits] != 'x' && (*text)[digits] != 'X'))
        return true;
    int width = tp_filter_find_param(filter, "width");
    if (stage->arguments[width].text)
        return tp_misuse(error, "width is given twice");
    stage->arguments[width].text = *text;
    stage->has_sides = true;
    (*text)[digits] = '\0';
    *text += digits + 1;
    *position = width + 1;
    return true;
}

static bool place_arguments(tp_stage *stage, char *rest, tp_error *error)
{
    const tp_filter *filter = &stage->filter;
    if (filter->params->takes_rest) {
        size_t length = strlen(filter->params->name);
        bool has_key = strncmp(rest, filter->params->name, length) == 0 && rest[length] == '=';
        rest += has_key ? length + 1 : 0;
        stage->arguments->text = cut(&rest, '\0', NULL);
    }
    for (int position = 0; rest;) {
        rest += strspn(rest, " ");
        char *equals = NULL, *text = cut(&rest, ',', &equals);
        if (equals) {
            *equals = '\0';
            if (!tp_is_identifier(text)) { /* a path, not a key */
                *equals = '=';
                equals = NULL;
            }
        }
        if (!equals && !expand_shorthand(stage, &text, &position, error))
            return false;
        int param = equals ? tp_filter_find_param(filter, text) : position++;
        if (param < 0) {
            tp_hint hint = param_names(filter, text);
            return tp_hint_fail(&hint, "argument", error);
        }
        if (param >= filter->param_count)
            return refuse_surplus(filter, text, error);
        if (stage->arguments[param].text)
            return tp_misuse(error, "%s is given twice", filter->params[param].name);
        stage->arguments[param].text = equals ? equals + 1 : text;
    }
    return true;
}

static bool read_image_argument(const tp_stage *stage, const tp_param *param, tp_argument *argument,
                                tp_error *error)
{
    const char *text = argument->text;
    argument->number = -1;
    if (text[0] != '@' || text[1 + strspn(text + 1, "0123456789")])
        return true;
    if (tp_parse_number(text + 1, &argument->number) && argument->number < stage->position)
        return true;
    return tp_misuse(error, "%s=%s: stage %d can see only @0 (the original) to @%d", param->name,
                     text, stage->position, stage->position - 1);
}

static bool read_argument(const tp_stage *stage, const tp_param *param, tp_argument *argument,
                          tp_error *error)
{
    if (!argument->text)
        argument->text = param->preset;
    if (!argument->text)
        return !param->required || tp_misuse(error, "it needs the argument %s", param->name);
    if (!*argument->text)
        return tp_misuse(error, "%s has no value", param->name);
    if (param->kind == TP_PARAM_IMAGE)
        return read_image_argument(stage, param, argument, error);
    if (param->kind == TP_PARAM_COLOUR)
        return tp_colour_parse(param, argument->text, argument->colour, error);
    return param->kind == TP_PARAM_TEXT ||
           tp_param_parse(param, argument->text, &argument->number, error);
}

static void work_out_halos(tp_stage *stage)
{
    const tp_filter *filter = &stage->filter;
    double values[TP_MAX_PARAMS];
    for (int i = 0; i < TP_MAX_PARAMS; i++)
        values[i] = stage->arguments[i].number;
    stage->halo = tp_halo_of(filter, &filter->halo, values);
    stage->halo_varies = tp_halo_varies(filter, &filter->halo);
    stage->halo_z = tp_halo_of(filter, &filter->halo_z, values);
}

static const tp_recipe *find_recipe(const tp_filter *filter)
{
    static const tp_recipe none;
    for (const tp_recipe *const *recipe = tp_recipes; *recipe && filter->built_in; recipe++) {
        if (strcmp((*recipe)->name, filter->name) == 0)
            return *recipe;
    }
    return &none;
}

/* A choice called `over` says over which frames the stage's statistics are taken. */
static bool make_question(tp_stage *stage, tp_error *error)
{
    const tp_filter *filter = &stage->filter;
    tp_question *question = &stage->question;
    int over = tp_filter_find_param(filter, "over");
    question->over_all = over >= 0 && filter->params[over].choices &&
                         strcmp(stage->arguments[over].text, "all") == 0;
    for (int i = 0; i < filter->percentile_count; i++) {
        const char *text = filter->percentiles[i].text;
        int param = tp_filter_find_param(filter, text);
        double *percent = &question->percentiles[question->percentile_count++];
        if (!tp_parse_number(param < 0 ? text : stage->arguments[param].text, percent) ||
            *percent < 0 || *percent > 100)
            return tp_misuse(error, "%s is a percentile, so it must be from 0 to 100", text);
        question->kind = TP_ASKS_PERCENTILES;
    }
    return true;
}

bool tp_stage_read(tp_stage *stage, const char *text, const char *named_in, const char *source,
                   tp_error *error)
{
    char *rest = stage->words = strdup(text);
    if (!rest)
        return tp_no_memory(error);
    const tp_filter *filter = &stage->filter;
    if (!tp_filter_load(&stage->filter, cut(&rest, ':', NULL), stage->id, named_in, source, error))
        return false;
    bool ok = !rest || !*rest || place_arguments(stage, rest, error);
    for (int i = 0; ok && i < filter->param_count; i++)
        ok = read_argument(stage, &filter->params[i], &stage->arguments[i], error);
    work_out_halos(stage);
    stage->recipe = find_recipe(filter);
    stage->most_nodes = 6;
    ok = ok && make_question(stage, error);
    stage->only_moves = stage->recipe->only_moves;
    if (ok && stage->recipe->prepare)
        ok = stage->recipe->prepare(stage, error);
    return ok || tp_fail_in(error, "%s", filter->name);
}
