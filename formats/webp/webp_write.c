/* libwebp codes each frame as a file of its own, and its chunks are wrapped here. A frame is
 * written when the next one comes, as only then is it known to be part of an animation, and for how
 * long. */
#include "formats/webp/webp.h"

#include <math.h>
#include <stdlib.h>
#include <webp/encode.h>
#include <webp/mux_types.h>

#define FUNCTIONS(F)                                                                               \
    F(WebPConfigInitInternal)                                                                      \
    F(WebPConfigLosslessPreset)                                                                    \
    F(WebPPictureInitInternal)                                                                     \
    F(WebPPictureImportRGB)                                                                        \
    F(WebPPictureImportRGBA)                                                                       \
    F(WebPPictureFree)                                                                             \
    F(WebPEncode)

typedef struct library {
    FUNCTIONS(TP_LIBRARY_POINTER)
} library;

enum {
    RIFF_BYTES = 12,
    CHUNK_HEAD = 8,
    VP8X_BYTES = 10,
    ANMF_BYTES = 16,
    MOST_MILLISECONDS = (1 << 24) - 1
};

typedef struct writer {
    tp_layout layout;
    unsigned flags;      /* of the VP8X chunk */
    tp_text front, back; /* the chunks of metadata that go before the frames, and after them */
    tp_text frame;       /* the last one, as libwebp wrote it */
    double seconds;      /* that the frames in the file last */
} writer;

static void add_number(tp_text *text, int bytes, uint64_t value)
{
    uint8_t data[8];
    tp_put(data, bytes, true, value);
    tp_text_append(text, (const char *)data, (size_t)bytes);
}

static void add_head(tp_text *text, const char *type, uint64_t size)
{
    tp_text_add(text, type);
    add_number(text, 4, size);
}

static void add_block(writer *w, tp_text *text, const char *type, unsigned flag,
                      const tp_item *item)
{
    if (!item->size)
        return;
    w->flags |= flag;
    add_head(text, type, item->size);
    tp_text_append(text, (const char *)item->data, item->size + item->size % 2);
}

/* Where the frame's own chunks start. libwebp puts a VP8X chunk before lossy pixels with alpha. */
static size_t frame_start(const writer *w)
{
    bool extended = memcmp(w->frame.data + RIFF_BYTES, "VP8X", 4) == 0;
    return RIFF_BYTES + (extended ? CHUNK_HEAD + VP8X_BYTES : 0);
}

static bool write_frame_chunks(tp_output *output, const writer *w, tp_error *error)
{
    return tp_output_write(output, w->frame.data + frame_start(w), w->frame.length - frame_start(w),
                           error);
}

/* All that precedes the frames, in a file of `size` bytes. */
static tp_text make_header(const tp_container_writer *container, uint64_t size)
{
    const writer *w = container->state->priv;
    tp_text text = {0};
    add_head(&text, "RIFF", size - CHUNK_HEAD);
    add_head(&text, "WEBPVP8X", VP8X_BYTES);
    add_number(&text, 4, w->flags);
    add_number(&text, 3, (uint64_t)w->layout.width - 1);
    add_number(&text, 3, (uint64_t)w->layout.height - 1);
    tp_text_append(&text, tp_text_string(&w->front), w->front.length);
    if (w->flags & ANIMATION_FLAG) {
        add_head(&text, "ANIM", 6);
        add_number(&text, 4, 0); /* a transparent background */
        add_number(&text, 2, container->source ? TP_MIN(container->source->plays, UINT16_MAX) : 0);
    }
    return text;
}

static bool write_animation_frame(const tp_container_writer *container, tp_error *error)
{
    const int replaces_canvas = 2;
    writer *w = container->state->priv;
    tp_output *output = container->state->output;
    if (!(w->flags & ANIMATION_FLAG)) {
        w->flags |= ANIMATION_FLAG;
        if (!tp_output_make_seekable(output, error))
            return false;
        tp_text header = make_header(container, CHUNK_HEAD);
        if (!tp_output_write_text(output, &header, error))
            return false;
    }
    /* The times are rounded and not the delays, so that a long animation does not drift. */
    double start = round(1000 * w->seconds);
    w->seconds += tp_container_duration(container, (int64_t)container->state->frames - 1);
    tp_text head = {0};
    add_head(&head, "ANMF", ANMF_BYTES + w->frame.length - frame_start(w));
    add_number(&head, 6, 0); /* its left and top */
    add_number(&head, 3, (uint64_t)w->layout.width - 1);
    add_number(&head, 3, (uint64_t)w->layout.height - 1);
    add_number(&head, 3,
               (uint64_t)TP_CLAMP(round(1000 * w->seconds) - start, 1, MOST_MILLISECONDS));
    add_number(&head, 1, replaces_canvas);
    return tp_output_write_text(output, &head, error) && write_frame_chunks(output, w, error) &&
           (output->written + w->back.length < UINT32_MAX ||
            tp_fail(error, "webp holds at most 4 GiB; write a video"));
}

