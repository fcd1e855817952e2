/* Draws an animation's frames on a canvas, so that each is what a browser shows at that time. */
#include "formats/png/apng.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct apng {
    tp_apng_list list;
    tp_png_header header;
    tp_decoder file; /* has the layout and the metadata that all frames share */
    bool restores;   /* some frame is disposed of by restoring what it covered */
    int64_t drawn;   /* frames so far, or -1 after a failure */
    uint8_t *canvas, *saved;
    uint8_t *patch; /* a frame as it is stored */
} apng;

static bool covers(tp_rect outer, tp_rect inner)
{
    return outer.x <= inner.x && outer.x + outer.width >= inner.x + inner.width &&
           outer.y <= inner.y && outer.y + outer.height >= inner.y + inner.height;
}

/* For frames without alpha: whether the transparent background can be seen in any. */
static bool shows_background(const apng *a)
{
    tp_rect bare = tp_whole_rect(&a->header.layout);
    for (size_t i = 0; i < a->list.count; i++) {
        const tp_apng_frame *frame = &a->list.frames[i];
        if (bare.width > 0 && !covers(frame->rect, bare))
            return true;
        if (frame->disposal != TP_APNG_RESTORE)
            bare = frame->disposal == TP_APNG_CLEAR ? frame->rect : (tp_rect){0};
    }
    return false;
}

/* At least 1. */
static int64_t greatest_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return TP_MAX(a, 1);
}

/* Records when each frame starts, and then when the last ends. */
static bool time_frames(tp_container *container, const tp_apng_list *list, tp_error *error)
{
    const int64_t finest = 60000; /* ticks a second, which every kind of video can hold */
    int64_t ticks = 1;
    double time = 0;
    for (size_t i = 0; i < list->count; i++) {
        const int *delay = list->frames[i].delay;
        int64_t under = delay[1] / greatest_divisor(delay[0], delay[1]);
        ticks = TP_MIN(ticks / greatest_divisor(ticks, under) * under, finest);
        if (!tp_container_add_time(container, time, error))
            return false;
        time += (double)delay[0] / delay[1];
    }
    container->state->timing.base[0] = 1;
    container->state->timing.base[1] = (int)ticks;
    tp_nearest_fraction((double)list->count / time, container->fps);
    return tp_container_add_time(container, time, error);
}

static void warn_of_harmless_damage(const apng *a)
{
    const tp_apng_list *list = &a->list;
    tp_observer *observer = a->file.observer;
    const char *name = a->file.name;
    if (!list->has_control)
        tp_warn(observer, "%s: its acTL chunk is missing or damaged, so it loops for ever", name);
    else if (list->count > list->declared)
        tp_warn(observer, "%s: it has more frames than it states, and all are read", name);
    if (!list->damage && !list->has_end)
        tp_warn(observer, "%s: it is cut short or damaged after its last frame", name);
    if (list->has_trailer)
        tp_warn(observer, "%s: the data after its IEND chunk is dropped", name);
}

/* Browsers show the default image where they cannot show even the first frame. */
static bool fall_back_on_default_image(apng *a, tp_error *error)
{
    tp_warn(a->file.observer, "%s: its animation is damaged, so its still image comes first",
            a->file.name);
    a->list.frames = tp_alloc(1, sizeof *a->list.frames, error);
    if (!a->list.frames)
        return false;
    a->list.frames[a->list.count++] = (tp_apng_frame){.rect = tp_whole_rect(&a->header.layout),
                                                      .delay = {1, 10},
                                                      .in_idat = true,
                                                      .data_size = a->header.idat_size,
                                                      .data_at = a->file.input->taken};
    return true;
}

