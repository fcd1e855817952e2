#include "tiling/plan.h"
#include "unit.h"

static const tp_limits roomy = {
    .tile_bytes = 4 * TP_MIB,
    .launch_work = 1e30,
    .slots = 3,
    .one_frame = true,
    .groups = 8,
    .device_bytes = UINT64_MAX,
    .buffer_bytes = UINT64_MAX,
    .host_bytes = UINT64_MAX,
    .staged = true,
    .codec_bytes = TP_MIB,
};

typedef struct planned {
    tp_chain *chain;
    tp_graph graph;
    tp_plan plan;
    tp_error error;
} planned;

/* Takes the chain. */
static bool plan_for(planned *p, tp_chain *chain, int width, int height, tp_limits limits)
{
    p->chain = chain;
    tp_image_desc picture = {.layout = {width, height, 3, TP_DEPTH_U8, 0}};
    tp_graph_spec spec = {.sources = {picture}, .source_count = 1, .output = picture};
    REQUIRE(tp_graph_build(&p->graph, chain, &spec, NULL));
    return tp_plan_make(&p->plan, &p->graph, &limits, &p->error);
}

static void forget(planned *p)
{
    tp_plan_free(&p->plan);
    tp_graph_free(&p->graph);
    tp_chain_destroy(p->chain);
}

static void check_tile(const planned *p, const tp_rect *rects, int halo, uint8_t *covered)
{
    const tp_layout *image = &p->graph.nodes[0].layout;
    tp_rect out = rects[p->graph.node_count - 1], in = rects[0];
    assert_true(out.width > 0 && out.height > 0);
    assert_int_equal(in.x, TP_MAX(out.x - halo, 0));
    assert_int_equal(in.y, TP_MAX(out.y - halo, 0));
    assert_int_equal(in.x + in.width, TP_MIN(out.x + out.width + halo, image->width));
    assert_int_equal(in.y + in.height, TP_MIN(out.y + out.height + halo, image->height));
    for (int n = 0; n < p->graph.node_count; n++) {
        size_t bytes = tp_rect_pixels(rects[n]) * tp_pixel_bytes(&p->graph.nodes[n].layout);
        assert_true(bytes <= p->plan.places[n].tile_bytes);
    }
    for (size_t i = 0; i < tp_rect_pixels(out); i++)
        covered[(out.y + i / out.width) * image->width + out.x + i % out.width]++;
}

TEST(tiles_cover_each_pixel_once_and_read_just_their_halos)
{
    for (int round = 0; round < 300; round++) {
        int width = random_from(1, 70), height = random_from(1, 70);
        tp_limits limits = roomy;
        limits.columns = random_from(1, 12);
        limits.rows = random_from(1, 12);
        planned p;
        REQUIRE(plan_for(&p, CHAIN("blur:2", "sobel"), width, height, limits));
        const tp_sweep *sweep = p.plan.sweeps;
        assert_int_equal(sweep->grid[0], TP_MIN(limits.columns, width));
        assert_int_equal(sweep->grid[1], TP_MIN(limits.rows, height));
        uint8_t covered[70 * 70] = {0};
        for (int i = 0; i < sweep->grid[0] * sweep->grid[1]; i++) {
            tp_rect rects[8];
            tp_plan_tile(&p.plan, sweep, i % sweep->grid[0], i / sweep->grid[0], rects);
            check_tile(&p, rects, 6 + 1, covered);
        }
        for (int i = 0; i < width * height; i++)
            assert_int_equal(covered[i], 1);
        forget(&p);
    }
}

TEST(memory_does_not_grow_with_the_height)
{
    planned low, high;
    REQUIRE(plan_for(&low, CHAIN("blur", "sobel"), 5640, 3172, roomy));
    REQUIRE(plan_for(&high, CHAIN("blur", "sobel"), 5640, TP_MAX_HEIGHT, roomy));
    assert_true(high.plan.host_bytes < 1.1 * low.plan.host_bytes);
    assert_true(high.plan.device_bytes < 1.1 * low.plan.device_bytes);
    forget(&low);
    forget(&high);
}

TEST(the_largest_image_is_planned_without_overflow)
{
    planned p;
    tp_limits limits = roomy;
    limits.rows = limits.columns = 1;
    REQUIRE(plan_for(&p, CHAIN("copy"), TP_MAX_WIDTH, TP_MAX_HEIGHT, limits));
    assert_in_range(p.plan.device_bytes, (uint64_t)6 << 44, ((uint64_t)6 << 44) + TP_MIB);
    forget(&p);
}

TEST(budgets_subdivide_the_tiles_that_were_asked_for)
{
    for (int which = 0; which < 3; which++) {
        tp_limits limits = roomy;
        limits.rows = 2;
        *(uint64_t *[]){&limits.device_bytes, &limits.host_bytes, &limits.buffer_bytes}[which] =
            20 * TP_MIB;
        planned p;
        REQUIRE(plan_for(&p, CHAIN("blur", "sobel"), 20000, 20000, limits));
        assert_true(p.plan.device_bytes <= limits.device_bytes);
        assert_true(p.plan.host_bytes <= limits.host_bytes);
        assert_true(p.plan.buffer_bytes[0] <= limits.buffer_bytes);
        assert_non_null(p.plan.subdivided_for);
        forget(&p);
    }
}

TEST(a_refusal_names_a_budget_that_is_enough)
{
    tp_limits limits = roomy;
    limits.device_bytes = 100 * TP_KIB;
    planned p;
    assert_false(plan_for(&p, CHAIN("blur:50"), 3000, 3000, limits));
    const char *needs = strstr(p.error.message, "needs ");
    REQUIRE(needs);
    char *unit;
    limits.device_bytes = TP_KIB * strtoull(needs + strlen("needs "), &unit, 10);
    assert_int_equal(*unit, 'K');
    forget(&p);
    assert_true(plan_for(&p, CHAIN("blur:50"), 3000, 3000, limits));
    forget(&p);
}

TEST(a_long_chain_takes_turns_in_two_buffers)
{
    planned p;
    REQUIRE(plan_for(&p, CHAIN("blur", "sobel", "blur", "sobel", "sobel"), 100, 100, roomy));
    assert_int_equal(p.plan.buffer_count, 2);
    forget(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_cover_each_pixel_once_and_read_just_their_halos),
        cmocka_unit_test(memory_does_not_grow_with_the_height),
        cmocka_unit_test(the_largest_image_is_planned_without_overflow),
        cmocka_unit_test(budgets_subdivide_the_tiles_that_were_asked_for),
        cmocka_unit_test(a_refusal_names_a_budget_that_is_enough),
        cmocka_unit_test(a_long_chain_takes_turns_in_two_buffers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
