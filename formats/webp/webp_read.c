#include "formats/webp/webp.h"

#include <webp/demux.h>

/* libwebpdemux brings libwebp's functions with it. */
#define FUNCTIONS(F)                                                                               \
    F(WebPDemuxInternal)                                                                           \
    F(WebPDemuxDelete)                                                                             \
    F(WebPDemuxGetI)                                                                               \
    F(WebPDemuxGetChunk)                                                                           \
    F(WebPDemuxGetFrame)                                                                           \
    F(WebPDemuxNextFrame)                                                                          \
    F(WebPDecodeRGBInto)                                                                           \
    F(WebPDecodeRGBAInto)                                                                          \
    F(WebPAnimDecoderNewInternal)                                                                  \
    F(WebPAnimDecoderGetNext)                                                                      \
    F(WebPAnimDecoderDelete)

typedef struct reader {
    tp_whole_file file;
    struct {
        FUNCTIONS(TP_LIBRARY_POINTER)
    } call;
    WebPDemuxer *chunks;
    WebPData still; /* the coded image, unless the file is an animation */
    WebPAnimDecoder *animation;
    int64_t drawn; /* frames */
} reader;

static bool keep_chunk(reader *r, const char *type, tp_item_kind kind, tp_error *error)
{
    WebPChunkIterator found;
    return !r->call.WebPDemuxGetChunk(r->chunks, type, 1, &found) ||
           tp_whole_add_block(&r->file, kind, found.chunk.bytes, found.chunk.size, error);
}

/* Times the frames, and gives them alpha if the background can show. */
static bool scan_frames(tp_container *container, reader *r, WebPIterator *frame, tp_error *error)
{
    tp_layout *layout = &r->file.layout;
    bool bare = true;
    do {
        if (bare && (frame->width < layout->width || frame->height < layout->height))
            layout->channels = 4;
        bare = frame->dispose_method == WEBP_MUX_DISPOSE_BACKGROUND;
        if (!tp_whole_time_frame(container, frame->duration, 1, 1000, error))
            return false;
    } while (r->call.WebPDemuxNextFrame(frame));
    container->plays = (int)r->call.WebPDemuxGetI(r->chunks, WEBP_FF_LOOP_COUNT);
    return true;
}

bool tp_webp_open(tp_container *container, tp_error *error)
{
    reader *r = tp_whole_open(container, sizeof *r, error);
    if (!r || !tp_library_load("libwebpdemux.so.2", "libwebpdemux2", FUNCTIONS(TP_LIBRARY_NAME),
                               &r->call, error))
        return false;
    tp_whole_file *file = &r->file;
    uint64_t stated = 8 + tp_get(file->data + 4, 4, true);
    bool is_cut = file->size < stated;
    r->chunks = r->call.WebPDemuxInternal(&(WebPData){file->data, file->size}, is_cut, NULL,
                                          WEBP_DEMUX_ABI_VERSION);
    uint32_t flags = r->call.WebPDemuxGetI(r->chunks, WEBP_FF_FORMAT_FLAGS);
    bool animated = flags & ANIMATION_FLAG;
    WebPIterator frame;
    if (!r->call.WebPDemuxGetFrame(r->chunks, 1, &frame) || !frame.complete || (is_cut && animated))
        return tp_fail(error,
                       is_cut ? "the WebP is cut short" : "damaged WebP: its chunks are wrong");
    if (is_cut)
        tp_whole_warn(container, "it is cut short after its pixels, so metadata may be missing");
    if (file->size > stated + 1)
        tp_whole_warn(container, "the data after its end is not read");
    file->layout = (tp_layout){(int)r->call.WebPDemuxGetI(r->chunks, WEBP_FF_CANVAS_WIDTH),
                               (int)r->call.WebPDemuxGetI(r->chunks, WEBP_FF_CANVAS_HEIGHT),
                               flags & ALPHA_FLAG || frame.has_alpha ? 4 : 3, TP_DEPTH_U8, 0};
    file->working_size = animated ? 12 : 4; /* lossless pixels, and an animation's two canvases */
    if (!animated)
        r->still = frame.fragment;
    return (!animated || scan_frames(container, r, &frame, error)) &&
           tp_whole_check(container, error) && keep_chunk(r, "ICCP", TP_ITEM_PROFILE, error) &&
           keep_chunk(r, "EXIF", TP_ITEM_EXIF, error) && keep_chunk(r, "XMP ", TP_ITEM_XMP, error);
}

/* Frames that were skipped are drawn too, as this one may build on them. */
static bool draw_frame(reader *r, int64_t index, uint8_t *pixels, tp_error *error)
{
    const tp_layout *layout = &r->file.layout;
    if (!r->animation)
        r->animation = r->call.WebPAnimDecoderNewInternal(&(WebPData){r->file.data, r->file.size},
                                                          NULL, WEBP_DEMUX_ABI_VERSION);
    uint8_t *canvas;
    do {
        if (!r->call.WebPAnimDecoderGetNext(r->animation, &canvas, &(int){0}))
            return tp_fail(error, "damaged WebP: frame %d cannot be decoded", (int)r->drawn + 1);
    } while (r->drawn++ < index);
    if (tp_has_alpha(layout))
        memcpy(pixels, canvas, tp_image_bytes(layout));
    for (size_t i = 0; !tp_has_alpha(layout) && i < tp_image_pixels(layout); i++)
        memcpy(pixels + 3 * i, canvas + 4 * i, 3);
    return true;
}

bool tp_webp_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    reader *r = decoder->container->state->priv;
    if (!r->still.bytes)
        return draw_frame(r, decoder->index, region->pixels, error);
    return (tp_has_alpha(&decoder->layout) ? r->call.WebPDecodeRGBAInto
                                           : r->call.WebPDecodeRGBInto)(
               r->still.bytes, r->still.size, region->pixels, tp_image_bytes(&decoder->layout),
               (int)region->stride) ||
           tp_fail(error, "damaged WebP: its pixels cannot be decoded");
}

void tp_webp_close(void *priv)
{
    reader *r = priv;
    if (r->animation)
        r->call.WebPAnimDecoderDelete(r->animation);
    if (r->chunks)
        r->call.WebPDemuxDelete(r->chunks);
    tp_whole_close(&r->file);
}
