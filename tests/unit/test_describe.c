/* What a chain tells of its stages. */
#include "kernels/graph.h"
#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

TEST(parameters_come_in_declared_order_with_their_values_and_ranges)
{
    tp_chain *chain = CHAIN("sobel", "unsharp:amount=2.5", "resize:800,mode=shrink", "subtract");
    tp_parameter p = {.size = sizeof p};
    assert_int_equal(tp_chain_length(chain), 4);
    assert_string_equal(tp_chain_filter(chain, 1), "unsharp");

    assert_true(tp_chain_parameter(chain, 1, 1, &p));
    assert_string_equal(p.name, "amount");
    assert_string_equal(p.text, "2.5");
    assert_string_equal(p.preset, "1");
    assert_true(p.kind == TP_PARAMETER_FLOAT && p.value == 2.5 && p.low == -100 && p.high == 100);

    assert_true(tp_chain_parameter(chain, 2, 1, &p));
    assert_true(p.kind == TP_PARAMETER_INT && !p.text && !p.preset);
    assert_true(tp_chain_parameter(chain, 2, 3, &p));
    assert_int_equal(p.kind, TP_PARAMETER_CHOICE);
    assert_string_equal(p.text, "shrink");
    assert_string_equal(p.choices, "fit|shrink|stretch|cover");
    assert_true(tp_chain_parameter(chain, 3, 0, &p));
    assert_int_equal(p.kind, TP_PARAMETER_IMAGE);
    assert_string_equal(p.text, "@0");
    tp_chain_destroy(chain);
}

TEST(nothing_lies_past_the_ends_and_a_shorter_struct_is_respected)
{
    tp_chain *chain = CHAIN("sobel", "blur");
    tp_parameter p = {.size = offsetof(tp_parameter, value), .value = -1};
    assert_null(tp_chain_filter(chain, -1));
    assert_null(tp_chain_filter(chain, 2));
    assert_false(tp_chain_parameter(chain, 0, 0, &p));
    assert_false(tp_chain_parameter(chain, 1, -1, &p));
    assert_false(tp_chain_parameter(chain, 1, 2, &p));
    assert_false(tp_chain_parameter(chain, 2, 0, &p));
    assert_true(tp_chain_parameter(chain, 1, 0, &p));
    assert_string_equal(p.name, "sigma");
    assert_true(p.value == -1);
    tp_chain_destroy(chain);
}

static tp_parameter parameter_of(const tp_chain *chain, int stage, int index)
{
    tp_parameter p = {.size = sizeof p};
    REQUIRE(tp_chain_parameter(chain, stage, index, &p));
    return p;
}

TEST(parameters_say_along_which_axis_they_count_pixels)
{
    tp_chain *chain = CHAIN("crop", "resize:8", "box");
    for (int i = 0; i < 4; i++) { /* x, y, width, height */
        assert_int_equal(parameter_of(chain, 0, i).axis, i % 2 ? TP_AXIS_Y : TP_AXIS_X);
        assert_true(parameter_of(chain, 0, i).extent == 1);
    }
    const tp_axis axes[] = {TP_AXIS_X, TP_AXIS_Y, TP_AXIS_NONE}; /* width, height, scale */
    for (int i = 0; i < 3; i++) {
        assert_int_equal(parameter_of(chain, 1, i).axis, axes[i]);
        assert_true(parameter_of(chain, 1, i).extent == (i < 2 ? 2 : 0));
    }
    assert_int_equal(parameter_of(chain, 2, 0).axis, TP_AXIS_NONE);
    tp_chain_destroy(chain);
}

TEST(a_scale_and_the_sides_exclude_each_other)
{
    tp_chain *chain = CHAIN("resize:8");
    const uint64_t excludes[] = {4, 4, 1 | 2, 0, 0}; /* width, height, scale, mode, kernel */
    for (int i = 0; i < 5; i++)
        assert_int_equal(parameter_of(chain, 0, i).excludes, excludes[i]);
    assert_false(tp_chain_add(chain, "resize:width=8,scale=2", NULL));
    assert_false(tp_chain_add(chain, "resize:height=8,scale=2", NULL));
    tp_chain_destroy(chain);
}

