/* The stages that move pixels without scaling them: copy, crop, pad, flip and rotate. */
#include "kernels/fill.h"
#include "kernels/gravity.h"
#include "kernels/steps.h"

#include <math.h>

const tp_recipe tp_copy_recipe = {"copy", .only_moves = true, .is_identity = true};

/* The need of a node whose result lies in its input as its geometry says, in units of 1 / `one`.
 * It reads the pixel under each centre or, with `lobes`, so many on each side of that point. */
static void follow_geometry(tp_node *node, int64_t one, int lobes)
{
    const tp_geometry *g = &node->geometry;
    tp_need *need = node->inputs;
    for (int axis = 0; axis < 2; axis++) {
        int64_t first =
            llround((g->origin[axis] + (g->scale[axis] + g->skew[axis] - 1) / 2) * (double)one);
        need->reach[axis] = (tp_reach){llround(g->scale[axis] * (double)one), one,
                                       TP_MAX(lobes - 1, 0) * one - first, lobes * one + first};
        need->cross[axis] = llround(g->skew[axis] * (double)one);
    }
}

/* ---- crop ---- */

static bool prepare_crop(tp_stage *stage, tp_error *error)
{
    int place = tp_filter_find_param(&stage->filter, "gravity");
    tp_argument *gravity = &stage->arguments[place];
    if (!stage->has_sides || gravity->text)
        return true;
    gravity->text = "centre";
    return tp_param_parse(&stage->filter.params[place], gravity->text, &gravity->number, error);
}

static bool crop_geometry(const tp_stage *stage, const int input[2], tp_geometry *geometry,
                          tp_error *error)
{
    int start[2], length[2];
    bool fits = true;
    for (int axis = 0; axis < 2; axis++) {
        const tp_argument *given = tp_side_argument(stage, axis);
        int inwards = (int)tp_stage_argument(stage, axis ? "y" : "x")->number;
        int rest = input[axis] - inwards * (tp_gravity_along(stage, axis) == TP_AT_CENTRE ? 2 : 1);
        length[axis] = given->text ? (int)given->number : TP_MAX(rest, 1);
        geometry->origin[axis] = start[axis] =
            tp_gravity_start(stage, axis, input[axis] - length[axis], inwards);
        fits &= start[axis] >= 0 && start[axis] + length[axis] <= input[axis];
    }
    geometry->width = length[0];
    geometry->height = length[1];
    return fits || tp_misuse(error, "%dx%d at %d,%d does not fit in its input of %dx%d", length[0],
                             length[1], start[0], start[1], input[0], input[1]);
}

static bool add_offset(tp_graph *graph, tp_node *plain, tp_error *error)
{
    plain->shifts = true;
    follow_geometry(plain, 1, 0);
    tp_word *words = tp_table_add(&graph->table, 2, &plain->data, error);
    for (int axis = 0; words && axis < 2; axis++)
        words[axis].whole = (int32_t)plain->geometry.origin[axis];
    return words != NULL;
}

const tp_recipe tp_crop_recipe = {"crop", .only_moves = true, .prepare = prepare_crop,
                                  .geometry = crop_geometry, .add_data = add_offset};

/* ---- What the others share, as kernels/lib/place.cl reads it ---- */

static bool add_placement(tp_graph *graph, tp_node *plain, tp_error *error)
{
    enum {
        TERMS = 6
    };
    const int lobes = plain->stage->only_moves ? 0 : 2;
    const int64_t one = lobes ? (int64_t)1 << 32 : 1;
    plain->point = false;
    follow_geometry(plain, one, lobes);
    tp_word *words =
        tp_table_add(&graph->table, (size_t)2 * TERMS + tp_fill_size(plain), &plain->data, error);
    if (!words)
        return false;
    const tp_need *need = plain->inputs;
    const int64_t terms[TERMS] = {need->reach[0].scale,
                                  need->cross[1],
                                  need->cross[0],
                                  need->reach[1].scale,
                                  need->reach[0].after - lobes * one,
                                  need->reach[1].after - lobes * one};
    for (int i = 0; i < TERMS; i++) {
        words[i].whole = (int32_t)(uint32_t)terms[i];
        words[TERMS + i].whole = (int32_t)tp_floor_div(terms[i], (int64_t)1 << 32);
    }
    if (plain->stage->fill)
        tp_fill_words(graph, plain, words + TERMS + TERMS);
    if (lobes) { /* the fill is weighed along with the input */
        plain->input_facts = plain->facts;
        plain->cost = 512;
        strcpy(plain->defines, "OBLIQUE");
    }
    return true;
}

