#include "formats/deflate/deflate.h"
#include "formats/deflate/deflate_codes.h"
#include "formats/deflate/deflate_pack.h"
#include "unit.h"

#include <math.h>
#include <zlib.h>

/* Like a photograph's filtered rows: small numbers of either sign. */
static uint8_t *grain(size_t size, int spread)
{
    uint8_t *data = random_bytes(size);
    for (size_t i = 0; i < size; i++) {
        data[i] = (uint8_t)random_from(0, spread);
        data[i] += (uint8_t)random_from(-spread, 0);
    }
    return data;
}

/* Returns the packed size, once zlib has given the data back from both twins. */
static size_t check_packing(const uint8_t *data, size_t size)
{
    uint8_t *packed = malloc(tp_deflate_bound(size)), *back = malloc(size + 1);
    REQUIRE(packed && back);
    size_t made = 0;
    for (int plain = 0; plain < 2; plain++) {
        bool last = random_from(0, 1);
        made = (plain ? tp_pack_plain : tp_pack)(data, size, packed, last);
        z_stream z = {.next_in = packed, .avail_in = made, .next_out = back, .avail_out = size + 1};
        REQUIRE(inflateInit2(&z, -MAX_WBITS) == Z_OK);
        assert_int_equal(inflate(&z, Z_SYNC_FLUSH), last ? Z_STREAM_END : Z_OK);
        const int between_blocks = 128; /* and no bits left over */
        assert_true(last || z.data_type == between_blocks);
        assert_int_equal(z.avail_in, 0);
        assert_int_equal(z.total_out, size);
        assert_memory_equal(back, data, size);
        inflateEnd(&z);
    }
    free(packed);
    free(back);
    return made;
}

TEST(any_mix_of_grain_and_runs_comes_back)
{
    for (int round = 0; round < 600; round++) {
        size_t size = (size_t)(round < 570 ? round + 1 : random_from(65530, 140000));
        uint8_t *data = grain(size, 1 << random_from(0, 9));
        int gap = 1 << random_from(0, 12), longest = 1 << random_from(3, 10);
        for (size_t at = (size_t)random_from(0, gap), length; at < size; at += length) {
            length = (size_t)random_from(1, longest);
            memset(data + at, data[at], TP_MIN(length, size - at));
            length += (size_t)random_from(0, gap);
        }
        check_packing(data, size);
        free(data);
    }
}

TEST(sizes_are_near_the_entropy)
{
    const size_t size = 200000;
    uint8_t *data = grain(size, 20);
    double counts[256] = {0}, bits = 0;
    for (size_t i = 0; i < size; i++)
        counts[data[i]]++;
    for (size_t i = 0; i < size; i++)
        bits += log2((double)size / counts[data[i]]);
    assert_in_range(check_packing(data, size), bits / 8, 1.02 * bits / 8);
    assert_in_range(check_packing(memset(data, 7, size), size), 1, size / 300);
    free(data);
    data = random_bytes(size);
    assert_in_range(check_packing(data, size), size, size + 30);
    free(data);
}

TEST(data_that_misleads_the_sampling_is_stored)
{
    const size_t size = 60000;
    uint8_t *data = random_bytes(size);
    for (size_t i = 0; i < size; i++)
        data[i] = i % 192 < 48 ? i % 2 : data[i];
    assert_in_range(check_packing(data, size), 1, size + 10);
    free(data);
}

TEST(codes_are_complete_and_short_enough_for_the_steepest_counts)
{
    for (int round = 0; round < 500; round++) {
        int longest = round % 2 ? 7 : 14;
        int symbols = random_from(2, round % 2 ? TP_HEADER_SYMBOLS : TP_MAIN_SYMBOLS), space = 0;
        uint32_t counts[TP_MAIN_SYMBOLS] = {1, 1};
        uint8_t lengths[TP_MAIN_SYMBOLS];
        for (int i = 2; i < symbols; i++)
            counts[i] = i < 25 ? counts[i - 1] + counts[i - 2] : (uint32_t)random_from(0, round);
        tp_code_lengths(counts, symbols, longest, lengths);
        for (int i = 0; i < symbols; i++) {
            assert_in_range(lengths[i], counts[i] ? 1 : 0, counts[i] ? longest : 0);
            space += lengths[i] ? 1 << (longest - lengths[i]) : 0;
        }
        assert_int_equal(space, 1 << longest);
    }
}

TEST(repetition_is_found_and_grain_and_runs_are_not_taken_for_it)
{
    const size_t size = 300000, periods[] = {3, 100, 5761, 30000};
    uint8_t *data = grain(size, 1);
    assert_false(tp_repeats_itself(data, size));
    assert_false(tp_repeats_itself(memset(data, 0, size), size));
    free(data);
    for (int p = 0; p < TP_COUNT(periods); p++) {
        data = grain(size, 30);
        assert_false(tp_repeats_itself(data, size));
        for (size_t i = periods[p]; i < size; i++)
            data[i] = data[i - periods[p]];
        assert_true(tp_repeats_itself(data, size));
        free(data);
    }
}

TEST(few_colours_are_speckle_and_grain_is_not)
{
    const size_t side = 200, size = 3 * side * side;
    uint8_t *data = grain(size, 4), *palette = random_bytes(3 * 16);
    for (size_t i = 0; i < size; i++)
        data[i] += 128;
    assert_false(tp_is_speckled(data, side, side, 3 * side, 3));
    for (size_t i = 0; i < size; i += 3)
        memcpy(data + i, palette + 3 * random_from(0, 15), 3);
    assert_true(tp_is_speckled(data, side, side, 3 * side, 3));
    assert_false(tp_is_speckled(data, 1, side, 3 * side, 3)); /* no pixel has a neighbour */
    free(palette);
    free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_mix_of_grain_and_runs_comes_back),
        cmocka_unit_test(sizes_are_near_the_entropy),
        cmocka_unit_test(data_that_misleads_the_sampling_is_stored),
        cmocka_unit_test(codes_are_complete_and_short_enough_for_the_steepest_counts),
        cmocka_unit_test(repetition_is_found_and_grain_and_runs_are_not_taken_for_it),
        cmocka_unit_test(few_colours_are_speckle_and_grain_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
