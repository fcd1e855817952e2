/* deconvolve: two steps of kernels/lib/correlate.cl for each iteration. With a reach along the
 * third axis, a step of kernels/lib/deconvolve_z.cl comes before each. */
#include "base/text.h"
#include "kernels/depth/steps.h"

#include <math.h>

/* With more, a tile would not fit a GPU's local memory. A Gaussian's sigma is limited to match. */
static const int largest_side = 127;

static int iterations_of(const tp_stage *stage)
{
    return (int)tp_stage_argument(stage, "iterations")->number;
}

/* Each iteration blurs twice. */
static bool check_halo(const tp_stage *stage, int reach, tp_error *error)
{
    int iterations = iterations_of(stage);
    return 2 * reach * iterations <= TP_MAX_HALO ||
           tp_misuse(error,
                     "%d iterations with a blur of radius %d need a halo of %d, which is over the "
                     "limit of %d; use at most %d",
                     iterations, reach, 2 * reach * iterations, TP_MAX_HALO,
                     TP_MAX_HALO / (2 * reach));
}

static int reach_of(const tp_stage *stage, const char *sigma)
{
    const tp_argument *argument = tp_stage_argument(stage, sigma);
    return argument->text ? (int)ceil(3 * argument->number) : 0;
}

/* The weights within a plane, and then those along the third axis. */
static bool prepare_gaussians(tp_stage *stage, tp_error *error)
{
    const double sigma = tp_stage_argument(stage, "sigma")->number;
    const int reach = reach_of(stage, "sigma"), reach_z = reach_of(stage, "sigma_z");
    if (!check_halo(stage, TP_MAX(reach, reach_z), error))
        return false;
    stage->halo = 2 * reach * iterations_of(stage);
    stage->halo_z = 2 * reach_z * iterations_of(stage);
    stage->data_count = 2 * (size_t)(reach + reach_z + 1);
    if (!(stage->data = tp_alloc(stage->data_count, sizeof *stage->data, error)))
        return false;
    for (int offset = -reach; offset <= reach; offset++) {
        double distance = offset ? offset / sigma : 0;
        stage->data[reach + offset] = (float)exp(-0.5 * distance * distance);
    }
    tp_gaussian_weights(tp_stage_argument(stage, "sigma_z")->number, reach_z,
                        stage->data + 2 * (size_t)reach + 1);
    return true;
}

static bool prepare(tp_stage *stage, tp_error *error)
{
    const tp_argument *sigma = tp_stage_argument(stage, "sigma");
    const char *psf = tp_stage_argument(stage, "psf")->text;
    if (!sigma->text == !psf || (psf && tp_parse_number(psf, &(double){0})))
        return tp_misuse(error, "give either a psf or a sigma, as in deconvolve:psf.tif or "
                                "deconvolve:sigma=1.5");
    stage->most_nodes = 1 + (reach_of(stage, "sigma_z") ? 4 : 2) * iterations_of(stage);
    stage->halo_varies = true; /* so that the number of iterations stays out of the kernels */
    return prepare_gaussians(stage, error);
}

static bool check_psf(const tp_stage *stage, const tp_layout *psf, tp_error *error)
{
    const char *name = tp_stage_argument(stage, "psf")->text;
    int side = TP_MAX(psf->width, psf->height);
    if (side > largest_side)
        return tp_fail(error, "%s is %dx%d, which is over the limit of %dx%d for a psf; crop it",
                       name, psf->width, psf->height, largest_side, largest_side);
    if (psf->width % 2 == 0 || psf->height % 2 == 0)
        return tp_fail(error, "%s is %dx%d, but a psf's sides must be odd, so that it has a centre",
                       name, psf->width, psf->height);
    return check_halo(stage, side / 2, error);
}

/* A step that sums `summed` and reads `own` at each pixel. */
static tp_node make_step(const tp_node *plain, const int reach[2], const char *name, int summed,
                         int own)
{
    /* Rows of weights go in equal parts, which are smaller where the tile is wide. */
    int columns = 2 * reach[0] + 1, rows = 2 * reach[1] + 1, most_taps = columns < 64 ? 16 : 6;
    int taps = TP_DIV_UP(rows, TP_DIV_UP(rows, most_taps));
    bool separable = plain->inputs[1].node < 0;
    double terms = separable ? 2.0 * rows + columns : (double)rows * columns;
    const tp_shape gpu = {.group = {64, 2}, .block = {64, 32}, .sharing = TP_COLUMN_EACH};
    const tp_shape cpu = {.group = {1, 1}, .block = {128, 48}};
    tp_node step = tp_step(plain, tp_halo_need(summed, reach[0], reach[1]), gpu, cpu,
                           (32 + terms) * (plain->input_facts & TP_GREY ? 1 : 3),
                           "%s REACH_X=%d REACH_Y=%d TAPS=%d%s", name, reach[0], reach[1], taps,
                           separable ? " SEPARABLE" : "");
    step.inputs[step.input_count++] = tp_halo_need(own, 0, 0);
    return step;
}

/* Returns the node to sum within its plane. */
static int blur_along_z(tp_graph *graph, const tp_node *plain, int input)
{
    const int reach_z = reach_of(plain->stage, "sigma_z");
    if (!reach_z)
        return input;
    tp_node step = tp_depth_step(plain, tp_halo_need(input, 0, 0), reach_z, NULL, "deconvolve_z",
                                 16.0 * (2 * reach_z + 1));
    tp_step_define(&step, "ALONG_Z");
    step.data += 2 * (size_t)reach_of(plain->stage, "sigma") + 1;
    return tp_graph_add(graph, &step);
}

static bool add_iterations(tp_graph *graph, const tp_node *plain, tp_error *error)
{
    const tp_stage *stage = plain->stage;
    int reach[2] = {reach_of(stage, "sigma"), reach_of(stage, "sigma")};
    if (plain->inputs[1].node >= 0) {
        const tp_layout *psf = &graph->nodes[plain->inputs[1].node].layout;
        if (!check_psf(stage, psf, error))
            return false;
        reach[0] = psf->width / 2;
        reach[1] = psf->height / 2;
    }
    int input = plain->inputs[0].node;
    if (graph->nodes[input]
            .point) { /* or each iteration would compute it, in a kernel of its own */
        tp_node copy = tp_step(plain, tp_halo_need(input, 0, 0), plain->shapes[TP_VARIANT_GPU],
                               plain->shapes[TP_VARIANT_CPU], 1, "COPY");
        input = tp_graph_add(graph, &copy);
    }
    int estimate = input;
    for (int i = 0; i < iterations_of(stage); i++) {
        tp_node ratio =
            make_step(plain, reach, "RATIO", blur_along_z(graph, plain, estimate), input);
        int ratios = blur_along_z(graph, plain, tp_graph_add(graph, &ratio));
        tp_node next = make_step(plain, reach, "PRODUCT", ratios, estimate);
        estimate = tp_graph_add(graph, &next);
    }
    return true;
}

const tp_recipe tp_deconvolve_recipe = {"deconvolve", .prepare = prepare,
                                        .add_nodes = add_iterations};
