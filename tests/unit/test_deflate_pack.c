/* Packing PNG and TIFF blocks on a device. zlib inflates them, and the host's own path says what
 * they should hold, how large they may be, and which are left to it. */
#include "base/bytes.h"
#include "formats/common/format.h"
#include "formats/deflate/deflate.h"
#include "formats/deflate/deflate_pack.h"
#include "formats/png/png_filter.h"
#include "tiling/codecs/pack.h"
#include "unit.h"

static tp_error error;
static tp_options options;
static tp_observer observer;
static tp_codec_slot slot;

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s", error.message);                                                         \
    } while (0)

static int open_slot(__attribute__((unused)) void **state)
{
    tp_observer_init(&observer, &options);
    slot = (tp_codec_slot){.limit = 1024 * TP_MIB, .pins = true, .observer = &observer};
    const char *choice = getenv("TILEPIPE_DEVICE");
    CHECK(slot.device = tp_device_open(choice ? choice : "auto", &error));
    CHECK(tp_queues_open(&slot.queues, slot.device, TP_QUEUES_THREE, false, &error));
    return 0;
}

static int close_slot(__attribute__((unused)) void **state)
{
    tp_codec_slot_empty(&slot);
    tp_queues_close(&slot.queues);
    tp_device_close(slot.device);
    return 0;
}

/* ---- Pictures ---- */

typedef enum content {
    PHOTO,
    NOISE,
    FLAT,
    RUNS,        /* of every length around the longest match and its double, between noise */
    SKEWED,      /* each value is half as common as the last, so an unlimited code is too long */
    PATCHY,      /* noise and a photo by turns, so that stored pieces follow coded ones */
    TEXTURE,     /* repeats itself */
    FEW_COLOURS, /* is speckled */
    BORDERLINE,  /* repeats itself about as much as makes a matcher pay */
    CONTENTS
} content;

typedef struct picture {
    tp_packing packing;
    content content;
} picture;

static void paint(const picture *p, uint8_t *bytes)
{
    const tp_layout *layout = &p->packing.layout;
    size_t row = tp_row_bytes(layout), step = tp_pixel_bytes(layout);
    int left = 0, value = 0;
    for (size_t i = 0; i < tp_image_bytes(layout); i++) {
        size_t x = i % row / step, y = i / row, c = i % step;
        int noise = random_from(0, 255), grain = (int)(y / 3 % 4);
        int photo = (int)(x * (c + 1) / 2 + y * (y % 32 < 16 ? 1 : 9)) + noise % (5 + 4 * grain);
        if (left-- == 0) {
            left = p->content == FEW_COLOURS ? (int)step - 1
                   : p->content == RUNS      ? 258 * random_from(0, 2) + random_from(0, 12)
                                             : random_from(0, 40);
            value = noise;
        }
        const int values[CONTENTS] = {
            [PHOTO] = photo,
            [NOISE] = noise,
            [FLAT] = 77,
            [RUNS] = value,
            [SKEWED] = 16 * __builtin_ctz((unsigned)random_from(1, 1 << 15)) + noise % 4,
            [PATCHY] = i / 100000 % 2 ? noise : photo,
            [TEXTURE] = x < 50 ? noise : bytes[i - 50 * step],
            [FEW_COLOURS] = value % 16 * (int)(97 + 54 * c),
            [BORDERLINE] = y < 2 || value > 70 ? noise : bytes[i - 2 * row],
        };
        bytes[i] = (uint8_t)values[p->content];
    }
}

static picture png(int width, int height, int channels, tp_depth depth, int rows, content shown)
{
    tp_layout layout = {.width = width, .height = height, .channels = channels, .depth = depth};
    return (picture){
        {.kind = TP_PACK_PNG, .layout = layout, .block_width = width, .block_rows = rows}, shown};
}

/* It has strips if `tile_width` is 0. */
static picture tiff(picture p, int bands, int tile_width, bool predicts)
{
    p.packing.kind = TP_PACK_TIFF;
    p.packing.layout.bands = bands;
    p.packing.block_width = tile_width ? tile_width : p.packing.block_width;
    p.packing.pads = tile_width > 0;
    p.packing.predicts = predicts;
    return p;
}

/* ---- What the host would deflate ---- */

static size_t filter_png(const tp_pack_block *block, const uint8_t *pixels, uint8_t *out)
{
    const tp_layout *layout = &block->packing->layout;
    size_t size = tp_row_bytes(layout), step = tp_pixel_bytes(layout), at = 0;
    uint8_t *above = calloc(2, size), *row = above + size;
    REQUIRE(above);
    for (int y = block->rect.y ? -1 : 0; y < block->rect.height; y++) {
        memcpy(row, pixels + y * (ptrdiff_t)size, size);
        tp_reorder(row, size, (int)tp_sample_bytes(layout->depth), false);
        if (y >= 0) {
            out[at] = (uint8_t)tp_png_choose_filter(row, above, size, step);
            tp_png_filter_row_plain(out[at], out + at + 1, row, above, size, step);
            at += size + 1;
        }
        memcpy(above, row, size);
    }
    free(above);
    return at;
}

