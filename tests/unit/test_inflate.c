#include "formats/deflate/inflate_block.h"
#include "inflating.h"
#include "unit.h"

enum {
    SIZE = 300000,
    SEGMENT = 8192
};

static uint8_t data[SIZE], stream[2 * SIZE];

/* Literals, some so rare that their codes are long, and matches of every length and distance. */
static void make_data(int literals_a_match, int longest)
{
    for (int at = 0; at < SIZE;) {
        for (int i = random_from(1, 2 * literals_a_match); i > 0 && at < SIZE; i--)
            data[at++] = (uint8_t)random_from(0, random_from(0, 400) ? random_from(0, 40) : 255);
        int reach = 1 << random_from(0, 15), distance = random_from(1, TP_MIN(at, reach));
        for (int i = random_from(3, longest); i > 0 && at < SIZE; i--, at++)
            data[at] = data[at - distance];
    }
}

/* zlib's blocks hold 64 << `memory_level` symbols. */
static packed pack(size_t size, int level, int memory_level, int strategy)
{
    z_stream z = {
        .next_in = data, .avail_in = size, .next_out = stream, .avail_out = sizeof stream};
    REQUIRE(deflateInit2(&z, level, Z_DEFLATED, MAX_WBITS, memory_level, strategy) == Z_OK);
    REQUIRE(deflate(&z, Z_FINISH) == Z_STREAM_END);
    deflateEnd(&z);
    return (packed){stream, z.total_out};
}

static unpacked check(packed in, size_t segment_bytes, int helpers)
{
    unpacked result;
    assert_true(unpacks_rightly(in, 2 * SIZE, segment_bytes, helpers, &result));
    return result;
}

TEST(every_kind_of_block_unpacks_as_in_zlib_wherever_segments_end)
{
    const int strategies[] = {Z_DEFAULT_STRATEGY, Z_FILTERED, Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED};
    for (int round = 0; round < 30; round++) {
        make_data(1 << random_from(0, 8), 4 << random_from(0, 7));
        packed in = pack(SIZE, round % 6, random_from(1, 9), strategies[round % 5]);
        assert_true(check(in, (size_t)random_from(200, 30000), round % 4).ended);
    }
}

/* The runs make it worth a code, where zlib would store pure noise. */
TEST(noise_whose_literals_nearly_all_have_8_bits_unpacks_as_in_zlib)
{
    for (int round = 0; round < 8; round++) {
        for (int at = 0; at < SIZE; at++)
            data[at] = at % 4000 > 3700 ? data[at - 1 - round] : (uint8_t)random_from(0, 255);
        packed in = pack(SIZE - (size_t)round, 6, 9, Z_DEFAULT_STRATEGY);
        tp_block_decoder decoder;
        tp_block_decoder_start(&decoder, in.data, 8 * 2, in.size);
        assert_int_equal(tp_inflate_header(&decoder), TP_ADVANCED);
        assert_int_equal(decoder.phase, TP_IN_CODED_BLOCK);
        assert_in_range(decoder.main_code.start[9] - decoder.main_code.start[8], 224, 255);
        assert_true(check(in, (size_t)random_from(200, 30000), round % 2).ended);
        in.size -= (size_t)random_from(1, 2000);
        assert_false(check(in, SEGMENT, 0).ended);
    }
}

TEST(segments_may_be_shorter_than_a_header)
{
    make_data(20, 20);
    for (size_t bytes = 1; bytes < 50; bytes++)
        assert_true(check(pack(40 * (bytes - 1), 6, 2, Z_DEFAULT_STRATEGY), bytes, 0).ended);
}

TEST(helpers_decode_most_of_a_stream_even_where_matches_carry_the_window_along)
{
    for (int literals = 2; literals < 1000; literals *= 10) {
        make_data(literals, 8);
        unpacked result = check(pack(SIZE, 6, 3, Z_DEFAULT_STRATEGY), SEGMENT, 3);
        assert_true(result.ended);
        assert_in_range(result.guessed, SIZE * 7 / 10, SIZE);
    }
}

TEST(a_guess_stops_where_its_room_ends)
{
    make_data(1, 258);
    unpacked result = check(pack(SIZE, 6, 1, Z_DEFAULT_STRATEGY), 1000, 2);
    assert_true(result.ended);
    assert_in_range(result.guessed, 1, SIZE / 3);
}

/* Valid blocks lie within stored ones here, and dynamic blocks come between those. */
TEST(blocks_that_are_only_data_are_not_taken_for_the_stream)
{
    make_data(50, 8);
    size_t inner = pack(SIZE, 6, 2, Z_DEFAULT_STRATEGY).size;
    for (size_t at = 0; at + 6000 < inner; at += 6000)
        memcpy(data + at, stream + at, 3000);
    z_stream z = {.next_in = data, .next_out = stream, .avail_out = sizeof stream};
    REQUIRE(deflateInit(&z, 0) == Z_OK);
    for (int i = 0; i < SIZE / 3000; i++) {
        REQUIRE(deflateParams(&z, i % 2, Z_DEFAULT_STRATEGY) == Z_OK);
        z.avail_in = 3000;
        REQUIRE(deflate(&z, i + 1 < SIZE / 3000 ? Z_BLOCK : Z_FINISH) >= Z_OK);
    }
    deflateEnd(&z);
    unpacked result = check((packed){stream, z.total_out}, SEGMENT, 2);
    assert_true(result.ended);
    assert_in_range(result.guessed, 1, SIZE * 6 / 10);
}

