#include "formats/registry.h"
#include "formats/tiff/tiff.h"
#include "unit.h"

#include <unistd.h>

/* The version in the header that is written for an RGB image. */
static int version_for(int width, int height, int compression)
{
    tp_pending_files pending = {.monitor = TP_MONITOR};
    tp_observer observer;
    tp_observer_init(&observer, &(tp_options){0});
    /* A stream is collected in a temporary file, and this one is never committed. */
    tp_container_writer out = {.format = &tp_tiff_format,
                               .path = "-",
                               .pending = &pending,
                               .observer = &observer,
                               .planned = 1};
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

enum {
    SIDE = 40,
    TILE = 16
};

/* Writes a grey image in tiles, with each pixel of tile number n being n. */
static void write_tiles(const char *path, int orientation)
{
    TIFF *tiff = TIFFOpen(path, "w");
    REQUIRE(tiff);
    const int fields[][2] = {
        {TIFFTAG_IMAGEWIDTH, SIDE},        {TIFFTAG_IMAGELENGTH, SIDE},
        {TIFFTAG_TILEWIDTH, TILE},         {TIFFTAG_TILELENGTH, TILE},
        {TIFFTAG_BITSPERSAMPLE, 8},        {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_ORIENTATION, orientation}};
    for (int i = 0; i < TP_COUNT(fields); i++)
        REQUIRE(TIFFSetField(tiff, (uint32_t)fields[i][0], fields[i][1]));
    for (uint32_t n = 0; n < TIFFNumberOfTiles(tiff); n++) {
        uint8_t tile[TILE * TILE];
        REQUIRE(TIFFWriteEncodedTile(tiff, n, memset(tile, (int)n, sizeof tile), sizeof tile) > 0);
    }
    TIFFClose(tiff);
}

static bool open_tiles(tp_container *container, tp_decoder *decoder, int orientation,
                       uint64_t limit)
{
    char path[] = "tiles-XXXXXX";
    REQUIRE(close(mkstemp(path)) == 0);
    write_tiles(path, orientation);
    *decoder = (tp_decoder){.threads = 2, .strip_bytes = TP_KIB, .whole_limit = limit};
    bool ok = tp_open_still(container, decoder, path, NULL);
    unlink(path);
    return ok;
}

TEST(any_tile_decodes_alone_into_rows_narrower_than_the_image)
{
    tp_container container;
    tp_decoder decoder;
    REQUIRE(open_tiles(&container, &decoder, 1, TP_MIB) && decoder.order == TP_ORDER_ANY);
    for (int n = 8; n >= 0; n -= 2) {
        tp_rect rect = tp_block_rect(tp_whole_rect(&decoder.layout), TILE, TILE, n);
        uint8_t pixels[TILE * TILE + 1];
        memset(pixels, 99, sizeof pixels);
        tp_region region = {
            .rect = rect, .pixels = pixels, .stride = (size_t)rect.width, .thread = n / 2 % 2};
        REQUIRE(tp_decode(&decoder, &region, NULL));
        for (size_t i = 0; i < sizeof pixels; i++)
            assert_int_equal(pixels[i], i < tp_rect_pixels(rect) ? n : 99);
    }
    tp_decoder_close(&decoder);
    tp_container_close(&container);
}

/* 0 if the file is refused. */
static uint64_t held_bytes(int orientation, uint64_t limit)
{
    tp_container container;
    tp_decoder decoder;
    uint64_t held = open_tiles(&container, &decoder, orientation, limit) ? decoder.held_bytes : 0;
    tp_decoder_close(&decoder);
    tp_container_close(&container);
    return held;
}

TEST(a_decoder_counts_a_tile_for_each_thread_and_an_image_that_it_turns)
{
    const uint64_t tile = 2 * TILE * TILE; /* compressed and decoded */
    assert_int_equal(held_bytes(1, TP_MIB), 2 * tile);
    assert_int_equal(held_bytes(6, TP_MIB), 2 * tile + SIDE * SIDE);
    assert_int_equal(held_bytes(6, tile + SIDE * SIDE), tile + SIDE * SIDE);
    assert_int_equal(held_bytes(6, tile + SIDE * SIDE - 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bigtiff_is_chosen_before_writing_if_the_file_may_pass_four_gibibytes),
        cmocka_unit_test(a_bigtiff_directory_reads_back),
        cmocka_unit_test(any_tile_decodes_alone_into_rows_narrower_than_the_image),
        cmocka_unit_test(a_decoder_counts_a_tile_for_each_thread_and_an_image_that_it_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
