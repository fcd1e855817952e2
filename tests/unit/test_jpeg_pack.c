/* JPEG files whose strips a device packs, against those that libjpeg writes in one go. */
#include "formats/common/container.h"
#include "formats/jpeg/jpeg.h"
#include "tiling/codecs/pack.h"
#include "unit.h"

#include <unistd.h>

typedef enum content {
    NOISE,
    BLACK_AND_WHITE,
    FLAT,
    SLOPES,
    SPECKS,
    SQUARES,
    CONTENTS
} content;

typedef struct picture {
    tp_encoder encoder; /* not open */
    tp_packing packing;
    uint8_t *pixels;
    tp_pack_block *blocks;
} picture;

static tp_codec_slot slot;

static int sample_of(content kind, int x, int y, int channel, int seed)
{
    switch (kind) {
    case NOISE:
        return random_from(0, 255);
    case BLACK_AND_WHITE:
        return 255 * random_from(0, 1);
    case FLAT:
        return seed * (channel + 1);
    case SLOPES:
        return seed + (x * (channel + 1) + y * (3 - channel)) / 2 + random_from(0, 3);
    case SPECKS: /* the finest pattern alone, which comes after the longest runs of zeros */
        return 128 + ((x + y) % 2 ? 1 : -1) * (seed % 16) + (random_from(0, 99) ? 0 : 90);
    default: /* the largest coefficients and differences of DC */
        return 255 * (((x >> seed % 5) + (y >> seed / 5 % 5) + (channel == seed % 4)) % 2);
    }
}

static picture make_picture(int width, int height, int channels, int quality, int rows,
                            content kind)
{
    picture made = {.encoder = {.format = &tp_jpeg_format,
                                .layout = {.width = width, .height = height, .channels = channels},
                                .quality = quality,
                                .block_rows = rows}};
    made.encoder.layout.depth = TP_DEPTH_U8;
    REQUIRE(tp_jpeg_format.describe_packing(&made.encoder, &(tp_metadata){0}, &made.packing));
    uint8_t *to = made.pixels = malloc(tp_image_bytes(&made.encoder.layout));
    REQUIRE(to);
    int seed = random_from(0, 255);
    for (int y = 0; y < height; y++) {
        for (int i = 0; i < width * channels; i++)
            *to++ = (uint8_t)sample_of(kind, i / channels, y, i % channels, seed);
    }
    return made;
}

static int count_strips(const picture *given)
{
    return TP_DIV_UP(given->packing.layout.height, given->packing.block_rows);
}

/* The caller frees the file. */
static uint8_t *write_with_libjpeg(const picture *given, unsigned long *size)
{
    const tp_layout *layout = &given->encoder.layout;
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&errors)};
    uint8_t *file = NULL;
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &file, size);
    codec.image_width = (JDIMENSION)layout->width;
    codec.image_height = (JDIMENSION)layout->height;
    codec.input_components = layout->channels;
    codec.in_color_space = layout->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, given->encoder.quality, TRUE);
    int sampling = layout->channels == 3 && given->encoder.quality < 90 ? 2 : 1;
    codec.comp_info[0].h_samp_factor = codec.comp_info[0].v_samp_factor = sampling;
    codec.restart_in_rows = given->packing.block_rows / (8 * sampling);
    jpeg_start_compress(&codec, TRUE);
    for (int y = 0; y < layout->height; y++)
        jpeg_write_scanlines(&codec, &(JSAMPROW){given->pixels + y * tp_row_bytes(layout)}, 1);
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    return file;
}

/* The host encodes the strips that the device has left, and if `mixes` some others. */
static void write_with_format(const picture *given, bool mixes, const char *path)
{
    const tp_format *format = &tp_jpeg_format;
    tp_pending_files pending = {.monitor = TP_MONITOR};
    tp_container_writer container = {
        .format = format, .path = path, .pending = &pending, .observer = slot.observer};
    tp_encoder encoder = given->encoder;
    tp_metadata metadata = {0};
    REQUIRE(tp_container_begin_frame(&container, &encoder, &metadata, NULL));
    assert_int_equal(encoder.block_rows, given->packing.block_rows);
    assert_int_equal(encoder.block_width, given->packing.block_width);
    void *scratch = format->create_scratch(&encoder, NULL);
    REQUIRE(scratch);
    for (int i = 0; i < count_strips(given); i++) {
        const tp_pack_block *block = &given->blocks[i];
        tp_region region = {.rect = block->rect, .stride = tp_row_bytes(&encoder.layout)};
        if (block->packed.bytes && !(mixes && random_from(0, 1))) {
            REQUIRE(format->adopt(&encoder, scratch, &region, &block->packed, NULL));
        } else {
            region.pixels = given->pixels + block->rect.y * region.stride;
            REQUIRE(format->encode(&encoder, scratch, &region, NULL));
        }
        REQUIRE(format->append(&encoder, scratch, &region, NULL));
    }
    format->destroy_scratch(scratch);
    REQUIRE(tp_container_end_frame(&container, &encoder, NULL, NULL));
    tp_encoder_close(&encoder);
    REQUIRE(tp_container_commit(&container, NULL));
    tp_container_writer_close(&container);
}

