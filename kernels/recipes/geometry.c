/* crop and resize: the stages that change coordinates. */
#include "kernels/steps.h"

#include <math.h>

static const char *const side_names[2] = {"width", "height"};

const tp_recipe tp_copy_recipe = {"copy", .only_moves = true, .is_identity = true};

static bool crop_geometry(const tp_stage *stage, const int input[2], tp_geometry *geometry,
                          tp_error *error)
{
    int start[2], length[2];
    for (int axis = 0; axis < 2; axis++) {
        const tp_argument *given = tp_stage_argument(stage, side_names[axis]);
        geometry->origin[axis] = start[axis] =
            (int)tp_stage_argument(stage, axis ? "y" : "x")->number;
        length[axis] = given->text ? (int)given->number : TP_MAX(input[axis] - start[axis], 1);
    }
    geometry->width = length[0];
    geometry->height = length[1];
    return (start[0] + length[0] <= input[0] && start[1] + length[1] <= input[1]) ||
           tp_misuse(error, "%dx%d at %d,%d does not fit in its input of %dx%d", length[0],
                     length[1], start[0], start[1], input[0], input[1]);
}

static void expand_crop(tp_graph *graph, const tp_node *plain)
{
    tp_node node = *plain;
    for (int axis = 0; axis < 2; axis++) {
        int64_t start = (int64_t)node.geometry.origin[axis];
        node.inputs[0].reach[axis] = (tp_reach){1, 1, -start, start};
    }
    node.point = false;
    tp_graph_add(graph, &node);
}

const tp_recipe tp_crop_recipe = {"crop", .only_moves = true, .is_cut = true, .expand = expand_crop,
                                  .geometry = crop_geometry};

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

static bool resize_geometry(const tp_stage *stage, const int input[2], tp_geometry *geometry,
                            tp_error *error)
{
    const tp_argument *scale = tp_stage_argument(stage, "scale");
    int mode = (int)tp_stage_argument(stage, "mode")->number;
    /* The factor stays a fraction, so that a given side comes out exactly and halves round up. */
    double over = scale->text ? scale->number : INFINITY, under = 1;
    int64_t size[2];
    for (int axis = 0; axis < 2; axis++) {
        const tp_argument *given = tp_stage_argument(stage, side_names[axis]);
        size[axis] = given->text ? (int64_t)given->number : input[axis];
        if (given->text && given->number * under < over * input[axis]) {
            over = given->number;
            under = input[axis];
        }
    }
    if (mode == SHRINK && over > under)
        over = under;
    for (int axis = 0; axis < 2; axis++) {
        if (mode != STRETCH || scale->text)
            size[axis] = (int64_t)fmax(1, round(input[axis] * over / under));
        geometry->scale[axis] = input[axis] / (double)size[axis];
    }
    geometry->width = (int)size[0];
    geometry->height = (int)size[1];
    return tp_size_check(size[0], size[1], error);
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

/* Writes the index of the first input that one output reads, and then the weights of its taps. */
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

/* Output i lies at input ((2 i + 1) from + shift - to) / (2 to). Unless the input is reduced,
 * `from` and `to` are the two sizes and `shift` is 0. */
typedef struct resampling {
    int kernel;
    int64_t lobes, from[2], to[2], shift[2], spread[2], taps[2];
} resampling;

/* `spread` is how far an output reads each way, in inputs times 2 to. */
static tp_reach resize_reach(const resampling *r, int axis, int64_t spread)
{
    int64_t first = r->from[axis] + r->shift[axis] - r->to[axis];
    return (tp_reach){2 * r->from[axis], 2 * r->to[axis], spread - first, spread + first};
}

static resampling resampling_of(const tp_node *plain)
{
    const tp_reduction *input = &plain->reduction;
    resampling r = {.kernel = (int)tp_stage_argument(plain->stage, "kernel")->number,
                    .from = {input->full[0], input->full[1]},
                    .to = {plain->layout.width, plain->layout.height}};
    r.lobes = r.kernel == LANCZOS3 ? 3 : r.kernel == CUBIC ? 2 : 1;
    for (int axis = 0; axis < 2; axis++) {
        r.shift[axis] = 2 * r.to[axis] * input->overhang[axis];
        r.to[axis] *= input->factor;
        r.spread[axis] = 2 * r.lobes * TP_MAX(r.from[axis], r.to[axis]);
        r.taps[axis] = TP_DIV_UP(r.spread[axis], r.to[axis]);
    }
    return r;
}

static bool add_resize_weights(tp_graph *graph, tp_node *plain, tp_error *error)
{
    resampling r = resampling_of(plain);
    const int factor = plain->reduction.factor,
              size[2] = {plain->layout.width, plain->layout.height};
    int64_t starts[3] = {2 * SCALING_WORDS};
    for (int axis = 0; axis < 2; axis++)
        starts[axis + 1] = starts[axis] + size[axis] * (r.taps[axis] + 1);
    tp_word *words = tp_table_add(&graph->table, (size_t)starts[2], &plain->data, error);
    for (int axis = 0; words && axis < 2; axis++) {
        const int64_t scaling[SCALING_WORDS] = {r.taps[axis], starts[axis], r.from[axis],
                                                r.to[axis]};
        for (int i = 0; i < SCALING_WORDS; i++)
            words[axis * SCALING_WORDS + i].whole = (int32_t)scaling[i];
        double scale = plain->geometry.scale[axis] / factor, widening = fmax(scale, 1);
        double origin = plain->reduction.overhang[axis] / (double)factor;
        for (int i = 0; i < size[axis]; i++)
            fill_taps(words + starts[axis] + i * (r.taps[axis] + 1), r.kernel,
                      origin + (i + 0.5) * scale - 0.5, (double)r.lobes * widening, widening,
                      (int)r.taps[axis]);
    }
    return words != NULL;
}

static void expand_resize(tp_graph *graph, const tp_node *plain)
{
    resampling r = resampling_of(plain);
    tp_node node = *plain;
    if (!(plain->input_facts & TP_FINITE))
        tp_step_reads_centre(&node, plain);
    for (int axis = 0; axis < 2; axis++) {
        /* Two inputs more cover the last tap, and whatever a mirror shows of the taps outside. */
        node.inputs[0].reach[axis] = resize_reach(&r, axis, r.spread[axis] + 4 * r.to[axis]);
        node.inputs[1].reach[axis] = resize_reach(&r, axis, r.to[axis]);
    }
    tp_add_resampling(graph, &node, r.taps);
}

const tp_recipe tp_resize_recipe = {"resize",
                                    .takes_reduced = true,
                                    .prepare = prepare_resize,
                                    .geometry = resize_geometry,
                                    .add_data = add_resize_weights,
                                    .expand = expand_resize};
