/* Pipes as a program that embeds the library meets them, and what only a huge TIFF does. */
#include "base/child.h"
#include "formats/tiff.h"
#include "unit.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static uint8_t block[4 * TP_MIB];

static tp_output *open_ends(tp_outlet outlet, int ends[2], tp_drafts *drafts)
{
    REQUIRE((outlet == TP_OUTLET_SOCKET ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) ==
            0);
    tp_output *output = tp_output_adopt(dup(ends[1]), drafts, NULL);
    REQUIRE(output);
    if (outlet == TP_OUTLET_SHARED_PIPE) { /* as where there is no /proc */
        dup2(ends[1], output->fd);
        output->outlet = outlet;
    }
    return output;
}

TEST(a_closed_pipe_is_an_error_and_no_signal)
{
    signal(SIGPIPE, SIG_DFL);
    for (tp_outlet outlet = TP_OUTLET_PIPE; outlet <= TP_OUTLET_SOCKET; outlet++) {
        tp_drafts drafts = {.monitor = TP_MONITOR};
        tp_error error;
        int ends[2];
        tp_output *output = open_ends(outlet, ends, &drafts);
        close(ends[0]);
        assert_false(tp_output_write(output, block, sizeof block, &error));
        assert_true(tp_is_closed_pipe(&error));
        tp_output_close(output);
        close(ends[1]);
    }
}

typedef struct watch {
    int fd;
    tp_drafts drafts;
} watch;

static void abandon_once_written(void *shared, int number)
{
    (void)number;
    watch *w = shared;
    poll(&(struct pollfd){.fd = w->fd, .events = POLLIN}, 1, -1);
    poll(NULL, 0, 20); /* the write is then most likely waiting */
    tp_drafts_abandon(&w->drafts);
}

TEST(a_write_to_a_full_pipe_ends_when_drafts_are_abandoned)
{
    for (tp_outlet outlet = TP_OUTLET_PIPE; outlet <= TP_OUTLET_SOCKET; outlet++) {
        watch w = {.drafts.monitor = TP_MONITOR};
        tp_crew crew = {0};
        tp_error error;
        int ends[2];
        tp_output *output = open_ends(outlet, ends, &w.drafts);
        w.fd = ends[0];
        REQUIRE(tp_crew_start(&crew, 1, abandon_once_written, &w, NULL));
        assert_false(tp_output_write(output, block, sizeof block, &error));
        assert_int_equal(error.status, TP_CANCELLED);
        assert_false(fcntl(ends[1], F_GETFL) & O_NONBLOCK); /* others share that end */
        tp_crew_join(&crew);
        tp_output_close(output);
        close(ends[0]);
        close(ends[1]);
    }
}

TEST(abandoning_a_draft_kills_its_author)
{
    tp_drafts drafts = {.monitor = TP_MONITOR};
    tp_output *output = tp_output_open("never", &drafts, NULL);
    tp_text command = {0};
    tp_child child = {0};
    tp_error error;
    tp_add_words(&command, "sleep 60");
    REQUIRE(output && tp_child_start(&child, &command, (tp_child_files){-1, -1, -1, -1}, NULL));
    output->author = child.pid;
    tp_drafts_abandon(&drafts);
    assert_false(tp_child_finish(&child, &error));
    assert_non_null(strstr(error.message, "sleep was ended by a signal"));
    tp_child_close(&child);
    tp_output_close(output);
    tp_text_free(&command);
}

static void stop_soon(void *reel, int number)
{
    (void)number;
    poll(NULL, 0, 20);
    tp_reel_stop(reel);
}

TEST(stopping_a_reel_ends_its_wait_for_a_frame)
{
    static const char header[] = "YUV4MPEG2 W2 H2\n";
    tp_observer observer;
    tp_observer_init(&observer, &(tp_options){0});
    int ends[2];
    char path[32];
    REQUIRE(pipe(ends) == 0 && write(ends[1], header, strlen(header)) > 0);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    tp_reel reel;
    tp_crew crew = {0};
    REQUIRE(tp_reel_open(&reel, path, &(tp_reader){.observer = &observer}, NULL));
    REQUIRE(tp_crew_start(&crew, 1, stop_soon, &reel, NULL));
    assert_false(tp_reel_next(&reel, NULL, &(bool){false}, NULL));
    tp_crew_join(&crew);
    tp_reel_close(&reel);
    close(ends[0]);
    close(ends[1]);
}

static void write_page(tp_reel_writer *reel, uint8_t value)
{
    tp_writer writer = {.format = reel->format,
                        .layout = {1, 2, 1, TP_DEPTH_U8, 0},
                        .compression = TP_COMPRESSION(0),
                        .band_rows = 1};
    REQUIRE(tp_reel_begin_frame(reel, &writer, &(tp_metadata){0}, NULL));
    void *encoder = writer.format->create_encoder(&writer, NULL);
    for (int y = 0; y < 2; y++) {
        tp_band band = {0, y, 1, 1, &value, NULL};
        REQUIRE(encoder && writer.format->encode(&writer, encoder, &band, NULL) &&
                writer.format->append(&writer, encoder, &band, NULL));
    }
    writer.format->destroy_encoder(encoder);
    REQUIRE(tp_reel_end_frame(reel, &writer, NULL, NULL));
    tp_writer_close(&writer);
}

TEST(a_tiff_that_outgrows_its_plan_becomes_bigtiff)
{
    tp_drafts drafts = {.monitor = TP_MONITOR};
    tp_observer observer;
    tp_observer_init(&observer, &(tp_options){0});
    tp_reel_writer out = {
        .format = &tp_tiff_format, .path = "grown.tif", .drafts = &drafts, .planned = 3};
    for (uint8_t page = 0; page < 3; page++) {
        if (page == 2) /* a hole stands for large pages */
            REQUIRE(tp_output_write_at(out.state->output, UINT32_MAX - 1, "", 1, NULL));
        write_page(&out, page);
        assert_int_equal(((tp_tiff_chain *)out.state->own)->big, page == 2);
    }
    REQUIRE(tp_reel_commit(&out, NULL));
    tp_reel_writer_close(&out);

    const tp_reader settings = {.observer = &observer, .threads = 1, .whole_limit = TP_MIB};
    tp_reel in;
    REQUIRE(tp_reel_open(&in, out.path, &settings, NULL) && unlink(out.path) == 0 &&
            in.frames == 3);
    for (uint8_t page = 0; page < 3; page++) {
        tp_reader reader = settings;
        uint8_t pixels[2] = {9, 9};
        REQUIRE(tp_reel_next(&in, &reader, &(bool){false}, NULL) &&
                tp_reader_read_whole(&reader, pixels, NULL));
        assert_memory_equal(pixels, ((uint8_t[]){page, page}), 2);
        tp_reader_close(&reader);
    }
    tp_reel_close(&in);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_closed_pipe_is_an_error_and_no_signal),
        cmocka_unit_test(a_write_to_a_full_pipe_ends_when_drafts_are_abandoned),
        cmocka_unit_test(abandoning_a_draft_kills_its_author),
        cmocka_unit_test(stopping_a_reel_ends_its_wait_for_a_frame),
        cmocka_unit_test(a_tiff_that_outgrows_its_plan_becomes_bigtiff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