static bool open_animation(tp_container *container, apng *a, tp_error *error)
{
    a->file = container->state->settings;
    a->file.input = container->state->input;
    a->file.container = container;
    a->file.format = container->format;
    if (!tp_png_read_header(&a->file, &a->header, error) ||
        (a->list.count == 0 && !fall_back_on_default_image(a, error)))
        return false;
    a->file.layout = a->header.layout;
    a->file.layout.channels += !tp_has_alpha(&a->header.layout) && shows_background(a);
    for (size_t i = 0; i < a->list.count; i++)
        a->restores |= a->list.frames[i].disposal == TP_APNG_RESTORE;
    /* Frames that are lost count, so that a job which needs them fails. */
    container->frames = (int64_t)a->list.count;
    if (a->list.damage)
        container->frames = TP_MAX(container->frames + 1, TP_MIN(a->list.declared, INT32_MAX));
    container->serial = true;
    container->plays = (int)TP_MIN(a->list.plays, INT32_MAX);
    warn_of_harmless_damage(a);
    return tp_png_fit_significant_bits(&a->file, &a->header, error) &&
           time_frames(container, &a->list, error);
}

bool tp_apng_open(tp_container *container, tp_error *error)
{
    tp_input *input = container->state->input;
    if (!tp_apng_is_announced(input))
        return true;
    apng *a = tp_alloc(1, sizeof *a, error);
    if (!a)
        return false;
    bool ok = tp_input_make_seekable(input, error) && tp_apng_scan(input, &a->list, error);
    /* A still that has only kept the acTL of the animation that it came from is read as a still. */
    if (!ok || (a->list.count == 0 && (a->list.has_end || !a->list.damage))) {
        tp_apng_close(a);
        return ok;
    }
    container->format = &tp_apng_format;
    container->state->priv = a;
    return open_animation(container, a, error);
}

void tp_apng_close(void *priv)
{
    apng *a = priv;
    tp_metadata_free(&a->file.metadata);
    free(a->list.frames);
    free(a->canvas);
    free(a->saved);
    free(a->patch);
    free(a);
}

bool tp_apng_open_decoder(tp_decoder *decoder, tp_error *error)
{
    const apng *a = decoder->container->state->priv;
    if ((size_t)decoder->index >= a->list.count)
        return tp_fail(error, "damaged APNG: frame %zu cannot be read: %s", a->list.count + 1,
                       a->list.damage);
    decoder->layout = a->file.layout;
    return tp_metadata_copy(&decoder->metadata, &a->file.metadata, error) &&
           tp_decoder_may_hold(decoder, tp_image_bytes(&decoder->layout) * (2 + a->restores),
                               "animated", error);
}

/* ---- Drawing ---- */

static size_t offset_of(const apng *a, int x, int y)
{
    return tp_row_bytes(&a->file.layout) * (size_t)y + tp_pixel_bytes(&a->file.layout) * (size_t)x;
}

/* Copies a rectangle from another canvas, or clears it if `from` is NULL. */
static void fill(const apng *a, tp_rect rect, uint8_t *to, const uint8_t *from)
{
    size_t size = offset_of(a, rect.width, 0);
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        size_t at = offset_of(a, rect.x, y);
        if (from)
            memcpy(to + at, from + at, size);
        else
            memset(to + at, 0, size);
    }
}

static uint64_t sample_of(const uint8_t *pixel, int channel, int bytes)
{
    return tp_get(pixel + channel * bytes, bytes, TP_LITTLE_ENDIAN);
}

/* Puts one pixel over another, both with straight alpha, and rounds to the nearest. */
static void blend(uint8_t *under, const uint8_t *over, int channels, int bytes)
{
    int last = channels - 1;
    uint64_t full = (1U << 8 * bytes) - 1, alpha = sample_of(over, last, bytes);
    if (alpha == full)
        memcpy(under, over, (size_t)channels * (size_t)bytes);
    if (alpha == full || alpha == 0)
        return;
    uint64_t upper = alpha * full, lower = (full - alpha) * sample_of(under, last, bytes);
    uint64_t sum = upper + lower;
    for (int c = 0; c < last; c++) {
        uint64_t mix = sample_of(over, c, bytes) * upper + sample_of(under, c, bytes) * lower;
        tp_put(under + c * bytes, bytes, TP_LITTLE_ENDIAN, (mix + sum / 2) / sum);
    }
    tp_put(under + last * bytes, bytes, TP_LITTLE_ENDIAN, (sum + full / 2) / full);
}

