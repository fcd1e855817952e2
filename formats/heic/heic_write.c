#include "formats/colour/space.h"
#include "formats/heic/heic.h"

#include <libheif/heif.h>

#define FUNCTIONS(F)                                                                               \
    F(heif_init)                                                                                   \
    F(heif_have_encoder_for_format)                                                                \
    F(heif_context_alloc)                                                                          \
    F(heif_context_free)                                                                           \
    F(heif_context_get_encoder_for_format)                                                         \
    F(heif_encoder_release)                                                                        \
    F(heif_encoder_set_lossless)                                                                   \
    F(heif_encoder_set_lossy_quality)                                                              \
    F(heif_encoder_set_parameter_string)                                                           \
    F(heif_image_create)                                                                           \
    F(heif_image_add_plane)                                                                        \
    F(heif_image_get_plane)                                                                        \
    F(heif_image_release)                                                                          \
    F(heif_image_set_raw_color_profile)                                                            \
    F(heif_image_set_nclx_color_profile)                                                           \
    F(heif_encoding_options_alloc)                                                                 \
    F(heif_encoding_options_free)                                                                  \
    F(heif_context_encode_image)                                                                   \
    F(heif_image_handle_release)                                                                   \
    F(heif_context_add_exif_metadata)                                                              \
    F(heif_context_add_XMP_metadata)                                                               \
    F(heif_context_write)

typedef struct writer {
    struct {
        FUNCTIONS(TP_LIBRARY_POINTER)
    } call;
    tp_encoder *encoder;
    struct heif_context *context;
    struct heif_encoder *coder;
    struct heif_encoding_options *options;
    struct heif_image *planes;
    struct heif_image_handle *coded;
    bool written;
    tp_error *error;
} writer;

static bool load(writer *w)
{
    if (!tp_library_load(TP_HEIC_FILE, TP_HEIC_PACKAGE, FUNCTIONS(TP_LIBRARY_NAME), &w->call,
                         w->error))
        return false;
    w->call.heif_init(NULL);
    return w->call.heif_have_encoder_for_format(heif_compression_HEVC) ||
           tp_fail(w->error, "libheif has no HEVC encoder; install libheif-plugin-x265, or write "
                             "AVIF or JPEG");
}

static bool can_write(tp_error *error)
{
    return load(&(writer){.error = error});
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const int longest_side = 16384;
    return tp_whole_open_encoder(encoder, metadata, longest_side, 64, error);
}

static bool check(const writer *w, struct heif_error result)
{
    return result.code == heif_error_Ok ||
           tp_fail(w->error, "libheif cannot encode it: %s", result.message);
}

static bool fill_planes(writer *w)
{
    static const enum heif_channel names[] = {heif_channel_R, heif_channel_G, heif_channel_B,
                                              heif_channel_Alpha};
    const tp_layout *layout = &w->encoder->layout;
    const uint8_t *pixels = ((const tp_whole_image *)w->encoder->state)->pixels;
    int own_bits = layout->depth == TP_DEPTH_U8 ? 8 : 16, bits = tp_whole_choose_bits(w->encoder);
    if (!check(w, w->call.heif_image_create(layout->width, layout->height, heif_colorspace_RGB,
                                            heif_chroma_444, &w->planes)))
        return false;
    for (int c = 0; c < TP_MIN(layout->channels, TP_COUNT(names)); c++) {
        if (!check(w, w->call.heif_image_add_plane(w->planes, names[c], layout->width,
                                                   layout->height, bits)))
            return false;
        int stride;
        uint8_t *row = w->call.heif_image_get_plane(w->planes, names[c], &stride);
        size_t at = (size_t)c;
        for (int y = 0; y < layout->height; y++, row += stride) {
            for (size_t x = 0; x < (size_t)layout->width; x++, at += (size_t)layout->channels) {
                uint32_t value = (uint32_t)tp_sample_at(pixels, at, layout->depth);
                tp_set_sample(row, x, layout->depth, tp_rescale(value, own_bits, bits));
            }
        }
    }
    return true;
}

