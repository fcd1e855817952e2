/* The public interface, memory to memory, on the device that TILEPIPE_DEVICE names. */
#include "unit.h"

#include <math.h>

enum {
    WIDTH = 67,
    HEIGHT = 41,
    ROW = 3 * WIDTH,
    FRAMES = 9
};

static const tp_layout rgb = {WIDTH, HEIGHT, 3, TP_DEPTH_U8, 0};
static tp_context *context;

static void run(const tp_chain *chain, const tp_image *in, const tp_image *out, size_t frames,
                tp_options options, tp_stats *stats)
{
    tp_error error;
    options.size = sizeof options;
    if (!tp_run_memory(context, chain, in, out, frames, &options, stats, &error))
        fail_msg("%s", error.message);
}

static void check_stream(const tp_chain *chain, tp_options options, bool pinned, size_t stride)
{
    size_t frame = stride * HEIGHT, bytes = 2 * frame * FRAMES;
    uint8_t *before = random_bytes(bytes);
    uint8_t *memory = pinned ? tp_pinned_alloc(context, bytes, NULL) : malloc(bytes);
    REQUIRE(memory);
    memcpy(memory, before, bytes);
    tp_image in[FRAMES], out[FRAMES];
    for (size_t i = 0; i < FRAMES; i++) {
        in[i] = (tp_image){rgb, memory + frame * i, stride};
        out[i] = (tp_image){rgb, memory + frame * (FRAMES + i), stride};
    }
    tp_stats stats = {.size = sizeof stats};
    run(chain, in, out, FRAMES, options, &stats);
    assert_int_equal(stats.frames, FRAMES);
    assert_int_equal(stats.bytes_from_device, FRAMES * ROW * HEIGHT);

    /* Each frame alone, into a copy: the bytes between rows must match too. */
    for (size_t i = 0; i < FRAMES; i++)
        run(chain, &(tp_image){rgb, before + frame * i, stride},
            &(tp_image){rgb, before + frame * (FRAMES + i), stride}, 1, (tp_options){0}, NULL);
    assert_memory_equal(memory, before, bytes);
    if (pinned)
        tp_pinned_free(context, memory);
    else
        free(memory);
    free(before);
}

TEST(a_stream_equals_its_frames_run_alone_in_every_mode)
{
    tp_chain *chain = CHAIN("blur", "sobel");
    for (int mode = 0; mode < 3 * 4 * 2; mode++) {
        tp_options options = {
            .queues = (tp_queue_mode)(mode % 3),
            .transfer = (tp_transfer_mode)(mode / 3 % 4),
            .notify = random_from(0, 1) ? TP_NOTIFY_EVENT : TP_NOTIFY_MAILBOX,
            .tile_columns = random_from(1, 2),
            .tile_rows = random_from(1, 3),
        };
        check_stream(chain, options, mode / 12, ROW + 5 * (size_t)random_from(0, 1));
    }
    tp_chain_destroy(chain);
}

TEST(frames_of_one_tile_still_get_a_slot_each)
{
    static uint8_t in[ROW * HEIGHT], out[3][ROW * HEIGHT];
    const tp_image inputs[3] = {{rgb, in, 0}, {rgb, in, 0}, {rgb, in, 0}};
    const tp_image outputs[3] = {{rgb, out[0], 0}, {rgb, out[1], 0}, {rgb, out[2], 0}};
    tp_context *own = tp_context_create(getenv("TILEPIPE_DEVICE"), NULL);
    tp_chain *chain = CHAIN("copy");
    tp_stats stats = {.size = sizeof stats};
    assert_true(tp_run_memory(own, chain, inputs, outputs, 3, NULL, &stats, NULL));
    assert_int_equal(stats.tiles, 1);
    assert_true(stats.peak_device_bytes > 3 * (sizeof in + sizeof out[0]));
    tp_chain_destroy(chain);
    tp_context_destroy(own);
}

TEST(frames_of_one_run_may_differ_in_size)
{
    tp_chain *chain = tp_chain_create(NULL);
    tp_image in[4], out[4];
    for (int i = 0; i < 4; i++) {
        tp_layout layout = {random_from(1, 200), random_from(1, 200), 3, TP_DEPTH_U8, 0};
        size_t bytes = (size_t)3 * layout.width * layout.height;
        in[i] = (tp_image){layout, random_bytes(bytes), 0};
        out[i] = (tp_image){layout, random_bytes(bytes), 0};
    }
    run(chain, in, out, 4, (tp_options){0}, NULL);
    for (int i = 0; i < 4; i++) {
        assert_memory_equal(in[i].pixels, out[i].pixels,
                            (size_t)3 * in[i].layout.width * in[i].layout.height);
        free(in[i].pixels);
        free(out[i].pixels);
    }
    tp_chain_destroy(chain);
}

