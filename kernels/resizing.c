#include "kernels/resizing.h"

#include "kernels/steps.h"

#include <math.h>

enum {
    SCALING_WORDS = 5 /* of a `scaling` in kernels/lib/scaling.cl */
};

/* Along one axis, output i lies at input ((2 i + 1) from + shift - to) / (2 to). Unless the input
 * is reduced or the result is cut, `from` and `to` are the two sizes and `shift` is 0. */
typedef struct axis_scaling {
    int64_t from, to, shift;
    int64_t spread; /* how far an output reads each way, in inputs times 2 to */
    int64_t taps;
} axis_scaling;

static int lobes_of(tp_resizing_kernel kernel)
{
    return kernel == TP_LANCZOS3 ? 3 : kernel == TP_CUBIC ? 2 : kernel == TP_LINEAR;
}

static axis_scaling scaling_along(const tp_reduction *input, const tp_resizing *r, int axis)
{
    axis_scaling a = {.from = input->full[axis], .to = (int64_t)r->scaled[axis] * input->factor};
    a.shift = 2 * ((int64_t)r->scaled[axis] * input->overhang[axis] + a.from * r->start[axis]);
    a.spread =
        r->kernel == TP_AREA ? a.from + a.to : 2 * TP_MAX(a.from, a.to) * lobes_of(r->kernel);
    a.taps = TP_DIV_UP(a.spread, a.to);
    return a;
}

/* The inputs within `spread` of each output. */
static tp_reach reach_of(const axis_scaling *a, int64_t spread)
{
    int64_t first = a->from + a->shift - a->to;
    return (tp_reach){2 * a->from, 2 * a->to, spread - first, spread + first};
}

/* The weight of an input that lies `x` from the centre of an output, which is `scale` inputs wide.
 */
static double weight_at(tp_resizing_kernel kernel, double x, double scale)
{
    if (kernel == TP_AREA) {
        const double rounding = 1e-9;
        double overlap = fmin(x + 0.5, scale / 2) - fmax(x - 0.5, -scale / 2);
        return overlap > rounding ? overlap : 0;
    }
    x = fabs(x / fmax(scale, 1));
    if (kernel == TP_LINEAR)
        return fmax(1 - x, 0);
    if (x == floor(x))
        return x == 0;
    if (kernel == TP_CUBIC)
        return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
    return x < 3 ? 3 * sin(M_PI * x) * sin(M_PI * x / 3) / (M_PI * M_PI * x * x) : 0;
}

/* Writes the index of the first input that one output reads, and then the weights of its taps. */
static void fill_taps(tp_word *words, tp_resizing_kernel kernel, double centre, double scale,
                      int taps)
{
    double radius = kernel == TP_AREA ? (scale + 1) / 2 : lobes_of(kernel) * fmax(scale, 1);
    int first = words[0].whole = (int)floor(centre - radius) + 1;
    double total = 0;
    for (int i = 0; i < taps; i++)
        total += words[1 + i].real = (float)weight_at(kernel, first + i - centre, scale);
    for (int i = 0; i < taps; i++)
        words[1 + i].real = (float)(words[1 + i].real / total);
}

static bool add_weights(tp_graph *graph, tp_node *node, const tp_resizing *r,
                        const axis_scaling along[2], tp_error *error)
{
    const tp_reduction *input = &node->reduction;
    int64_t starts[3] = {2 * SCALING_WORDS};
    for (int axis = 0; axis < 2; axis++)
        starts[axis + 1] = starts[axis] + r->size[axis] * (along[axis].taps + 1);
    tp_word *words = tp_table_add(&graph->table, (size_t)starts[2], &node->data, error);
    for (int axis = 0; words && axis < 2; axis++) {
        const axis_scaling *a = &along[axis];
        const int64_t scaling[SCALING_WORDS] = {a->taps, starts[axis], a->from, a->to,
                                                r->start[axis]};
        for (int i = 0; i < SCALING_WORDS; i++)
            words[axis * SCALING_WORDS + i].whole = (int32_t)scaling[i];
        double scale = (double)a->from / r->scaled[axis] / input->factor;
        double origin = input->overhang[axis] / (double)input->factor;
        for (int i = 0; i < r->size[axis]; i++) {
            tp_word *own = words + starts[axis] + i * (a->taps + 1);
            int place = r->start[axis] + i;
            if (r->kernel == TP_NEAREST)
                own->whole = (int32_t)((2 * (int64_t)place + 1) * a->from / (2 * a->to));
            else
                fill_taps(own, r->kernel, origin + (place + 0.5) * scale - 0.5, scale,
                          (int)a->taps);
        }
    }
    return words != NULL;
}

bool tp_add_resizing(tp_graph *graph, const tp_node *plain, const tp_resizing *r, tp_error *error)
{
    const int *stretched = plain->reduction.stretched;
    tp_node node = *plain;
    if (stretched[0]) /* it is then an image like any other */
        node.reduction = (tp_reduction){1, .full = {stretched[0], stretched[1]}};
    const axis_scaling along[2] = {scaling_along(&node.reduction, r, 0),
                                   scaling_along(&node.reduction, r, 1)};
    if (!add_weights(graph, &node, r, along, error))
        return false;
    if (r->kernel == TP_NEAREST) {
        for (int axis = 0; axis < 2; axis++) {
            int64_t first = along[axis].from + along[axis].shift;
            node.inputs->reach[axis] =
                (tp_reach){2 * along[axis].from, 2 * along[axis].to, -first, first};
        }
        node.point = false;
        tp_graph_add(graph, &node);
        return true;
    }
    if (!(plain->input_facts & TP_FINITE))
        tp_step_reads_centre(&node, plain);
    for (int axis = 0; axis < 2; axis++) {
        /* Two inputs more cover the last tap, and whatever a mirror shows of the taps outside. */
        node.inputs[0].reach[axis] =
            reach_of(&along[axis], along[axis].spread + 4 * along[axis].to);
        node.inputs[1].reach[axis] = reach_of(&along[axis], along[axis].to);
    }
    tp_add_resampling(graph, &node, (int64_t[]){along[0].taps, along[1].taps});
    return true;
}
