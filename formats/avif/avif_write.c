#include "formats/avif/avif.h"
#include "formats/colour/space.h"

#include <avif/avif.h>

#define FUNCTIONS(F)                                                                               \
    F(avifImageCreate)                                                                             \
    F(avifImageDestroy)                                                                            \
    F(avifImageAllocatePlanes)                                                                     \
    F(avifRGBImageSetDefaults)                                                                     \
    F(avifImageRGBToYUV)                                                                           \
    F(avifEncoderCreate)                                                                           \
    F(avifEncoderDestroy)                                                                          \
    F(avifEncoderWrite)                                                                            \
    F(avifRWDataFree)                                                                              \
    F(avifResultToString)

typedef struct library {
    FUNCTIONS(TP_LIBRARY_POINTER)
} library;

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const int longest_side = 16384; /* so that libavif's default limits let it be read */
    return tp_whole_open_encoder(encoder, metadata, longest_side, 64, error);
}

static avifResult fill_grey(const library *call, const tp_encoder *encoder, avifImage *planes)
{
    const tp_layout *layout = &encoder->layout;
    const uint8_t *pixels = ((const tp_whole_image *)encoder->state)->pixels;
    avifResult result = call->avifImageAllocatePlanes(
        planes, tp_has_alpha(layout) ? AVIF_PLANES_ALL : AVIF_PLANES_YUV);
    int bits = layout->depth == TP_DEPTH_U8 ? 8 : 16;
    for (size_t y = 0, at = 0; result == AVIF_RESULT_OK && y < planes->height; y++) {
        for (size_t x = 0; x < planes->width; x++) {
            for (int c = 0; c < layout->channels; c++) {
                uint8_t *row = c ? planes->alphaPlane + y * planes->alphaRowBytes
                                 : planes->yuvPlanes[0] + y * planes->yuvRowBytes[0];
                uint32_t value = (uint32_t)tp_sample_at(pixels, at++, layout->depth);
                tp_set_sample(row, x, layout->depth, tp_rescale(value, bits, (int)planes->depth));
            }
        }
    }
    return result;
}

static avifResult fill_colour(const library *call, const tp_encoder *encoder, avifImage *planes)
{
    avifRGBImage rgb;
    call->avifRGBImageSetDefaults(&rgb, planes);
    rgb.depth = 8 * (uint32_t)tp_sample_bytes(encoder->layout.depth);
    rgb.format = tp_has_alpha(&encoder->layout) ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.pixels = ((const tp_whole_image *)encoder->state)->pixels;
    rgb.rowBytes = (uint32_t)tp_row_bytes(&encoder->layout);
    return call->avifImageRGBToYUV(planes, &rgb);
}

/* The blocks are lent, so they must be taken back before `planes` is destroyed. */
static void describe(const tp_whole_image *image, avifImage *planes)
{
    bool is_rgb = image->lossless && planes->yuvFormat == AVIF_PIXEL_FORMAT_YUV444;
    planes->colorPrimaries = image->profile.size ? TP_CICP_UNSPECIFIED : image->cicp.primaries;
    planes->transferCharacteristics =
        image->profile.size ? TP_CICP_UNSPECIFIED : image->cicp.transfer;
    planes->matrixCoefficients = is_rgb ? AVIF_MATRIX_COEFFICIENTS_IDENTITY
                                 : planes->colorPrimaries == TP_PRIMARIES_BT2020
                                     ? AVIF_MATRIX_COEFFICIENTS_BT2020_NCL
                                     : AVIF_MATRIX_COEFFICIENTS_BT601;
    planes->yuvRange = AVIF_RANGE_FULL;
    planes->icc = (avifRWData){image->profile.data, image->profile.size};
    planes->exif = (avifRWData){image->exif.data, image->exif.size};
    planes->xmp = (avifRWData){image->xmp.data, image->xmp.size};
}

static void configure(const tp_encoder *encoder, avifEncoder *coder)
{
    const tp_whole_image *image = encoder->state;
    int quantizer = TP_MAX(((100 - image->quality) * AVIF_QUANTIZER_WORST_QUALITY + 50) / 100, 1);
    coder->minQuantizer = coder->maxQuantizer = image->lossless ? 0 : quantizer;
    coder->minQuantizerAlpha = coder->maxQuantizerAlpha = AVIF_QUANTIZER_LOSSLESS;
    coder->speed = AVIF_SPEED_FASTEST - (image->effort ? image->effort : 3);
    /* libaom codes differently on one thread than on several, which would change the pixels. */
    coder->maxThreads = TP_CLAMP(encoder->threads, 2, 64);
}

static bool finish(tp_encoder *encoder, const tp_metadata *trailer, tp_error *error)
{
    (void)trailer;
    const tp_whole_image *image = encoder->state;
    const tp_layout *layout = &encoder->layout;
    library call;
    if (!tp_library_load(TP_AVIF_FILE, TP_AVIF_PACKAGE, FUNCTIONS(TP_LIBRARY_NAME), &call, error))
        return false;
    avifImage *planes = call.avifImageCreate((uint32_t)layout->width, (uint32_t)layout->height,
                                             (uint32_t)tp_whole_choose_bits(encoder),
                                             tp_is_grey(layout) ? AVIF_PIXEL_FORMAT_YUV400
                                             : image->lossless  ? AVIF_PIXEL_FORMAT_YUV444
                                                                : AVIF_PIXEL_FORMAT_YUV420);
    if (!planes)
        return tp_no_memory(error);
    describe(image, planes);
    avifEncoder *coder = call.avifEncoderCreate();
    avifRWData file = AVIF_DATA_EMPTY;
    avifResult result = coder
                            ? (tp_is_grey(layout) ? fill_grey : fill_colour)(&call, encoder, planes)
                            : AVIF_RESULT_OUT_OF_MEMORY;
    if (result == AVIF_RESULT_OK) {
        configure(encoder, coder);
        result = call.avifEncoderWrite(coder, planes, &file);
    }
    bool ok = result == AVIF_RESULT_OK
                  ? tp_output_write(encoder->output, file.data, file.size, error)
                  : tp_fail(error, "libavif cannot encode it: %s", call.avifResultToString(result));
    call.avifRWDataFree(&file);
    if (coder)
        call.avifEncoderDestroy(coder);
    planes->icc = planes->exif = planes->xmp = (avifRWData)AVIF_DATA_EMPTY;
    call.avifImageDestroy(planes);
    return ok;
}

static bool recognise(const uint8_t *start, size_t size)
{
    return tp_has_brand(start, size, "avif") || tp_has_brand(start, size, "avis");
}

const tp_format tp_avif_format = {
    .name = "avif",
    .extensions = {"avif"},
    .depths = 1 << TP_DEPTH_U8 | 1 << TP_DEPTH_U16,
    .channels = TP_ANY_CHANNELS,
    .holds = TP_HOLDS_BLOCKS,
    .holds_cicp = tp_holds_any_cicp,
    .passes_over_videos = true,
    .container = &(const tp_container_format){.open = tp_avif_open, .close = tp_avif_close},
    .recognise = recognise,
    .settings = tp_whole_settings,
    .open_decoder = tp_whole_open_decoder,
    .decode = tp_avif_decode,
    .open_encoder = open_encoder,
    .append = tp_whole_append,
    .finish = finish,
    .close_encoder = tp_whole_close_encoder,
};
