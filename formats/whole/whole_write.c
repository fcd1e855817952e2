#include "formats/colour/space.h"
#include "formats/common/settings.h"
#include "formats/whole/whole.h"

#include <stdlib.h>

enum {
    DEFAULT_QUALITY = 90
};

const tp_setting tp_whole_settings[] = {
    {"lossless", .kind = TP_SETTING_FLAG}, {"effort", TP_SETTING_NUMBER, .low = 1, .high = 9}, {0}};

bool tp_is_lossless(const tp_encoder *encoder)
{
    return tp_setting_or(encoder, "lossless", encoder->quality == 100);
}

static tp_item block_of(const tp_metadata *metadata, tp_item_kind kind)
{
    const tp_item *item = tp_metadata_find(metadata, kind, NULL);
    return item ? *item : (tp_item){0};
}

bool tp_whole_open_encoder(tp_encoder *encoder, const tp_metadata *metadata, int longest_side,
                           int working_size, tp_error *error)
{
    const tp_layout *layout = &encoder->layout;
    const char *name = encoder->format->name;
    uint64_t bytes = tp_image_bytes(layout) + tp_image_pixels(layout) * (uint64_t)working_size;
    if (TP_MAX(layout->width, layout->height) > longest_side)
        return tp_fail(error, "%s holds at most %d pixels a side; use PNG or TIFF", name,
                       longest_side);
    if (bytes > encoder->whole_limit)
        return tp_fail(error, "%s is encoded whole, which needs %s; the memory limit is %s", name,
                       tp_size_text(bytes).text, tp_size_text(encoder->whole_limit).text);
    encoder->held_bytes = bytes;
    tp_whole_image *image = encoder->state = tp_alloc(1, sizeof *image, error);
    if (!image || !tp_metadata_copy(&image->metadata, metadata, error))
        return false;
    image->profile = block_of(&image->metadata, TP_ITEM_PROFILE);
    image->exif = block_of(&image->metadata, TP_ITEM_EXIF);
    image->xmp = block_of(&image->metadata, TP_ITEM_XMP);
    image->cicp = tp_is_ordinary_video(metadata->cicp) ? TP_CICP_SRGB : metadata->cicp;
    image->quality = encoder->quality ? encoder->quality : DEFAULT_QUALITY;
    image->effort = tp_setting_or(encoder, "effort", 0);
    image->lossless = tp_is_lossless(encoder);
    image->pixels = tp_alloc(tp_image_bytes(layout), 1, error);
    return image->pixels != NULL;
}

bool tp_whole_append(tp_encoder *encoder, void *scratch, const tp_region *region, tp_error *error)
{
    (void)scratch, (void)error;
    tp_whole_image *image = encoder->state;
    size_t row = tp_row_bytes(&encoder->layout);
    memcpy(image->pixels + row * (size_t)region->rect.y, region->pixels,
           row * (size_t)region->rect.height);
    return true;
}

void tp_whole_close_encoder(tp_encoder *encoder)
{
    tp_whole_image *image = encoder->state;
    tp_metadata_free(&image->metadata);
    free(image->pixels);
    free(image);
}

static bool fits_bits(const tp_encoder *encoder, int bits)
{
    const uint16_t *samples = (const uint16_t *)((const tp_whole_image *)encoder->state)->pixels;
    for (size_t i = 0; i < tp_image_bytes(&encoder->layout) / sizeof *samples; i++) {
        if (tp_rescale(tp_rescale(samples[i], 16, bits), bits, 16) != samples[i])
            return false;
    }
    return true;
}

int tp_whole_choose_bits(tp_encoder *encoder)
{
    if (encoder->layout.depth == TP_DEPTH_U8)
        return 8;
    if (!tp_is_lossless(encoder) || fits_bits(encoder, 10))
        return 10;
    if (!fits_bits(encoder, 12))
        tp_list_name(&encoder->dropped, "the lowest 4 bits of each sample");
    return 12;
}

bool tp_holds_any_cicp(tp_cicp cicp)
{
    (void)cicp;
    return true;
}
