#include "formats/jpeg/jpeg.h"
#include "formats/registry.h"
#include "unit.h"

#include <unistd.h>

enum {
    SIDE = 24
};

static void write_jpeg(int fd, bool progressive)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&errors)};
    uint8_t *data = NULL, *row = random_bytes(SIDE);
    unsigned long size = 0;
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &data, &size);
    codec.image_width = codec.image_height = SIDE;
    codec.input_components = 1;
    codec.in_color_space = JCS_GRAYSCALE;
    jpeg_set_defaults(&codec);
    if (progressive)
        jpeg_simple_progression(&codec);
    jpeg_start_compress(&codec, TRUE);
    for (int y = 0; y < SIDE; y++)
        jpeg_write_scanlines(&codec, &row, 1);
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    REQUIRE(write(fd, data, size) == (ssize_t)size);
    free(data);
    free(row);
}

/* The pipe stays open, so a decoder that waited for more would never return. */
TEST(a_pipe_is_left_just_after_the_end_marker)
{
    for (int progressive = 0; progressive < 2; progressive++) {
        int ends[2];
        REQUIRE(pipe(ends) == 0);
        write_jpeg(ends[1], progressive);
        REQUIRE(write(ends[1], "next", 4) == 4);
        tp_input *input = tp_input_adopt(ends[0], NULL);
        tp_decoder decoder = {.threads = 1, .strip_bytes = TP_KIB, .whole_limit = TP_MIB};
        tp_container container;
        bool ended;
        uint8_t pixels[SIDE * SIDE];
        REQUIRE(input &&
                tp_container_open(&container, &tp_jpeg_format, input, "-", &decoder, NULL));
        REQUIRE(tp_container_next(&container, &decoder, &ended, NULL));
        REQUIRE(tp_decode_whole(&decoder, pixels, NULL));
        assert_int_equal(input->end - input->at, 4);
        assert_memory_equal(input->buffer + input->at, "next", 4);
        tp_decoder_close(&decoder);
        tp_container_close(&container);
        close(ends[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pipe_is_left_just_after_the_end_marker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
