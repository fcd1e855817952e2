/* Statistics of images in memory, through the public interface. */
#include "unit.h"

#include <math.h>

enum {
    WIDTH = 67,
    HEIGHT = 41,
    PIXELS = WIDTH * HEIGHT,
    FRAMES = 3
};

static tp_context *context;
static uint16_t in[FRAMES][PIXELS];
static float out[FRAMES][PIXELS];
static tp_image from[FRAMES], to[FRAMES];

/* Frame f counts up from 1000 f. */
static int make_images(__attribute__((unused)) void **state)
{
    for (int f = 0; f < FRAMES; f++) {
        for (int i = 0; i < PIXELS; i++)
            in[f][i] = (uint16_t)(1000 * f + i);
        from[f] = (tp_image){{WIDTH, HEIGHT, 1, TP_DEPTH_U16, 0}, in[f], 0};
        to[f] = (tp_image){{WIDTH, HEIGHT, 1, TP_DEPTH_F32, 0}, out[f], 0};
    }
    return 0;
}

typedef struct heard {
    tp_channel_statistics images[FRAMES];
    int count;
} heard;

static void hear(void *user, const tp_measurement *measurement)
{
    heard *all = user;
    REQUIRE(all->count < FRAMES && measurement->channel_count == 1 && !measurement->path);
    all->images[all->count++] = *measurement->channels;
}

/* Takes the chain. Returns how many frames were made. */
static uint64_t run(tp_chain *chain, const tp_image *outputs, tp_options options)
{
    tp_error error;
    tp_stats stats = {.size = sizeof stats};
    options.size = sizeof options;
    if (!tp_run_memory(context, chain, from, outputs, FRAMES, &options, &stats, &error))
        fail_msg("%s", error.message);
    tp_chain_destroy(chain);
    return stats.frames;
}

TEST(each_image_is_measured_in_order_with_or_without_outputs)
{
    for (int makes = 0; makes < 2; makes++) {
        heard all = {0};
        const tp_options options = {.raw = true, .user = &all, .on_measure = hear};
        assert_int_equal(run(CHAIN("copy"), makes ? to : NULL, options), makes * FRAMES);
        assert_int_equal(all.count, FRAMES);
        for (int f = 0; f < FRAMES; f++) {
            const tp_channel_statistics *s = &all.images[f];
            assert_true(s->count == PIXELS && s->minimum == 1000 * f);
            assert_true(s->mean == 1000 * f + (PIXELS - 1) / 2.0 && s->median == s->mean);
            assert_true(fabs(s->stddev - sqrt((PIXELS * PIXELS - 1) / 12.0)) < 1e-9);
            assert_true(fabs(s->p99_9 - (1000 * f + 0.999 * (PIXELS - 1))) < 1e-9);
        }
    }
    assert_true(out[2][5] == 2005);
}

TEST(over_all_sees_every_image_of_the_call)
{
    assert_int_equal(run(CHAIN("invert", "normalize:0,100,all"), to, (tp_options){0}), FRAMES);
    for (int f = 0; f < FRAMES; f++)
        assert_true(fabs(out[f][9] - (1 - (1000 * f + 9) / (2000.0 + PIXELS - 1))) < 1e-5);
}

TEST(stages_before_a_stack_shape_its_output)
{
    const char *const before[] = {"crop:0,0,9,1", "calc:c1;2*c1", NULL};
    const tp_options options = {
        .size = sizeof options, .raw = true, .stack = TP_STACK_SUM, .before = before};
    tp_image sum = {.pixels = out};
    assert_true(tp_chain_output(NULL, &from->layout, &options, &sum.layout, NULL));
    assert_true(sum.layout.width == 9 && sum.layout.bands == 1 && sum.layout.depth == TP_DEPTH_F32);
    assert_int_equal(run(NULL, &sum, options), 1);
    assert_true(out[0][2] == 3003 && out[0][3] == 6006);
}

TEST(what_needs_the_frames_twice_is_refused_by_a_stream_and_nothing_to_do_by_a_run)
{
    tp_error error;
    tp_chain *chain = CHAIN("otsu:all");
    assert_null(tp_stream_open(context, chain, NULL, &error));
    assert_non_null(strstr(error.message, "a stream sees each frame once"));
    assert_false(tp_run_memory(context, chain, from, NULL, FRAMES, NULL, NULL, &error));
    assert_int_equal(error.status, TP_USAGE);
    tp_chain_destroy(chain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_image_is_measured_in_order_with_or_without_outputs),
        cmocka_unit_test(over_all_sees_every_image_of_the_call),
        cmocka_unit_test(stages_before_a_stack_shape_its_output),
        cmocka_unit_test(
            what_needs_the_frames_twice_is_refused_by_a_stream_and_nothing_to_do_by_a_run),
    };
    context = tp_context_create(getenv("TILEPIPE_DEVICE"), NULL);
    int failed = cmocka_run_group_tests(tests, make_images, NULL);
    tp_context_destroy(context);
    return failed;
}