static void draw_row(const apng *a, const tp_apng_frame *frame, uint8_t *to, const uint8_t *from)
{
    const tp_layout *stored = &a->header.layout;
    size_t pixel = tp_pixel_bytes(&a->file.layout), stored_pixel = tp_pixel_bytes(stored);
    bool blends = frame->blends && tp_has_alpha(stored);
    if (!blends && pixel == stored_pixel) {
        memcpy(to, from, pixel * (size_t)frame->rect.width);
        return;
    }
    for (int x = 0; x < frame->rect.width; x++, to += pixel, from += stored_pixel) {
        if (blends)
            blend(to, from, stored->channels, (int)tp_sample_bytes(stored->depth));
        else
            memcpy(memset(to, UINT8_MAX, pixel), from, stored_pixel);
    }
}

static bool read_patch(apng *a, const tp_apng_frame *frame, tp_error *error)
{
    tp_png_header header = a->header;
    header.layout.width = frame->rect.width;
    header.layout.height = frame->rect.height;
    tp_input_seek(a->file.input, frame->data_at);
    tp_png_stream *stream =
        tp_png_stream_open(&a->file, frame->in_idat ? "IDAT" : "fdAT", frame->data_size, error);
    tp_png_unpacker *unpacker =
        stream ? tp_png_unpacker_open(&a->file, &header, stream, error) : NULL;
    bool ok = unpacker && tp_png_unpacker_read(unpacker, a->patch, frame->rect.height, error);
    if (ok && !tp_png_unpacker_verified(unpacker))
        tp_warn(a->file.observer, "%s: a frame has every row, but ends without a checksum",
                a->file.name);
    uint8_t rest[4 * TP_KIB];
    for (size_t size = 1; ok && size > 0;) /* up to the last CRC */
        ok = tp_png_stream_take(stream, rest, sizeof rest, &size, error);
    tp_png_unpacker_close(unpacker);
    tp_png_stream_close(stream);
    return ok;
}

/* Disposes of the last frame and draws the next. */
static bool draw_frame(apng *a, tp_error *error)
{
    const tp_apng_frame *frame = &a->list.frames[a->drawn];
    if (a->drawn > 0 && frame[-1].disposal != TP_APNG_KEEP)
        fill(a, frame[-1].rect, a->canvas, frame[-1].disposal == TP_APNG_RESTORE ? a->saved : NULL);
    if (frame->disposal == TP_APNG_RESTORE)
        fill(a, frame->rect, a->saved, a->canvas);
    if (!read_patch(a, frame, error))
        return tp_fail_in(error, "frame %" PRId64, a->drawn + 1);
    size_t stride = tp_pixel_bytes(&a->header.layout) * (size_t)frame->rect.width;
    for (int y = 0; y < frame->rect.height; y++)
        draw_row(a, frame, a->canvas + offset_of(a, frame->rect.x, frame->rect.y + y),
                 a->patch + stride * (size_t)y);
    return true;
}

static bool draw_up_to(apng *a, int64_t index, tp_error *error)
{
    uint8_t **images[] = {&a->canvas, &a->patch, &a->saved};
    for (int i = 0; i < 2 + a->restores; i++) {
        if (!*images[i] && !(*images[i] = tp_alloc(tp_image_bytes(&a->file.layout), 1, error)))
            return false;
    }
    for (; a->drawn <= index; a->drawn++) {
        if (!draw_frame(a, error))
            return false;
    }
    return true;
}

bool tp_apng_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    apng *a = decoder->container->state->priv;
    if (a->drawn < 0)
        return tp_fail(error, "it builds on a frame that could not be read");
    if (!draw_up_to(a, decoder->index, error)) {
        a->drawn = -1;
        return false;
    }
    memcpy(region->pixels, a->canvas + offset_of(a, 0, region->rect.y),
           offset_of(a, 0, region->rect.height));
    return true;
}
