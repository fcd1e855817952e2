/* The extended depths, as a C program sees them. */
#include "base/bytes.h"
#include "base/layout.h"
#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <tiffio.h>
#include <unistd.h>

enum {
    WIDTH = 256,
    HEIGHT = 256
};

static tp_context *context;

static void run(const tp_chain *chain, tp_image in, tp_image out)
{
    tp_error error;
    if (!tp_run_memory(context, chain, &in, &out, 1, NULL, NULL, &error))
        fail_msg("%s", error.message);
}

TEST(every_half_keeps_its_bits_through_a_double)
{
    for (uint64_t bits = 0; bits <= UINT16_MAX; bits++) {
        double value = tp_sample_value(bits, TP_DEPTH_F16);
        assert_true(isnan(value) || tp_sample_bits(value, TP_DEPTH_F16) == bits);
    }
    assert_true(tp_sample_value(0x3c01, TP_DEPTH_F16) == 1 + 0x1p-10);
    assert_true(tp_is_sample(65504, TP_DEPTH_F16) && !tp_is_sample(65505, TP_DEPTH_F16));
}

/* What a decoder gives for a file's sample. */
static float as_decoded(double value, tp_depth depth)
{
    if (depth == TP_DEPTH_S8)
        return (float)(fmax(round(value * INT16_MAX / INT8_MAX), INT16_MIN) / INT16_MAX);
    return (float)(value * (1 / tp_full_scale(depth)));
}

TEST(a_sample_in_memory_reads_as_it_would_from_a_file)
{
    const size_t count = (size_t)WIDTH * HEIGHT;
    tp_chain *chain = CHAIN("copy");
    uint8_t *in = random_bytes(8 * count);
    float *out = (float *)random_bytes(4 * count);
    for (size_t i = 0; i < count / 2; i++) /* doubles from below a float's range to above it */
        tp_put(in + 8 * i + (TP_LITTLE_ENDIAN ? 6 : 0), 2, TP_LITTLE_ENDIAN,
               (uint64_t)random_from(860 << 4, 1160 << 4));
    for (tp_depth depth = TP_DEPTH_S8; depth <= TP_LAST_DEPTH; depth++) {
        run(chain, (tp_image){{WIDTH, HEIGHT, 1, depth, 0}, in, 0},
            (tp_image){{WIDTH, HEIGHT, 1, TP_DEPTH_F32, 0}, out, 0});
        for (size_t i = 0; i < count; i++) {
            float expected = as_decoded(tp_sample_at(in, i, depth), depth);
            if (out[i] != expected && !(isnan(out[i]) && isnan(expected)))
                fail_msg("depth %s: %a, not %a", tp_depth_name(depth), out[i], expected);
        }
    }
    free(in);
    free(out);
    tp_chain_destroy(chain);
}

typedef struct seen {
    tp_layout layout;
    double first[3];
} seen;

static void on_tile(void *user, const tp_tile *tile)
{
    seen *s = user;
    s->layout = tile->image.layout;
    for (size_t c = 0; c < (size_t)s->layout.channels; c++)
        s->first[c] = tp_sample_at(tile->image.pixels, c, s->layout.depth);
}

/* Copies a TIFF of one sample to another, and returns what the callback was shown. */
static seen copy_one_sample(void *sample, int bits, int photometric, tp_depth asked)
{
    char in[] = "/tmp/tilepipe-test-XXXXXX", out[sizeof in + 4];
    uint16_t palette[3][256] = {{[2] = 10 * 257}, {[2] = 20 * 257}, {[2] = 30 * 257}};
    TIFF *tiff = TIFFFdOpen(mkstemp(in), in, "w");
    REQUIRE(tiff);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, 1);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, 1);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, bits);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, photometric);
    if (photometric == PHOTOMETRIC_PALETTE)
        TIFFSetField(tiff, TIFFTAG_COLORMAP, palette[0], palette[1], palette[2]);
    REQUIRE(TIFFWriteScanline(tiff, sample, 0, 0) == 1);
    TIFFClose(tiff);
    snprintf(out, sizeof out, "%s.tif", in);
    seen s = {0};
    tp_options options = {sizeof options, .depth = asked, .user = &s, .on_tile = on_tile};
    tp_stats stats = {.size = sizeof stats};
    bool ok = tp_run_file(context, NULL, in, out, &options, &stats, NULL);
    unlink(in);
    unlink(out);
    assert_true(ok && tp_same_layout(&stats.output, &s.layout));
    return s;
}

TEST(a_program_is_shown_plain_pixels_in_a_depth_that_it_knows)
{
    seen s = copy_one_sample(&(uint32_t){0x40000000}, 32, PHOTOMETRIC_MINISBLACK, TP_DEPTH_SAME);
    assert_true(s.layout.depth == TP_DEPTH_F32 && s.first[0] == 0.25);
    s = copy_one_sample(&(uint32_t){0x40000001}, 32, PHOTOMETRIC_MINISBLACK, TP_DEPTH_U32);
    assert_true(s.layout.depth == TP_DEPTH_U32 && s.first[0] == 0x40000001);
    s = copy_one_sample(&(uint8_t){2}, 8, PHOTOMETRIC_PALETTE, TP_DEPTH_SAME);
    assert_true(s.layout.channels == 3 && s.first[0] == 10 && s.first[2] == 30);
    s = copy_one_sample(&(uint8_t){2}, 8, PHOTOMETRIC_MINISWHITE, TP_DEPTH_SAME);
    assert_true(s.layout.channels == 1 && s.first[0] == 253);
}

int main(void)
{
    context = tp_context_create(getenv("TILEPIPE_DEVICE"), NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_keeps_its_bits_through_a_double),
        cmocka_unit_test(a_sample_in_memory_reads_as_it_would_from_a_file),
        cmocka_unit_test(a_program_is_shown_plain_pixels_in_a_depth_that_it_knows),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    tp_context_destroy(context);
    return failed;
}
