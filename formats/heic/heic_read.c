#include "formats/heic/heic.h"

#include <libheif/heif.h>
#include <math.h>
#include <stdlib.h>

#define FUNCTIONS(F)                                                                               \
    F(heif_init)                                                                                   \
    F(heif_decode_image)                                                                           \
    F(heif_context_get_number_of_top_level_images)                                                 \
    F(heif_image_handle_get_metadata_type)                                                         \
    F(heif_image_handle_get_metadata_size)                                                         \
    F(heif_context_alloc)                                                                          \
    F(heif_context_free)                                                                           \
    F(heif_have_decoder_for_format)                                                                \
    F(heif_context_read_from_memory_without_copy)                                                  \
    F(heif_context_get_primary_image_handle)                                                       \
    F(heif_context_set_max_decoding_threads)                                                       \
    F(heif_image_handle_release)                                                                   \
    F(heif_image_handle_get_width)                                                                 \
    F(heif_image_handle_get_height)                                                                \
    F(heif_image_handle_has_alpha_channel)                                                         \
    F(heif_image_handle_is_premultiplied_alpha)                                                    \
    F(heif_image_handle_get_luma_bits_per_pixel)                                                   \
    F(heif_image_handle_get_raw_color_profile_size)                                                \
    F(heif_image_handle_get_raw_color_profile)                                                     \
    F(heif_image_handle_get_nclx_color_profile)                                                    \
    F(heif_nclx_color_profile_free)                                                                \
    F(heif_image_handle_get_list_of_metadata_block_IDs)                                            \
    F(heif_image_handle_get_metadata_content_type)                                                 \
    F(heif_image_handle_get_metadata)                                                              \
    F(heif_image_get_width)                                                                        \
    F(heif_image_get_height)                                                                       \
    F(heif_image_get_bits_per_pixel_range)                                                         \
    F(heif_image_get_plane_readonly)                                                               \
    F(heif_image_release)

typedef struct reader {
    tp_whole_file file;
    struct {
        FUNCTIONS(TP_LIBRARY_POINTER)
    } call;
    struct heif_context *context;
    struct heif_image_handle *primary;
} reader;

static bool check(const reader *r, struct heif_error result, tp_error *error)
{
    if (result.code == heif_error_Ok)
        return true;
    if (tp_boxes_are_cut(&r->file))
        return tp_fail(error, "the HEIC is cut short");
    if (!r->call.heif_have_decoder_for_format(heif_compression_HEVC))
        return tp_fail(error, "libheif has no HEVC decoder; install libheif-plugin-libde265");
    return tp_fail(error, "damaged or unsupported HEIC: %.*s", (int)strcspn(result.message, "\n"),
                   result.message);
}

/* A profile has no `id`. */
static bool keep_block(reader *r, tp_item_kind kind, heif_item_id id, tp_error *error)
{
    bool is_profile = kind == TP_ITEM_PROFILE;
    size_t size = is_profile ? r->call.heif_image_handle_get_raw_color_profile_size(r->primary)
                             : r->call.heif_image_handle_get_metadata_size(r->primary, id);
    if (size == 0)
        return true;
    uint8_t *data = tp_alloc(size, 1, error);
    bool ok = data &&
              check(r,
                    is_profile ? r->call.heif_image_handle_get_raw_color_profile(r->primary, data)
                               : r->call.heif_image_handle_get_metadata(r->primary, id, data),
                    error) &&
              tp_whole_add_block(&r->file, kind, data, size, error);
    free(data);
    return ok;
}

static bool read_metadata(reader *r, tp_error *error)
{
    heif_item_id ids[64];
    int count = r->call.heif_image_handle_get_list_of_metadata_block_IDs(r->primary, NULL, ids,
                                                                         TP_COUNT(ids));
    bool ok = keep_block(r, TP_ITEM_PROFILE, 0, error);
    for (int i = 0; ok && i < count; i++) {
        if (strcmp(r->call.heif_image_handle_get_metadata_type(r->primary, ids[i]), "Exif") == 0)
            ok = keep_block(r, TP_ITEM_EXIF, ids[i], error);
        else if (strcmp(r->call.heif_image_handle_get_metadata_content_type(r->primary, ids[i]),
                        "application/rdf+xml") == 0)
            ok = keep_block(r, TP_ITEM_XMP, ids[i], error);
    }
    struct heif_color_profile_nclx *tags = NULL;
    if (r->call.heif_image_handle_get_nclx_color_profile(r->primary, &tags).code == heif_error_Ok) {
        tp_whole_set_cicp(&r->file, (int)tags->color_primaries,
                          (int)tags->transfer_characteristics);
        r->call.heif_nclx_color_profile_free(tags);
    }
    return ok;
}

