/* Arrays with axes, whole and in boxes. */
#include "base/common.h"
#include "unit.h"

#include <stdio.h>

enum {
    DEPTH = 5,
    CHANNELS = 2,
    HEIGHT = 23,
    WIDTH = 31,
    BYTES = DEPTH * CHANNELS * HEIGHT * WIDTH
};

static tp_context *context;

/* Its pixels are a box's of `all`. */
static tp_array array_of(uint8_t *all, tp_box box)
{
    const ptrdiff_t plane = (ptrdiff_t)HEIGHT * WIDTH;
    uint8_t *first = all + (box.start[1] * CHANNELS + box.start[2]) * plane +
                     (ptrdiff_t)box.start[3] * WIDTH + box.start[4];
    return (tp_array){sizeof(tp_array),
                      {WIDTH, HEIGHT, 1, TP_DEPTH_U8, 0},
                      {1, DEPTH, CHANNELS},
                      box,
                      first,
                      WIDTH,
                      .plane_strides = {0, CHANNELS * plane, plane}};
}

/* Eight of them divide the array. */
static tp_box nth_box(int index)
{
    const int sides[] = {1, DEPTH, CHANNELS, HEIGHT, WIDTH}, cuts[] = {0, 1, 0, 20, 9};
    tp_box box;
    for (int d = 0; d < TP_DIMENSIONS; d++) {
        bool is_second = cuts[d] && index % 2;
        index /= cuts[d] ? 2 : 1;
        box.start[d] = is_second ? cuts[d] : 0;
        box.count[d] = is_second || !cuts[d] ? sides[d] - box.start[d] : cuts[d];
    }
    return box;
}

typedef struct counts {
    tp_count *all;
    size_t count;
} counts;

static void take(void *user, const tp_count *more, size_t count)
{
    counts *to = user;
    tp_count *all = realloc(to->all, (to->count + count + 1) * sizeof *all);
    REQUIRE(all);
    for (size_t i = 0; i < count; i++)
        all[to->count++] = more[i];
    to->all = all;
}

static tp_array needed_for(const tp_chain *chain, uint8_t *in, int round, tp_box box, counts known)
{
    tp_array input = array_of(in, (tp_box){.start = {0}});
    REQUIRE(tp_array_needs(chain, &input, NULL, round, &box, &box, NULL));
    input = array_of(in, box);
    input.counts = known.all;
    input.count_count = known.count;
    return input;
}

TEST(boxes_with_merged_counts_give_the_pixels_of_one_run)
{
    static uint8_t expected[BYTES], out[BYTES];
    uint8_t *in = random_bytes(BYTES);
    tp_chain *chain = CHAIN("normalize:10,90", "box:1,radius_z=1", "normalize:5,95,over=all");
    tp_array whole = array_of(in, (tp_box){.start = {0}}), made = array_of(expected, whole.box);
    tp_error error;
    if (!tp_run_array(context, chain, &whole, &made, NULL, NULL, &error))
        fail_msg("%s", error.message);

    counts known = {0};
    int round = 0, rounds = 0, pooled = 0;
    for (bool is_pooled; tp_array_round(chain, &whole, NULL, &round, &is_pooled, NULL) && round;) {
        counts found = {0};
        for (int i = 0; i < 8; i++) {
            tp_box box = nth_box(i);
            tp_array input = needed_for(chain, in, round, box, known);
            REQUIRE(tp_count_array(context, chain, &input, NULL, round, &box, take, &found, NULL));
        }
        take(&known, found.all, found.count);
        known.count = tp_merge_counts(known.all, known.count);
        free(found.all);
        rounds++;
        pooled += is_pooled;
    }
    assert_int_equal(rounds, 3);
    assert_int_equal(pooled, 2);
    for (int i = 0; i < 8; i++) {
        tp_array input = needed_for(chain, in, 0, nth_box(i), known),
                 part = array_of(out, nth_box(i));
        assert_true(input.box.count[TP_DIMENSION_X] < WIDTH);
        REQUIRE(tp_run_array(context, chain, &input, &part, NULL, NULL, NULL));
    }
    assert_memory_equal(out, expected, BYTES);
    assert_memory_not_equal(out, in, BYTES);
    free(known.all);
    free(in);
    tp_chain_destroy(chain);
}

TEST(an_input_that_lacks_what_a_box_needs_is_refused)
{
    static uint8_t in[BYTES], out[BYTES];
    tp_chain *chain = CHAIN("box:1,radius_z=1");
    tp_array input = array_of(in, nth_box(0)), output = array_of(out, nth_box(0));
    tp_error error;
    assert_false(tp_run_array(context, chain, &input, &output, NULL, NULL, &error));
    assert_int_equal(error.status, TP_USAGE);
    assert_non_null(strstr(error.message, "needed along z"));
    output.box.count[TP_DIMENSION_X] = WIDTH + 1;
    assert_false(tp_run_array(context, chain, &input, &output, NULL, NULL, &error));
    assert_non_null(strstr(error.message, "does not fit"));
    tp_chain_destroy(chain);
}

TEST(a_chain_that_grows_or_takes_the_place_of_another_is_compiled_anew)
{
    static uint8_t in[BYTES], out[BYTES];
    const tp_array input = array_of(in, (tp_box){.start = {0}}), output = array_of(out, input.box);
    for (int level = 1; level < 4; level++) {
        char stage[32];
        snprintf(stage, sizeof stage, "own.cl:%d", level);
        tp_chain *chain = chain_of((const char *[]){NULL});
        REQUIRE(tp_chain_add_source(chain, stage,
                                    "//! param float level 0 0 9\n"
                                    "float4 pixel(tp_stage s, int x, int y)\n"
                                    "{ return (float4)((float3)(s.arg.level / 255), 1); }",
                                    NULL));
        REQUIRE(tp_run_array(context, chain, &input, &output, NULL, NULL, NULL));
        assert_int_equal(out[BYTES - 1], level);
        REQUIRE(tp_chain_add(chain, "invert", NULL));
        REQUIRE(tp_run_array(context, chain, &input, &output, NULL, NULL, NULL));
        assert_int_equal(out[BYTES - 1], 255 - level);
        tp_chain_destroy(chain);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boxes_with_merged_counts_give_the_pixels_of_one_run),
        cmocka_unit_test(an_input_that_lacks_what_a_box_needs_is_refused),
        cmocka_unit_test(a_chain_that_grows_or_takes_the_place_of_another_is_compiled_anew),
    };
    context = tp_context_create(getenv("TILEPIPE_DEVICE"), NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    tp_context_destroy(context);
    return failed;
}
