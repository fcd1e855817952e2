/* A first pass reads the headers, the metadata and the frames' times, and a second the pixels. */
#include "formats/colour/space.h"
#include "formats/jxl/jxl.h"
#include "formats/jxl/jxl_library.h"

#include <jxl/decode.h>
#include <jxl/version.h>
#include <lcms2.h>
#include <stdlib.h>

#define FUNCTIONS(F)                                                                               \
    F(JxlDecoderCreate)                                                                            \
    F(JxlDecoderDestroy)                                                                           \
    F(JxlDecoderReset)                                                                             \
    F(JxlDecoderSubscribeEvents)                                                                   \
    F(JxlDecoderSetKeepOrientation)                                                                \
    F(JxlDecoderSetUnpremultiplyAlpha)                                                             \
    F(JxlDecoderSetInput)                                                                          \
    F(JxlDecoderSetParallelRunner)                                                                 \
    F(JxlDecoderProcessInput)                                                                      \
    F(JxlDecoderGetBasicInfo)                                                                      \
    F(JxlDecoderGetColorAsEncodedProfile)                                                          \
    F(JxlDecoderGetICCProfileSize)                                                                 \
    F(JxlDecoderSkipFrames)                                                                        \
    F(JxlDecoderGetColorAsICCProfile)                                                              \
    F(JxlDecoderGetFrameHeader)                                                                    \
    F(JxlDecoderSetImageOutBuffer)                                                                 \
    F(JxlDecoderSetDecompressBoxes)                                                                \
    F(JxlDecoderGetBoxType)                                                                        \
    F(JxlDecoderSetBoxBuffer)                                                                      \
    F(JxlDecoderReleaseBoxBuffer)                                                                  \
    F(JxlDecoderSetPreferredColorProfile)

/* Before release 0.9, the functions for colour take a pixel format that they do not use. */
#if JPEGXL_MAJOR_VERSION == 0 && JPEGXL_MINOR_VERSION < 9
#define ORIGINAL NULL, JXL_COLOR_PROFILE_TARGET_ORIGINAL
#else
#define ORIGINAL JXL_COLOR_PROFILE_TARGET_ORIGINAL
#endif

typedef struct reader {
    tp_whole_file file;
    struct {
        FUNCTIONS(TP_LIBRARY_POINTER)
    } call;
    JxlDecoder *decoder;
    JxlBasicInfo info;
    tp_jxl_threads threads;
    /* Lossy pixels are in a space of the format's own, which libjxl cannot turn into that of a
     * profile. It gives linear sRGB as unclipped floats, and Little CMS does the rest. */
    bool converts;
    bool has_last_frame, has_bad_end;
    int64_t decoded; /* frames */

    tp_text box; /* the contents so far of the EXIF or XMP box that is being read */
    tp_item_kind box_kind;
    bool in_box;
    uint8_t piece[16 * TP_KIB]; /* where libjxl puts more of them */
} reader;

static bool fail(JxlDecoderStatus status, tp_error *error)
{
    return tp_fail(error, status == JXL_DEC_NEED_MORE_INPUT
                              ? "the JPEG XL is cut short"
                              : "damaged or unsupported JPEG XL: libjxl cannot decode it");
}

/* The input is left open, as libjxl then tells a file that is cut short from a damaged one. */
static void start_pass(reader *r, int events)
{
    r->call.JxlDecoderReset(r->decoder);
    r->call.JxlDecoderSubscribeEvents(r->decoder, events);
    r->call.JxlDecoderSetKeepOrientation(r->decoder, JXL_TRUE);
    r->call.JxlDecoderSetUnpremultiplyAlpha(r->decoder, JXL_TRUE);
    r->call.JxlDecoderSetDecompressBoxes(r->decoder, JXL_TRUE);
    r->call.JxlDecoderSetParallelRunner(r->decoder, tp_jxl_run, &r->threads);
    r->call.JxlDecoderSetInput(r->decoder, r->file.data, r->file.size);
}

