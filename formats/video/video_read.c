/* A video's frames, from a file or a pipe straight into the caller's rows. */
#include "formats/video/video.h"

#include <inttypes.h>
#include <string.h>

size_t tp_video_frame_bytes(const tp_yuv *yuv, const tp_layout *layout)
{
    size_t unused = (size_t)(yuv->height & yuv->shift[1]) * (size_t)yuv->width;
    return tp_image_bytes(layout) - unused * tp_sample_bytes(layout->depth);
}

tp_scatter tp_video_planes(const tp_yuv *yuv, const uint8_t *pixels)
{
    tp_layout storage = tp_yuv_storage(yuv);
    size_t sample = tp_sample_bytes(storage.depth), stride = tp_row_bytes(&storage);
    size_t row = sample * (size_t)yuv->width, luma = row << yuv->shift[1];
    size_t chroma = (stride - luma) / 2, plane = chroma * (size_t)storage.height;
    uint8_t *start = (uint8_t *)pixels;
    if (yuv->mono)
        return (tp_scatter){{[1] = tp_one_run(start, tp_image_bytes(&storage))}};
    return (tp_scatter){{[1] = {start, row * (size_t)yuv->height, luma, stride},
                         [2] = {start + luma, plane, chroma, stride},
                         [3] = {start + luma + chroma, plane, chroma, stride}}};
}

bool tp_video_read_line(tp_input *input, char *line, size_t room)
{
    size_t length = 0;
    char byte = 0;
    while (length + 1 < room && tp_input_read(input, &byte, 1) && byte != '\n')
        line[length++] = byte ? byte : (char)'?';
    line[length] = '\0';
    return byte == '\n';
}

bool tp_video_fail_short(const tp_video *video, int64_t number, uint64_t got, tp_error *error)
{
    return tp_fail(error, "frame %" PRId64 " is cut short: it has %" PRIu64 " of %zu bytes", number,
                   got, tp_video_frame_bytes(&video->yuv, &video->layout));
}

static bool fail_unread(const tp_container *container, int64_t number, tp_error *error)
{
    const tp_video *video = container->state->priv;
    return tp_video_fail_short(
        video, number, tp_video_frame_bytes(&video->yuv, &video->layout) - video->unread, error);
}

bool tp_video_skip_rest(tp_container *container, tp_error *error)
{
    tp_video *video = container->state->priv;
    video->unread -= tp_input_read(container->state->input, NULL, video->unread);
    return !video->unread || fail_unread(container, container->state->position, error);
}

bool tp_video_open_decoder(tp_decoder *decoder, tp_error *error)
{
    const tp_video *video = decoder->container->state->priv;
    decoder->state = tp_alloc(1, sizeof video->at, error);
    if (!decoder->state)
        return false;
    *(uint64_t *)decoder->state = video->at; /* the container may move on before this decodes */
    decoder->layout = video->layout;
    decoder->yuv = video->yuv;
    decoder->order = video->yuv.bits ? TP_ORDER_WHOLE : TP_ORDER_ROWS;
    if (video->aspect[0] != video->aspect[1]) {
        decoder->metadata.resolution[0] = video->aspect[1];
        decoder->metadata.resolution[1] = video->aspect[0];
    }
    bool fits = !video->yuv.bits || tp_decoder_may_hold(decoder, tp_image_bytes(&video->layout),
                                                        "a frame of planes", error);
    decoder->held_bytes = 0; /* the planes go straight into the caller's region */
    return fits;
}

bool tp_video_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    const tp_yuv *yuv = &decoder->yuv;
    tp_video *video = decoder->container->state->priv;
    size_t stride = tp_row_bytes(&decoder->layout);
    size_t size = yuv->bits ? tp_video_frame_bytes(yuv, &decoder->layout)
                            : stride * (size_t)region->rect.height;
    tp_scatter scatter = yuv->bits ? tp_video_planes(yuv, region->pixels)
                                   : (tp_scatter){{tp_one_run(region->pixels, size)}};
    if (decoder->container->serial) {
        size_t got = tp_input_scatter(decoder->input, &scatter);
        video->unread -= got;
        if (got < size)
            return fail_unread(decoder->container, decoder->index + 1, error);
    } else {
        size_t got = tp_input_scatter_at(decoder->input, *(uint64_t *)decoder->state, &scatter);
        if (got < size)
            return tp_video_fail_short(video, decoder->index + 1, got, error);
    }
    if (yuv->height & yuv->shift[1]) { /* so that nothing undefined goes to a device */
        size_t row = tp_sample_bytes(decoder->layout.depth) * (size_t)yuv->width;
        uint8_t *last = region->pixels + stride * (size_t)(region->rect.height - 1);
        memcpy(last + row, last, row);
    }
    return true;
}
