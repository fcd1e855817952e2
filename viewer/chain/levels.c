#include "viewer/chain/levels.h"

#include "pipeline/preview.h"

#include <math.h>

enum {
    WINDOW_SIDE = 1400, /* pixels */
    SLACK = 2           /* by which a level's side may differ from its share of the full one */
};

static bool is_near(const int sides[2], int factor, int width, int height)
{
    return fabs(sides[0] - (double)width / factor) <= SLACK &&
           fabs(sides[1] - (double)height / factor) <= SLACK;
}

static void choose_level(const view_levels *levels, double most_factor, view_reduction *reduction)
{
    const int *full = levels->sides[0];
    for (int level = 1; level < levels->count; level++) {
        const int *sides = levels->sides[level];
        int factor = (int)lround((double)TP_MAX(full[0], full[1]) / TP_MAX(sides[0], sides[1]));
        if (factor > 1 && factor <= most_factor && is_near(sides, factor, full[0], full[1]))
            *reduction = (view_reduction){
                level, {factor, factor}, {{sides[0], sides[1]}}, {full[0], full[1]}};
    }
}

/* How many pixels of the chain's input lie across one of this result. */
static double spacing_of(const tp_geometry *g)
{
    return sqrt(fabs(g->scale[0] * g->scale[1] - g->skew[0] * g->skew[1]));
}

/* Appends the stage for an input that is smaller by *factor, which becomes that of its result.
 * False if it reads a file, since that has the full size. */
static bool reduce_stage(const tp_chain *chain, int stage, const tp_geometry *before,
                         const tp_geometry *after, int *factor, tp_text *stages)
{
    const int given = *factor;
    const double shrink = spacing_of(after) / spacing_of(before);
    const bool resizes = fabs(shrink - 1) > 1e-9 && !tp_chain_kernel_file(chain, stage);
    if (resizes) /* a small result keeps its detail */
        *factor = (int)TP_CLAMP(given / shrink, 1, TP_MAX_WIDTH);
    view_arguments arguments;
    view_read_arguments(&arguments, chain, stage);
    int sides_given = 0;
    for (int i = 0; i < arguments.count; i++) {
        const tp_parameter *declared = &arguments.declared[i];
        if (declared->kind == TP_PARAMETER_IMAGE && view_names_file(declared))
            return false;
        /* What must lie within the input is rounded down, and what must hold it up. */
        if (declared->axis && declared->text)
            view_put_number(&arguments, i,
                            (declared->extent > 1 ? ceil : trunc)(declared->value / *factor));
        else if (tp_chain_traits(chain, stage, i).is_distance)
            view_put_number(&arguments, i, declared->value / given);
        sides_given += declared->axis && declared->text;
    }
    if (resizes && sides_given < 2) {
        tp_text_printf(stages, "resize:%dx%d,mode=stretch", TP_DIV_UP(after->width, *factor),
                       TP_DIV_UP(after->height, *factor));
        tp_text_append(stages, "", 1);
    } else {
        view_write_name(stages, tp_chain_filter(chain, stage));
        view_write_arguments(stages, &arguments);
    }
    return true;
}

static tp_chain *reduce_stages(const tp_chain *chain, const tp_layout *full, int *factor)
{
    tp_text stages = {0};
    tp_geometry before = {sizeof before, .scale = {1, 1}}, after = before;
    bool ok = true;
    for (int stage = 0; ok && stage < tp_chain_length(chain); stage++, before = after)
        ok = tp_chain_geometry(chain, stage + 1, full, &after, &(tp_error){0}) &&
             reduce_stage(chain, stage, &before, &after, factor, &stages);
    tp_chain *reduced = ok ? view_make_chain(&stages, &(tp_error){0}) : NULL;
    tp_text_free(&stages);
    return reduced;
}

tp_chain *view_reduce_chain(const tp_chain *chain, const view_levels *levels, int step,
                            view_reduction *reduction)
{
    *reduction = (view_reduction){0};
    const tp_layout full = {levels->sides[0][0], .height = levels->sides[0][1]};
    const int length = tp_chain_length(chain);
    tp_geometry whole = {.size = sizeof whole}, made = whole;
    if (levels->count < 2 || !tp_chain_geometry(chain, length, &full, &whole, &(tp_error){0}))
        return NULL;
    double wanted = step ? step : fmax(1, (double)TP_MAX(whole.width, whole.height) / WINDOW_SIDE);
    view_reduction chosen = {0};
    choose_level(levels, wanted * fmin(view_input_step(&whole, 0), view_input_step(&whole, 1)),
                 &chosen);
    tp_chain *reduced = chosen.level ? reduce_stages(chain, &full, &chosen.factors[1]) : NULL;
    const tp_layout small = {chosen.sides[0][0], .height = chosen.sides[0][1]};
    if (reduced && tp_chain_geometry(reduced, length, &small, &made, &(tp_error){0})) {
        chosen.sides[1][0] = made.width;
        chosen.sides[1][1] = made.height;
        if (is_near(chosen.sides[1], chosen.factors[1], whole.width, whole.height)) {
            *reduction = chosen;
            return reduced;
        }
    }
    tp_chain_destroy(reduced);
    return NULL;
}