static bool read_info(tp_container *container, reader *r, tp_error *error)
{
    const JxlBasicInfo *info = &r->info;
    r->call.JxlDecoderGetBasicInfo(r->decoder, &r->info);
    if (!tp_size_check(info->xsize, info->ysize, error))
        return false;
    uint32_t bits = TP_MAX(info->bits_per_sample, info->alpha_bits), alpha = info->alpha_bits > 0;
    r->file.layout =
        (tp_layout){(int)info->xsize, (int)info->ysize, (int)(info->num_color_channels + alpha),
                    info->exponent_bits_per_sample || bits > 16 ? TP_DEPTH_F32
                    : bits > 8                                  ? TP_DEPTH_U16
                                                                : TP_DEPTH_U8,
                    0};
    r->file.orientation = (int)info->orientation; /* what EXIF says of that does not count */
    /* Planes of floats: two sets, or more where frames are kept for later ones. */
    r->file.working_size = (info->have_animation ? 16 : 8) * (3 + (int)info->num_extra_channels);
    container->plays = info->have_animation ? (int)TP_MIN(info->animation.num_loops, INT32_MAX) : 0;
    if (info->num_extra_channels > alpha) {
        container->unread = "its further channels";
        tp_whole_warn(container,
                      "only its colours and alpha are read, and not its further channels");
    }
    return tp_whole_check(container, error);
}

/* Zero if only a profile can say it. */
static tp_cicp cicp_of(const JxlColorEncoding *colour)
{
    int transfer = (int)colour->transfer_function; /* these enums have the numbers of H.273 */
    int primaries = colour->color_space == JXL_COLOR_SPACE_GRAY ? TP_PRIMARIES_BT709
                    : colour->primaries == JXL_PRIMARIES_P3     ? TP_PRIMARIES_P3
                                                                : (int)colour->primaries;
    tp_cicp cicp = {primaries, transfer};
    bool fits = colour->white_point == JXL_WHITE_POINT_D65 && primaries != JXL_PRIMARIES_CUSTOM &&
                (transfer == TP_TRANSFER_SRGB || tp_is_hdr(cicp));
    return fits ? cicp : (tp_cicp){0};
}

static bool read_colour(reader *r, tp_error *error)
{
    const size_t space_at = 16;
    JxlColorEncoding colour;
    bool by_numbers = r->call.JxlDecoderGetColorAsEncodedProfile(r->decoder, ORIGINAL, &colour) ==
                      JXL_DEC_SUCCESS;
    if (by_numbers && cicp_of(&colour).primaries) {
        tp_whole_set_cicp(&r->file, cicp_of(&colour).primaries, cicp_of(&colour).transfer);
        return true;
    }
    size_t size = 0;
    if (r->call.JxlDecoderGetICCProfileSize(r->decoder, ORIGINAL, &size) != JXL_DEC_SUCCESS ||
        !size)
        return true;
    r->converts = !by_numbers && !r->info.uses_original_profile;
    r->file.working_size += r->converts ? 4 * r->file.layout.channels : 0;
    uint8_t *profile = tp_alloc(size, 1, error);
    if (!profile)
        return false;
    r->call.JxlDecoderGetColorAsICCProfile(r->decoder, ORIGINAL, profile, size);
    bool ok = size > space_at && tp_starts_with(profile + space_at, size - space_at, "CMYK")
                  ? tp_fail(error, "JPEG XL in CMYK cannot be read")
                  : tp_whole_add_block(&r->file, TP_ITEM_PROFILE, profile, size, error);
    free(profile);
    return ok;
}

static bool read_frame_header(tp_container *container, reader *r, tp_error *error)
{
    JxlFrameHeader frame = {0};
    r->call.JxlDecoderGetFrameHeader(r->decoder, &frame);
    r->has_last_frame = frame.is_last;
    return !r->info.have_animation ||
           tp_whole_time_frame(container, frame.duration, r->info.animation.tps_denominator,
                               r->info.animation.tps_numerator, error);
}

