#include "formats/colour/space.h"
#include "formats/common/settings.h"
#include "formats/jxl/jxl.h"
#include "formats/jxl/jxl_library.h"

#include <jxl/encode.h>
#include <math.h>
#include <stdlib.h>

#define FUNCTIONS(F)                                                                               \
    F(JxlEncoderCreate)                                                                            \
    F(JxlEncoderDestroy)                                                                           \
    F(JxlEncoderSetParallelRunner)                                                                 \
    F(JxlEncoderGetError)                                                                          \
    F(JxlEncoderInitBasicInfo)                                                                     \
    F(JxlEncoderSetBasicInfo)                                                                      \
    F(JxlEncoderSetICCProfile)                                                                     \
    F(JxlEncoderSetColorEncoding)                                                                  \
    F(JxlEncoderUseBoxes)                                                                          \
    F(JxlEncoderAddBox)                                                                            \
    F(JxlEncoderFrameSettingsCreate)                                                               \
    F(JxlEncoderFrameSettingsSetOption)                                                            \
    F(JxlEncoderSetFrameLossless)                                                                  \
    F(JxlEncoderSetFrameDistance)                                                                  \
    F(JxlEncoderAddImageFrame)                                                                     \
    F(JxlEncoderCloseInput)                                                                        \
    F(JxlEncoderProcessOutput)

/* Its functions return 0 for success. */
typedef struct library {
    FUNCTIONS(TP_LIBRARY_POINTER)
} library;

static bool holds_cicp(tp_cicp cicp)
{
    return (cicp.primaries == TP_PRIMARIES_BT709 || cicp.primaries == TP_PRIMARIES_BT2020 ||
            cicp.primaries == TP_PRIMARIES_P3) &&
           (cicp.transfer == TP_TRANSFER_SRGB || cicp.transfer == TP_TRANSFER_LINEAR ||
            tp_is_hdr(cicp));
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const int longest_side = 1 << 18; /* of the format's level 5, which every decoder reads */
    int working_size = tp_setting_or(encoder, "effort", 0) >= 8 ? 300 : 72;
    return tp_whole_open_encoder(encoder, metadata, longest_side, working_size, error);
}

static bool describe(const library *call, JxlEncoder *coder, const tp_encoder *encoder)
{
    const tp_whole_image *image = encoder->state;
    const tp_layout *layout = &encoder->layout;
    JxlBasicInfo info;
    call->JxlEncoderInitBasicInfo(&info);
    info.xsize = (uint32_t)layout->width;
    info.ysize = (uint32_t)layout->height;
    info.bits_per_sample = 8 * (uint32_t)tp_sample_bytes(layout->depth);
    info.exponent_bits_per_sample = layout->depth == TP_DEPTH_F32 ? 8 : 0;
    info.num_color_channels = tp_is_grey(layout) ? 1 : 3;
    info.num_extra_channels = tp_has_alpha(layout);
    info.alpha_bits = info.num_extra_channels * info.bits_per_sample;
    info.alpha_exponent_bits = info.num_extra_channels * info.exponent_bits_per_sample;
    info.uses_original_profile = image->lossless;
    if (call->JxlEncoderSetBasicInfo(coder, &info))
        return false;
    if (image->profile.size)
        return !call->JxlEncoderSetICCProfile(coder, image->profile.data, image->profile.size);
    tp_cicp cicp = holds_cicp(image->cicp) ? image->cicp : TP_CICP_SRGB;
    const JxlColorEncoding colour = {
        .color_space = tp_is_grey(layout) ? JXL_COLOR_SPACE_GRAY : JXL_COLOR_SPACE_RGB,
        .white_point = JXL_WHITE_POINT_D65,
        .primaries =
            cicp.primaries == TP_PRIMARIES_P3 ? JXL_PRIMARIES_P3 : (JxlPrimaries)cicp.primaries,
        .transfer_function = (JxlTransferFunction)cicp.transfer,
        .rendering_intent = JXL_RENDERING_INTENT_RELATIVE};
    return !call->JxlEncoderSetColorEncoding(coder, &colour);
}

static bool add_boxes(const library *call, JxlEncoder *coder, const tp_whole_image *image)
{
    const size_t offset_bytes = 4; /* before EXIF, that say how much precedes its TIFF header */
    const tp_item *exif = &image->exif, *xmp = &image->xmp;
    if (!exif->size && !xmp->size)
        return true;
    uint8_t *box = tp_alloc(offset_bytes + exif->size, 1, NULL);
    if (box && exif->size)
        memcpy(box + offset_bytes, exif->data, exif->size);
    bool ok =
        box && !call->JxlEncoderUseBoxes(coder) &&
        !(exif->size &&
          call->JxlEncoderAddBox(coder, "Exif", box, offset_bytes + exif->size, JXL_FALSE)) &&
        !(xmp->size && call->JxlEncoderAddBox(coder, "xml ", xmp->data, xmp->size, JXL_FALSE));
    free(box);
    return ok;
}

