#include "formats/video/video.h"
#include "formats/video/timecode.h"

#include "formats/metadata/affine.h"

#include <inttypes.h>
#include <math.h>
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

bool tp_video_skip_rest(tp_container *container, tp_error *error)
{
    tp_video *video = container->state->priv;
    video->unread -= tp_input_read(container->state->input, NULL, video->unread);
    uint64_t got = tp_video_frame_bytes(&video->yuv, &video->layout) - video->unread;
    return !video->unread || tp_video_fail_short(video, container->state->position, got, error);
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
    decoder->metadata.cicp = video->cicp;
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

enum {
    PIECE_BYTES = 1 << 20 /* of a frame, which one thread reads at a time */
};

typedef struct shared_read {
    const tp_decoder *decoder;
    const tp_scatter *scatter;
    size_t size;
    atomic_size_t claimed, got;
} shared_read;

static void read_pieces(void *shared, int number)
{
    (void)number;
    shared_read *all = shared;
    uint64_t start = *(uint64_t *)all->decoder->state;
    for (size_t from; (from = atomic_fetch_add(&all->claimed, PIECE_BYTES)) < all->size;) {
        size_t end = TP_MIN(from + PIECE_BYTES, all->size);
        all->got += tp_input_scatter_at(all->decoder->input, start, all->scatter, from, end) - from;
    }
}

/* Few raw frames are in flight, so the time that one takes to read limits the rate. */
static size_t read_from_file(const tp_decoder *decoder, const tp_scatter *scatter, size_t size)
{
    shared_read all = {decoder, scatter, .size = size};
    int threads = (int)TP_CLAMP(size / PIECE_BYTES / 2, 1, (size_t)decoder->threads);
    tp_run_parallel(decoder->pool, threads, read_pieces, &all);
    return all.got;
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
    bool serial = decoder->container->serial;
    size_t got = serial ? tp_input_scatter(decoder->input, &scatter)
                        : read_from_file(decoder, &scatter, size);
    if (serial)
        video->unread -= got;
    if (got < size) /* only a frame of RGB comes in several regions */
        return tp_video_fail_short(video, decoder->index + 1, stride * (size_t)region->rect.y + got,
                                   error);
    if (yuv->height & yuv->shift[1]) { /* so that nothing undefined goes to a device */
        size_t row = tp_sample_bytes(decoder->layout.depth) * (size_t)yuv->width;
        uint8_t *last = region->pixels + stride * (size_t)(region->rect.height - 1);
        memcpy(last + row, last, row);
    }
    return true;
}

void tp_video_warn_of_extras(const tp_container *input, const tp_container_writer *writer,
                             const char *output)
{
    if (!input->is_video)
        return;
    const tp_video *video = input->state->priv;
    bool named = writer->source == input && writer->format->is_video;
    const char *extras = named ? "" : tp_text_string(&video->extras);
    bool captions = video->found_later_captions && video->found_later_captions(video);
    if (*extras || captions)
        tp_warn(input->state->settings.observer, "%s: dropped: %s%s%s", output, extras,
                *extras && captions ? ", " : "", captions ? "closed captions" : "");
}

/* ---- Writing ---- */

tp_yuv tp_video_nearest(const tp_layout *seen, const tp_yuv *input, const tp_options *options)
{
    bool grey = tp_is_grey(seen);
    /* Most programs take grey for full range, whatever its tag. */
    tp_yuv yuv =
        input->bits && input->mono == grey ? *input : (tp_yuv){.mono = grey, .full_range = grey};
    yuv.width = seen->width;
    yuv.height = seen->height;
    yuv.bits = seen->depth == TP_DEPTH_U8 ? 8 : input->bits > 8 ? input->bits : 16;
    yuv.matrix = options->matrix ? options->matrix
                 : input->bits   ? input->matrix
                                 : tp_usual_matrix(seen->height);
    return yuv;
}

void tp_video_subsample(tp_yuv *yuv, int across, int down)
{
    for (int axis = 0; axis < 2; axis++) {
        int shift = axis ? down : across;
        if (yuv->shift[axis] != shift)
            yuv->siting[axis] = shift && axis;
        yuv->shift[axis] = shift;
    }
}

const char *tp_writer_name(const tp_container_writer *container)
{
    return strcmp(container->path, "-") == 0 ? "standard output" : container->path;
}

/* The resolution has followed any resizing, whose sides are rounded to whole pixels. Where it has
 * been stripped or dropped, the source's aspect must still follow a turn. */
static void resolve_aspect(tp_video *video, const tp_video *source, const tp_metadata *metadata)
{
    tp_layout seen = tp_seen_layout(&video->layout, &video->yuv);
    const tp_film *film = &metadata->film;
    double density[2] = {metadata->resolution[0], metadata->resolution[1]};
    double rounding = 0.5 / TP_MIN(seen.width, seen.height);
    if (density[0] == 0 && source && source->aspect[0] != source->aspect[1] && film->moved &&
        tp_transform_turns(&film->transform)) {
        density[0] = source->aspect[1];
        density[1] = source->aspect[0];
        if (!tp_resolution_follow(density, &film->transform))
            density[0] = density[1] = 1;
    }
    double now = density[0] > 0 && density[1] > 0 ? density[1] / density[0] : 0;
    double before = source && source->aspect[1] ? (double)source->aspect[0] / source->aspect[1] : 1;
    for (int i = 0; i < 2; i++)
        video->aspect[i] = source ? source->aspect[i] : 1;
    if (now > 1e-3 && now < 1e3 && fabs(now / before - 1) > rounding)
        tp_nearest_fraction(now, video->aspect);
}

/* Fields survive only where rows stay whole rows, and then the other one may come first. */
static void resolve_fields(tp_video *video, const tp_video *source,
                           const tp_container_writer *container, const tp_film *film)
{
    const tp_transform t = film->moved ? film->transform : TP_IDENTITY;
    bool is_resized = tp_seen_layout(&video->layout, &video->yuv).height !=
                      tp_seen_layout(&source->layout, &source->yuv).height;
    bool is_turned = t.skew[1] != 0;
    if (is_resized || is_turned || fabs(t.scale[1]) != 1) {
        tp_warn(container->observer,
                "%s: the input is interlaced, and a %s mixes its fields; deinterlace it first",
                tp_writer_name(container), is_turned ? "turn" : "new height");
        video->interlace = 'p';
    } else if (fmod(floor(t.origin[1] + 0.5 * t.scale[1]), 2) != 0) {
        video->interlace = video->interlace == 't' ? 'b' : 't';
    }
}

static void resolve_track(tp_video_track *track, const tp_container_writer *container,
                          const tp_metadata *metadata)
{
    const tp_container *from = container->source;
    const tp_video *source = track->source = from && from->is_video ? from->state->priv : NULL;
    const tp_film *film = &metadata->film;
    const int *fps = tp_container_rate(container);
    track->fps[0] = fps[0];
    track->fps[1] = TP_MAX(fps[1], 1);
    track->timed = from && tp_container_time(from, container->first, &track->start) &&
                   (int64_t)track->fps[0] * from->fps[1] == (int64_t)track->fps[1] * from->fps[0];
    if (track->timed)
        memcpy(track->base, from->state->timing.base, sizeof track->base);
    if (film->has_timecode && !container->observer->options->strip)
        track->timecode = tp_timecode_of_word(film->timecode);

    tp_video *video = &track->video;
    video->cicp = metadata->cicp;
    resolve_aspect(video, source, metadata);
    video->interlace = source ? source->interlace : (char)'p';
    if (source && strchr("tb", video->interlace))
        resolve_fields(video, source, container, film);
    if (video->interlace == 'm') {
        tp_warn(container->observer, "%s: dropped: which of its frames are interlaced",
                tp_writer_name(container));
        video->interlace = '?';
    }
}

bool tp_video_track_begin(tp_video_track *track, tp_encoder *encoder, const tp_metadata *metadata,
                          tp_error *error)
{
    tp_video *video = &track->video;
    const tp_container_writer *container = encoder->container;
    if (encoder->layout.depth != TP_DEPTH_U8 && !TP_LITTLE_ENDIAN)
        return tp_fail(error, "video of over 8 bits needs a little-endian machine");
    if (encoder->yuv.bits)
        encoder->order = TP_ORDER_WHOLE;
    if (container->state->frames == 0) {
        video->yuv = encoder->yuv;
        video->layout = encoder->layout;
        resolve_track(track, container, metadata);
    }
    tp_layout first = tp_seen_layout(&video->layout, &video->yuv);
    tp_layout now = tp_seen_layout(&encoder->layout, &encoder->yuv);
    if (first.width != now.width || first.height != now.height)
        return tp_fail(error,
                       "frame %" PRIu64 " is %dx%d, but the video is %dx%d; "
                       "add the stage resize:%d,%d,mode=stretch",
                       container->state->frames + 1, now.width, now.height, first.width,
                       first.height, first.width, first.height);
    return (tp_same_layout(&first, &now) &&
            memcmp(&video->yuv, &encoder->yuv, sizeof encoder->yuv) == 0) ||
           tp_fail(error,
                   "frame %" PRIu64 " has other channels or another depth than the first; "
                   "state the output's channels and depth",
                   container->state->frames + 1);
}

double tp_video_track_time(tp_video_track *track, const tp_container_writer *container,
                           bool only_even)
{
    int64_t index = (int64_t)container->state->frames;
    double period = (double)track->fps[1] / track->fps[0], even = period * (double)index,
           source_time;
    if (!track->timed ||
        !tp_container_time(container->source, container->first + index, &source_time))
        return even;
    if (only_even && fabs(source_time - track->start - even) > period / 2 &&
        !track->warned_of_rate) {
        tp_warn(container->observer, "%s: the input's frame rate varies, which %s cannot hold",
                tp_writer_name(container), container->format->name);
        track->warned_of_rate = true;
    }
    return source_time - track->start;
}
