/* What all decoders share, turning an image upright included. */
#include "formats/common/container.h"
#include "formats/metadata/photo.h"

#include <stdlib.h>
#include <string.h>

/* The caller's decoder describes the image upright, and the format works on a copy of it. */
typedef struct tp_decoder_internal {
    tp_decoder settings; /* as the caller set them */
    tp_decoder stored;   /* the format's decoder, which sees the image as the file has it */
    bool buffered;       /* the first call decodes the whole image, and all calls copy from that */
    uint8_t *whole;
} tp_decoder_internal;

bool tp_decoder_may_hold(tp_decoder *decoder, uint64_t bytes, const char *why, tp_error *error)
{
    decoder->held_bytes += bytes;
    return decoder->held_bytes <= decoder->whole_limit ||
           tp_fail(error,
                   "it is %s, so it must be decoded whole, which needs %s; the memory limit is %s",
                   why, tp_size_text(decoder->held_bytes).text,
                   tp_size_text(decoder->whole_limit).text);
}

bool tp_decoder_fail_short(const tp_decoder *decoder, int rows, tp_error *error)
{
    if (decoder->input->failure)
        return tp_fail(error, "cannot read: %s", strerror(decoder->input->failure));
    if (decoder->layout.height == 0)
        return tp_fail(error, "the file ends before its image data");
    const tp_reduction *reduction = &decoder->reduction;
    if (rows < decoder->layout.height)
        return tp_fail(error, "image data ends at row %d of %d",
                       rows * TP_MAX(reduction->factor, 1),
                       reduction->factor ? reduction->full[1] : decoder->layout.height);
    return tp_fail(error, "the file is cut short after its last row");
}

static void choose_blocks(tp_decoder *decoder)
{
    if (decoder->order == TP_ORDER_WHOLE)
        decoder->block_rows = decoder->layout.height;
    if (!decoder->block_rows)
        decoder->block_rows = tp_rows_in(decoder->strip_bytes, &decoder->layout);
    if (!decoder->block_width)
        decoder->block_width = decoder->layout.width;
}

static bool swaps_axes(int orientation)
{
    return orientation >= 5;
}

/* Whether turning the image upright reverses that axis of the file. */
static bool reverses(int orientation, int axis)
{
    return orientation == 3 || orientation == 7 ||
           (axis ? orientation == 4 || orientation == 6 : orientation == 2 || orientation == 8);
}

static bool buffer_image(tp_decoder *decoder, tp_error *error)
{
    const tp_decoder *stored = &decoder->internal->stored;
    decoder->internal->buffered = true;
    decoder->order = TP_ORDER_ROWS;
    decoder->block_width = decoder->block_rows = 0;
    decoder->records_spans = false;
    if (swaps_axes(decoder->orientation)) {
        decoder->layout.width = stored->layout.height;
        decoder->layout.height = stored->layout.width;
        decoder->metadata.resolution[0] = stored->metadata.resolution[1];
        decoder->metadata.resolution[1] = stored->metadata.resolution[0];
    }
    choose_blocks(decoder);
    /* A format that decodes whole has counted the image already. */
    return tp_size_check(decoder->layout.width, decoder->layout.height, error) &&
           (stored->order == TP_ORDER_WHOLE ||
            tp_decoder_may_hold(decoder, tp_image_bytes(&stored->layout), "rotated or mirrored",
                                error));
}

static bool open_frame(tp_decoder *decoder, tp_error *error)
{
    const tp_decoder settings = *decoder;
    tp_decoder_internal *internal = decoder->internal = tp_alloc(1, sizeof *internal, error);
    if (!internal)
        return false;
    tp_decoder *stored = &internal->stored;
    internal->settings = settings;
    *stored = *decoder;
    if (!decoder->format->open_decoder(stored, error) ||
        !tp_photo_interpret(&stored->metadata, &stored->layout, stored->orientation,
                            stored->observer, stored->name, error))
        return false;
    stored->metadata.has_levels = decoder->container->levels.count > 1;
    choose_blocks(stored);
    *decoder = *stored;
    if (!tp_metadata_copy(&decoder->metadata, &stored->metadata, error))
        return false;
    decoder->orientation = decoder->metadata.orientation;
    bool streams =
        decoder->orientation == 1 && (decoder->order != TP_ORDER_WHOLE || decoder->yuv.bits);
    return streams || buffer_image(decoder, error);
}

bool tp_decoder_open_frame(tp_decoder *decoder, tp_container *container, tp_error *error)
{
    decoder->container = container;
    decoder->index = container->state->position;
    decoder->input = container->state->input;
    decoder->format = container->format;
    return open_frame(decoder, error);
}