static void write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    REQUIRE(file);
    fputs(text, file);
    REQUIRE(fclose(file) == 0);
}

TEST(a_chain_says_which_files_it_reads)
{
    /* A user's kernel may have a built-in filter's name, and the words of its lines as names. */
    write_text("crop.cl", "//! param int along 1 0 9\n//! image path\n"
                          "float4 pixel(tp_stage s, int x, int y) { return tp_read(s, x, y); }\n");
    write_text("same.cube", "LUT_1D_SIZE 2\n0 0 0\n1 1 1\n");
    tp_chain *chain = CHAIN("crop.cl", "lut:same.cube", "convolve:1", "subtract:dark.png");
    unlink("crop.cl");
    unlink("same.cube");
    assert_string_equal(tp_chain_kernel_file(chain, 0), "crop.cl");
    assert_null(tp_chain_kernel_file(chain, 1));
    assert_null(tp_chain_kernel_file(chain, -1));
    assert_null(tp_chain_kernel_file(chain, 4));
    assert_false(parameter_of(chain, 0, 0).names_file);
    assert_int_equal(parameter_of(chain, 0, 0).axis, TP_AXIS_NONE);
    assert_true(parameter_of(chain, 0, 1).names_file);
    assert_true(parameter_of(chain, 1, 0).names_file);
    assert_int_equal(parameter_of(chain, 1, 0).kind, TP_PARAMETER_TEXT);
    assert_false(parameter_of(chain, 2, 0).names_file);
    assert_true(parameter_of(chain, 3, 0).names_file);
    tp_chain_destroy(chain);
}

static const tp_layout photo = {400, 300, 3, TP_DEPTH_U8, 0};

TEST(geometry_follows_each_stage_and_reads_no_second_image)
{
    tp_chain *chain = CHAIN("crop:40,20,200,120", "resize:50,60,mode=stretch",
                            "subtract:absent.png", "crop:10,5", "resize:scale=2");
    const tp_geometry after[] = {
        {0, 400, 300, {0, 0}, {1, 1}, {0}}, {0, 200, 120, {40, 20}, {1, 1}, {0}},
        {0, 50, 60, {40, 20}, {4, 2}, {0}}, {0, 50, 60, {40, 20}, {4, 2}, {0}},
        {0, 40, 55, {80, 30}, {4, 2}, {0}}, {0, 80, 110, {80, 30}, {2, 1}, {0}},
    };
    for (int stages = 0; stages <= 5; stages++) {
        tp_geometry g = {.size = sizeof g};
        assert_true(tp_chain_geometry(chain, stages, &photo, &g, NULL));
        assert_int_equal(g.width, after[stages].width);
        assert_int_equal(g.height, after[stages].height);
        for (int axis = 0; axis < 2; axis++) {
            assert_true(g.origin[axis] == after[stages].origin[axis]);
            assert_true(g.scale[axis] == after[stages].scale[axis]);
        }
    }
    tp_chain_destroy(chain);
}

TEST(geometry_refuses_what_does_not_fit_and_respects_a_shorter_struct)
{
    tp_chain *chain = CHAIN("resize:100", "crop:90,0,20,20");
    tp_geometry g = {.size = offsetof(tp_geometry, scale), .scale = {-1, -1}};
    tp_error error;
    assert_true(tp_chain_geometry(chain, 1, &photo, &g, &error));
    assert_true(g.width == 100 && g.height == 75 && g.scale[0] == -1);
    assert_false(tp_chain_geometry(chain, 2, &photo, &g, &error));
    assert_int_equal(error.status, TP_USAGE);
    assert_string_equal(error.message, "crop: 20x20 at 90,0 does not fit in its input of 100x75");
    assert_false(tp_chain_geometry(chain, 3, &photo, &g, NULL));
    assert_false(tp_chain_geometry(chain, -1, &photo, &g, NULL));
    assert_false(tp_chain_geometry(chain, 0, &(tp_layout){0}, &g, NULL));
    assert_false(tp_chain_geometry(chain, 0, &photo, &(tp_geometry){0}, NULL));
    tp_chain_destroy(chain);
}

