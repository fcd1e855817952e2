/* box, and erode, dilate and the filters made of them: kernels/lib/running.cl for a square, and
 * after that kernels/lib/disc.cl for a disc. */
#include "kernels/depth/steps.h"

#include <math.h>
#include <string.h>

enum {
    MOST_RADIUS = 500 /* of a disc, as the filters' files state */
};

/* Up to this, reading the whole side beats two running totals. */
static const int largest_direct_radius = 4;

/* `lines` side by side, shared by `items`. A block is a few windows long, since each of its ends
 * costs up to a window more; the limit bounds the workspace. */
static tp_shape running_shape(int axis, int lines, int items, int side, size_t sum_bytes)
{
    int length = side < 32 ? 64 : side < 128 ? 128 : 512;
    tp_shape shape = {.group = {items, 1}, .sharing = axis ? TP_COLUMN_EACH : TP_ROW_EACH};
    shape.block[axis] = length;
    shape.block[1 - axis] = lines;
    shape.workspace = (size_t)lines * (size_t)TP_MIN(side, length) * sum_bytes;
    return shape;
}

static tp_node running_step(const tp_node *plain, int input, int axis, int radius, int sum_floats)
{
    int side = 2 * radius + 1;
    tp_need need = tp_halo_need(input, axis ? 0 : radius, axis ? radius : 0);
    size_t bytes = sizeof(float) * (size_t)sum_floats;
    return tp_step(plain, need, running_shape(axis, 64, 64, side, bytes),
                   running_shape(axis, axis ? 64 : 4, 1, side, bytes), 64.0 + side / 16.0,
                   "%s RADIUS=%d", axis ? "DOWN" : "ACROSS", radius);
}

/* Returns the last step for a square of `input`, having added any before it. All get `defines`. */
static tp_node square_steps(tp_graph *graph, const tp_node *plain, int input, int radius,
                            int sum_floats, const char *defines)
{
    const char *from = graph->nodes[input].partial ? " FROM_SUMS" : "";
    tp_node last;
    if (radius > largest_direct_radius) {
        tp_node across = running_step(plain, input, 0, radius, sum_floats);
        tp_step_define(&across, "%s%s", defines, from);
        int partial = tp_graph_add_partial(graph, &across, sum_floats);
        last = running_step(plain, partial, 1, radius, sum_floats);
    } else {
        tp_node usual = tp_columns_step(plain);
        last = tp_step(plain, tp_halo_need(input, radius, radius), usual.shapes[TP_VARIANT_GPU],
                       usual.shapes[TP_VARIANT_CPU], 16.0 * (2 * radius + 1),
                       "COLUMNS RADIUS=%d TP_REACH_X=RADIUS TP_REACH_Y=RADIUS", radius);
    }
    tp_step_define(&last, "%s%s", defines, radius > largest_direct_radius ? "" : from);
    return last;
}

static void expand_box(tp_graph *graph, const tp_node *plain)
{
    const tp_stage *stage = plain->stage;
    int input = plain->inputs[0].node, floats = tp_weighted_floats(plain);
    if (stage->halo_z)
        input = tp_add_sums_along_z(graph, plain, input, stage->halo_z, floats, "weighted", "MEAN");
    tp_node last = square_steps(graph, plain, input, stage->halo, floats, "BOX");
    if (!(plain->input_facts & TP_FINITE))
        tp_step_reads_centre(&last, plain);
    tp_graph_add(graph, &last);
}

static int radius_of(const tp_stage *stage)
{
    return (int)tp_stage_argument(stage, "radius")->number;
}

static int radius_z_of(const tp_stage *stage)
{
    return (int)tp_stage_argument(stage, "radius_z")->number;
}

/* Or an ellipsoid. Without a radius, that would be a line. */
static bool is_disc(const tp_stage *stage)
{
    return strcmp(tp_stage_argument(stage, "shape")->text, "disc") == 0 &&
           (radius_of(stage) > 0 || radius_z_of(stage) == 0);
}

/* How far a disc's row `y` reaches to each side. */
static int half_chord(int radius, int y)
{
    return (int)sqrt(radius * radius - y * y);
}

/* Single pixels and squares that make up a disc, as offsets from its centre. */
typedef struct cover {
    int square_radius; /* 0 if there are only single pixels */
    int singles, places;
    tp_word *words; /* for the x and y of each, or NULL to count them */
} cover;

