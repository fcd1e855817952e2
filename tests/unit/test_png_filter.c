#include "formats/png/png_filter.h"
#include "unit.h"

/* As the PNG specification words it. */
static int specified(tp_png_filter filter, int left, int up, int corner)
{
    int estimate = left + up - corner;
    int to_left = abs(estimate - left), to_up = abs(estimate - up);
    int to_corner = abs(estimate - corner);
    int nearest = to_left <= to_up && to_left <= to_corner ? left
                  : to_up <= to_corner                     ? up
                                                           : corner;
    return (int[]){0, left, up, (left + up) / 2, nearest}[filter];
}

static void check_row(tp_png_filter filter, const uint8_t *row, const uint8_t *above, size_t size,
                      size_t step)
{
    uint8_t *expected = malloc(size), *got = malloc(size);
    REQUIRE(expected && got);
    for (size_t i = 0; i < size; i++)
        expected[i] = (uint8_t)(row[i] - specified(filter, i < step ? 0 : row[i - step], above[i],
                                                   i < step ? 0 : above[i - step]));
    tp_png_row_function *const filters[] = {tp_png_filter_row, tp_png_filter_row_plain};
    tp_png_row_function *const unfilters[] = {tp_png_unfilter_row, tp_png_unfilter_row_plain};
    for (int twin = 0; twin < 2; twin++) {
        filters[twin](filter, memset(got, 0xa5, size), row, above, size, step);
        assert_memory_equal(got, expected, size);
        unfilters[twin](filter, memset(got, 0xa5, size), expected, above, size, step);
        assert_memory_equal(got, row, size);
    }
    free(expected);
    free(got);
}

TEST(every_filter_matches_the_specification_at_every_pixel_size_and_width)
{
    for (size_t step = 1; step <= 8; step++) {
        for (size_t size = step; size <= 70 * step; size += step) {
            uint8_t *row = random_bytes(size), *above = random_bytes(size);
            for (tp_png_filter filter = TP_PNG_NONE; filter < TP_PNG_FILTERS; filter++)
                check_row(filter, row, above, size, step);
            free(row);
            free(above);
        }
    }
}

static void check_rows(const uint8_t *lines, const uint8_t *above, int rows, size_t size,
                       size_t step)
{
    uint8_t *expected = malloc(size * (size_t)rows), *got = malloc(size * (size_t)rows);
    REQUIRE(expected && got);
    tp_png_unfilter_rows(got, lines, above, rows, size, step);
    for (size_t r = 0; r < (size_t)rows; r++, lines += size + 1) {
        tp_png_unfilter_row_plain(lines[0], expected + r * size, lines + 1, above, size, step);
        above = expected + r * size;
    }
    assert_memory_equal(got, expected, size * (size_t)rows);
    free(expected);
    free(got);
}

TEST(rows_unfiltered_together_match_rows_unfiltered_in_turn)
{
    for (size_t step = 1; step <= 8; step++) {
        for (size_t size = step; size <= 70 * step; size += step) {
            for (int rows = 1; rows <= TP_PNG_WAVE_ROWS; rows++) {
                uint8_t *lines = random_bytes((size + 1) * (size_t)rows),
                        *above = random_bytes(size);
                int least = random_from(0, 1) ? TP_PNG_NONE : TP_PNG_AVERAGE;
                for (size_t r = 0; r < (size_t)rows; r++)
                    lines[r * (size + 1)] = (uint8_t)random_from(least, TP_PNG_PAETH);
                check_rows(lines, above, rows, size, step);
                free(lines);
                free(above);
            }
        }
    }
}

TEST(paeth_is_right_for_every_three_neighbours)
{
    static uint8_t row[2 * 65536], above[2 * 65536], lines[2][1 + sizeof row], got[2][sizeof row];
    lines[0][0] = lines[1][0] = TP_PNG_PAETH;
    for (int corner = 0; corner < 256; corner++) {
        for (size_t i = 0; i < 65536; i++) {
            above[2 * i] = (uint8_t)corner;
            above[2 * i + 1] = (uint8_t)(i >> 8);
            row[2 * i] = (uint8_t)i;
        }
        check_row(TP_PNG_PAETH, row, above, sizeof row, 1);
        tp_png_filter_row(TP_PNG_PAETH, lines[0] + 1, row, above, sizeof row, 1);
        tp_png_unfilter_rows((uint8_t *)got, (uint8_t *)lines, above, 2, sizeof row, 1);
        assert_memory_equal(got[0], row, sizeof row);
    }
}

TEST(the_chosen_filter_is_one_that_flattens_the_row)
{
    enum {
        SIZE = 6000
    };
    uint8_t *noise = random_bytes(SIZE), ramp[SIZE];
    for (int i = 0; i < SIZE; i++)
        ramp[i] = (uint8_t)(i / 3);
    assert_int_equal(tp_png_choose_filter(noise, noise, SIZE, 3), TP_PNG_UP);
    assert_int_equal(tp_png_choose_filter(ramp, noise, SIZE, 3), TP_PNG_SUB);
    free(noise);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_filter_matches_the_specification_at_every_pixel_size_and_width),
        cmocka_unit_test(rows_unfiltered_together_match_rows_unfiltered_in_turn),
        cmocka_unit_test(paeth_is_right_for_every_three_neighbours),
        cmocka_unit_test(the_chosen_filter_is_one_that_flattens_the_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