static bool differs(const tp_text *own, const tp_text *first)
{
    return own->length &&
           (own->length != first->length || memcmp(own->data, first->data, own->length) != 0);
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const tp_container_writer *container = encoder->container;
    writer *w = container->state->priv;
    const tp_layout *first = &w->layout, *now = &encoder->layout;
    int working_size = tp_is_lossless(encoder) ? 32 : 12;
    if (!tp_whole_open_encoder(encoder, metadata, WEBP_MAX_DIMENSION, working_size, error))
        return false;
    const tp_whole_image *image = encoder->state;
    writer own = {.layout = *now};
    add_block(&own, &own.front, "ICCP", ICCP_FLAG, &image->profile);
    add_block(&own, &own.back, "EXIF", EXIF_FLAG, &image->exif);
    add_block(&own, &own.back, "XMP ", XMP_FLAG, &image->xmp);
    bool ok = !(own.front.failed || own.back.failed) || tp_no_memory(error);
    if (container->state->frames == 0) {
        *w = own;
        return ok;
    }
    if (differs(&own.front, &w->front))
        tp_list_name(&encoder->dropped, "the colour profile of later frames");
    if (differs(&own.back, &w->back))
        tp_list_name(&encoder->dropped, "EXIF and XMP of later frames");
    tp_text_free(&own.front);
    tp_text_free(&own.back);
    return ok && tp_container_check_size(container, first, now, error) &&
           write_animation_frame(container, error);
}

static int collect(const uint8_t *data, size_t size, const WebPPicture *picture)
{
    tp_text *frame = picture->custom_ptr;
    if (size)
        tp_text_append(frame, (const char *)data, size);
    return !frame->failed;
}

static bool finish(tp_encoder *encoder, const tp_metadata *trailer, tp_error *error)
{
    (void)trailer;
    const tp_whole_image *image = encoder->state;
    writer *w = encoder->container->state->priv;
    library call;
    WebPConfig config;
    WebPPicture picture;
    if (!tp_library_load("libwebp.so.7", "libwebp7", FUNCTIONS(TP_LIBRARY_NAME), &call, error))
        return false;
    if (!call.WebPConfigInitInternal(&config, WEBP_PRESET_DEFAULT, (float)image->quality,
                                     WEBP_ENCODER_ABI_VERSION) ||
        !call.WebPPictureInitInternal(&picture, WEBP_ENCODER_ABI_VERSION))
        return tp_fail(error, "libwebp is not of the version that this build needs");
    if (image->lossless)
        call.WebPConfigLosslessPreset(&config, image->effort ? image->effort : 6);
    else if (image->effort)
        config.method = (3 * image->effort - 1) / 4;   /* from 0 to 6 */
    picture.use_argb = config.exact = image->lossless; /* colours under alpha 0 are kept too */
    picture.width = encoder->layout.width;
    picture.height = encoder->layout.height;
    picture.writer = collect;
    picture.custom_ptr = &w->frame;
    w->frame.length = 0;
    bool alpha = tp_has_alpha(&encoder->layout);
    bool ok = (alpha ? call.WebPPictureImportRGBA : call.WebPPictureImportRGB)(
                  &picture, image->pixels, (int)tp_row_bytes(&encoder->layout)) &&
              call.WebPEncode(&config, &picture);
    call.WebPPictureFree(&picture);
    w->flags |= alpha ? ALPHA_FLAG : 0;
    if (picture.error_code == VP8_ENC_ERROR_PARTITION0_OVERFLOW ||
        picture.error_code == VP8_ENC_ERROR_PARTITION_OVERFLOW)
        return tp_fail(error, "the image has too much detail for lossy webp; lower the quality");
    return ok || tp_no_memory(error);
}

static bool end(tp_container_writer *container, tp_error *error)
{
    writer *w = container->state->priv;
    tp_output *output = container->state->output;
    bool animated = container->state->frames > 1;
    if (!animated && !(w->flags & ~ALPHA_FLAG))
        return tp_output_write(output, w->frame.data, w->frame.length, error);
    if (animated && !write_animation_frame(container, error))
        return false;
    uint64_t before_back = animated ? output->written
                                    : RIFF_BYTES + CHUNK_HEAD + VP8X_BYTES + w->front.length +
                                          w->frame.length - frame_start(w);
    tp_text header = make_header(container, before_back + w->back.length);
    bool ok = header.failed ? tp_no_memory(error)
              : animated    ? tp_output_write_at(output, 0, header.data, header.length, error)
                            : tp_output_write(output, header.data, header.length, error) &&
                               write_frame_chunks(output, w, error);
    tp_text_free(&header);
    return ok && tp_output_write(output, tp_text_string(&w->back), w->back.length, error);
}

static void close_writer(void *priv)
{
    writer *w = priv;
    tp_text_free(&w->front);
    tp_text_free(&w->back);
    tp_text_free(&w->frame);
    free(w);
}

static bool recognise(const uint8_t *start, size_t size)
{
    return size >= RIFF_BYTES && memcmp(start, "RIFF", 4) == 0 && memcmp(start + 8, "WEBP", 4) == 0;
}

const tp_format tp_webp_format = {
    .name = "webp",
    .extensions = {"webp"},
    .depths = 1 << TP_DEPTH_U8,
    .channels = 1 << 3 | 1 << 4,
    .holds = TP_HOLDS_BLOCKS,
    .holds_frames = true,
    .passes_over_videos = true,
    .container = &(const tp_container_format){.open = tp_webp_open,
                                              .close = tp_webp_close,
                                              .end = end,
                                              .close_writer = close_writer,
                                              .writer_bytes = sizeof(writer)},
    .recognise = recognise,
    .settings = tp_whole_settings,
    .open_decoder = tp_whole_open_decoder,
    .decode = tp_webp_decode,
    .open_encoder = open_encoder,
    .append = tp_whole_append,
    .finish = finish,
    .close_encoder = tp_whole_close_encoder,
};