/* Adds the offset and its mirror images, and counts them in `count`. */
static void add_mirrored(cover *c, int *count, int x, int y)
{
    for (int down = y ? -1 : 1; down <= 1; down += 2) {
        for (int across = x ? -1 : 1; across <= 1; across += 2) {
            size_t at = 2 * (size_t)(c->singles + c->places);
            if (c->words) {
                c->words[at].whole = across * x;
                c->words[at + 1].whole = down * y;
            }
            ++*count;
        }
    }
}

/* `covered_from` has, for each column, the row nearest the centre that squares have covered. */
static void add_square(cover *c, int *covered_from, int x, int y)
{
    int reach = c->square_radius;
    add_mirrored(c, &c->places, x, y);
    for (int column = TP_MAX(x - reach, 0); column <= x + reach; column++)
        covered_from[column] = y - reach;
}

/* Goes through a quarter of the disc from its top, and puts a square below each pixel that none
 * covers yet. The squares are as wide as the row next to a tip, so only the tips are left over. */
static cover cover_disc(int radius, tp_word *words)
{
    const int largest_without_squares = 2;
    cover c = {radius > largest_without_squares ? half_chord(radius, radius - 1) : 0,
               .words = words};
    int reach = c.square_radius, covered_from[MOST_RADIUS + 1];
    if (!reach) {
        for (int y = 0; y <= radius; y++) {
            for (int x = 0; x <= half_chord(radius, y); x++)
                add_mirrored(&c, &c.singles, x, y);
        }
        return c;
    }
    add_mirrored(&c, &c.singles, radius, 0);
    add_mirrored(&c, &c.singles, 0, radius);
    for (int x = 0; x <= MOST_RADIUS; x++)
        covered_from[x] = radius;
    for (int y = radius - 1; y >= reach; y--) {
        int end = half_chord(radius, y);
        if (covered_from[end] > y)
            add_square(&c, covered_from, end - reach, y - reach);
        /* The last squares lie on the middle row, and cover all that is left. */
        for (int x = 0; x < end; x++) {
            if (covered_from[x] > (y == reach ? 0 : y))
                add_square(&c, covered_from, x ? TP_MIN(x + reach, end - reach) : 0, y - reach);
        }
    }
    return c;
}

static bool prepare_pair(tp_stage *stage, tp_error *error)
{
    (void)error;
    stage->most_nodes = 6; /* three steps for each of two discs */
    return true;
}

static bool add_cover(tp_graph *graph, tp_node *plain, tp_error *error)
{
    if (!is_disc(plain->stage))
        return true;
    int radius = radius_of(plain->stage);
    if (radius_z_of(plain->stage))
        return tp_add_chords(graph, plain, radius, radius_z_of(plain->stage), error);
    cover c = cover_disc(radius, NULL);
    size_t count = 2 * (size_t)(c.singles + c.places);
    tp_word *words = tp_table_add(&graph->table, count, &plain->data, error);
    if (words)
        cover_disc(radius, words);
    return words != NULL;
}

static tp_node disc_steps(tp_graph *graph, const tp_node *plain, int input, int sum_floats,
                          const char *defines)
{
    int radius = radius_of(plain->stage);
    cover c = cover_disc(radius, NULL);
    tp_node last = tp_step(
        plain, tp_halo_need(input, radius, radius), (tp_shape){.group = {32, 8}, .block = {128, 8}},
        (tp_shape){.group = {1, 1}, .block = {256, 32}},
        16.0 * c.singles + 2.0 * sum_floats * c.places, "DISC RADIUS=%d SINGLES=%d PLACES=%d %s",
        radius, c.singles, c.places, defines);
    tp_step_reads_centre(&last, plain);
    if (c.places) {
        tp_node squares = square_steps(graph, plain, input, c.square_radius, sum_floats, defines);
        tp_step_define(&squares, "SQUARES");
        int reach = radius - c.square_radius;
        last.inputs[last.input_count++] =
            tp_halo_need(tp_graph_add_partial(graph, &squares, sum_floats), reach, reach);
    }
    return last;
}

typedef enum operation {
    MINIMUM,
    MAXIMUM,
    INPUT_LESS_MAXIMUM
} operation;

