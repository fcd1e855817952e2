#include "formats/deflate/deflate.h"
#include "unit.h"

#include <zlib.h>

enum {
    SIZE = 90000
};

/* Noise, runs and repeats, so that strips take every way of packing. */
static uint8_t *mixed_bytes(void)
{
    uint8_t *data = random_bytes(SIZE);
    for (int i = SIZE / 2; i < SIZE; i++)
        data[i] = data[i < 3 * SIZE / 4 ? i / 300 : i % 100];
    return data;
}

static size_t pack_in_strips(int compression, uint8_t *data, uint8_t *packed)
{
    tp_deflater deflater = {.compression = compression};
    size_t size = 0;
    uint32_t adler = 1;
    packed[size++] = 0x78;
    packed[size++] = 0x01;
    for (size_t at = 0, strip; at < SIZE; at += strip) {
        strip = (size_t)random_from(1, random_from(0, 1) ? 9 : 20000);
        strip = TP_MIN(strip, SIZE - at);
        size_t made = tp_deflate(&deflater, data + at, strip, packed + size,
                                 at + strip == SIZE ? TP_DEFLATE_LAST : 0, NULL);
        assert_in_range(made, 1, tp_deflate_bound(strip));
        size += made;
        adler = tp_adler32_join(adler, tp_adler32(1, data + at, strip), strip);
    }
    for (int shift = 24; shift >= 0; shift -= 8)
        packed[size++] = (uint8_t)(adler >> shift);
    tp_deflater_close(&deflater);
    return size;
}

TEST(strips_join_into_a_stream_that_zlib_accepts)
{
    static uint8_t packed[2 * SIZE], back[SIZE];
    uint8_t *data = mixed_bytes();
    for (int round = 0; round < 60; round++) {
        size_t size = pack_in_strips(round <= TP_COMPRESSION(9) ? round : 0, data, packed);
        uLongf length = SIZE;
        assert_int_equal(uncompress(memset(back, 0, SIZE), &length, packed, size), Z_OK);
        assert_memory_equal(back, data, SIZE);
    }
    free(data);
}

TEST(a_strip_that_repeats_itself_gets_matches)
{
    static uint8_t packed[2 * SIZE];
    uint8_t *data = random_bytes(SIZE);
    for (int i = 1000; i < SIZE; i++)
        data[i] = data[i - 1000];
    tp_deflater deflater = {.compression = 0};
    assert_in_range(tp_deflate(&deflater, data, SIZE, packed, TP_DEFLATE_LAST, NULL), 1000,
                    SIZE / 10);
    tp_deflater_close(&deflater);
    free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strips_join_into_a_stream_that_zlib_accepts),
        cmocka_unit_test(a_strip_that_repeats_itself_gets_matches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