TEST(a_match_may_not_reach_back_before_the_stream)
{
    make_data(200, 8);
    z_stream z = {
        .next_in = data + 30000, .avail_in = 90000, .next_out = stream + 2, .avail_out = SIZE};
    REQUIRE(deflateInit2(&z, 6, Z_DEFLATED, -MAX_WBITS, 2, Z_FILTERED) == Z_OK);
    uint8_t *dictionary = random_bytes(300);
    memcpy(data + 50000, dictionary, 300);
    REQUIRE(deflateSetDictionary(&z, dictionary, 300) == Z_OK);
    REQUIRE(deflate(&z, Z_FINISH) == Z_STREAM_END);
    deflateEnd(&z);
    free(dictionary);
    stream[0] = 0x78;
    stream[1] = 0x01;
    unpacked result = check((packed){stream, 2 + z.total_out}, 4000, 2);
    assert_true(result.damaged);
    assert_in_range(result.size, 19000, 20010);
}

TEST(a_header_without_a_code_is_damaged_however_soon_the_input_ends)
{
    const uint8_t start[] = {0x78, 0x01, 0x1c, 0x0f, 0, 0, 0};
    assert_true(check((packed){start, sizeof start}, SEGMENT, 0).damaged);
}

TEST(damage_is_met_at_the_same_byte_with_and_without_helpers)
{
    make_data(10, 10);
    packed in = pack(SIZE / 3, 6, 1, Z_DEFAULT_STRATEGY);
    int within = 0;
    for (int round = 0; round < 200; round++) {
        size_t at = round < 16 ? (size_t)round / 8 : (size_t)random_from(0, (int)in.size - 1);
        stream[at] ^= 1 << round % 8;
        unpacked result = check(in, 3000, 2);
        within += result.damaged && result.guessed > 0 && result.size < SIZE / 4;
        stream[at] ^= 1 << round % 8;
    }
    assert_true(within > 5);
}

TEST(a_stream_ends_only_with_its_whole_checksum)
{
    make_data(10, 10);
    packed in = pack(SIZE / 5, 6, 3, Z_DEFAULT_STRATEGY);
    for (size_t cut = 1; cut < 40; cut++) {
        unpacked result = check((packed){stream, in.size - cut}, 3000, 2);
        assert_false(result.ended || result.damaged);
        assert_true(check(in, in.size - cut, 0).ended);
        stream[in.size - 1 - cut % 4] ^= 1;
        assert_non_null(strstr(check(in, in.size - cut, 0).error.message, "Adler-32"));
        stream[in.size - 1 - cut % 4] ^= 1;
    }
}

TEST(the_plain_decoder_gives_the_data_as_bytes_and_as_marks)
{
    static tp_block_decoder decoder;
    static uint16_t places[SIZE + 1 + TP_OUTPUT_SLACK];
    make_data(10, 40);
    packed in = pack(SIZE, 6, 8, Z_DEFAULT_STRATEGY);
    for (int marks = 0; marks < 2; marks++) {
        tp_decoded out = {places, marks, 0, SIZE + 1};
        tp_block_decoder_start(&decoder, in.data, 16, in.size);
        while (decoder.phase != TP_PAST_LAST_BLOCK)
            REQUIRE(tp_inflate_blocks_plain(&decoder, &out) == TP_ADVANCED);
        assert_int_equal(out.filled, SIZE);
        for (int i = 0; i < SIZE; i++)
            REQUIRE(data[i] == (marks ? places[i] : ((uint8_t *)places)[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_block_unpacks_as_in_zlib_wherever_segments_end),
        cmocka_unit_test(noise_whose_literals_nearly_all_have_8_bits_unpacks_as_in_zlib),
        cmocka_unit_test(segments_may_be_shorter_than_a_header),
        cmocka_unit_test(helpers_decode_most_of_a_stream_even_where_matches_carry_the_window_along),
        cmocka_unit_test(a_guess_stops_where_its_room_ends),
        cmocka_unit_test(blocks_that_are_only_data_are_not_taken_for_the_stream),
        cmocka_unit_test(a_match_may_not_reach_back_before_the_stream),
        cmocka_unit_test(a_header_without_a_code_is_damaged_however_soon_the_input_ends),
        cmocka_unit_test(damage_is_met_at_the_same_byte_with_and_without_helpers),
        cmocka_unit_test(a_stream_ends_only_with_its_whole_checksum),
        cmocka_unit_test(the_plain_decoder_gives_the_data_as_bytes_and_as_marks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
