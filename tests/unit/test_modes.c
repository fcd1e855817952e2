/* Stacks and iterations from memory, and what a context allows at once. */
#include "pipeline/core/compiled.h"
#include "unit.h"

enum {
    WIDTH = 67,
    HEIGHT = 41,
    BYTES = 3 * WIDTH * HEIGHT
};

static const tp_layout rgb = {WIDTH, HEIGHT, 3, TP_DEPTH_U8, 0};
static tp_context *context;

/* Takes the chain. */
static tp_stats run(tp_chain *chain, uint8_t *in, size_t inputs, uint8_t *out, size_t outputs,
                    tp_options options)
{
    tp_image from[8], to[8];
    for (size_t i = 0; i < 8; i++) {
        from[i] = (tp_image){rgb, i < inputs ? in + i * BYTES : NULL, 0};
        to[i] = (tp_image){rgb, i < outputs ? out + i * BYTES : NULL, 0};
    }
    tp_error error;
    tp_stats stats = {.size = sizeof stats};
    options.size = sizeof options;
    if (!tp_run_memory(context, chain, from, to, inputs, &options, &stats, &error))
        fail_msg("%s", error.message);
    tp_chain_destroy(chain);
    assert_int_equal(stats.frames, outputs);
    return stats;
}

TEST(a_stack_from_memory_is_combined_and_then_filtered)
{
    static uint8_t out[BYTES];
    uint8_t *in = random_bytes(3 * (size_t)BYTES);
    run(CHAIN("invert"), in, 3, out, 1, (tp_options){.stack = TP_STACK_MEDIAN, .tile_rows = 3});
    for (int i = 0; i < BYTES; i++) {
        int a = in[i], b = in[BYTES + i], c = in[2 * BYTES + i];
        assert_int_equal(out[i], 255 - TP_MAX(TP_MIN(a, b), TP_MIN(TP_MAX(a, b), c)));
    }
    run(CHAIN("invert"), in, 3, out, 1, (tp_options){.stack = TP_STACK_MAX, .iterate = 2});
    for (int i = 0; i < BYTES; i++)
        assert_int_equal(out[i], TP_MAX(TP_MAX(in[i], in[BYTES + i]), in[2 * BYTES + i]));
    free(in);
}

TEST(frames_from_memory_are_the_planes_of_one_volume_and_a_stream_refuses_that)
{
    enum {
        PLANES = 5
    };
    static uint8_t out[PLANES * BYTES];
    uint8_t *in = random_bytes(sizeof out);
    for (int on_host = 0; on_host < 2; on_host++) {
        tp_chain *chain = CHAIN("dilate:0,radius_z=1", "invert", "erode:0,radius_z=2");
        assert_int_equal(tp_chain_halo_z(chain), 3);
        tp_error error;
        assert_null(tp_stream_open(context, chain, NULL, &error));
        assert_non_null(strstr(error.message, "third axis"));
        tp_stats stats = run(chain, in, PLANES, out, PLANES,
                             (tp_options){.device_memory = on_host ? 150 * TP_KIB : 0});
        assert_int_equal(stats.bytes_to_device > sizeof out, on_host);
        for (int i = 0; i < PLANES * BYTES; i++) {
            int most = 0;
            for (int z = TP_MAX(i / BYTES - 3, 0); z <= TP_MIN(i / BYTES + 3, PLANES - 1); z++)
                most = TP_MAX(most, in[z * BYTES + i % BYTES]);
            assert_int_equal(out[i], 255 - most);
        }
    }
    free(in);
}

TEST(iterating_from_memory_equals_the_chain_written_out_wherever_the_floats_are)
{
    static uint8_t expected[2][2][BYTES], out[2][2][BYTES];
    uint8_t *in = random_bytes(2 * (size_t)BYTES);
    for (size_t i = 0; i < 2; i++) {
        run(CHAIN("diffuse", "diffuse"), in + i * BYTES, 1, expected[i][0], 1, (tp_options){0});
        run(CHAIN("diffuse", "diffuse", "diffuse"), in + i * BYTES, 1, expected[i][1], 1,
            (tp_options){0});
    }
    const tp_options places[] = {{0},
                                 {.device_memory = 80 * TP_KIB},
                                 {.device_memory = 80 * TP_KIB, .memory = 150 * TP_KIB}};
    for (int i = 0; i < TP_COUNT(places); i++) {
        tp_options options = places[i];
        options.iterate = 3;
        options.every = 2;
        tp_stats stats = run(CHAIN("diffuse"), in, 2, memset(out, 0, sizeof out), 4, options);
        assert_memory_equal(out, expected, sizeof out);
        assert_int_equal(stats.bytes_to_device == 2 * (uint64_t)BYTES, i == 0);
    }
    free(in);
}

