#include "formats/avif/av1_size.h"
#include "formats/avif/avif.h"

#include <avif/avif.h>
#include <stdlib.h>

#define FUNCTIONS(F)                                                                               \
    F(avifDecoderCreate)                                                                           \
    F(avifDecoderDestroy)                                                                          \
    F(avifDecoderSetIOMemory)                                                                      \
    F(avifDecoderParse)                                                                            \
    F(avifDecoderNthImage)                                                                         \
    F(avifDecoderNthImageMaxExtent)                                                                \
    F(avifDecoderNthImageTiming)                                                                   \
    F(avifRGBImageSetDefaults)                                                                     \
    F(avifImageYUVToRGB)                                                                           \
    F(avifResultToString)

typedef struct reader {
    tp_whole_file file;
    struct {
        FUNCTIONS(TP_LIBRARY_POINTER)
    } call;
    avifDecoder *decoder;
    uint32_t coded[2];  /* the width and height before cropping */
    uint32_t corner[2]; /* of the part that is shown */
} reader;

static bool check(const reader *r, avifResult result, tp_error *error)
{
    const char *detail = r->decoder->diag.error;
    if (result == AVIF_RESULT_OK)
        return true;
    if (result == AVIF_RESULT_TRUNCATED_DATA || tp_boxes_are_cut(&r->file))
        return tp_fail(error, "the AVIF is cut short");
    return tp_fail(error, "damaged or unsupported AVIF: %s",
                   *detail ? detail : r->call.avifResultToString(result));
}

/* The image is turned anticlockwise and then mirrored. What EXIF says of that does not count. */
static int orientation_of(const avifImage *image)
{
    static const int orientations[3][4] = {{1, 8, 3, 6}, {4, 5, 2, 7}, {2, 7, 4, 5}};
    uint8_t swaps_sides; /* its name depends on the release */
    memcpy(&swaps_sides, &image->imir, 1);
    return orientations[image->transformFlags & AVIF_TRANSFORM_IMIR ? 1 + (swaps_sides & 1) : 0]
                       [image->transformFlags & AVIF_TRANSFORM_IROT ? image->irot.angle & 3 : 0];
}

/* The clean aperture has a size, and an offset from the image's centre to its own. */
static void crop(const tp_container *container, reader *r, const avifCleanApertureBox *box)
{
    const double sizes[] = {(double)box->widthN / TP_MAX(box->widthD, 1),
                            (double)box->heightN / TP_MAX(box->heightD, 1)};
    const double offsets[] = {(double)(int32_t)box->horizOffN / TP_MAX(box->horizOffD, 1),
                              (double)(int32_t)box->vertOffN / TP_MAX(box->vertOffD, 1)};
    double corner[2];
    for (int axis = 0; axis < 2; axis++) {
        corner[axis] = offsets[axis] + (r->coded[axis] - sizes[axis]) / 2;
        if (sizes[axis] < 1 || corner[axis] < 0 || corner[axis] + sizes[axis] > r->coded[axis]) {
            tp_whole_warn(container, "its crop lies outside the image, and is not applied");
            return;
        }
    }
    r->corner[0] = (uint32_t)corner[0];
    r->corner[1] = (uint32_t)corner[1];
    r->file.layout.width = (int)sizes[0];
    r->file.layout.height = (int)sizes[1];
}

static bool time_frames(tp_container *container, const reader *r, tp_error *error)
{
    for (int i = 0; r->decoder->imageCount > 1 && i < r->decoder->imageCount; i++) {
        avifImageTiming timing;
        if (!check(r, r->call.avifDecoderNthImageTiming(r->decoder, (uint32_t)i, &timing), error) ||
            !tp_whole_time_frame(container, (int64_t)timing.durationInTimescales, 1,
                                 (int64_t)timing.timescale, error))
            return false;
    }
#if AVIF_VERSION_MAJOR
    if (r->decoder->imageCount > 1 && r->decoder->repetitionCount < INT32_MAX)
        container->plays = TP_MAX(r->decoder->repetitionCount + 1, 0);
#endif
    return true;
}

/* libavif stretches the coded pixels to whatever size the boxes state, so a few bytes could ask for
 * minutes of work. A grid's tiles all have the first one's size, and each is named by its codec. */
static bool check_coded_size(const reader *r, tp_error *error)
{
    const double most_stretch = 4;
    const tp_whole_file *file = &r->file;
    avifExtent first;
    if (r->call.avifDecoderNthImageMaxExtent(r->decoder, 0, &first) != AVIF_RESULT_OK ||
        first.offset >= file->size)
        return true;
    double each = (double)tp_av1_frame_pixels(file->data + first.offset, file->size - first.offset);
    double missing = (double)tp_image_pixels(&file->layout);
    for (size_t at = 0; each > 0 && missing > 0 && at + 4 <= file->size; at++)
        missing -= memcmp(file->data + at, "av01", 4) == 0 ? most_stretch * each : 0;
    return each == 0 || missing <= 0 ||
           tp_fail(error, "damaged AVIF: it has far fewer pixels than the %dx%d that it states",
                   file->layout.width, file->layout.height);
}

