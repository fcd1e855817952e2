/* What a program that embeds the library relies on. It sees only tilepipe.h. */
#include "unit.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    WIDTH = 64,
    HEIGHT = 96,
    FRAMES = 12,
    UNTOUCHED = 0xA5
};

typedef uint8_t picture[HEIGHT][WIDTH];

static const tp_layout grey = {WIDTH, HEIGHT, 1, TP_DEPTH_U8, 0};
static picture inputs[FRAMES], expected[FRAMES], outputs[FRAMES];
static tp_image in[FRAMES], out[FRAMES];
static tp_context *context;
static tp_chain *chain;

static int clamp(int value, int end)
{
    return value < 0 ? 0 : value < end ? value : end - 1;
}

/* The chain is a dilation, as it reads its neighbours and is exact. */
static void make_frame(int i)
{
    for (int at = 0; at < WIDTH * HEIGHT; at++)
        inputs[i][at / WIDTH][at % WIDTH] = (uint8_t)random_from(0, 255);
    for (int at = 0; at < WIDTH * HEIGHT * 9; at++) {
        int x = at / 9 % WIDTH, y = at / 9 / WIDTH;
        uint8_t near = inputs[i][clamp(y + at / 3 % 3 - 1, HEIGHT)][clamp(x + at % 3 - 1, WIDTH)];
        expected[i][y][x] = near > expected[i][y][x] ? near : expected[i][y][x];
    }
    in[i] = (tp_image){grey, inputs[i], 0};
    out[i] = (tp_image){grey, outputs[i], 0};
}

#define SUCCEEDS(function, ...)                                                                    \
    do {                                                                                           \
        tp_error error;                                                                            \
        if (!function(__VA_ARGS__, &error))                                                        \
            fail_msg("%s", error.message);                                                         \
    } while (0)

#define FAILS(status_, why, function, ...)                                                         \
    do {                                                                                           \
        tp_error error;                                                                            \
        assert_false(function(__VA_ARGS__, &error));                                               \
        if (error.status != (status_) || !strstr(error.message, why))                              \
            fail_msg("status %d: %s", error.status, error.message);                                \
    } while (0)

static void check_run(size_t frames, const tp_options *options, tp_stats *stats)
{
    memset(outputs, UNTOUCHED, sizeof outputs);
    SUCCEEDS(tp_run_memory, context, chain, in, out, frames, options, stats);
    assert_memory_equal(outputs, expected, frames * sizeof(picture));
}

TEST(a_rectangle_of_a_larger_buffer_is_filtered_and_its_surroundings_are_left_alone)
{
    enum {
        IN_STRIDE = WIDTH + 7,
        OUT_STRIDE = WIDTH + 13,
        BYTES = (IN_STRIDE + OUT_STRIDE) * HEIGHT
    };
    for (int mode = 0; mode < 8; mode++) {
        uint8_t *memory = mode % 2 ? tp_pinned_alloc(context, BYTES, NULL) : malloc(BYTES);
        REQUIRE(memory);
        uint8_t wanted[BYTES], *result = memory + IN_STRIDE * HEIGHT + 13;
        memset(memory, UNTOUCHED, BYTES);
        for (int y = 0; y < HEIGHT; y++)
            memcpy(memory + 3 + y * IN_STRIDE, inputs[0][y], WIDTH);
        memcpy(wanted, memory, BYTES);
        for (int y = 0; y < HEIGHT; y++)
            memcpy(wanted + (result - memory) + y * OUT_STRIDE, expected[0][y], WIDTH);

        tp_options options = {sizeof options, .tile_columns = 2, .tile_rows = 3,
                              .transfer = (tp_transfer_mode)(mode / 2)};
        SUCCEEDS(tp_run_memory, context, chain, &(tp_image){grey, memory + 3, IN_STRIDE},
                 &(tp_image){grey, result, OUT_STRIDE}, 1, &options, NULL);
        assert_memory_equal(memory, wanted, BYTES);
        if (mode % 2 == 0)
            free(memory); /* the pinned ones go with the context */
    }
}

/* Callbacks come from other threads, where cmocka must not fail, so they only keep count. */
typedef struct watch {
    atomic_int inside;
    int overlaps, wrong_rows, frames, sent, landed, lasts, sent_before_first, cancel_at;
    uint64_t pixels, done, total;
    bool went_back;
} watch;

static watch *enter(void *user)
{
    watch *w = user;
    w->overlaps += w->inside++ > 0;
    return w;
}

static int count_wrong_rows(const tp_tile *tile, picture *frames)
{
    int wrong = 0;
    for (int y = 0; y < tile->image.layout.height; y++)
        wrong += memcmp((const uint8_t *)tile->image.pixels + y * tile->image.stride,
                        &frames[tile->frame - 1][tile->y + y][tile->x],
                        (size_t)tile->image.layout.width) != 0;
    return wrong;
}

