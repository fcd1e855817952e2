/* resize: the size of its result, and which way that is made. */
#include "kernels/gravity.h"
#include "kernels/resizing.h"
#include "kernels/steps.h"

#include <math.h>

/* In the order of the filter's choices. */
enum {
    FIT,
    SHRINK,
    STRETCH,
    COVER
};

static tp_resizing_kernel kernel_of(const tp_stage *stage)
{
    return (tp_resizing_kernel)tp_stage_argument(stage, "kernel")->number;
}

static bool prepare_resize(tp_stage *stage, tp_error *error)
{
    bool sides = tp_side_argument(stage, 0)->text || tp_side_argument(stage, 1)->text;
    stage->only_moves = kernel_of(stage) == TP_NEAREST;
    return sides != (tp_stage_argument(stage, "scale")->text != NULL) ||
           tp_misuse(error, "give either a width, a height or both, or a scale: "
                            "resize:width=1600, resize:800x600 or resize:50%%");
}

/* The nearest multiple, but the one below if that is over `most`. */
static double round_side(double exact, double multiple, double most)
{
    return multiple * fmax(1, fmin(round(exact / multiple), floor(most / multiple)));
}

static bool work_out(const tp_stage *stage, const int input[2], tp_resizing *r, tp_error *error)
{
    const tp_argument *scale = tp_stage_argument(stage, "scale");
    int mode = (int)tp_stage_argument(stage, "mode")->number;
    double multiple = tp_stage_argument(stage, "multiple")->number, box[2], scaled[2], cut[2];
    for (int axis = 0; axis < 2; axis++) {
        const tp_argument *given = tp_side_argument(stage, axis);
        box[axis] = given->text ? given->number : mode == STRETCH ? input[axis] : INFINITY;
    }
    bool is_exact =
        !scale->text && (mode == STRETCH || (mode == COVER && isfinite(box[0] + box[1])));
    for (int axis = 0; axis < 2 && is_exact; axis++)
        box[axis] = round_side(box[axis], multiple, INFINITY);

    /* The factor stays a fraction, so that a given side comes out exactly and halves round up. */
    int ruling =
        is_exact ? box[1] * input[0] > box[0] * input[1] : box[1] * input[0] < box[0] * input[1];
    double over = scale->text ? scale->number : box[ruling],
           under = scale->text ? 1 : input[ruling];
    if (mode == SHRINK && over > under)
        over = under;
    for (int axis = 0; axis < 2; axis++) {
        double exact = input[axis] * over / under;
        double most =
            fmin(scale->text ? INFINITY : box[axis], mode == SHRINK ? input[axis] : INFINITY);
        cut[axis] = is_exact ? box[axis] : round_side(exact, multiple, most);
        scaled[axis] = is_exact && mode == COVER ? round(exact) : cut[axis];
    }
    if (!tp_size_check((int64_t)scaled[0], (int64_t)scaled[1], error))
        return false;
    *r = (tp_resizing){.kernel = kernel_of(stage)};
    for (int axis = 0; axis < 2; axis++) {
        r->scaled[axis] = (int)scaled[axis];
        r->size[axis] = (int)cut[axis];
        r->start[axis] = tp_gravity_start(stage, axis, r->scaled[axis] - r->size[axis], 0);
    }
    return true;
}

static bool resize_geometry(const tp_stage *stage, const int input[2], tp_geometry *geometry,
                            tp_error *error)
{
    tp_resizing r;
    if (!work_out(stage, input, &r, error))
        return false;
    for (int axis = 0; axis < 2; axis++) {
        geometry->scale[axis] = input[axis] / (double)r.scaled[axis];
        geometry->origin[axis] = r.start[axis] * geometry->scale[axis];
    }
    geometry->width = r.size[0];
    geometry->height = r.size[1];
    return true;
}

static bool add_resize(tp_graph *graph, const tp_node *plain, tp_error *error)
{
    tp_resizing r;
    return work_out(plain->stage, plain->reduction.full, &r, error) &&
           tp_add_resizing(graph, plain, &r, error);
}

const tp_recipe tp_resize_recipe = {"resize", .takes_reduced = true, .prepare = prepare_resize,
                                    .geometry = resize_geometry, .add_nodes = add_resize};