static void check_file(const picture *given, bool mixes)
{
    char folder[] = P_tmpdir "/jpeg-pack-XXXXXX", path[sizeof folder + 8];
    REQUIRE(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/out.jpg", folder);
    write_with_format(given, mixes, path);
    unsigned long size = 0;
    uint8_t *expected = write_with_libjpeg(given, &size), *got = malloc(size + 1);
    FILE *file = fopen(path, "rb");
    REQUIRE(got && file);
    bool same = fread(got, 1, size + 1, file) == size && memcmp(got, expected, size) == 0;
    REQUIRE(fclose(file) == 0 && unlink(path) == 0 && rmdir(folder) == 0);
    free(got);
    free(expected);
    const tp_layout *layout = &given->encoder.layout;
    if (!same)
        fail_msg("%dx%dx%d differs at quality %d", layout->width, layout->height, layout->channels,
                 given->encoder.quality);
}

/* Packs all strips in one call, checks the files and frees the pictures. Returns how many strips
 * were left to the host. Buffers have exactly the stated sizes, so that Oclgrind sees a step past.
 */
static int check_pictures(picture *pictures, int count, bool mixes)
{
    int strips = 0, left = 0;
    for (int i = 0; i < count; i++)
        strips += count_strips(&pictures[i]);
    tp_pack_block *blocks = tp_alloc((size_t)strips, sizeof *blocks, NULL), *block = blocks;
    REQUIRE(blocks);
    size_t bytes[TP_CODEC_BUFFERS] = {0};
    for (picture *each = pictures; each < pictures + count; each++) {
        const tp_packing *packing = &each->packing;
        each->blocks = block;
        for (int i = 0; i < count_strips(each); i++, block++) {
            tp_rect rect = tp_block_rect(tp_whole_rect(&packing->layout), packing->block_width,
                                         packing->block_rows, i);
            *block =
                (tp_pack_block){.packing = packing, .rect = rect, .offset = bytes[TP_PACK_PIXELS]};
            bytes[TP_PACK_PIXELS] += rect.height * tp_row_bytes(&packing->layout);
            tp_jpeg_packer.add_needs(packing, rect, bytes);
        }
    }
    bytes[TP_PACK_PIXELS] += 16;
    slot.limit = 0;
    for (int i = 0; i < TP_CODEC_BUFFERS; i++)
        slot.limit += bytes[i];

    tp_error error;
    bool ok = tp_codec_load(&slot, tp_jpeg_packer.program, &error) &&
              tp_codec_reserve(&slot, bytes, &error);
    cl_mem pixels = slot.buffers[TP_PACK_PIXELS];
    for (picture *each = pictures; ok && each < pictures + count; each++)
        ok = tp_codec_write(&slot, pixels, each->blocks->offset, each->pixels,
                            tp_image_bytes(&each->packing.layout), &error);
    if (!ok || !tp_jpeg_packer.pack(&slot, pixels, blocks, strips, &error))
        fail_msg("%s", error.message);
    for (int i = 0; i < strips; i++)
        left += !blocks[i].packed.bytes;
    for (int i = 0; i < count; i++) {
        check_file(&pictures[i], mixes);
        free(pictures[i].pixels);
    }
    free(blocks);
    return left;
}

/* Grey, subsampled colour and full colour, by turns. */
static picture picture_number(int number, int width, int height, int rows)
{
    int quality = number % 3 == 0   ? random_from(1, 100)
                  : number % 3 == 1 ? random_from(1, 89)
                                    : random_from(90, 100);
    return make_picture(width, height, number % 3 ? 3 : 1, quality, rows,
                        (content)random_from(0, CONTENTS - 1));
}

TEST(a_few_tiny_pictures_match)
{
    picture pictures[] = {
        make_picture(1, 1, 3, 50, 16, NOISE),     make_picture(3, 2, 1, 100, 16, NOISE),
        make_picture(261, 20, 3, 85, 32, SLOPES), make_picture(170, 19, 3, 100, 32, NOISE),
        make_picture(1531, 3, 1, 75, 16, FLAT),   make_picture(9, 35, 3, 20, 16, SPECKS),
    };
    assert_int_equal(check_pictures(pictures, TP_COUNT(pictures), false), 0);
}

TEST(every_small_size_matches)
{
    for (int height = 1; height <= 18; height++) {
        picture pictures[3 * 18];
        for (int i = 0; i < TP_COUNT(pictures); i++)
            pictures[i] =
                make_picture(1 + i / 3, height, i % 3 ? 3 : 1, i % 3 == 1 ? 89 : 95, 16, NOISE);
        assert_int_equal(check_pictures(pictures, TP_COUNT(pictures), false), 0);
    }
}

TEST(every_quality_matches)
{
    for (content kind = 0; kind < CONTENTS; kind++) {
        picture pictures[2 * 100];
        for (int i = 0; i < TP_COUNT(pictures); i++)
            pictures[i] = make_picture(48, 40, i % 2 ? 3 : 1, 1 + i / 2, 48, kind);
        assert_int_equal(check_pictures(pictures, TP_COUNT(pictures), false), 0);
    }
}

TEST(unlike_pictures_share_a_call_and_strips_of_the_host_fit_between)
{
    for (int round = 0; round < 4; round++) {
        picture pictures[30];
        for (int i = 0; i < TP_COUNT(pictures); i++)
            pictures[i] =
                picture_number(i, random_from(1, 700), random_from(1, 300), random_from(1, 200));
        assert_int_equal(check_pictures(pictures, TP_COUNT(pictures), round % 2), 0);
    }
}

/* The last work-group of a strip may have a single unit, of fewer bits than a byte lacks. */
TEST(every_number_of_units_in_a_strip_matches)
{
    picture pictures[400];
    for (int i = 0; i < TP_COUNT(pictures); i++)
        pictures[i] = picture_number(i, 8 * (i + 1), 2, 16);
    assert_int_equal(check_pictures(pictures, TP_COUNT(pictures), false), 0);
    for (int i = 0; i < TP_COUNT(pictures); i++) {
        pictures[i] = make_picture(8 * (190 + i % 4), 1, 1, random_from(1, 100), 16, FLAT);
        pictures[i].pixels[0] = (uint8_t)random_from(0, 255); /* moves the bits that follow */
    }
    assert_int_equal(check_pictures(pictures, TP_COUNT(pictures), false), 0);
}

TEST(the_longest_sides_match)
{
    picture pictures[6];
    for (int i = 0; i < 3; i++) {
        pictures[i] = picture_number(i, JPEG_MAX_DIMENSION, 17, 16);
        pictures[3 + i] = picture_number(i, 1, JPEG_MAX_DIMENSION, JPEG_MAX_DIMENSION);
    }
    assert_int_equal(check_pictures(pictures, TP_COUNT(pictures), false), 0);
    tp_encoder wider = pictures->encoder;
    wider.layout.width++;
    assert_false(tp_jpeg_format.describe_packing(&wider, &(tp_metadata){0}, &pictures->packing));
}

TEST(noise_at_the_best_quality_is_not_left_to_the_host)
{
    picture pictures[4];
    for (int i = 0; i < TP_COUNT(pictures); i++)
        pictures[i] =
            make_picture(1000, 256, i % 2 ? 3 : 1, 100, 128, i / 2 ? BLACK_AND_WHITE : NOISE);
    assert_int_equal(check_pictures(pictures, TP_COUNT(pictures), false), 0);
}

/* Each strip repeats a unit of black and white that a search has found to be costly. They take 127
 * bytes, 133 of which 6 are stuffing, 126, and 133 of which 5 are. The room is for 128. */
TEST(strips_that_outgrow_their_room_are_left_to_the_host)
{
    const uint64_t units[] = {0xab591990f2e68a6b, 0x167391fdf8b5bc08, 0x5e1e6eedc13a4c23,
                              0x4e50fb3e7a8360a0};
    const int width = 768;
    for (int strips = 1; strips <= TP_COUNT(units); strips += 3) {
        picture costly = make_picture(width, 16 * strips, 1, 100, 16, FLAT);
        for (int i = 0; i < width * 16 * strips; i++) {
            uint64_t unit = units[TP_COUNT(units) - strips + i / width / 16];
            costly.pixels[i] = unit >> (i / width % 8 * 8 + i % 8) & 1 ? 255 : 0;
        }
        assert_int_equal(check_pictures(&costly, 1, false), TP_DIV_UP(strips, 2));
    }
}

/* An argument chooses tests by a pattern, for a device as slow as Oclgrind. */
int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_few_tiny_pictures_match),
        cmocka_unit_test(every_small_size_matches),
        cmocka_unit_test(every_quality_matches),
        cmocka_unit_test(unlike_pictures_share_a_call_and_strips_of_the_host_fit_between),
        cmocka_unit_test(every_number_of_units_in_a_strip_matches),
        cmocka_unit_test(the_longest_sides_match),
        cmocka_unit_test(noise_at_the_best_quality_is_not_left_to_the_host),
        cmocka_unit_test(strips_that_outgrow_their_room_are_left_to_the_host),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    tp_error error;
    const char *choice = getenv("TILEPIPE_DEVICE");
    tp_options options = {0};
    tp_observer observer;
    tp_observer_init(&observer, &options);
    slot = (tp_codec_slot){.device = tp_device_open(choice && *choice ? choice : "auto", &error),
                           .pins = true,
                           .observer = &observer};
    int failed =
        !slot.device || !tp_queues_open(&slot.queues, slot.device, TP_QUEUES_THREE, false, &error);
    if (failed)
        print_error("%s\n", error.message);
    else
        failed = cmocka_run_group_tests(tests, NULL, NULL);
    tp_codec_slot_empty(&slot);
    tp_queues_close(&slot.queues);
    tp_device_close(slot.device);
    return failed;
}
