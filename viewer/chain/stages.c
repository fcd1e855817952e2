#include "viewer/chain/stages.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const char *view_next_stage(const tp_text *stages, const char *stage)
{
    size_t at = stage ? (size_t)(stage - stages->data) + strlen(stage) + 1 : 0;
    return at < stages->length ? stages->data + at : NULL;
}

void view_copy_stages(tp_text *to, const tp_text *from)
{
    tp_text_free(to);
    tp_text_append(to, tp_text_string(from), from->length);
    to->failed |= from->failed;
}

const char *view_given_text(const tp_parameter *declared)
{
    const char *text = declared->text, *preset = declared->preset;
    return text && preset && strcmp(text, preset) == 0 ? NULL : text;
}

void view_read_arguments(view_arguments *arguments, const tp_chain *chain, int stage)
{
    for (arguments->count = 0; arguments->count < VIEW_MAX_PARAMETERS; arguments->count++) {
        tp_parameter *declared = &arguments->declared[arguments->count];
        declared->size = sizeof *declared;
        if (!tp_chain_parameter(chain, stage, arguments->count, declared))
            break;
        arguments->texts[arguments->count] = view_given_text(declared);
    }
}

void view_put_number(view_arguments *arguments, int index, double value)
{
    const tp_parameter *declared = &arguments->declared[index];
    tp_short_text *number = &arguments->numbers[index];
    if (declared->kind == TP_PARAMETER_INT)
        snprintf(number->text, sizeof number->text, "%ld",
                 lround(TP_CLAMP(value, ceil(declared->low), floor(declared->high))));
    else
        *number = tp_number_text(TP_CLAMP(value, declared->low, declared->high));
    arguments->texts[index] = number->text;
}

static void add_escaped(tp_text *text, const char *word, const char *special)
{
    for (; *word; word++) {
        if (strchr(special, *word))
            tp_text_add(text, "\\");
        tp_text_append(text, word, 1);
    }
}

void view_write_name(tp_text *stage, const char *name)
{
    add_escaped(stage, name, "\\:");
}

void view_write_arguments(tp_text *stages, const view_arguments *arguments)
{
    char separator = ':';
    for (int i = 0; i < arguments->count; i++) {
        const char *text = arguments->texts[i], *preset = arguments->declared[i].preset;
        if (!text || (preset && strcmp(text, preset) == 0))
            continue;
        tp_text_printf(stages, "%c%s=", separator, arguments->declared[i].name);
        add_escaped(stages, text, "\\,");
        separator = ',';
    }
    tp_text_append(stages, "", 1);
}

void view_write_stage(tp_text *stages, const char *typed, const view_arguments *arguments)
{
    const char *end = typed;
    while (*end && *end != ':')
        end += 1 + (*end == '\\' && end[1]);
    tp_text_append(stages, typed, (size_t)(end - typed));
    view_write_arguments(stages, arguments);
}

tp_chain *view_make_chain(const tp_text *stages, tp_error *error)
{
    tp_chain *chain = tp_chain_create(error);
    bool ok = chain && (!stages->failed || tp_no_memory(error));
    for (const char *stage = NULL; ok && (stage = view_next_stage(stages, stage));)
        ok = tp_chain_add(chain, stage, error);
    if (ok)
        return chain;
    tp_chain_destroy(chain);
    return NULL;
}

bool view_same_geometry(const tp_geometry *a, const tp_geometry *b)
{
    bool same = a->width == b->width && a->height == b->height;
    for (int axis = 0; axis < 2; axis++)
        same &= a->origin[axis] == b->origin[axis] && a->scale[axis] == b->scale[axis] &&
                a->skew[axis] == b->skew[axis];
    return same;
}

void view_input_point(const tp_geometry *geometry, double x, double y, double input[2])
{
    input[0] = geometry->origin[0] + geometry->scale[0] * x + geometry->skew[0] * y;
    input[1] = geometry->origin[1] + geometry->scale[1] * y + geometry->skew[1] * x;
}

double view_input_step(const tp_geometry *geometry, int axis)
{
    return hypot(geometry->scale[axis], geometry->skew[!axis]);
}

tp_rect view_input_under(const tp_geometry *geometry, tp_rect output, const tp_layout *input)
{
    double low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY};
    for (int corner = 0; corner < 4; corner++) {
        double at[2];
        view_input_point(geometry, output.x + corner % 2 * output.width,
                         output.y + (corner >= 2) * output.height, at);
        for (int axis = 0; axis < 2; axis++) {
            low[axis] = fmin(low[axis], at[axis]);
            high[axis] = fmax(high[axis], at[axis]);
        }
    }
    int x = (int)TP_CLAMP(low[0], 0, input->width - 1);
    int y = (int)TP_CLAMP(low[1], 0, input->height - 1);
    return (tp_rect){x, y, (int)TP_CLAMP(ceil(high[0]), x + 1, input->width) - x,
                     (int)TP_CLAMP(ceil(high[1]), y + 1, input->height) - y};
}