/* `out` is zeroed. */
static size_t predict_tiff(const tp_pack_block *block, const uint8_t *pixels, uint8_t *out)
{
    const tp_packing *packing = block->packing;
    size_t step = tp_pixel_bytes(&packing->layout), line = step * (size_t)packing->block_width;
    for (size_t y = 0; y < (size_t)block->rect.height; y++, out += line) {
        memcpy(out, pixels + y * tp_row_bytes(&packing->layout), step * (size_t)block->rect.width);
        for (size_t i = line - 1; packing->predicts && i >= step; i--)
            out[i] -= out[i - step];
    }
    return line * (size_t)(packing->pads ? packing->block_rows : block->rect.height);
}

/* ---- Checks ---- */

typedef struct outcome {
    int packed, left;                      /* blocks */
    size_t bytes, host_bytes, plain_bytes; /* of those that were packed */
} outcome;

static void assert_inflates_to(const tp_packed *packed, const uint8_t *plain, size_t size,
                               bool ends)
{
    const int between_blocks = 128; /* zlib's data_type, with no bits left over */
    uint8_t *got = malloc(size + 1);
    z_stream zlib = {.next_in = (uint8_t *)packed->bytes,
                     .avail_in = (uInt)packed->size,
                     .next_out = got,
                     .avail_out = (uInt)size + 1};
    REQUIRE(got && inflateInit2(&zlib, -MAX_WBITS) == Z_OK);
    assert_int_equal(inflate(&zlib, Z_SYNC_FLUSH), ends ? Z_STREAM_END : Z_OK);
    assert_true(ends || zlib.data_type == between_blocks);
    assert_int_equal(zlib.avail_in, 0);
    assert_int_equal(zlib.total_out, size);
    assert_memory_equal(got, plain, size);
    assert_int_equal(packed->adler, adler32_z(1, plain, size));
    inflateEnd(&zlib);
    free(got);
}

static void check_block(const tp_pack_block *block, const uint8_t *pixels, outcome *sums)
{
    const tp_packing *packing = block->packing;
    const tp_layout *layout = &packing->layout;
    tp_rect rect = block->rect;
    size_t step = tp_pixel_bytes(layout);
    size_t room = (step * (size_t)packing->block_width + 1) * (size_t)packing->block_rows;
    uint8_t *plain = calloc(room + tp_deflate_bound(room), 1);
    REQUIRE(plain);
    bool is_png = packing->kind == TP_PACK_PNG;
    bool ends = !is_png || rect.y + rect.height == layout->height;
    size_t size = (is_png ? filter_png : predict_tiff)(block, pixels, plain);
    bool needs_matches =
        tp_repeats_itself(plain, size) ||
        tp_is_speckled(pixels, (size_t)rect.width, (size_t)rect.height, tp_row_bytes(layout), step);
    assert_int_equal(block->packed.bytes == NULL, needs_matches);
    sums->left += needs_matches;
    if (block->packed.bytes) {
        assert_inflates_to(&block->packed, plain, size, ends);
        sums->packed++;
        sums->bytes += block->packed.size;
        sums->host_bytes += tp_pack(plain, size, plain + room, ends);
        sums->plain_bytes += size;
    }
    free(plain);
}

/* Packs all the pictures in one call. The buffers have no room to spare, so that Oclgrind sees a
 * step past them, and they start out full of ones. */
static outcome pack(const picture *pictures, int count)
{
    size_t needs[TP_CODEC_BUFFERS] = {0}, total = 0;
    int blocks = 0;
    tp_pack_block *list = NULL;
    uint8_t *pixels = NULL;
    for (const picture *p = pictures; p < pictures + count; p++) {
        const tp_packing *packing = &p->packing;
        const tp_layout *layout = &packing->layout;
        tp_rect whole = tp_whole_rect(layout);
        int more = (int)tp_block_count(whole, packing->block_width, packing->block_rows);
        pixels = realloc(pixels, total + tp_image_bytes(layout));
        list = realloc(list, sizeof *list * (size_t)(blocks + more));
        REQUIRE(pixels && list);
        paint(p, pixels + total);
        for (int i = 0; i < more; i++) {
            tp_rect rect = tp_block_rect(whole, packing->block_width, packing->block_rows, i);
            size_t offset = total + (size_t)rect.y * tp_row_bytes(layout) +
                            (size_t)rect.x * tp_pixel_bytes(layout);
            list[blocks++] = (tp_pack_block){.packing = packing, .rect = rect, .offset = offset};
            tp_deflate_packer.add_needs(packing, rect, needs);
        }
        total += tp_image_bytes(layout);
    }
    needs[TP_PACK_PIXELS] = total + 16;
    tp_codec_slot_empty(&slot);
    slot.limit = 0;
    for (int i = 0; i < TP_CODEC_BUFFERS; i++)
        slot.limit += needs[i];
    uint8_t *ones = malloc(slot.limit);
    REQUIRE(ones);
    memset(ones, 0xff, slot.limit);
    CHECK(tp_codec_load(&slot, tp_deflate_packer.program, &error));
    CHECK(tp_codec_reserve(&slot, needs, &error));
    for (int i = 0; i < TP_CODEC_BUFFERS; i++)
        CHECK(!needs[i] || tp_codec_write(&slot, slot.buffers[i], 0, ones, needs[i], &error));
    cl_mem buffer = slot.buffers[TP_PACK_PIXELS];
    CHECK(tp_codec_write(&slot, buffer, 0, pixels, total, &error));
    CHECK(tp_deflate_packer.pack(&slot, buffer, list, blocks, &error));
    outcome sums = {0};
    for (int i = 0; i < blocks; i++)
        check_block(&list[i], pixels + list[i].offset, &sums);
    free(ones);
    free(list);
    free(pixels);
    return sums;
}

