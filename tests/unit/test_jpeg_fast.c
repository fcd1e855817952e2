/* The parts of our JPEG decoder are called directly, so that libjpeg cannot stand in for them. */
#include "formats/jpeg/jpeg.h"
#include "formats/jpeg/jpeg_strips.h"
#include "formats/registry.h"
#include "unit.h"

#include <unistd.h>

static tp_thread_pool pool = {{PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER}, NULL};

/* RGB has one table for all components, so a guess never learns which block it is in. */
static void choose_coding(j_compress_ptr codec)
{
    static const int samplings[][4] = {{1, 1, 1, 1}, {2, 2, 1, 1}, {2, 2, 1, 1}, {2, 1, 1, 1},
                                       {1, 2, 1, 1}, {4, 1, 1, 1}, {4, 2, 1, 1}, {2, 4, 1, 1},
                                       {3, 2, 1, 1}, {2, 2, 2, 1}, {2, 2, 1, 2}, {1, 1, 2, 2}};
    const int *sampling = samplings[random_from(0, TP_COUNT(samplings) - 1)];
    jpeg_set_defaults(codec);
    if (codec->input_components == 3 && random_from(0, 5) == 0)
        jpeg_set_colorspace(codec, JCS_RGB);
    for (int c = 0; c < codec->num_components; c++) {
        codec->comp_info[c].h_samp_factor = sampling[c ? 2 : 0];
        codec->comp_info[c].v_samp_factor = sampling[c ? 3 : 1];
    }
    jpeg_set_quality(codec, random_from(0, 3) ? random_from(1, 100) : 100, TRUE);
    codec->optimize_coding = random_from(0, 1);
    codec->restart_interval = random_from(0, 1) ? 0 : 1U << random_from(0, 8) | random_from(0, 1);
}

/* Bands of rows are flat, gently noisy or wholly so. */
static FILE *write_any_jpeg(int width, int height)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&errors)};
    FILE *file = tmpfile();
    REQUIRE(file);
    jpeg_create_compress(&codec);
    jpeg_stdio_dest(&codec, file);
    codec.image_width = (JDIMENSION)width;
    codec.image_height = (JDIMENSION)height;
    codec.input_components = random_from(0, 5) ? 3 : 1;
    codec.in_color_space = codec.input_components == 3 ? JCS_RGB : JCS_GRAYSCALE;
    choose_coding(&codec);
    jpeg_start_compress(&codec, TRUE);
    for (int y = 0, mask = 0, level = 0; y < height; y++) {
        if (y % 50 == 0) {
            mask = (int[]){0, 15, 255}[random_from(0, 2)];
            level = random_from(0, 255);
        }
        uint8_t *row = random_bytes(3 * (size_t)width);
        for (int i = 0; i < 3 * width; i++)
            row[i] = (uint8_t)((row[i] & mask) ^ level * (1 + i % 3));
        jpeg_write_scanlines(&codec, &row, 1);
        free(row);
    }
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    return file;
}

static void expect_libjpegs_pixels(FILE *file, int factor, const uint8_t *pixels, size_t row_bytes)
{
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct codec = {.err = jpeg_std_error(&errors)};
    uint8_t *row = random_bytes(row_bytes);
    REQUIRE(fseek(file, 0, SEEK_SET) == 0);
    jpeg_create_decompress(&codec);
    jpeg_stdio_src(&codec, file);
    jpeg_read_header(&codec, TRUE);
    codec.scale_num = 1;
    codec.scale_denom = (unsigned)factor;
    jpeg_start_decompress(&codec);
    for (; codec.output_scanline < codec.output_height; pixels += row_bytes) {
        jpeg_read_scanlines(&codec, &row, 1);
        assert_memory_equal(pixels, row, row_bytes);
    }
    jpeg_destroy_decompress(&codec);
    free(row);
}