TEST(a_stream_iterates_each_frame_and_refuses_a_stack)
{
    static uint8_t out[BYTES];
    uint8_t *in = random_bytes(BYTES);
    tp_chain *chain = CHAIN("invert");
    tp_options options = {.size = sizeof options, .iterate = 3};
    tp_error error;
    tp_stream *stream = tp_stream_open(context, chain, &options, &error);
    REQUIRE(stream &&
            tp_stream_push(stream, &(tp_image){rgb, in, 0}, &(tp_image){rgb, out, 0}, &error));
    REQUIRE(tp_stream_wait(stream, 1, &error));
    for (int i = 0; i < BYTES; i++)
        assert_int_equal(out[i], 255 - in[i]);
    assert_true(tp_stream_close(stream, NULL, &error));

    options.stack = TP_STACK_MEAN;
    assert_null(tp_stream_open(context, chain, &options, &error));
    assert_int_equal(error.status, TP_USAGE);
    const tp_image unlike[] = {{rgb, in, 0}, {{WIDTH, 9, 3, TP_DEPTH_U8, 0}, in, 0}};
    assert_false(
        tp_run_memory(context, chain, unlike, &(tp_image){rgb, out, 0}, 2, &options, NULL, &error));
    assert_non_null(strstr(error.message, "frame 2 of the stack has another layout"));
    assert_false(tp_run_memory(context, chain, NULL, NULL, 0, &options, NULL, &error));
    assert_non_null(strstr(error.message, "at least one frame"));
    tp_chain_destroy(chain);
    free(in);
}

typedef struct racer {
    const tp_chain *chain;
    uint8_t *in;
    atomic_int right, refused;
} racer;

static void race(void *shared, int number)
{
    racer *r = shared;
    (void)number;
    for (int round = 0; round < 50; round++) {
        uint8_t out[BYTES] = {0};
        tp_error error;
        if (tp_run_memory(context, r->chain, &(tp_image){rgb, r->in, 0}, &(tp_image){rgb, out, 0},
                          1, NULL, NULL, &error))
            r->right += memcmp(out, r->in, BYTES) == 0;
        else
            r->refused += error.status == TP_USAGE && strstr(error.message, "in use");
    }
}

TEST(a_context_refuses_a_second_run_and_the_first_is_unharmed)
{
    tp_chain *chain = CHAIN("copy");
    racer r = {chain, .in = random_bytes(BYTES)};
    tp_stream *stream = tp_stream_open(context, chain, NULL, NULL);
    race(&r, 0);
    assert_int_equal(r.refused, 50);
    assert_true(stream && tp_stream_close(stream, NULL, NULL));

    tp_thread_pool pool = {.monitor = TP_MONITOR};
    r.refused = 0;
    tp_run_parallel(&pool, 2, race, &r);
    tp_thread_pool_close(&pool);
    assert_int_equal(r.right + r.refused, 100);
    assert_true(r.right > 0);
    tp_chain_destroy(chain);
    free(r.in);
}

TEST(each_option_that_shapes_a_graph_gets_a_compiled_chain_of_its_own)
{
    const tp_options options[] = {{0},           {.border = TP_BORDER_ZERO}, {.linear = true},
                                  {.raw = true}, {.stack = TP_STACK_MIN},    {.threads = 3}};
    tp_chain *chain = CHAIN("sobel");
    tp_chain_cache cache = {.monitor = TP_MONITOR};
    tp_compiled_chain *compiled[TP_COUNT(options)];
    for (int i = 0; i < TP_COUNT(options); i++) {
        tp_graph_spec spec = tp_spec_with(&options[i]);
        spec.sources[spec.source_count++] = spec.output = (tp_image_desc){.layout = rgb};
        compiled[i] = tp_chain_cache_take(&cache, chain, &spec, NULL);
        REQUIRE(compiled[i]);
        assert_int_equal(compiled[i] == compiled[0], i == 0 || options[i].threads);
    }
    for (int i = 0; i < TP_COUNT(options); i++)
        tp_chain_cache_release(&cache, compiled[i]);
    tp_chain_cache_free(&cache);
    tp_chain_destroy(chain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_from_memory_is_combined_and_then_filtered),
        cmocka_unit_test(
            iterating_from_memory_equals_the_chain_written_out_wherever_the_floats_are),
        cmocka_unit_test(frames_from_memory_are_the_planes_of_one_volume_and_a_stream_refuses_that),
        cmocka_unit_test(a_stream_iterates_each_frame_and_refuses_a_stack),
        cmocka_unit_test(a_context_refuses_a_second_run_and_the_first_is_unharmed),
        cmocka_unit_test(each_option_that_shapes_a_graph_gets_a_compiled_chain_of_its_own),
    };
    context = tp_context_create(getenv("TILEPIPE_DEVICE"), NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    tp_context_destroy(context);
    return failed;
}