static bool has_same_samples(const tp_decoder *a, const tp_decoder *b)
{
    return a->layout.channels == b->layout.channels && a->layout.bands == b->layout.bands &&
           a->layout.depth == b->layout.depth && a->metadata.has_mask == b->metadata.has_mask &&
           a->metadata.decoded_gain == b->metadata.decoded_gain &&
           a->metadata.form.premultiplied == b->metadata.form.premultiplied;
}

/* How a smaller level lies in the upright image that the decoder gives. */
static tp_reduction reduction_to(const tp_decoder *decoder, int level)
{
    const tp_levels *levels = &decoder->levels;
    tp_reduction reduction = {tp_levels_factor(levels, decoder->level, level),
                              .full = {decoder->layout.width, decoder->layout.height}};
    for (int axis = 0; axis < 2; axis++) {
        int upright = axis ^ swaps_axes(decoder->orientation), side = levels->sides[level][axis];
        if (levels->are_stretched)
            reduction.stretched[upright] = side;
        else if (reverses(decoder->orientation, axis))
            reduction.overhang[upright] =
                (int)((int64_t)side * reduction.factor - reduction.full[upright]);
    }
    return reduction;
}

/* A level that cannot be opened is passed over, as the job does not depend on it. */
void tp_decoder_use_level(tp_decoder *decoder, const int least[2])
{
    for (int level = decoder->levels.count - 1; level > decoder->level; level--) {
        tp_reduction reduction = reduction_to(decoder, level);
        if (!reduction.factor || TP_DIV_UP(reduction.full[0], reduction.factor) < least[0] ||
            TP_DIV_UP(reduction.full[1], reduction.factor) < least[1])
            continue;
        tp_decoder other = decoder->internal->settings;
        other.level = level;
        tp_error cause;
        bool opens = open_frame(&other, &cause), suits = opens && has_same_samples(decoder, &other);
        if (suits) {
            const tp_decoder before = *decoder;
            const tp_metadata unused = other.metadata;
            *decoder = other;
            decoder->metadata = before.metadata;
            decoder->reduction = reduction;
            other = before;
            other.metadata = unused;
        }
        tp_decoder_close(&other);
        if (suits)
            return;
        if (!opens)
            tp_warn(decoder->observer, "%s: its level %d is not used: %s", decoder->name, level,
                    cause.message);
    }
}

static void reduce_layout(tp_decoder *decoder, int factor)
{
    tp_layout *layout = &decoder->layout;
    decoder->reduction = (tp_reduction){factor, .full = {layout->width, layout->height}};
    layout->width = TP_DIV_UP(layout->width, factor);
    layout->height = TP_DIV_UP(layout->height, factor);
    decoder->block_width = decoder->block_rows = 0;
    choose_blocks(decoder);
}

void tp_decoder_reduce(tp_decoder *decoder, int most)
{
    tp_decoder *stored = &decoder->internal->stored;
    if (!stored->reduce || most < 2)
        return;
    int factor = stored->reduce(stored, most);
    uint64_t full_bytes = tp_image_bytes(&stored->layout);
    reduce_layout(stored, factor);
    reduce_layout(decoder, factor);
    if (decoder->internal->buffered)
        decoder->held_bytes -= full_bytes - tp_image_bytes(&stored->layout);
    for (int axis = 0; axis < 2; axis++) {
        if (reverses(decoder->orientation, axis))
            decoder->reduction.overhang[axis ^ swaps_axes(decoder->orientation)] =
                (factor - stored->reduction.full[axis] % factor) % factor;
    }
}

static bool decode_blocks(tp_decoder *decoder, uint8_t *pixels,
                          bool (*decode)(tp_decoder *, const tp_region *, tp_error *),
                          tp_error *error)
{
    const tp_layout *layout = &decoder->layout;
    tp_rect whole = tp_whole_rect(layout);
    for (int64_t i = 0; i < tp_block_count(whole, decoder->block_width, decoder->block_rows); i++) {
        tp_rect rect = tp_block_rect(whole, decoder->block_width, decoder->block_rows, i);
        size_t at = tp_row_bytes(layout) * (size_t)rect.y + tp_pixel_bytes(layout) * (size_t)rect.x;
        tp_region region = {.rect = rect, .pixels = pixels + at, .stride = tp_row_bytes(layout)};
        if (!decode(decoder, &region, error))
            return false;
    }
    return true;
}