static void check(int width, int height, int threads)
{
    FILE *file = write_any_jpeg(width, height);
    REQUIRE(lseek(fileno(file), 0, SEEK_SET) == 0);
    tp_input *input = tp_input_adopt(dup(fileno(file)), NULL);
    tp_decoder decoder = {.pool = &pool,
                          .threads = threads,
                          .strip_bytes = (size_t)random_from(2000, 3000),
                          .whole_limit = 64 * TP_MIB};
    tp_container container;
    tp_jpeg_scan scan;
    int factor = 1 << random_from(0, 3);
    REQUIRE(input && tp_container_open(&container, &tp_jpeg_format, input, "", &decoder, NULL));
    REQUIRE(tp_container_next(&container, &decoder, &(bool){false}, NULL));
    tp_decoder_reduce(&decoder, factor);
    assert_int_equal(tp_jpeg_describe_scan(&decoder, &scan), factor == 1);
    REQUIRE(tp_jpeg_describe_full_scan(&decoder, &scan));

    tp_scan_window window = {&scan, .decoder = &decoder};
    tp_jpeg_planes planes = tp_jpeg_planes_of(&scan, factor);
    tp_jpeg_strips *strips = tp_jpeg_strips_start(&planes, &window);
    tp_scan_codes *codes = tp_scan_codes_create(&scan);
    tp_jpeg_rows *rows = tp_jpeg_rows_create(codes, &planes);
    size_t row_bytes = tp_row_bytes(&decoder.layout);
    uint8_t *pixels = random_bytes(tp_image_bytes(&decoder.layout));
    assert_int_equal(strips != NULL, threads > 1);
    for (int y = 0, end; y < planes.height; y = end) {
        uint8_t *to = pixels + row_bytes * (size_t)y;
        end = y + random_from(1, TP_MIN(planes.height - y, 70));
        REQUIRE(strips ? tp_jpeg_strips_take(strips, y, end, to)
                       : tp_jpeg_rows_decode(rows, &window, y, end, to));
    }
    tp_jpeg_strips_stop(strips);
    assert_int_equal(scan.start + window.data.taken, input->size);
    expect_libjpegs_pixels(file, factor, pixels, row_bytes);
    free(pixels);
    free(rows);
    free(codes);
    tp_scan_data_free(&window.data);
    tp_decoder_close(&decoder);
    tp_container_close(&container);
    fclose(file);
}

TEST(one_thread_gives_libjpegs_pixels_at_every_scale)
{
    for (int i = 0; i < 1500; i++)
        check(random_from(1, i % 3 ? 20 : 600), random_from(1, i % 2 ? 20 : 70), 1);
    for (int i = 0; i < 6; i++) /* whose data passes through the window in several turns */
        check(1000, 500, 1);
}

TEST(many_threads_give_libjpegs_pixels_at_every_scale)
{
    for (int i = 0; i < 150; i++)
        check(random_from(120, 300), random_from(400, 900), random_from(3, 9));
    tp_thread_pool_close(&pool);
}

TEST(the_vectorised_transform_equals_the_plain_one_and_refuses_the_same)
{
    int refused = 0;
    for (int i = 0; i < 4000; i++) {
        int side = 1 << i % 4, most = 1 << random_from(0, 8);
        tp_block_batch batch;
        uint16_t steps[TP_BLOCK_SAMPLES];
        uint8_t made[2][TP_BLOCK_SAMPLES * TP_BATCH] = {{0}};
        for (int k = 0; k < TP_BLOCK_SAMPLES; k++) {
            steps[k] = (uint16_t)random_from(1, 4);
            for (int lane = 0; lane < TP_BATCH; lane++)
                batch.coefficients[k][lane] = (int16_t)random_from(-most, most);
        }
        if (i % 5 == 0) /* its product may wrap around to a small number */
            batch.coefficients[random_from(0, 63)][3] = (int16_t)(random_from(-2, 1) * 16384);
        size_t stride = (size_t)side * TP_BATCH;
        bool ok = tp_jpeg_idct_plain(&batch, steps, side, made[0], stride);
        assert_int_equal(tp_jpeg_idct(&batch, steps, side, made[1], stride), ok);
        refused += !ok;
        if (ok)
            assert_memory_equal(made[0], made[1], sizeof made[0]);
    }
    assert_in_range(refused, 400, 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_thread_gives_libjpegs_pixels_at_every_scale),
        cmocka_unit_test(many_threads_give_libjpegs_pixels_at_every_scale),
        cmocka_unit_test(the_vectorised_transform_equals_the_plain_one_and_refuses_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