bool tp_heic_open(tp_container *container, tp_error *error)
{
    reader *r = tp_whole_open(container, sizeof *r, error);
    if (!r || !tp_library_load(TP_HEIC_FILE, TP_HEIC_PACKAGE, FUNCTIONS(TP_LIBRARY_NAME), &r->call,
                               error))
        return false;
    tp_whole_file *file = &r->file;
    r->call.heif_init(NULL); /* it is never undone, so the plugins stay loaded with the library */
    if (!(r->context = r->call.heif_context_alloc()))
        return tp_no_memory(error);
    if (!check(r,
               r->call.heif_context_read_from_memory_without_copy(r->context, file->data,
                                                                  file->size, NULL),
               error) ||
        !check(r, r->call.heif_context_get_primary_image_handle(r->context, &r->primary), error))
        return false;
    bool deep = r->call.heif_image_handle_get_luma_bits_per_pixel(r->primary) > 8;
    file->layout = (tp_layout){r->call.heif_image_handle_get_width(r->primary),
                               r->call.heif_image_handle_get_height(r->primary),
                               r->call.heif_image_handle_has_alpha_channel(r->primary) ? 4 : 3,
                               deep ? TP_DEPTH_U16 : TP_DEPTH_U8, 0};
    file->orientation = 1; /* libheif turns the image, and what EXIF says of that does not count */
    file->working_size = deep ? 24 : 12;
    if (r->call.heif_context_get_number_of_top_level_images(r->context) > 1) {
        container->unread = "its further images";
        tp_whole_warn(container, "only its primary image is read");
    }
    return tp_whole_check(container, error) && read_metadata(r, error);
}

static void unpremultiply(const tp_layout *layout, uint8_t *row)
{
    double white = tp_full_scale(layout->depth);
    for (size_t at = 0; at < 4 * (size_t)layout->width; at += 4) {
        double alpha = tp_sample_at(row, at + 3, layout->depth);
        for (size_t i = at; alpha > 0 && i < at + 3; i++)
            tp_set_sample(row, i, layout->depth,
                          fmin(round(tp_sample_at(row, i, layout->depth) * white / alpha), white));
    }
}

static bool copy_rows(const reader *r, const struct heif_image *image, const tp_region *region,
                      tp_error *error)
{
    const enum heif_channel all = heif_channel_interleaved;
    const tp_layout *layout = &r->file.layout;
    int stride, bits = r->call.heif_image_get_bits_per_pixel_range(image, all);
    const uint8_t *from = r->call.heif_image_get_plane_readonly(image, all, &stride);
    bool deep = layout->depth == TP_DEPTH_U16;
    if (!from || r->call.heif_image_get_width(image, all) != layout->width ||
        r->call.heif_image_get_height(image, all) != layout->height ||
        (size_t)stride < tp_row_bytes(layout) || (deep && (bits <= 8 || bits > 16)))
        return tp_fail(error, "damaged HEIC: its pixels are not of the size that it states");
    for (int y = 0; y < layout->height; y++, from += stride) {
        uint8_t *row =
            memcpy(region->pixels + region->stride * (size_t)y, from, tp_row_bytes(layout));
        for (size_t i = 0; deep && i < tp_row_bytes(layout) / 2; i++)
            tp_set_sample(row, i, TP_DEPTH_U16,
                          tp_rescale((uint32_t)tp_get(from + 2 * i, 2, false), bits, 16));
        if (tp_has_alpha(layout) && r->call.heif_image_handle_is_premultiplied_alpha(r->primary))
            unpremultiply(layout, row);
    }
    return true;
}

bool tp_heic_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    static const enum heif_chroma forms[2][2] = {
        {heif_chroma_interleaved_RGB, heif_chroma_interleaved_RGBA},
        {heif_chroma_interleaved_RRGGBB_BE, heif_chroma_interleaved_RRGGBBAA_BE}};
    const reader *r = decoder->container->state->priv;
    enum heif_chroma form =
        forms[decoder->layout.depth == TP_DEPTH_U16][tp_has_alpha(&decoder->layout)];
    struct heif_image *image = NULL;
    r->call.heif_context_set_max_decoding_threads(r->context,
                                                  decoder->threads > 1 ? decoder->threads : 0);
    bool ok =
        check(r, r->call.heif_decode_image(r->primary, &image, heif_colorspace_RGB, form, NULL),
              error) &&
        copy_rows(r, image, region, error);
    if (image)
        r->call.heif_image_release(image);
    return ok;
}

void tp_heic_close(void *priv)
{
    reader *r = priv;
    if (r->primary)
        r->call.heif_image_handle_release(r->primary);
    if (r->context)
        r->call.heif_context_free(r->context);
    tp_whole_close(&r->file);
}