#define PACK(...) pack((const picture[]){__VA_ARGS__}, TP_COUNT(((const picture[]){__VA_ARGS__})))

/* Small enough for Oclgrind, which runs this one alone. */
TEST(tiny_blocks_of_each_kind_share_a_call)
{
    outcome got =
        PACK(png(1, 1, 1, TP_DEPTH_U8, 1, NOISE), png(37, 19, 3, TP_DEPTH_U8, 10, PHOTO),
             png(9, 5, 2, TP_DEPTH_U16, 5, NOISE), png(40, 9, 3, TP_DEPTH_U8, 9, FEW_COLOURS),
             tiff(png(700, 4, 1, TP_DEPTH_U8, 4, RUNS), 0, 0, false),
             tiff(png(20, 9, 3, TP_DEPTH_U8, 16, PHOTO), 0, 16, true));
    assert_true(got.packed >= 6 && got.left >= 1);
}

TEST(blocks_of_any_layout_inflate_to_what_the_host_would_deflate)
{
    static const tp_depth depths[] = {TP_DEPTH_U8, TP_DEPTH_U16, TP_DEPTH_F32, TP_DEPTH_U64};
    picture pictures[150];
    for (int i = 0; i < TP_COUNT(pictures); i++) {
        int width = random_from(1, 1 << random_from(0, 10)), height = random_from(1, 40);
        bool is_png = i % 2;
        pictures[i] = png(width, height, random_from(1, 4), depths[random_from(0, is_png ? 1 : 3)],
                          random_from(1, height), (content)(i % CONTENTS));
        if (!is_png)
            pictures[i] = tiff(pictures[i], random_from(0, 1) * random_from(0, 5),
                               48 * random_from(0, 2), random_from(0, 1));
    }
    outcome got = pack(pictures, TP_COUNT(pictures));
    assert_true(got.packed > 256 && got.left > 0);
}

TEST(what_needs_no_matcher_is_as_small_as_on_the_host)
{
    const content contents[] = {PHOTO, NOISE, FLAT, RUNS, SKEWED, PATCHY};
    for (int i = 0; i < TP_COUNT(contents); i++) {
        picture p = png(1100, 170, 3, TP_DEPTH_U8, 158, contents[i]);
        outcome got = PACK(p, tiff(p, 0, 0, false));
        assert_true(got.packed >= 2);
        assert_in_range(got.bytes, 1, got.host_bytes + got.host_bytes / 50);
        assert_in_range(got.bytes, 1, got.plain_bytes + got.plain_bytes / 5000);
    }
}

TEST(pieces_of_the_greatest_size_and_just_over_it_are_whole)
{
    for (int size = 65503; size <= 65505; size++) {
        outcome got = PACK(tiff(png(size, 2, 1, TP_DEPTH_U8, 1, NOISE), 0, 0, false),
                           tiff(png(size, 2, 1, TP_DEPTH_U8, 2, FLAT), 0, 0, false));
        assert_int_equal(got.packed, 3);
    }
}

TEST(what_needs_a_matcher_is_left_to_the_host)
{
    outcome got = PACK(png(600, 100, 3, TP_DEPTH_U8, 50, TEXTURE),
                       png(600, 100, 4, TP_DEPTH_U8, 50, FEW_COLOURS));
    assert_true(got.packed == 0 && got.left == 4);
    got = PACK(tiff(png(1000, 2000, 1, TP_DEPTH_U8, 20, BORDERLINE), 0, 0, false));
    assert_true(got.packed > 10 && got.left > 10);
}

/* An argument is a pattern for the names of the tests to run. */
int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiny_blocks_of_each_kind_share_a_call),
        cmocka_unit_test(blocks_of_any_layout_inflate_to_what_the_host_would_deflate),
        cmocka_unit_test(what_needs_no_matcher_is_as_small_as_on_the_host),
        cmocka_unit_test(pieces_of_the_greatest_size_and_just_over_it_are_whole),
        cmocka_unit_test(what_needs_a_matcher_is_left_to_the_host),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, open_slot, close_slot);
}
