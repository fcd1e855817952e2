/* Pipes as a program that embeds the library meets them, and what only a huge TIFF does. */
#include "formats/registry.h"
#include "formats/tiff/tiff.h"
#include "formats/video/child.h"
#include "unit.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static uint8_t block[4 * TP_MIB];

static tp_output *open_ends(tp_file_kind kind, int ends[2], tp_pending_files *pending)
{
    REQUIRE((kind == TP_KIND_SOCKET ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0);
    tp_output *output = tp_output_adopt(dup(ends[1]), pending, NULL);
    REQUIRE(output);
    if (kind == TP_KIND_SHARED_PIPE) { /* as where there is no /proc */
        dup2(ends[1], output->fd);
        output->kind = kind;
    }
    return output;
}

TEST(a_closed_pipe_is_an_error_and_no_signal)
{
    signal(SIGPIPE, SIG_DFL);
    for (tp_file_kind kind = TP_KIND_PIPE; kind <= TP_KIND_SOCKET; kind++) {
        tp_pending_files pending = {.monitor = TP_MONITOR};
        tp_error error;
        int ends[2];
        tp_output *output = open_ends(kind, ends, &pending);
        close(ends[0]);
        assert_false(tp_output_write(output, block, sizeof block, &error));
        assert_true(tp_is_closed_pipe(&error));
        tp_output_close(output);
        close(ends[1]);
    }
}

typedef struct watch {
    int fd;
    tp_pending_files pending;
} watch;

static void abandon_once_written(void *shared, int number)
{
    (void)number;
    watch *w = shared;
    poll(&(struct pollfd){.fd = w->fd, .events = POLLIN}, 1, -1);
    poll(NULL, 0, 20); /* the write is then most likely waiting */
    tp_pending_files_abandon(&w->pending);
}

TEST(a_write_to_a_full_pipe_ends_when_drafts_are_abandoned)
{
    for (tp_file_kind kind = TP_KIND_PIPE; kind <= TP_KIND_SOCKET; kind++) {
        watch w = {.pending.monitor = TP_MONITOR};
        tp_thread_pool pool = {.monitor = TP_MONITOR};
        tp_thread_group other = {0};
        tp_error error;
        int ends[2];
        tp_output *output = open_ends(kind, ends, &w.pending);
        w.fd = ends[0];
        REQUIRE(tp_thread_group_start(&other, &pool, 1, abandon_once_written, &w, NULL));
        assert_false(tp_output_write(output, block, sizeof block, &error));
        assert_int_equal(error.status, TP_CANCELLED);
        assert_false(fcntl(ends[1], F_GETFL) & O_NONBLOCK); /* others share that end */
        tp_thread_group_join(&other);
        tp_thread_pool_close(&pool);
        tp_output_close(output);
        close(ends[0]);
        close(ends[1]);
    }
}

TEST(abandoning_a_draft_kills_its_author)
{
    tp_pending_files pending = {.monitor = TP_MONITOR};
    tp_output *output = tp_output_open("never", &pending, NULL);
    tp_text command = {0};
    tp_child child = {0};
    tp_error error;
    tp_add_words(&command, "sleep 60");
    REQUIRE(output && tp_child_start(&child, &command, (tp_child_files){-1, -1, -1, -1}, NULL));
    output->process_group = child.pid;
    tp_pending_files_abandon(&pending);
    assert_false(tp_child_finish(&child, &error));
    assert_non_null(strstr(error.message, "sleep was ended by a signal"));
    tp_child_close(&child);
    tp_output_close(output);
    tp_text_free(&command);
}

static void stop_soon(void *container, int number)
{
    (void)number;
    poll(NULL, 0, 20);
    tp_container_stop(container);
}

TEST(stopping_a_container_ends_its_wait_for_a_frame)
{
    static const char header[] = "YUV4MPEG2 W2 H2\n";
    tp_observer observer;
    tp_observer_init(&observer, &(tp_options){0});
    int ends[2];
    char path[32];
    REQUIRE(pipe(ends) == 0 && write(ends[1], header, strlen(header)) > 0);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    tp_container container;
    tp_thread_pool pool = {.monitor = TP_MONITOR};
    tp_thread_group other = {0};
    REQUIRE(tp_open_file(&container, path, &(tp_decoder){.observer = &observer}, NULL));
    REQUIRE(tp_thread_group_start(&other, &pool, 1, stop_soon, &container, NULL));
    assert_false(tp_container_next(&container, NULL, &(bool){false}, NULL));
    tp_thread_group_join(&other);
    tp_thread_pool_close(&pool);
    tp_container_close(&container);
    close(ends[0]);
    close(ends[1]);
}

enum {
    TILE = 16
};

/* Of two tiles, so that it may have one reduced level. */
static void write_page(tp_container_writer *container, uint8_t value, uint64_t hole)
{
    tp_encoder encoder = {.format = container->format,
                          .layout = {1, 2 * TILE, 1, TP_DEPTH_U8, 0},
                          .compression = TP_COMPRESSION(0),
                          .settings.pairs = (const char *[]){"tile=16", NULL}};
    REQUIRE(tp_container_begin_frame(container, &encoder, &(tp_metadata){0}, NULL));
    REQUIRE(!hole || tp_output_write_at(encoder.output, hole - 1, "", 1, NULL));
    void *scratch = encoder.format->create_scratch(&encoder, NULL);
    memset(block, value, TILE);
    for (int y = 0; y < 2 * TILE; y += TILE) {
        tp_region tile = {.rect = {0, y, 1, TILE}, .pixels = block, .stride = 1};
        REQUIRE(scratch && encoder.format->encode(&encoder, scratch, &tile, NULL) &&
                encoder.format->append(&encoder, scratch, &tile, NULL));
    }
    encoder.format->destroy_scratch(scratch);
    REQUIRE(tp_container_end_frame(container, &encoder, NULL, NULL));
    tp_encoder_close(&encoder);
}

/* Page i is to have the value i + 1 at both levels. */
static void check_bigtiff(tp_container_writer *out, int pages)
{
    uint16_t header[2];
    REQUIRE(pread(out->state->output->fd, header, sizeof header, 0) == sizeof header);
    assert_int_equal(header[1], TIFF_VERSION_BIG);
    REQUIRE(tp_container_commit(out, NULL));
    tp_container_writer_close(out);
    for (int level = 0; level < 2; level++) {
        const tp_decoder settings = {
            .observer = out->observer, .threads = 1, .whole_limit = TP_MIB, .level = level};
        tp_container in;
        REQUIRE(tp_open_file(&in, out->path, &settings, NULL) && in.frames == pages);
        for (int page = 0; page < pages; page++) {
            tp_decoder decoder = settings;
            uint8_t pixels[2 * TILE] = {0};
            REQUIRE(tp_container_next(&in, &decoder, &(bool){false}, NULL) &&
                    tp_decode_whole(&decoder, pixels, NULL));
            assert_int_equal(decoder.layout.height, 2 * TILE >> level);
            assert_memory_equal(pixels, memset(block, page + 1, sizeof pixels), 2 * TILE >> level);
            tp_decoder_close(&decoder);
        }
        tp_container_close(&in);
    }
    REQUIRE(unlink(out->path) == 0);
}

TEST(a_tiff_that_outgrows_its_plan_becomes_bigtiff)
{
    tp_pending_files pending = {.monitor = TP_MONITOR};
    tp_observer observer;
    tp_observer_init(&observer, &(tp_options){.pyramid = TP_PYRAMID_MEAN});
    tp_container_writer out = {.format = &tp_tiff_format,
                               .path = "grown.tif",
                               .pending = &pending,
                               .observer = &observer,
                               .planned = 3};
    for (uint8_t page = 1; page <= 3; page++) {
        if (page == 3) /* a hole stands for large pages */
            REQUIRE(tp_output_write_at(out.state->output, UINT32_MAX - 1, "", 1, NULL));
        write_page(&out, page, 0);
        assert_int_equal(((tp_tiff_writer *)out.state->priv)->big, page == 3);
    }
    check_bigtiff(&out, 3);
}

TEST(a_cog_whose_levels_take_it_past_four_gibibytes_is_bigtiff)
{
    tp_pending_files pending = {.monitor = TP_MONITOR};
    tp_observer observer;
    tp_observer_init(&observer, &(tp_options){0});
    tp_container_writer out = {.format = &tp_cog_format,
                               .path = "large.tif",
                               .pending = &pending,
                               .observer = &observer,
                               .planned = 1};
    write_page(&out, 1, UINT32_MAX - 1200); /* the hole counts as tiles of the full size */
    check_bigtiff(&out, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_closed_pipe_is_an_error_and_no_signal),
        cmocka_unit_test(a_write_to_a_full_pipe_ends_when_drafts_are_abandoned),
        cmocka_unit_test(abandoning_a_draft_kills_its_author),
        cmocka_unit_test(stopping_a_container_ends_its_wait_for_a_frame),
        cmocka_unit_test(a_tiff_that_outgrows_its_plan_becomes_bigtiff),
        cmocka_unit_test(a_cog_whose_levels_take_it_past_four_gibibytes_is_bigtiff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
