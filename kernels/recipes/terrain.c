/* hillshade and slope: the light, and the ground that kernels/lib/terrain.cl works on. */
#include "kernels/graph.h"
#include "kernels/recipe.h"

#include <math.h>

static const double radians_a_degree = M_PI / 180;

static bool prepare_hillshade(tp_stage *stage, tp_error *error)
{
    (void)error;
    stage->skips_bands = true;
    stage->result = (tp_stage_result){1, .depth = TP_DEPTH_U8, .has_nodata = true, .nodata = 0};
    return true;
}

static bool prepare_slope(tp_stage *stage, tp_error *error)
{
    (void)error;
    stage->skips_bands = true;
    stage->result =
        (tp_stage_result){1, .depth = TP_DEPTH_F32, .has_nodata = true, .nodata = -9999};
    return true;
}

/* Of a degree towards the east and the north, on the ellipsoid of WGS 84. */
static void metres_a_degree(double latitude, double metres[2])
{
    const double radius = 6378137, eccentricity_squared = 0.00669437999014;
    const double last_latitude = 89.9999; /* at a pole, a row has no length */
    double angle = TP_CLAMP(latitude, -last_latitude, last_latitude) * radians_a_degree;
    double flattening = 1 - eccentricity_squared * sin(angle) * sin(angle);
    metres[0] = radians_a_degree * radius * cos(angle) / sqrt(flattening);
    metres[1] = radians_a_degree * radius * (1 - eccentricity_squared) / pow(flattening, 1.5);
}

static bool add_ground(tp_graph *graph, tp_node *plain, tp_error *error)
{
    const tp_ground ground = tp_graph_ground(graph);
    const double(*step)[2] = ground.step, area = step[0][0] * step[1][1] - step[0][1] * step[1][0];
    const bool is_in_degrees = graph->spec.units.is_in_degrees;
    const int rows = is_in_degrees ? plain->layout.height : 1;
    if (!isnormal(area))
        return tp_fail(error, "the georeferencing gives its pixels no area");
    tp_word *words = tp_table_add(&graph->table, 4 + 4 * (size_t)rows, &plain->data, error);
    if (!words)
        return false;
    words[3].whole = is_in_degrees ? 4 : 0;
    for (int y = 0; y < rows; y++) {
        double metres[2] = {1, 1};
        if (is_in_degrees)
            metres_a_degree(ground.origin[1] + step[1][0] * plain->layout.width / 2 +
                                step[1][1] * (y + 0.5),
                            metres);
        const double inverse[4] = {step[1][1], -step[1][0], -step[0][1], step[0][0]};
        for (int i = 0; i < 4; i++)
            words[4 + 4 * y + i].real = (float)(inverse[i] / area / metres[i / 2]);
    }
    plain->cost = 256;
    return true;
}

static bool add_ground_and_light(tp_graph *graph, tp_node *plain, tp_error *error)
{
    if (!add_ground(graph, plain, error))
        return false;
    double azimuth = tp_stage_argument(plain->stage, "azimuth")->number * radians_a_degree;
    double altitude = tp_stage_argument(plain->stage, "altitude")->number * radians_a_degree;
    tp_word *light = graph->table.words + plain->data;
    light[0].real = (float)(sin(azimuth) * cos(altitude));
    light[1].real = (float)(cos(azimuth) * cos(altitude));
    light[2].real = (float)sin(altitude);
    return true;
}

const tp_recipe tp_hillshade_recipe = {"hillshade", .reads_heights = true,
                                       .prepare = prepare_hillshade,
                                       .add_data = add_ground_and_light};
const tp_recipe tp_slope_recipe = {"slope", .reads_heights = true, .prepare = prepare_slope,
                                   .add_data = add_ground};