static void on_frame(void *user, const tp_frame_info *frame)
{
    watch *w = enter(user);
    w->frames += frame->number == w->frames + 1 && frame->tile_rows == 16;
    w->inside--;
}

static void on_input(void *user, const tp_tile *tile)
{
    watch *w = enter(user);
    w->wrong_rows += count_wrong_rows(tile, inputs);
    w->sent++;
    w->inside--;
}

static void on_tile(void *user, const tp_tile *tile)
{
    watch *w = enter(user);
    w->wrong_rows += count_wrong_rows(tile, expected);
    w->pixels += (uint64_t)tile->image.layout.width * tile->image.layout.height;
    w->lasts += tile->last && w->pixels % (WIDTH * HEIGHT) == 0;
    if (++w->landed == 1)
        w->sent_before_first = w->sent;
    if (w->landed == w->cancel_at)
        tp_context_cancel(context);
    w->inside--;
}

static void on_progress(void *user, uint64_t done, uint64_t total)
{
    watch *w = enter(user);
    w->went_back |= done < w->done || (total > 0 && done > total);
    w->done = done;
    w->total = total;
    w->inside--;
}

static tp_options watched_by(watch *w)
{
    return (tp_options){sizeof(tp_options), .tile_columns = 2,         .tile_rows = 16,
                        .user = w,          .on_frame = on_frame,      .on_input = on_input,
                        .on_tile = on_tile, .on_progress = on_progress};
}

TEST(tiles_land_while_later_ones_are_unsent_and_progress_reaches_its_total)
{
    watch w = {0};
    tp_options options = watched_by(&w);
    check_run(3, &options, NULL);
    assert_int_equal(w.frames, 3);
    assert_int_equal(w.sent, 3 * 32);
    assert_int_equal(w.landed, 3 * 32);
    assert_int_equal(w.lasts, 3);
    assert_in_range(w.sent_before_first, 1, 16);
    assert_int_equal(w.wrong_rows + w.overlaps + w.went_back, 0);
    assert_int_equal(w.done, 3 * WIDTH * HEIGHT);
    assert_int_equal(w.total, w.done);
}

static bool is_first(void *user, int frame)
{
    (void)user;
    return frame == 1;
}

TEST(frames_that_are_not_wanted_are_made_but_not_shown)
{
    watch w = {0};
    tp_options options = watched_by(&w);
    options.wants_tiles = is_first;
    check_run(3, &options, NULL);
    assert_int_equal(w.frames, 3);
    assert_int_equal(w.sent + w.landed, 2 * 32);
    assert_int_equal(w.done, 3 * WIDTH * HEIGHT);
}

TEST(a_callback_can_cancel_and_a_reset_lets_the_context_run_again)
{
    watch w = {.cancel_at = 3};
    tp_options options = watched_by(&w);
    FAILS(TP_CANCELLED, "cancel", tp_run_memory, context, chain, in, out, FRAMES, &options, NULL);
    assert_in_range(w.landed, 3, 32);
    FAILS(TP_CANCELLED, "cancel", tp_run_memory, context, chain, in, out, 1, NULL, NULL);
    tp_context_reset(context);
    check_run(2, NULL, NULL);
}

TEST(a_frame_of_a_stream_is_done_before_the_next_is_pushed)
{
    memset(outputs, UNTOUCHED, sizeof outputs);
    tp_stream *stream = tp_stream_open(context, chain, NULL, NULL);
    REQUIRE(stream);
    for (int i = 0; i < FRAMES; i++) {
        SUCCEEDS(tp_stream_push, stream, &in[i], &out[i]);
        if (i < 3 || i == 7) {
            SUCCEEDS(tp_stream_wait, stream, i + 1);
            assert_memory_equal(outputs, expected, (i + 1) * sizeof(picture));
        }
    }
    tp_stats stats = {.size = sizeof stats};
    SUCCEEDS(tp_stream_close, stream, &stats);
    assert_memory_equal(outputs, expected, sizeof outputs);
    assert_int_equal(stats.frames, FRAMES);

    SUCCEEDS(tp_stream_close, tp_stream_open(context, chain, NULL, NULL), &stats);
    assert_int_equal(stats.frames, 0);
    SUCCEEDS(tp_stream_close, NULL, NULL);
}

