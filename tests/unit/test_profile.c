/* Images in memory are converted from sRGB. */
#include "unit.h"

/* sRGB's red and a grey, and both in Display P3. */
static uint8_t given[] = {255, 0, 0, 90, 90, 90};
static const uint8_t in_p3[] = {234, 51, 35, 90, 90, 90};

static bool run(tp_options options, size_t frames, uint8_t *result, tp_error *error)
{
    tp_layout layout = {.width = 2, .height = 1, .channels = 3, .depth = TP_DEPTH_U8};
    tp_image input = {.layout = layout, .pixels = given}, inputs[] = {input, input};
    tp_image output = {.layout = layout};
    output.pixels = result;
    options.size = sizeof options;
    tp_context *context = tp_context_create(getenv("TILEPIPE_DEVICE"), error);
    REQUIRE(context);
    bool ok = tp_run_memory(context, NULL, inputs, &output, frames, &options, NULL, error);
    tp_context_destroy(context);
    return ok;
}

TEST(a_frame_a_stack_and_an_iteration_are_converted_once)
{
    const tp_options modes[] = {{.profile = "p3"},
                                {.profile = "p3", .stack = TP_STACK_MEAN},
                                {.profile = "p3", .iterate = 2}};
    for (int i = 0; i < 3; i++) {
        uint8_t result[sizeof given] = {0};
        tp_error error;
        assert_true(run(modes[i], modes[i].stack ? 2 : 1, result, &error));
        assert_memory_equal(result, in_p3, sizeof result);
    }
}

TEST(an_unknown_name_is_wrong_usage)
{
    uint8_t result[sizeof given];
    tp_error error;
    assert_false(run((tp_options){.profile = "p4"}, 1, result, &error));
    assert_int_equal(error.status, TP_USAGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_a_stack_and_an_iteration_are_converted_once),
        cmocka_unit_test(an_unknown_name_is_wrong_usage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