/* NaN and alpha stay where the stage's input has them, so all steps take them from there. */
static int add_extreme(tp_graph *graph, const tp_node *plain, int input, operation wanted)
{
    unsigned facts = plain->input_facts;
    int sum_floats = facts & TP_GREY ? 1 : 4;
    const char *defines = wanted == MINIMUM ? "MAXIMUM=0" : "MAXIMUM=1";
    const int radius = radius_of(plain->stage), radius_z = radius_z_of(plain->stage);
    if (radius_z && !is_disc(plain->stage))
        input = tp_add_sums_along_z(graph, plain, input, radius_z, sum_floats, "extreme", defines);
    tp_node last =
        !is_disc(plain->stage) ? square_steps(graph, plain, input, radius, sum_floats, defines)
        : radius_z ? tp_ellipsoid_steps(graph, plain, input, radius, radius_z, sum_floats, defines)
                   : disc_steps(graph, plain, input, sum_floats, defines);
    if (wanted == INPUT_LESS_MAXIMUM)
        tp_step_define(&last, "SUBTRACTS");
    bool needs_centre = wanted == INPUT_LESS_MAXIMUM || !(facts & TP_FINITE && facts & TP_OPAQUE);
    if (needs_centre && last.input_count == 1)
        tp_step_reads_centre(&last, plain);
    return tp_graph_add(graph, &last);
}

static void expand_erode(tp_graph *graph, const tp_node *plain)
{
    add_extreme(graph, plain, plain->inputs[0].node, MINIMUM);
}

static void expand_dilate(tp_graph *graph, const tp_node *plain)
{
    add_extreme(graph, plain, plain->inputs[0].node, MAXIMUM);
}

static void expand_open(tp_graph *graph, const tp_node *plain)
{
    add_extreme(graph, plain, add_extreme(graph, plain, plain->inputs[0].node, MINIMUM), MAXIMUM);
}

static void expand_close(tp_graph *graph, const tp_node *plain)
{
    add_extreme(graph, plain, add_extreme(graph, plain, plain->inputs[0].node, MAXIMUM), MINIMUM);
}

static void expand_tophat(tp_graph *graph, const tp_node *plain)
{
    int eroded = add_extreme(graph, plain, plain->inputs[0].node, MINIMUM);
    add_extreme(graph, plain, eroded, INPUT_LESS_MAXIMUM);
}

static bool has_plain_samples(const tp_node *node)
{
    const tp_layout *layout = &node->layout;
    return (layout->depth == TP_DEPTH_U8 || layout->depth == TP_DEPTH_U16) &&
           layout->channels % 2 == 1 && !layout->bands && !node->has_nodata && !node->has_mask;
}

/* A small square that goes from the input to the output by itself needs no floats. */
static void work_on_samples(tp_graph *graph, const tp_pass *pass)
{
    tp_node *node = &graph->nodes[pass->core];
    const tp_node *input = graph->nodes;
    const tp_stage *stage = node->stage;
    if (node->inputs->node != 0 || !node->is_output || is_disc(stage) || radius_z_of(stage) ||
        graph->is_general || graph->linear || graph->spec.scales_output ||
        !has_plain_samples(input) || !has_plain_samples(node) ||
        input->layout.depth != node->layout.depth ||
        input->layout.channels != node->layout.channels)
        return;
    const int channels = input->layout.channels;
    *node = tp_step(
        node, *node->inputs, (tp_shape){.group = {32 * channels, 2}, .block = {256, 16}},
        (tp_shape){.group = {1, 1}, .block = {1024, 16}}, node->cost,
        "MAXIMUM=%d RADIUS=%d CHANNELS=%d BITS=%zu", strcmp(stage->recipe->name, "dilate") == 0,
        radius_of(stage), channels, 8 * tp_sample_bytes(input->layout.depth));
    node->libs[0] = "extreme_samples";
}

const tp_recipe tp_box_recipe = {"box", .expand = expand_box};
const tp_recipe tp_erode_recipe = {"erode", .add_data = add_cover, .expand = expand_erode,
                                   .specialise = work_on_samples};
const tp_recipe tp_dilate_recipe = {"dilate", .add_data = add_cover, .expand = expand_dilate,
                                    .specialise = work_on_samples};
const tp_recipe tp_open_recipe = {"open", .prepare = prepare_pair, .add_data = add_cover,
                                  .expand = expand_open};
const tp_recipe tp_close_recipe = {"close", .prepare = prepare_pair, .add_data = add_cover,
                                   .expand = expand_close};
const tp_recipe tp_tophat_recipe = {"tophat", .prepare = prepare_pair, .add_data = add_cover,
                                    .expand = expand_tophat};
