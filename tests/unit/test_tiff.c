#include "formats/tiff/tiff.h"
#include "unit.h"

#include <unistd.h>

/* The version in the header that is written for an RGB image. */
static int version_for(int width, int height, int compression)
{
    tp_pending_files pending = {.monitor = TP_MONITOR};
    /* A stream is collected in a temporary file, and this one is never committed. */
    tp_container_writer out = {
        .format = &tp_tiff_format, .path = "-", .pending = &pending, .planned = 1};
    tp_encoder encoder = {
        .format = &tp_tiff_format,
        .layout = {width, height, 3, TP_DEPTH_U8, 0},
        .compression = compression,
        .block_rows = 4,
    };
    REQUIRE(tp_container_begin_frame(&out, &encoder, &(tp_metadata){0}, NULL));
    uint16_t header[2];
    REQUIRE(pread(encoder.output->fd, header, sizeof header, 0) == sizeof header);
    tp_encoder_close(&encoder);
    tp_container_writer_close(&out);
    return header[1];
}

TEST(bigtiff_is_chosen_before_writing_if_the_file_may_pass_four_gibibytes)
{
    assert_int_equal(version_for(65536, 21800, TP_COMPRESSION(0)), TIFF_VERSION_CLASSIC);
    assert_int_equal(version_for(65536, 21846, TP_COMPRESSION(0)), TIFF_VERSION_BIG);
    assert_int_equal(version_for(65536, 21800, 0), TIFF_VERSION_BIG); /* noise grows */
    assert_int_equal(version_for(65536, 10000, 0), TIFF_VERSION_CLASSIC);
}

TEST(a_bigtiff_directory_reads_back)
{
    const uint64_t wide[2] = {(uint64_t)5 << 32, 7};
    tp_ifd written = {0}, read;
    tp_text file = {0};
    REQUIRE(tp_ifd_add(&written, 40000, TIFF_LONG8, wide, sizeof wide, NULL));
    REQUIRE(tp_ifd_add(&written, 270, TIFF_ASCII, "an odd length", 13, NULL));
    tp_ifd_write_header(&file, true, 16);
    tp_ifd_write(&file, 0, true, &written);
    REQUIRE(tp_ifd_read(&(tp_ifd_source){.bytes = (uint8_t *)file.data, .size = file.length}, 0,
                        &read, NULL));
    REQUIRE(read.count == 2);
    assert_string_equal((char *)read.fields[0].data, "an odd length");
    assert_memory_equal(read.fields[1].data, wide, sizeof wide);
    assert_int_equal(read.fields[1].at % 2, 0);
    tp_ifd_free(&written);
    tp_ifd_free(&read);
    tp_text_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bigtiff_is_chosen_before_writing_if_the_file_may_pass_four_gibibytes),
        cmocka_unit_test(a_bigtiff_directory_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