/* Takes what libjxl has put in `piece`. Unless there is `more`, the box is complete. */
static bool take_piece(reader *r, bool more, tp_error *error)
{
    if (!r->in_box)
        return true;
    size_t unused = r->call.JxlDecoderReleaseBoxBuffer(r->decoder);
    tp_text_append(&r->box, (const char *)r->piece, sizeof r->piece - unused);
    if (r->box.failed)
        return tp_no_memory(error);
    r->in_box = more && r->box.length <= TP_METADATA_LIMIT; /* adding a larger one fails */
    if (r->in_box)
        r->call.JxlDecoderSetBoxBuffer(r->decoder, r->piece, sizeof r->piece);
    return r->in_box || tp_whole_add_block(&r->file, r->box_kind, (const uint8_t *)r->box.data,
                                           r->box.length, error);
}

static void begin_box(reader *r)
{
    JxlBoxType type = {0};
    r->call.JxlDecoderGetBoxType(r->decoder, type, JXL_TRUE);
    r->box_kind = memcmp(type, "Exif", sizeof type) == 0 ? TP_ITEM_EXIF : TP_ITEM_XMP;
    r->in_box = r->box_kind == TP_ITEM_EXIF || memcmp(type, "xml ", sizeof type) == 0;
    r->box.length = 0;
    if (r->in_box)
        r->call.JxlDecoderSetBoxBuffer(r->decoder, r->piece, sizeof r->piece);
}

/* Once the last frame has begun, only decoding it tells whether pixels are lost. */
static bool end_scan(reader *r, JxlDecoderStatus status, tp_error *error)
{
    if (!r->has_last_frame)
        return fail(status, error);
    r->has_bad_end =
        status == JXL_DEC_ERROR || (r->info.have_container && tp_boxes_are_cut(&r->file));
    if (r->has_bad_end && r->in_box)
        r->call.JxlDecoderReleaseBoxBuffer(r->decoder);
    return r->has_bad_end || take_piece(r, false, error);
}

static bool scan(tp_container *container, reader *r, tp_error *error)
{
    start_pass(r, JXL_DEC_BASIC_INFO | JXL_DEC_COLOR_ENCODING | JXL_DEC_FRAME | JXL_DEC_BOX);
    for (bool ok = true; ok;) {
        JxlDecoderStatus status = r->call.JxlDecoderProcessInput(r->decoder);
        if (status == JXL_DEC_BASIC_INFO)
            ok = read_info(container, r, error);
        else if (status == JXL_DEC_COLOR_ENCODING)
            ok = read_colour(r, error);
        else if (status == JXL_DEC_FRAME)
            ok = read_frame_header(container, r, error);
        else if (status == JXL_DEC_BOX_NEED_MORE_OUTPUT && r->in_box)
            ok = take_piece(r, true, error);
        else if (status != JXL_DEC_BOX)
            return end_scan(r, status, error);
        else if ((ok = take_piece(r, false, error)))
            begin_box(r);
    }
    return false;
}

bool tp_jxl_open(tp_container *container, tp_error *error)
{
    reader *r = tp_whole_open(container, sizeof *r, error);
    if (!r || !tp_jxl_load(FUNCTIONS(TP_LIBRARY_NAME), &r->call, error))
        return false;
    if (!(r->decoder = r->call.JxlDecoderCreate(NULL)))
        return tp_no_memory(error);
    r->threads.count = 1;
    if (!scan(container, r, error))
        return false;
    tp_text_free(&r->box);
    start_pass(r, JXL_DEC_COLOR_ENCODING | JXL_DEC_FULL_IMAGE);
    return true;
}