bool tp_avif_open(tp_container *container, tp_error *error)
{
    reader *r = tp_whole_open(container, sizeof *r, error);
    if (!r || !tp_library_load(TP_AVIF_FILE, TP_AVIF_PACKAGE, FUNCTIONS(TP_LIBRARY_NAME), &r->call,
                               error))
        return false;
    tp_whole_file *file = &r->file;
    avifDecoder *decoder = r->decoder = r->call.avifDecoderCreate();
    if (!decoder)
        return tp_no_memory(error);
    decoder->strictFlags = AVIF_STRICT_DISABLED; /* browsers show the files of early encoders */
    if (!check(r, r->call.avifDecoderSetIOMemory(decoder, file->data, file->size), error) ||
        !check(r, r->call.avifDecoderParse(decoder), error))
        return false;
    const avifImage *image = decoder->image;
    int channels = (image->yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ? 1 : 3) + !!decoder->alphaPresent;
    file->layout = (tp_layout){(int)image->width, (int)image->height, channels,
                               image->depth > 8 ? TP_DEPTH_U16 : TP_DEPTH_U8, 0};
    file->orientation = orientation_of(image);
    /* The planes of a grid's tiles and of the whole, RGBA, and an animation's reference frames. */
    file->working_size = (decoder->imageCount > 1 ? 40 : 12) * (image->depth > 8 ? 2 : 1);
    r->coded[0] = image->width;
    r->coded[1] = image->height;
    if (!tp_whole_check(container, error) || !check_coded_size(r, error))
        return false;
    /* The AV1 stream states a size of its own, which must not escape that check by much. */
    decoder->imageSizeLimit =
        (uint32_t)TP_MIN(4 * tp_image_pixels(&file->layout) + TP_MIB, decoder->imageSizeLimit);
    if (image->transformFlags & AVIF_TRANSFORM_CLAP)
        crop(container, r, &image->clap);
    if (!tp_whole_add_block(file, TP_ITEM_PROFILE, image->icc.data, image->icc.size, error))
        return false;
    tp_whole_set_cicp(file, image->colorPrimaries, image->transferCharacteristics);
    return tp_whole_add_block(file, TP_ITEM_EXIF, image->exif.data, image->exif.size, error) &&
           tp_whole_add_block(file, TP_ITEM_XMP, image->xmp.data, image->xmp.size, error) &&
           time_frames(container, r, error);
}

/* Takes the part that is shown, and of a grey image the blue and the alpha that follows it. */
static void copy_shown(const reader *r, const avifRGBImage *rgb, const tp_region *region)
{
    const tp_layout *layout = &r->file.layout;
    size_t pixel = tp_pixel_bytes(layout), step = rgb->rowBytes / rgb->width;
    for (size_t y = 0; y < (size_t)layout->height; y++) {
        const uint8_t *from =
            rgb->pixels + rgb->rowBytes * (r->corner[1] + y) + step * r->corner[0];
        uint8_t *to = region->pixels + region->stride * y;
        if (step == pixel)
            memcpy(to, from, tp_row_bytes(layout));
        for (size_t x = 0; step != pixel && x < (size_t)layout->width; x++)
            memcpy(to + pixel * x, from + step * (x + 1) - pixel, pixel);
        for (size_t i = 0; layout->depth == TP_DEPTH_U16 && i < tp_row_bytes(layout) / 2; i++)
            tp_set_sample(
                to, i, TP_DEPTH_U16,
                tp_rescale((uint32_t)tp_sample_at(to, i, TP_DEPTH_U16), (int)rgb->depth, 16));
    }
}

bool tp_avif_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    reader *r = decoder->container->state->priv;
    r->decoder->maxThreads = TP_MAX(decoder->threads, 1);
    if (!check(r, r->call.avifDecoderNthImage(r->decoder, (uint32_t)decoder->index), error))
        return false;
    const avifImage *image = r->decoder->image;
    if (image->width != r->coded[0] || image->height != r->coded[1] ||
        (image->depth > 8) != (decoder->layout.depth == TP_DEPTH_U16))
        return tp_fail(error, "damaged AVIF: its pixels are not of the size that it states");
    bool alpha = tp_has_alpha(&decoder->layout);
    uint32_t sample = (uint32_t)tp_sample_bytes(decoder->layout.depth);
    avifRGBImage rgb;
    r->call.avifRGBImageSetDefaults(&rgb, image);
    rgb.depth = sample == 1 ? 8 : image->depth;
    rgb.format = alpha ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.rowBytes = rgb.width * (3 + alpha) * sample;
    rgb.pixels = tp_alloc(rgb.height, rgb.rowBytes, error);
    bool ok = rgb.pixels && check(r, r->call.avifImageYUVToRGB(image, &rgb), error);
    if (ok)
        copy_shown(r, &rgb, region);
    free(rgb.pixels);
    return ok;
}

void tp_avif_close(void *priv)
{
    reader *r = priv;
    if (r->decoder)
        r->call.avifDecoderDestroy(r->decoder);
    tp_whole_close(&r->file);
}