/* ---- pad ---- */

static bool prepare_pad(tp_stage *stage, tp_error *error)
{
    stage->fill = tp_stage_argument(stage, "colour")->colour;
    return tp_side_argument(stage, 0)->text || tp_side_argument(stage, 1)->text ||
           tp_misuse(error, "give a width, a height or both: pad:1920x1080");
}

static bool pad_geometry(const tp_stage *stage, const int input[2], tp_geometry *geometry,
                         tp_error *error)
{
    int length[2];
    for (int axis = 0; axis < 2; axis++) {
        const tp_argument *given = tp_side_argument(stage, axis);
        length[axis] = given->text ? (int)given->number : input[axis];
        geometry->origin[axis] = -tp_gravity_start(stage, axis, length[axis] - input[axis], 0);
    }
    geometry->width = length[0];
    geometry->height = length[1];
    return (length[0] >= input[0] && length[1] >= input[1]) ||
           tp_misuse(error, "its input of %dx%d does not fit in %dx%d; put resize:%dx%d before it",
                     input[0], input[1], length[0], length[1], length[0], length[1]);
}

const tp_recipe tp_pad_recipe = {"pad", .only_moves = true, .prepare = prepare_pad,
                                 .geometry = pad_geometry, .add_data = add_placement};

/* ---- flip ---- */

static bool flip_geometry(const tp_stage *stage, const int input[2], tp_geometry *geometry,
                          tp_error *error)
{
    int axis = (int)tp_stage_argument(stage, "axis")->number;
    (void)error;
    geometry->origin[axis] = input[axis];
    geometry->scale[axis] = -1;
    return true;
}

const tp_recipe tp_flip_recipe = {"flip", .only_moves = true, .geometry = flip_geometry,
                                  .add_data = add_placement};

/* ---- rotate ---- */

static bool prepare_rotate(tp_stage *stage, tp_error *error)
{
    double degrees = tp_stage_argument(stage, "degrees")->number;
    (void)error;
    stage->only_moves = fmod(degrees, 90) == 0;
    if (fmod(degrees, tp_stage_argument(stage, "expand")->number ? 90 : 180) != 0)
        stage->fill = tp_stage_argument(stage, "colour")->colour;
    return true;
}

static bool rotate_geometry(const tp_stage *stage, const int input[2], tp_geometry *geometry,
                            tp_error *error)
{
    const double rounding = 1e-6; /* that must not add a row or a column */
    double angle = tp_stage_argument(stage, "degrees")->number * M_PI / 180;
    double along = cos(angle), across = sin(angle), length[2] = {input[0], input[1]};
    if (stage->only_moves) {
        along = (double)lround(along);
        across = (double)lround(across);
    }
    for (int axis = 0; axis < 2 && tp_stage_argument(stage, "expand")->number; axis++)
        length[axis] = ceil(fabs(along) * input[axis] + fabs(across) * input[!axis] - rounding);
    for (int axis = 0; axis < 2; axis++) {
        double skew = geometry->skew[axis] = axis ? 0 - across : across;
        double origin = (input[axis] - along * length[axis] - skew * length[!axis]) / 2;
        geometry->origin[axis] = stage->only_moves ? floor(origin) : origin;
        geometry->scale[axis] = along;
    }
    geometry->width = (int)length[0];
    geometry->height = (int)length[1];
    return tp_size_check(geometry->width, geometry->height, error);
}

const tp_recipe tp_rotate_recipe = {"rotate", .prepare = prepare_rotate,
                                    .geometry = rotate_geometry, .add_data = add_placement};
