/* calc: its expression becomes a function of its filter's code. */
#include "kernels/graph.h"
#include "kernels/recipe.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Each of these is the variable of its place, and c1 and the others follow. */
static const char letters[] = "xyrgba";

enum {
    FIRST_COLOUR = 2,
    LETTERS = sizeof letters - 1
};

static int find_variable(const void *user, const char *name)
{
    (void)user;
    if (!name[1] && strchr(letters, *name))
        return (int)(strchr(letters, *name) - letters);
    size_t digits = strspn(name + 1, "0123456789");
    bool is_channel =
        *name == 'c' && name[1] != '0' && digits > 0 && digits < 5 && !name[1 + digits];
    return is_channel ? LETTERS + (int)strtol(name + 1, NULL, 10) - 1 : -1;
}

static bool append_function(tp_filter *filter, const tp_expression *expression, tp_error *error)
{
    tp_text code = {0};
    tp_text_printf(&code, "%s\nTP_INLINE float result(tp_stage s, int x, int y, int which)\n{\n",
                   filter->code);
    tp_expression_write(expression, &code);
    tp_text_add(&code, "}\n");
    if (code.failed) {
        tp_text_free(&code);
        return tp_no_memory(error);
    }
    free(filter->code);
    filter->code = code.data;
    return true;
}

static bool prepare_calc(tp_stage *stage, tp_error *error)
{
    const tp_expression_syntax syntax = {';', find_variable, NULL,
                                         "c1, c2 and so on, r, g, b, a, x, y and nan"};
    tp_expression expression = {0};
    bool ok = tp_expression_parse(&expression, stage->arguments->text, &syntax, error) &&
              append_function(&stage->filter, &expression, error);
    bool is_rgb = expression.results == 3, has_colours = false;
    for (int i = 0; i < expression.count; i++) {
        int variable = expression.terms[i].variable;
        stage->last_channel = TP_MAX(stage->last_channel, variable - LETTERS + 1);
        has_colours |= variable >= FIRST_COLOUR && variable < LETTERS;
    }
    stage->skips_bands = stage->last_channel <= 1 && !has_colours;
    stage->filter.makes |= is_rgb ? 0 : TP_GREY;
    stage->result = (tp_stage_result){is_rgb ? 3 : 1,      is_rgb ? 0 : expression.results - 1,
                                      TP_DEPTH_F32,        .has_nodata = true,
                                      .needs_holes = true, .nodata = NAN};
    tp_expression_free(&expression);
    return ok;
}

/* Of a copy for bands, only a stage that has made them gives each its own result. */
static void expand_calc(tp_graph *graph, const tp_node *plain)
{
    tp_node node = *plain;
    const tp_stage *stage = node.stage;
    node.cost = 32 + 2.0 * (double)strlen(stage->arguments->text);
    snprintf(node.defines, sizeof node.defines, "IS_RGB=%d MAKES_BAND=%d",
             stage->result.channels == 3, node.in_band && stage->result.bands);
    tp_graph_add(graph, &node);
}

const tp_recipe tp_calc_recipe = {"calc", .prepare = prepare_calc, .expand = expand_calc};
