#include "kernels/filter.h"

#include "base/input.h"
#include "base/text.h"
#include "kernels/embedded.h"
#include "kernels/text/lexer.h"
#include "kernels/text/search.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

const char *tp_embedded_find(const tp_embedded *list, const char *name)
{
    while (list->name && strcmp(list->name, name) != 0)
        list++;
    return list->text;
}

static bool load_built_in(tp_filter *filter, tp_error *error)
{
    const char *text = tp_embedded_find(tp_embedded_filters, filter->name);
    if (text) {
        filter->code = strdup(text);
        return filter->code || tp_no_memory(error);
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.cl", filter->name);
    if (access(path, F_OK) == 0)
        return tp_misuse(error, "unknown filter '%s'; did you mean the file '%s'?", filter->name,
                         path);
    tp_hint hint = {.typed = filter->name};
    for (const tp_embedded *file = tp_embedded_filters; file->name; file++)
        tp_hint_add(&hint, file->name);
    return tp_hint_fail(&hint, "filter", error);
}

static const char *const of_a_tile[] = {"get_global_id", "get_global_size", "get_local_id",
                                        "get_group_id", "barrier"};

static bool refuse_call(const tp_filter *filter, const char *call, tp_error *error)
{
    return tp_fail(error, "%s: %s would depend on the tiling; use x, y, s.width and s.height",
                   filter->name, call);
}

/* A header may serve other programs too, so such a call counts only in a function that is used. */
static bool check_included_calls(const tp_filter *filter, tp_error *error)
{
    const int most_functions = 64; /* each takes a search of the whole code */
    tp_token function = {0}, previous = {0};
    int nesting = 0, searches = 0;
    for (tp_token token = tp_first_token(filter->code); token.length && searches < most_functions;
         previous = token, token = tp_next_code(token)) {
        if (token.in_directive)
            continue;
        bool opens = tp_token_is(token, "(");
        if (opens && nesting == 0 && previous.kind == TP_TOKEN_NAME)
            function = previous;
        nesting +=
            opens + tp_token_is(token, "{") - tp_token_is(token, ")") - tp_token_is(token, "}");
        for (int i = 0; opens && function.length && i < TP_COUNT(of_a_tile); i++) {
            if (!tp_token_is(previous, of_a_tile[i]))
                continue;
            char name[128];
            snprintf(name, sizeof name, "%.*s", (int)function.length, function.text);
            if (strcmp(name, "pixel") == 0 || tp_count_word(filter->code, name) > 1)
                return refuse_call(filter, of_a_tile[i], error);
            function.length = 0;
            searches++;
        }
    }
    return true;
}

/* The //! lines are read first, since in a header they are ordinary comments. */
static bool load_file(tp_filter *filter, int stage, const char *source, tp_error *error)
{
    if (source && strlen(source) > TP_MIB)
        return tp_fail(error, "%s: it is over the limit of 1 MiB", filter->name);
    filter->code = source ? strdup(source) : tp_read_text_file(filter->name, TP_MIB, error);
    if (!filter->code)
        return source ? tp_no_memory(error) : false;
    for (int i = 0; i < TP_COUNT(of_a_tile); i++) {
        if (tp_has_call(filter->code, of_a_tile[i]))
            return refuse_call(filter, of_a_tile[i], error);
    }
    if (!tp_read_directives(filter, error) ||
        !tp_expand_includes(&filter->code, filter->name, stage, &filter->includes, error) ||
        (filter->includes.count && !check_included_calls(filter, error)))
        return false;
    if (tp_has_call(filter->code, "pixel"))
        return true;
    bool is_shader = tp_has_call(filter->code, "main") || tp_has_call(filter->code, "mainImage");
    return tp_fail(error, "%s: it must define float4 pixel(tp_stage s, int x, int y)%s",
                   filter->name,
                   is_shader ? ". This looks like a shader, but a kernel is OpenCL C: write float4 "
                               "for vec4 and tp_read(s, x, y) for texture, and return the colour"
                             : "");
}

bool tp_filter_load(tp_filter *filter, const char *name, int stage, const char *named_in,
                    const char *source, tp_error *error)
{
    const char *extension = strrchr(name, '.');
    *filter = (tp_filter){.built_in = !extension || strcasecmp(extension, ".cl") != 0};
    if (source && filter->built_in)
        return tp_misuse(error, "the name of a kernel must end in .cl, which '%s' does not", name);
    filter->name = filter->built_in || source ? strdup(name) : tp_find_kernel_file(name, named_in);
    filter->costly = !filter->built_in;
    if (!filter->name)
        return tp_no_memory(error);
    bool ok = filter->built_in ? load_built_in(filter, error) && tp_read_directives(filter, error)
                               : load_file(filter, stage, source, error);
    filter->remembers = ok && tp_has_call(filter->code, "tp_previous");
    filter->makes_pixels = ok && filter->built_in && tp_has_call(filter->code, "tp_read_pixels");
    filter->reads_pixel_size = ok && tp_count_word(filter->code, "pixel_size") > 0;
    return ok;
}

void tp_filter_free(tp_filter *filter)
{
    free(filter->name);
    free(filter->code);
    tp_includes_free(&filter->includes);
    free(filter->words);
    free(filter->about);
    tp_expression_free(&filter->size);
}

int tp_filter_find_param(const tp_filter *filter, const char *name)
{
    for (int i = 0; i < filter->param_count; i++) {
        if (strcmp(filter->params[i].name, name) == 0)
            return i;
    }
    return -1;
}

static bool parse_choice(const tp_param *param, const char *text, double *value, tp_error *error)
{
    char choices[TP_MAX_CHOICES_TEXT], *rest = choices;
    snprintf(choices, sizeof choices, "%s", param->choices);
    tp_hint hint = {.typed = text};
    bool may_respell = strcmp(text, "center") == 0 && !strstr(choices, text);
    for (int place = 0; rest; place++) {
        const char *choice = strsep(&rest, "|");
        *value = place;
        if (strcmp(choice, text) == 0 || (may_respell && strcmp(choice, "centre") == 0))
            return true;
        tp_hint_add(&hint, choice);
    }
    return tp_hint_fail(&hint, param->name, error);
}

static bool parse_amount(const tp_param *param, const char *text, double *value)
{
    tp_short_text digits = {""};
    size_t length = strlen(text);
    if (!param->takes_percent || length < 2 || length > sizeof digits || text[length - 1] != '%')
        return tp_parse_number(text, value);
    memcpy(digits.text, text, length - 1);
    bool ok = tp_parse_number(digits.text, value);
    *value /= 100;
    return ok;
}

bool tp_colour_parse(const tp_param *param, const char *text, float colour[4], tp_error *error)
{
    static const struct {
        const char *name, *code;
    } names[] = {{"black", "#000000"}, {"white", "#ffffff"}, {"transparent", "#00000000"}};
    const char *code = text;
    for (int i = 0; i < TP_COUNT(names); i++)
        code = strcasecmp(text, names[i].name) == 0 ? names[i].code : code;
    size_t digits = *code == '#' ? strspn(code + 1, "0123456789abcdefABCDEF") : 0;
    if ((digits != 6 && digits != 8) || code[1 + digits])
        return tp_misuse(error,
                         "%s must be #rrggbb, #rrggbbaa, black, white or transparent, not '%s'",
                         param->name, text);
    unsigned long bits = strtoul(code + 1, NULL, 16);
    bits = digits == 6 ? bits << 8 | UINT8_MAX : bits;
    for (int i = 0; i < 4; i++)
        colour[i] = (float)(bits >> (24 - 8 * i) & UINT8_MAX) / UINT8_MAX;
    return true;
}

bool tp_param_parse(const tp_param *param, const char *text, double *value, tp_error *error)
{
    if (param->kind == TP_PARAM_CHOICE)
        return parse_choice(param, text, value, error);
    *value = strcmp(text, "true") == 0;
    if (param->is_bool && (*value != 0 || strcmp(text, "false") == 0))
        return true;
    bool whole = param->kind == TP_PARAM_INT;
    double low, high;
    if (tp_parse_number(param->low, &low) && tp_parse_number(param->high, &high) &&
        parse_amount(param, text, value) && *value >= low && *value <= high &&
        (!whole || *value == floor(*value)))
        return true;
    return tp_misuse(error, "%s must be a %s from %s to %s%s, not '%s'", param->name,
                     whole ? "whole number" : "number", param->low, param->high,
                     param->takes_percent ? ", or a share such as 50%" : "", text);
}

static bool describe(const tp_filter *filter, void (*each)(void *, const tp_filter_info *),
                     void *user, tp_error *error)
{
    struct tp_argument_info arguments[TP_MAX_PARAMS];
    char accepts[TP_MAX_PARAMS][80];
    tp_text usage = {0};
    tp_text_add(&usage, filter->name);
    for (int i = 0; i < filter->param_count; i++) {
        const tp_param *param = &filter->params[i];
        if (param->low)
            snprintf(accepts[i], sizeof accepts[i], "%s%s to %s",
                     param->kind == TP_PARAM_INT ? "whole, " : "", param->low, param->high);
        else
            snprintf(accepts[i], sizeof accepts[i], "%s",
                     param->choices                     ? param->choices
                     : param->kind == TP_PARAM_COLOUR   ? "a colour"
                     : param->image == TP_IMAGE_TEXTURE ? "a file"
                     : param->kind == TP_PARAM_IMAGE    ? "a file or @N"
                                                        : "text");
        const char *absent = param->required ? "required" : "optional";
        arguments[i] = (struct tp_argument_info){
            param->name, accepts[i], param->preset ? param->preset : absent, param->help};
        tp_text_printf(&usage, "%c%s%s%s", i ? ',' : ':', param->name, param->preset ? "=" : "",
                       param->preset ? param->preset : "");
    }
    bool ok = !usage.failed || tp_no_memory(error);
    if (ok)
        each(user, &(tp_filter_info){filter->name, usage.data, filter->about,
                                     filter->example ? filter->example : filter->name,
                                     filter->param_count, arguments});
    tp_text_free(&usage);
    return ok;
}

bool tp_list_filters(void (*each)(void *user, const tp_filter_info *filter), void *user,
                     tp_error *error)
{
    bool ok = true;
    for (const tp_embedded *file = tp_embedded_filters; ok && file->name; file++) {
        tp_filter filter;
        ok = tp_filter_load(&filter, file->name, 0, NULL, NULL, error) &&
             describe(&filter, each, user, error);
        tp_filter_free(&filter);
    }
    return ok;
}