TEST(a_stream_that_is_misused_or_cancelled_fails_and_leaves_the_context_sound)
{
    tp_stream *stream = tp_stream_open(context, chain, NULL, NULL);
    SUCCEEDS(tp_stream_push, stream, &in[0], &out[0]);
    FAILS(TP_USAGE, "", tp_stream_wait, stream, 2); /* it would wait for ever */
    tp_stream_close(stream, NULL, NULL);

    stream = tp_stream_open(context, chain, NULL, NULL);
    tp_image narrow = {grey, outputs[0], WIDTH - 1};
    FAILS(TP_USAGE, "stride", tp_stream_push, stream, &in[0], &narrow);
    FAILS(TP_USAGE, "stride", tp_stream_push, stream, &in[0], &out[0]);
    FAILS(TP_USAGE, "stride", tp_stream_close, stream, NULL);

    stream = tp_stream_open(context, chain, NULL, NULL);
    SUCCEEDS(tp_stream_push, stream, &in[0], &out[0]);
    tp_context_cancel(context);
    FAILS(TP_CANCELLED, "cancel", tp_stream_push, stream, &in[1], &out[1]);
    FAILS(TP_CANCELLED, "cancel", tp_stream_close, stream, NULL);
    tp_context_reset(context);
    check_run(1, NULL, NULL);
}

TEST(an_older_program_has_shorter_structs_and_nothing_past_them_is_touched)
{
    tp_options options;
    tp_stats stats, before;
    memset(&options, UNTOUCHED, sizeof options); /* as callbacks, these would crash */
    memset(&stats, UNTOUCHED, sizeof stats);
    memset(&options, 0, offsetof(tp_options, tile_columns));
    options.size = offsetof(tp_options, tile_columns);
    stats.size = offsetof(tp_stats, skipped);
    before = stats;
    check_run(2, &options, &stats);
    assert_int_equal(stats.frames, 2);
    assert_int_equal(stats.size, before.size);
    assert_memory_equal(&stats.skipped, &before.skipped, sizeof stats - stats.size);

    tp_parameter parameter = {.size = offsetof(tp_parameter, value), .value = -7};
    assert_true(tp_chain_parameter(chain, 0, 0, &parameter));
    assert_string_equal(parameter.name, "radius");
    assert_true(parameter.value == -7);
}

TEST(a_newer_program_has_longer_structs_and_may_not_ask_for_what_is_unknown)
{
    struct {
        tp_options known;
        uint64_t future;
    } options = {.known = {.size = sizeof options, .tile_rows = 3}};
    struct {
        tp_stats known;
        uint64_t future;
    } stats = {.known.size = sizeof stats};
    check_run(1, &options.known, &stats.known);
    assert_int_equal(stats.known.tiles, 3);
    assert_int_equal(stats.future, 0);
    options.future = 1;
    FAILS(TP_USAGE, "newer", tp_run_memory, context, chain, in, out, 1, &options.known, NULL);
}

/* Fills half of the outputs, from the one given, on a context of its own. */
static void *run_half(void *first_output)
{
    ptrdiff_t first = (tp_image *)first_output - out;
    tp_context *own = tp_context_create(getenv("TILEPIPE_DEVICE"), NULL);
    tp_options options = {sizeof options, .tile_rows = first ? 3 : 5};
    for (ptrdiff_t i = first; own && i < first + FRAMES / 2; i++)
        tp_run_memory(own, chain, &in[i], &out[i], 1, &options, NULL, NULL);
    tp_context_destroy(own);
    return NULL;
}

TEST(two_contexts_start_opencl_and_share_a_chain_on_two_threads)
{
    pthread_t other;
    REQUIRE(pthread_create(&other, NULL, run_half, &out[FRAMES / 2]) == 0);
    run_half(&out[0]);
    pthread_join(other, NULL);
    assert_memory_equal(outputs, expected, sizeof outputs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        /* First, while no driver has been loaded. */
        cmocka_unit_test(two_contexts_start_opencl_and_share_a_chain_on_two_threads),
        cmocka_unit_test(
            a_rectangle_of_a_larger_buffer_is_filtered_and_its_surroundings_are_left_alone),
        cmocka_unit_test(tiles_land_while_later_ones_are_unsent_and_progress_reaches_its_total),
        cmocka_unit_test(frames_that_are_not_wanted_are_made_but_not_shown),
        cmocka_unit_test(a_callback_can_cancel_and_a_reset_lets_the_context_run_again),
        cmocka_unit_test(a_frame_of_a_stream_is_done_before_the_next_is_pushed),
        cmocka_unit_test(a_stream_that_is_misused_or_cancelled_fails_and_leaves_the_context_sound),
        cmocka_unit_test(an_older_program_has_shorter_structs_and_nothing_past_them_is_touched),
        cmocka_unit_test(a_newer_program_has_longer_structs_and_may_not_ask_for_what_is_unknown),
    };
    for (int i = 0; i < FRAMES; i++)
        make_frame(i);
    context = tp_context_create(getenv("TILEPIPE_DEVICE"), NULL);
    chain = CHAIN("dilate");
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    tp_chain_destroy(chain);
    tp_context_destroy(context);
    return failed;
}