TEST(every_integer_sample_unpacks_to_the_correctly_rounded_float_and_back)
{
    static uint16_t samples[65536], back[65536];
    static float floats[65536];
    tp_chain *chain = CHAIN("copy");
    for (tp_depth depth = TP_DEPTH_U8; depth <= TP_DEPTH_S16; depth++) {
        for (int i = 0; i < 65536; i++)
            samples[i] = (uint16_t)i;
        tp_image image = {{256, 256, 1, depth, 0}, samples, 0};
        tp_image unpacked = {{256, 256, 1, TP_DEPTH_F32, 0}, floats, 0};
        run(chain, &image, &unpacked, 1, (tp_options){0}, NULL);
        for (int i = 0; i < 65536; i++) {
            double exact = depth == TP_DEPTH_U8    ? ((uint8_t *)samples)[i] / 255.0
                           : depth == TP_DEPTH_U16 ? i / 65535.0
                                                   : (int16_t)i / 32767.0;
            assert_true(floats[i] == (float)exact);
        }
        image.pixels = back;
        run(chain, &unpacked, &image, 1, (tp_options){0}, NULL);
        assert_memory_equal(back, samples, depth == TP_DEPTH_U8 ? 65536 : sizeof back);
    }
    tp_chain_destroy(chain);
}

TEST(integer_output_saturates_and_writes_nan_as_zero)
{
    float floats[] = {NAN, INFINITY, -INFINITY, 1e30F, -3, 1.001F, 0.4F / 255, 0.6F / 255};
    uint8_t bytes[8];
    int16_t shorts[8];
    tp_chain *chain = CHAIN("copy");
    tp_image in = {{8, 1, 1, TP_DEPTH_F32, 0}, floats, 0};
    run(chain, &in, &(tp_image){{8, 1, 1, TP_DEPTH_U8, 0}, bytes, 0}, 1, (tp_options){0}, NULL);
    run(chain, &in, &(tp_image){{8, 1, 1, TP_DEPTH_S16, 0}, shorts, 0}, 1, (tp_options){0}, NULL);
    assert_memory_equal(bytes, ((uint8_t[]){0, 255, 0, 255, 0, 255, 0, 1}), sizeof bytes);
    assert_memory_equal(shorts, ((int16_t[]){0, 32767, -32768, 32767, -32768, 32767, 51, 77}),
                        sizeof shorts);
    tp_chain_destroy(chain);
}

TEST(wrong_requests_are_usage_errors_that_say_why)
{
    static uint8_t in[ROW * HEIGHT], out[ROW * HEIGHT];
    const struct {
        tp_image output;
        tp_options options;
        const char *why;
    } cases[] = {
        {{{WIDTH, 9, 3, TP_DEPTH_U8, 0}, out, 0}, {.size = sizeof(tp_options)}, "makes 67x41"},
        {{rgb, out, ROW - 1}, {.size = sizeof(tp_options)}, "stride"},
        {{rgb, NULL, 0}, {.size = sizeof(tp_options)}, "no pixels"},
        {{rgb, out, 0}, {.size = 0}, "size"},
        {{rgb, out, 0}, {.size = sizeof(tp_options), .tile_rows = -1}, "tile_rows"},
    };
    tp_chain *chain = CHAIN("copy");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tp_error error;
        assert_false(tp_run_memory(context, chain, &(tp_image){rgb, in, 0}, &cases[i].output, 1,
                                   &cases[i].options, NULL, &error));
        assert_int_equal(error.status, TP_USAGE);
        assert_non_null(strstr(error.message, cases[i].why));
    }
    tp_chain_destroy(chain);
}

TEST(a_cancelled_context_runs_nothing)
{
    static uint8_t in[ROW * HEIGHT], out[ROW * HEIGHT];
    tp_context *own = tp_context_create(NULL, NULL);
    tp_chain *chain = CHAIN("copy");
    tp_error error;
    tp_context_cancel(own);
    assert_false(tp_run_memory(own, chain, &(tp_image){rgb, in, 0}, &(tp_image){rgb, out, 0}, 1,
                               NULL, NULL, &error));
    assert_int_equal(error.status, TP_CANCELLED);
    tp_chain_destroy(chain);
    tp_context_destroy(own);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_equals_its_frames_run_alone_in_every_mode),
        cmocka_unit_test(frames_of_one_tile_still_get_a_slot_each),
        cmocka_unit_test(frames_of_one_run_may_differ_in_size),
        cmocka_unit_test(every_integer_sample_unpacks_to_the_correctly_rounded_float_and_back),
        cmocka_unit_test(integer_output_saturates_and_writes_nan_as_zero),
        cmocka_unit_test(wrong_requests_are_usage_errors_that_say_why),
        cmocka_unit_test(a_cancelled_context_runs_nothing),
    };
    context = tp_context_create(getenv("TILEPIPE_DEVICE"), NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    tp_context_destroy(context);
    return failed;
}
