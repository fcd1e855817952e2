/* crop and resize: the stages that change the size. */
#include "kernels/recipe.h"

#include <math.h>

static const char *const side_names[2] = {"width", "height"};

static int side_of(const tp_node *node, int axis)
{
    return axis ? node->layout.height : node->layout.width;
}

static bool expand_crop(tp_graph *graph, const tp_node *plain, tp_error *error)
{
    tp_node node = *plain;
    int start[2], length[2];
    bool fits = true;
    for (int axis = 0; axis < 2; axis++) {
        const tp_argument *given = tp_stage_argument(plain->stage, side_names[axis]);
        start[axis] = (int)tp_stage_argument(plain->stage, axis ? "y" : "x")->number;
        length[axis] =
            given->text ? (int)given->number : TP_MAX(side_of(plain, axis) - start[axis], 1);
        fits &= start[axis] + length[axis] <= side_of(plain, axis);
        node.inputs[0].reach[axis] = (tp_reach){1, 1, -start[axis], start[axis]};
    }
    if (!fits)
        return tp_misuse(error, "%dx%d at %d,%d does not fit in its input of %dx%d", length[0],
                         length[1], start[0], start[1], side_of(plain, 0), side_of(plain, 1));
    node.layout.width = length[0];
    node.layout.height = length[1];
    node.point = false;
    graph->transform =
        tp_transform_then(graph->transform, (tp_transform){{start[0], start[1]}, {1, 1}});
    tp_graph_add(graph, &node);
    return true;
}

const tp_recipe tp_crop_recipe = {"crop", NULL, expand_crop};

/* In the order of the filter's choices. */
enum {
    FIT,
    SHRINK,
    STRETCH
};
enum {
    LANCZOS3,
    CUBIC,
    LINEAR
};

enum {
    SCALING_WORDS = 4 /* of a `scaling` in kernels/filters/resize.cl */
};

static bool prepare_resize(tp_stage *stage, tp_error *error)
{
    bool sides =
        tp_stage_argument(stage, "width")->text || tp_stage_argument(stage, "height")->text;
    return sides != (tp_stage_argument(stage, "scale")->text != NULL) ||
           tp_misuse(error, "give either a width, a height or both, or a scale: "
                            "resize:width=1600, resize:800,600 or resize:scale=0.5");
}

static void choose_size(const tp_node *plain, int64_t size[2])
{
    const tp_argument *scale = tp_stage_argument(plain->stage, "scale");
    int mode = (int)tp_stage_argument(plain->stage, "mode")->number;
    /* The factor stays a fraction, so that a given side comes out exactly and halves round up. */
    double over = scale->text ? scale->number : INFINITY, under = 1;
    for (int axis = 0; axis < 2; axis++) {
        const tp_argument *given = tp_stage_argument(plain->stage, side_names[axis]);
        size[axis] = given->text ? (int64_t)given->number : side_of(plain, axis);
        if (given->text && given->number * under < over * side_of(plain, axis)) {
            over = given->number;
            under = side_of(plain, axis);
        }
    }
    if (mode == SHRINK && over > under)
        over = under;
    for (int axis = 0; axis < 2 && (mode != STRETCH || scale->text); axis++)
        size[axis] = (int64_t)fmax(1, round(side_of(plain, axis) * over / under));
}

static double kernel_at(int kernel, double x)
{
    x = fabs(x);
    if (kernel == LINEAR)
        return fmax(1 - x, 0);
    if (x == floor(x))
        return x == 0;
    if (kernel == CUBIC)
        return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
    return x < 3 ? 3 * sin(M_PI * x) * sin(M_PI * x / 3) / (M_PI * M_PI * x * x) : 0;
}

/* One output's first input, then its weights. */
static void fill_taps(tp_word *words, int kernel, double centre, double radius, double widening,
                      int taps)
{
    int first = words[0].whole = (int)floor(centre - radius) + 1;
    double total = 0;
    for (int i = 0; i < taps; i++)
        total += words[1 + i].real = (float)kernel_at(kernel, (first + i - centre) / widening);
    for (int i = 0; i < taps; i++)
        words[1 + i].real = (float)(words[1 + i].real / total);
}

/* Output i lies at input ((2 i + 1) from - to) / (2 to). `spread` is how far it reads each way,
 * in the same units. */
static tp_reach resize_reach(int64_t from, int64_t to, int64_t spread)
{
    return (tp_reach){2 * from, 2 * to, spread - (from - to), spread + (from - to)};
}

static bool expand_resize(tp_graph *graph, const tp_node *plain, tp_error *error)
{
    int kernel = (int)tp_stage_argument(plain->stage, "kernel")->number;
    int64_t lobes = kernel == LANCZOS3 ? 3 : kernel == CUBIC ? 2 : 1;
    int64_t size[2], taps[2], starts[3] = {2 * SCALING_WORDS};
    choose_size(plain, size);
    if (!tp_size_check(size[0], size[1], error))
        return false;
    tp_node node = *plain;
    node.layout.width = (int)size[0];
    node.layout.height = (int)size[1];
    if (!(plain->input_facts & TP_FINITE))
        tp_step_reads_centre(&node, plain);
    for (int axis = 0; axis < 2; axis++) {
        int64_t from = side_of(plain, axis), to = size[axis], spread = 2 * lobes * TP_MAX(from, to);
        taps[axis] = TP_DIV_UP(spread, to);
        starts[axis + 1] = starts[axis] + to * (taps[axis] + 1);
        /* Two inputs more cover the last tap, and whatever a mirror shows of the taps outside. */
        node.inputs[0].reach[axis] = resize_reach(from, to, spread + 4 * to);
        node.inputs[1].reach[axis] = resize_reach(from, to, to);
    }

    tp_word *words = tp_graph_add_data(graph, &node, (size_t)starts[2], error);
    if (!words)
        return false;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t scaling[SCALING_WORDS] = {taps[axis], starts[axis], side_of(plain, axis),
                                                size[axis]};
        for (int i = 0; i < SCALING_WORDS; i++)
            words[axis * SCALING_WORDS + i].whole = (int32_t)scaling[i];
        double scale = side_of(plain, axis) / (double)size[axis], widening = fmax(scale, 1);
        for (int i = 0; i < size[axis]; i++)
            fill_taps(words + starts[axis] + i * (taps[axis] + 1), kernel, (i + 0.5) * scale - 0.5,
                      (double)lobes * widening, widening, (int)taps[axis]);
        graph->transform.scale[axis] /= scale;
    }
    tp_add_resampling(graph, &node, taps);
    return true;
}

const tp_recipe tp_resize_recipe = {"resize", prepare_resize, expand_resize};