static void copy_upright(const tp_decoder *decoder, const tp_region *region)
{
    const tp_layout *stored = &decoder->internal->stored.layout;
    int orientation = decoder->orientation;
    size_t pixel = tp_pixel_bytes(stored), row = pixel * (size_t)decoder->layout.width;
    ptrdiff_t steps[2] = {(ptrdiff_t)pixel, (ptrdiff_t)tp_row_bytes(stored)}; /* in the file */
    const uint8_t *corner = decoder->internal->whole;
    for (int axis = 0; axis < 2; axis++) {
        if (reverses(orientation, axis)) {
            corner += steps[axis] * ((axis ? stored->height : stored->width) - 1);
            steps[axis] = -steps[axis];
        }
    }
    ptrdiff_t across = steps[swaps_axes(orientation)], down = steps[!swaps_axes(orientation)];
    if (orientation == 1) {
        memcpy(region->pixels, corner + down * region->rect.y, row * (size_t)region->rect.height);
        return;
    }
    const int columns = 64; /* at a time, so that a turned strip's reads stay in the cache */
    for (int left = 0; left < decoder->layout.width; left += columns) {
        for (int y = 0; y < region->rect.height; y++) {
            for (int x = left; x < TP_MIN(left + columns, decoder->layout.width); x++)
                memcpy(region->pixels + row * (size_t)y + pixel * (size_t)x,
                       corner + down * (region->rect.y + y) + across * x, pixel);
        }
    }
}

static bool decode_upright(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    tp_decoder_internal *internal = decoder->internal;
    tp_decoder *stored = &internal->stored;
    bool ok = internal->buffered || stored->format->decode(stored, region, error);
    if (internal->buffered && !internal->whole) {
        internal->whole = tp_alloc(tp_image_bytes(&stored->layout), 1, error);
        ok = internal->whole &&
             decode_blocks(stored, internal->whole, stored->format->decode, error);
    }
    if (internal->buffered && ok)
        copy_upright(decoder, region);
    return tp_input_check(decoder->input, ok, error) ||
           (decoder->member && tp_fail_in(error, "'%s' of its set", decoder->member));
}

void tp_decoder_pick(tp_decoder *decoder, int channels)
{
    tp_layout *layout = &decoder->layout;
    decoder->held_bytes += (uint64_t)decoder->block_width * (uint64_t)decoder->block_rows *
                           tp_pixel_bytes(layout) *
                           (uint64_t)(decoder->order == TP_ORDER_ANY ? decoder->threads : 1);
    layout->channels = channels;
    layout->bands = decoder->metadata.picked.count - channels + decoder->metadata.has_mask;
}

/* With a constant size, each copy is one move. */
static inline void copy_samples(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step,
                                size_t count, size_t bytes)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, bytes);
}

static void pick_row(const tp_decoder *decoder, uint8_t *to, const uint8_t *from, size_t width)
{
    const tp_picked *picked = &decoder->metadata.picked;
    size_t bytes = tp_sample_bytes(decoder->layout.depth), step = tp_pixel_bytes(&decoder->layout);
    size_t from_step = tp_pixel_bytes(&decoder->internal->stored.layout);
    for (int i = 0; i < picked->count + decoder->metadata.has_mask; i++, to += bytes) {
        const uint8_t *own =
            from + bytes * (i < picked->count ? picked->samples[i] : (size_t)picked->of);
        if (bytes == 1)
            copy_samples(to, step, own, from_step, width, 1);
        else if (bytes == 2)
            copy_samples(to, step, own, from_step, width, 2);
        else if (bytes == 4)
            copy_samples(to, step, own, from_step, width, 4);
        else
            copy_samples(to, step, own, from_step, width, 8);
    }
}

bool tp_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    if (!decoder->metadata.picked.count)
        return decode_upright(decoder, region, error);
    tp_region all = *region;
    size_t width = (size_t)region->rect.width, rows = (size_t)region->rect.height;
    all.stride = width * tp_pixel_bytes(&decoder->internal->stored.layout);
    all.pixels = tp_alloc(rows, all.stride, error);
    bool ok = all.pixels && decode_upright(decoder, &all, error);
    for (size_t y = 0; ok && y < rows; y++)
        pick_row(decoder, region->pixels + y * region->stride, all.pixels + y * all.stride, width);
    free(all.pixels);
    return ok;
}

bool tp_decode_whole(tp_decoder *decoder, uint8_t *pixels, tp_error *error)
{
    return decode_blocks(decoder, pixels, tp_decode, error);
}

tp_metadata *tp_decoder_trailer(tp_decoder *decoder)
{
    return &decoder->internal->stored.trailer;
}

void tp_decoder_close(tp_decoder *decoder)
{
    /* It may have threads that wait on a pipe. */
    if (decoder->input && !decoder->format->container && !decoder->container->is_series)
        decoder->input->stopped = true;
    tp_decoder_internal *internal = decoder->internal;
    if (internal) {
        tp_decoder *stored = &internal->stored;
        if (stored->state && stored->format->close_decoder)
            stored->format->close_decoder(stored);
        else
            free(stored->state);
        tp_metadata_free(&stored->metadata);
        tp_metadata_free(&stored->trailer);
        free(internal->whole);
        free(internal);
    }
    tp_metadata_free(&decoder->metadata);
    if (decoder->users)
        --*decoder->users;
    *decoder = (tp_decoder){0};
}