static bool encode(writer *w)
{
    const tp_whole_image *image = w->encoder->state;
    const tp_item *profile = &image->profile;
    tp_cicp cicp =
        profile->size ? (tp_cicp){TP_CICP_UNSPECIFIED, TP_CICP_UNSPECIFIED} : image->cicp;
    struct heif_color_profile_nclx tags = {
        .version = 1,
        .color_primaries = (enum heif_color_primaries)cicp.primaries,
        .transfer_characteristics = (enum heif_transfer_characteristics)cicp.transfer,
        .matrix_coefficients = image->lossless ? heif_matrix_coefficients_RGB_GBR
                                               : heif_matrix_coefficients_ITU_R_BT_601_6,
        .full_range_flag = 1};
    w->options->output_nclx_profile = &tags;
    w->options->macOS_compatibility_workaround_no_nclx_profile = 0;
    w->options->save_two_colr_boxes_when_ICC_and_nclx_available = image->lossless;
    /* x265 is all but lossless from libheif's 70 on, so the scale is made to match JPEG's. */
    int quality = image->quality * 2 / 3;
    return check(w, w->call.heif_encoder_set_lossy_quality(w->coder, quality)) &&
           (!image->lossless ||
            (check(w, w->call.heif_encoder_set_lossless(w->coder, 1)) &&
             check(w, w->call.heif_encoder_set_parameter_string(w->coder, "chroma", "444")))) &&
           check(w, w->call.heif_image_set_nclx_color_profile(w->planes, &tags)) &&
           (!profile->size || check(w, w->call.heif_image_set_raw_color_profile(
                                           w->planes, "prof", profile->data, profile->size))) &&
           check(w, w->call.heif_context_encode_image(w->context, w->planes, w->coder, w->options,
                                                      &w->coded)) &&
           (!image->exif.size ||
            check(w, w->call.heif_context_add_exif_metadata(w->context, w->coded, image->exif.data,
                                                            (int)image->exif.size))) &&
           (!image->xmp.size ||
            check(w, w->call.heif_context_add_XMP_metadata(w->context, w->coded, image->xmp.data,
                                                           (int)image->xmp.size)));
}

static struct heif_error on_write(struct heif_context *context, const void *data, size_t size,
                                  void *user)
{
    (void)context;
    writer *w = user;
    w->written = w->written && tp_output_write(w->encoder->output, data, size, w->error);
    return (struct heif_error){.message = ""};
}

static bool finish(tp_encoder *encoder, const tp_metadata *trailer, tp_error *error)
{
    (void)trailer;
    writer w = {.encoder = encoder, .written = true, .error = error};
    if (!load(&w))
        return false;
    w.context = w.call.heif_context_alloc();
    w.options = w.call.heif_encoding_options_alloc();
    bool ok =
        ((w.context && w.options) || tp_no_memory(error)) &&
        check(&w, w.call.heif_context_get_encoder_for_format(w.context, heif_compression_HEVC,
                                                             &w.coder)) &&
        fill_planes(&w) && encode(&w) &&
        check(&w, w.call.heif_context_write(w.context, &(struct heif_writer){1, on_write}, &w));
    w.call.heif_image_handle_release(w.coded);
    w.call.heif_image_release(w.planes);
    w.call.heif_encoder_release(w.coder);
    w.call.heif_encoding_options_free(w.options);
    w.call.heif_context_free(w.context);
    return ok && w.written;
}

/* AVIF has HEIF's general brand too. */
static bool recognise(const uint8_t *start, size_t size)
{
    return (tp_has_brand(start, size, "heic") || tp_has_brand(start, size, "heix") ||
            tp_has_brand(start, size, "mif1")) &&
           !tp_has_brand(start, size, "avif") && !tp_has_brand(start, size, "avis");
}

const tp_format tp_heic_format = {
    .name = "heic",
    .extensions = {"heic", "heif", "hif"},
    .depths = 1 << TP_DEPTH_U8 | 1 << TP_DEPTH_U16,
    .channels = 1 << 3 | 1 << 4,
    .holds = TP_HOLDS_BLOCKS,
    .holds_cicp = tp_holds_any_cicp,
    .can_write = can_write,
    .container = &(const tp_container_format){.open = tp_heic_open, .close = tp_heic_close},
    .recognise = recognise,
    .settings = (const tp_setting[]){{"lossless", .kind = TP_SETTING_FLAG}, {0}},
    .open_decoder = tp_whole_open_decoder,
    .decode = tp_heic_decode,
    .open_encoder = open_encoder,
    .append = tp_whole_append,
    .finish = finish,
    .close_encoder = tp_whole_close_encoder,
};
