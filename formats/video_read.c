/* A video's frames, from a file or a pipe straight into the caller's rows. */
#include "formats/video.h"

#include <inttypes.h>
#include <string.h>

typedef struct frame {
    uint64_t at;
    int64_t number;
} frame;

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

static bool fail_unread(const tp_reel *reel, int64_t number, tp_error *error)
{
    const tp_video *video = reel->state->own;
    return tp_video_fail_short(
        video, number, tp_video_frame_bytes(&video->yuv, &video->layout) - video->unread, error);
}

bool tp_video_pass_rest(tp_reel *reel, tp_error *error)
{
    tp_video *video = reel->state->own;
    if (video->unread)
        video->unread -= tp_input_skip(reel->state->input, video->unread);
    return !video->unread || fail_unread(reel, reel->state->passed, error);
}

bool tp_video_open_reader(tp_reader *reader, tp_error *error)
{
    const tp_reeling *reeling = reader->reel->state;
    const tp_video *video = reeling->own;
    frame *state = reader->state = tp_alloc(1, sizeof *state, error);
    if (!state)
        return false;
    *state = (frame){video->at, reeling->passed + 1};
    reader->layout = video->layout;
    reader->yuv = video->yuv;
    reader->band_rows = video->yuv.bits ? video->layout.height : 0;
    if (video->aspect[0] != video->aspect[1]) {
        reader->metadata.resolution[0] = video->aspect[1];
        reader->metadata.resolution[1] = video->aspect[0];
    }
    return !video->yuv.bits ||
           tp_reader_may_hold(reader, tp_image_bytes(&video->layout), "a frame of planes", error);
}

bool tp_video_read(tp_reader *reader, const tp_piece *piece, tp_error *error)
{
    const frame *state = reader->state;
    const tp_yuv *yuv = &reader->yuv;
    tp_video *video = reader->reel->state->own;
    size_t stride = tp_row_bytes(&reader->layout);
    size_t size =
        yuv->bits ? tp_video_frame_bytes(yuv, &reader->layout) : stride * (size_t)piece->rows;
    tp_scatter scatter = yuv->bits ? tp_video_planes(yuv, piece->pixels)
                                   : (tp_scatter){{tp_one_run(piece->pixels, size)}};
    if (reader->reel->serial) {
        size_t got = tp_input_scatter(reader->input, &scatter);
        video->unread -= got;
        if (got < size)
            return fail_unread(reader->reel, state->number, error);
    } else {
        size_t got = tp_input_scatter_at(reader->input, state->at, &scatter);
        if (got < size)
            return tp_video_fail_short(video, state->number, got, error);
    }
    if (yuv->height & yuv->shift[1]) { /* so that nothing undefined goes to a device */
        size_t row = tp_sample_bytes(reader->layout.depth) * (size_t)yuv->width;
        uint8_t *last = piece->pixels + stride * (size_t)(piece->rows - 1);
        memcpy(last + row, last, row);
    }
    return true;
}