static bool has_negative_floats(const tp_encoder *encoder)
{
    const tp_layout *layout = &encoder->layout;
    const float *samples = (const float *)((const tp_whole_image *)encoder->state)->pixels;
    for (size_t i = 0; layout->depth == TP_DEPTH_F32 && i < tp_image_bytes(layout) / 4; i++) {
        if (signbit(samples[i]))
            return true;
    }
    return false;
}

/* Lossless floats are predicted as integers. Between two signs the difference can overflow, which
 * newer releases refuse, so nothing is predicted then. The lowest efforts ignore that choice. */
static bool set_effort(const library *call, JxlEncoderFrameSettings *frame,
                       const tp_encoder *encoder)
{
    const int usual = 4, no_predictor = 0;
    const tp_whole_image *image = encoder->state;
    int effort = image->effort ? image->effort : usual;
    if (image->lossless && has_negative_floats(encoder)) {
        effort = TP_MAX(effort, usual);
        if (call->JxlEncoderFrameSettingsSetOption(frame, JXL_ENC_FRAME_SETTING_MODULAR_PREDICTOR,
                                                   no_predictor))
            return false;
    }
    return !call->JxlEncoderFrameSettingsSetOption(frame, JXL_ENC_FRAME_SETTING_EFFORT, effort);
}

static bool add_frame(const library *call, JxlEncoder *coder, const tp_encoder *encoder)
{
    const tp_whole_image *image = encoder->state;
    float distance = 0.1F + 0.09F * (float)(100 - image->quality); /* 1 is just not visible */
    JxlPixelFormat format = tp_jxl_pixel_format(&encoder->layout);
    JxlEncoderFrameSettings *frame = call->JxlEncoderFrameSettingsCreate(coder, NULL);
    return frame && !call->JxlEncoderSetFrameDistance(frame, image->lossless ? 0 : distance) &&
           !call->JxlEncoderSetFrameLossless(frame, image->lossless) &&
           set_effort(call, frame, encoder) &&
           !call->JxlEncoderAddImageFrame(frame, &format, image->pixels,
                                          tp_image_bytes(&encoder->layout));
}

static bool finish(tp_encoder *encoder, const tp_metadata *trailer, tp_error *error)
{
    (void)trailer;
    library call;
    if (!tp_jxl_load(FUNCTIONS(TP_LIBRARY_NAME), &call, error))
        return false;
    JxlEncoder *coder = call.JxlEncoderCreate(NULL);
    if (!coder)
        return tp_no_memory(error);
    tp_jxl_threads threads = {encoder->pool, encoder->threads};
    bool ready = !call.JxlEncoderSetParallelRunner(coder, tp_jxl_run, &threads) &&
                 describe(&call, coder, encoder) && add_boxes(&call, coder, encoder->state) &&
                 add_frame(&call, coder, encoder);
    call.JxlEncoderCloseInput(coder);
    JxlEncoderStatus status = ready ? JXL_ENC_NEED_MORE_OUTPUT : JXL_ENC_ERROR;
    bool ok = true;
    while (ok && status == JXL_ENC_NEED_MORE_OUTPUT) {
        uint8_t piece[64 * TP_KIB], *end = piece;
        status = call.JxlEncoderProcessOutput(coder, &end, &(size_t){sizeof piece});
        ok = tp_output_write(encoder->output, piece, (size_t)(end - piece), error);
    }
    if (ok && status != JXL_ENC_SUCCESS)
        ok = tp_fail(error, "libjxl cannot encode it%s",
                     call.JxlEncoderGetError(coder) == JXL_ENC_ERR_BAD_INPUT
                         ? "; its colour profile may be damaged"
                         : "");
    call.JxlEncoderDestroy(coder);
    return ok;
}

static bool recognise(const uint8_t *start, size_t size)
{
    static const char boxed[] = "\0\0\0\x0cJXL \r\n\x87\n";
    return tp_starts_with(start, size, "\xff\x0a") ||
           (size >= sizeof boxed - 1 && memcmp(start, boxed, sizeof boxed - 1) == 0);
}

const tp_format tp_jxl_format = {
    .name = "jxl",
    .extensions = {"jxl"},
    .depths = 1 << TP_DEPTH_U8 | 1 << TP_DEPTH_U16 | 1 << TP_DEPTH_F32,
    .channels = TP_ANY_CHANNELS,
    .holds = TP_HOLDS_BLOCKS,
    .holds_cicp = holds_cicp,
    .passes_over_videos = true,
    .container = &(const tp_container_format){.open = tp_jxl_open, .close = tp_jxl_close},
    .recognise = recognise,
    .settings = tp_whole_settings,
    .open_decoder = tp_whole_open_decoder,
    .decode = tp_jxl_decode,
    .open_encoder = open_encoder,
    .append = tp_whole_append,
    .finish = finish,
    .close_encoder = tp_whole_close_encoder,
};