static bool decode_frame(reader *r, int64_t index, const tp_layout *layout, uint8_t *pixels,
                         tp_error *error)
{
    const JxlColorEncoding linear = {.color_space = tp_is_grey(layout) ? JXL_COLOR_SPACE_GRAY
                                                                       : JXL_COLOR_SPACE_RGB,
                                     .white_point = JXL_WHITE_POINT_D65,
                                     .primaries = JXL_PRIMARIES_SRGB,
                                     .transfer_function = JXL_TRANSFER_FUNCTION_LINEAR};
    JxlPixelFormat format = tp_jxl_pixel_format(layout);
    r->call.JxlDecoderSkipFrames(r->decoder, (size_t)(index - r->decoded));
    r->decoded = index + 1;
    JxlDecoderStatus status = JXL_DEC_SUCCESS;
    while (status == JXL_DEC_SUCCESS) {
        status = r->call.JxlDecoderProcessInput(r->decoder);
        if (status == JXL_DEC_COLOR_ENCODING)
            status = r->converts ? r->call.JxlDecoderSetPreferredColorProfile(r->decoder, &linear)
                                 : JXL_DEC_SUCCESS;
        else if (status == JXL_DEC_NEED_IMAGE_OUT_BUFFER)
            status = r->call.JxlDecoderSetImageOutBuffer(r->decoder, &format, pixels,
                                                         tp_image_bytes(layout));
        else
            break;
    }
    return status == JXL_DEC_FULL_IMAGE || fail(status, error);
}

/* Little CMS clips its input unless its output is floats too, so those are rounded here. */
static bool convert(const reader *r, float *samples, const tp_region *region, tp_error *error)
{
    const tp_layout *layout = &r->file.layout;
    const tp_item *profile = tp_metadata_find(&r->file.metadata, TP_ITEM_PROFILE, NULL);
    const tp_colour_space linear = {.cicp = {TP_PRIMARIES_BT709, TP_TRANSFER_LINEAR}};
    cmsUInt32Number form =
        (tp_is_grey(layout) ? TYPE_GRAY_FLT : TYPE_RGB_FLT) | EXTRA_SH(tp_has_alpha(layout));
    cmsHPROFILE from = tp_space_open(&linear, tp_is_grey(layout));
    cmsHPROFILE to = cmsOpenProfileFromMem(profile->data, (cmsUInt32Number)profile->size);
    cmsHTRANSFORM transform =
        from && to ? cmsCreateTransform(from, form, to, form, INTENT_RELATIVE_COLORIMETRIC, 0)
                   : NULL;
    if (from)
        cmsCloseProfile(from);
    if (to)
        cmsCloseProfile(to);
    if (!transform)
        return tp_fail(error, "its pixels need its colour profile, which is damaged");
    size_t count = (size_t)layout->width * (size_t)layout->channels;
    double white = tp_full_scale(layout->depth);
    for (size_t y = 0; y < (size_t)layout->height; y++, samples += count) {
        cmsDoTransform(transform, samples, samples, (cmsUInt32Number)layout->width);
        for (size_t i = 0; i < count; i++) {
            double value = samples[i];
            if (layout->depth != TP_DEPTH_F32)
                value = value > 0 ? TP_MIN(value, 1) * white + 0.5 : 0;
            tp_set_sample(region->pixels + region->stride * y, i, layout->depth, value);
        }
    }
    cmsDeleteTransform(transform);
    return true;
}

static bool decode_converted(reader *r, int64_t index, const tp_region *region, tp_error *error)
{
    tp_layout floats = r->file.layout;
    floats.depth = TP_DEPTH_F32;
    void *linear = tp_alloc(tp_image_bytes(&floats), 1, error);
    bool ok = linear && decode_frame(r, index, &floats, linear, error) &&
              convert(r, linear, region, error);
    free(linear);
    return ok;
}

bool tp_jxl_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    reader *r = decoder->container->state->priv;
    r->threads = (tp_jxl_threads){decoder->pool, decoder->threads};
    bool ok = r->converts
                  ? decode_converted(r, decoder->index, region, error)
                  : decode_frame(r, decoder->index, &decoder->layout, region->pixels, error);
    if (ok && r->has_bad_end && r->decoded == decoder->container->frames)
        tp_whole_warn(decoder->container,
                      "its end is cut short or damaged, so metadata may be missing");
    return ok;
}

void tp_jxl_close(void *priv)
{
    reader *r = priv;
    if (r->decoder)
        r->call.JxlDecoderDestroy(r->decoder);
    tp_text_free(&r->box);
    tp_whole_close(&r->file);
}