TEST(a_graph_composes_its_stages_over_every_repeat_and_once_for_bands)
{
    tp_chain *chain = CHAIN("crop:40,20", "blur:9", "resize:scale=0.5");
    tp_graph_spec spec = {.source_count = 1, .repeats = 2, .output.layout = photo};
    spec.output.layout.bands = 1;
    spec.sources[0] = spec.output;
    tp_graph graph;
    REQUIRE(tp_graph_build(&graph, chain, &spec, NULL));
    assert_true(graph.made.layout.width == 70 && graph.made.layout.height == 60);
    assert_true(graph.transform.origin[0] == 40 + 80 && graph.transform.origin[1] == 20 + 40);
    assert_true(graph.transform.scale[0] == 0.25 && graph.transform.scale[1] == 0.25);
    tp_graph_free(&graph);
    tp_chain_destroy(chain);
}

/* A turn about the origin, of an image that has been moved by (3, 5). */
static tp_geometry turned(double degrees)
{
    double angle = degrees * acos(-1) / 180;
    return (tp_geometry){
        .origin = {3, 5}, .scale = {cos(angle), cos(angle)}, .skew = {sin(angle), -sin(angle)}};
}

TEST(a_transform_undoes_the_geometries_that_it_was_made_from)
{
    const tp_geometry stages[] = {
        {.origin = {-7, 2}, .scale = {2, 0.5}}, {.origin = {0, 90}, .skew = {1, -1}},
        {.origin = {40, 0}, .scale = {-1, 1}},  turned(30),
        {.origin = {1, 4}, .scale = {3, 0.25}}, turned(-100),
    };
    tp_transform all = TP_IDENTITY;
    for (size_t count = 1; count <= TP_COUNT(stages); count++) {
        all = tp_transform_after(all, &stages[count - 1]);
        double point[2] = {11, 17}, back[2] = {11, 17};
        for (size_t i = count; i-- > 0;) {
            const tp_geometry *g = &stages[i];
            double u = point[0], v = point[1];
            point[0] = g->origin[0] + g->scale[0] * u + g->skew[0] * v;
            point[1] = g->origin[1] + g->scale[1] * v + g->skew[1] * u;
        }
        tp_transform_point_back(&all, back);
        assert_true(hypot(back[0] - point[0], back[1] - point[1]) < 1e-9);
        tp_transform_point(&all, point);
        assert_true(hypot(point[0] - 11, point[1] - 17) < 1e-9);
    }
}

TEST(turns_that_add_up_to_a_right_angle_swap_the_axes)
{
    const tp_geometry third = turned(30);
    tp_transform all = TP_IDENTITY;
    for (int turns = 1; turns <= 12; turns++) {
        all = tp_transform_after(all, &third);
        assert_int_equal(tp_transform_is_oblique(&all), turns % 3 != 0);
        assert_int_equal(tp_transform_swaps(&all), turns % 6 == 3);
        assert_int_equal(tp_transform_turns(&all), turns != 12);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_come_in_declared_order_with_their_values_and_ranges),
        cmocka_unit_test(nothing_lies_past_the_ends_and_a_shorter_struct_is_respected),
        cmocka_unit_test(parameters_say_along_which_axis_they_count_pixels),
        cmocka_unit_test(a_scale_and_the_sides_exclude_each_other),
        cmocka_unit_test(a_chain_says_which_files_it_reads),
        cmocka_unit_test(geometry_follows_each_stage_and_reads_no_second_image),
        cmocka_unit_test(geometry_refuses_what_does_not_fit_and_respects_a_shorter_struct),
        cmocka_unit_test(a_graph_composes_its_stages_over_every_repeat_and_once_for_bands),
        cmocka_unit_test(a_transform_undoes_the_geometries_that_it_was_made_from),
        cmocka_unit_test(turns_that_add_up_to_a_right_angle_swap_the_axes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
