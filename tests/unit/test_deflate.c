#include "formats/deflate.h"
#include "unit.h"

#include <zlib.h>

enum {
    SIZE = 90000
};

/* Noise, then runs: what does not pack and what packs well. */
static uint8_t *mixed_bytes(void)
{
    uint8_t *data = random_bytes(SIZE);
    for (int i = SIZE / 2; i < SIZE; i++)
        data[i] = data[i / 300];
    return data;
}

static size_t pack_in_bands(int compression, uint8_t *data, uint8_t *packed)
{
    tp_deflater *deflater = tp_deflater_create(compression, NULL);
    REQUIRE(deflater);
    size_t size = 0;
    uint32_t adler = 1;
    packed[size++] = 0x78;
    packed[size++] = 0x01;
    for (size_t at = 0, band; at < SIZE; at += band) {
        band = (size_t)random_from(1, random_from(0, 1) ? 9 : 20000);
        band = TP_MIN(band, SIZE - at);
        size_t made = tp_deflate(deflater, data + at, band, packed + size, at + band == SIZE, NULL);
        assert_in_range(made, 1, tp_deflate_bound(band));
        size += made;
        adler = tp_adler32_join(adler, tp_adler32(1, data + at, band), band);
    }
    for (int shift = 24; shift >= 0; shift -= 8)
        packed[size++] = (uint8_t)(adler >> shift);
    tp_deflater_destroy(deflater);
    return size;
}

TEST(bands_join_into_a_stream_that_zlib_accepts)
{
    static uint8_t packed[2 * SIZE], back[SIZE];
    uint8_t *data = mixed_bytes();
    for (int round = 0; round < 60; round++) {
        size_t size = pack_in_bands(round <= TP_COMPRESSION(9) ? round : 0, data, packed);
        uLongf length = SIZE;
        assert_int_equal(uncompress(memset(back, 0, SIZE), &length, packed, size), Z_OK);
        assert_memory_equal(back, data, SIZE);
    }
    free(data);
}

/* Returns whether the stream ended well. Its input is cut in two at `cut`. */
static bool unpack(uint8_t *packed, size_t size, size_t cut, uint8_t *back)
{
    tp_inflater *inflater = tp_inflater_create(NULL);
    REQUIRE(inflater);
    tp_flow flow = {packed, back, cut, SIZE + 1, false};
    bool ok = tp_inflate(inflater, &flow, NULL);
    assert_false(flow.ended);
    flow.in_size += size - cut;
    ok = ok && tp_inflate(inflater, &flow, NULL) && flow.ended && flow.out_size == 1;
    tp_inflater_destroy(inflater);
    return ok;
}

TEST(the_checksum_counts_wherever_the_input_is_cut)
{
    static uint8_t packed[2 * SIZE], back[SIZE + 1];
    uint8_t *data = mixed_bytes();
    uLongf size = sizeof packed;
    assert_int_equal(compress(packed, &size, data, SIZE), Z_OK);
    for (size_t short_by = 1; short_by < 40; short_by++) {
        assert_true(unpack(packed, size, size - short_by, back));
        assert_memory_equal(back, data, SIZE);
        packed[size - 1 - short_by % 4] ^= 1;
        assert_false(unpack(packed, size, size - short_by, back));
        packed[size - 1 - short_by % 4] ^= 1;
    }
    free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bands_join_into_a_stream_that_zlib_accepts),
        cmocka_unit_test(the_checksum_counts_wherever_the_input_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
