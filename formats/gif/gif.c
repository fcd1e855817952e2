/* A GIF's frames: what a browser shows after each image. */
#include "formats/gif/gif.h"

#include <stb_image.h>
#include <stdlib.h>
#include <string.h>

typedef struct gif {
    tp_gif_cursor cursor;
    tp_gif_screen screen;
    tp_layout layout;
    uint64_t most_bytes; /* that unpacking one image takes */

    int64_t wanted, drawn; /* counts of images */
    tp_gif_image last;
    uint8_t *canvas, *saved;
} gif;

static tp_rect on_screen(const gif *g, tp_rect rect)
{
    rect.width = TP_CLAMP(g->screen.width - rect.x, 0, rect.width);
    rect.height = rect.width ? TP_CLAMP(g->screen.height - rect.y, 0, rect.height) : 0;
    return rect;
}

static bool covers(const gif *g, const tp_gif_image *image)
{
    tp_rect rect = on_screen(g, image->rect);
    return image->transparent < 0 && rect.width == g->screen.width &&
           rect.height == g->screen.height;
}

/* Counts and times the frames, and finds whether any may show what is behind it. */
static bool survey(tp_container *container, gif *g, bool *see_through, tp_error *error)
{
    const int usual_delay = 10; /* what browsers make of 0 and 1 */
    int64_t time = 0;
    bool bare = true, ended = false; /* before the next image, part of the canvas may be */
    for (container->frames = 0;; container->frames++) {
        tp_gif_image image;
        if (!tp_gif_read_image(&g->cursor, &g->screen, &image, &ended, error))
            return false;
        if (ended)
            break;
        if (!tp_container_add_time(container, (double)time / 100, error))
            return false;
        time += image.delay > 1 ? image.delay : usual_delay;
        *see_through |= bare && !covers(g, &image);
        bare = image.disposal == TP_GIF_CLEAR || (bare && image.disposal == TP_GIF_RESTORE);
        /* stb_image keeps two copies in RGBA and a mask. */
        uint64_t bytes = 9 * tp_rect_pixels(image.rect) + image.end - image.data;
        g->most_bytes = TP_MAX(g->most_bytes, bytes);
    }
    container->state->timing.base[0] = 1;
    container->state->timing.base[1] = 100;
    if (container->frames > 1)
        tp_nearest_fraction(100 * (double)container->frames / (double)time, container->fps);
    return container->frames > 0 || tp_fail(error, "the GIF has no image");
}

static bool open_container(tp_container *container, tp_error *error)
{
    gif *g = container->state->own = tp_alloc(1, sizeof *g, error);
    if (!g || !tp_input_make_seekable(container->state->input, error))
        return false;
    g->cursor.input = container->state->input;
    tp_gif_read_screen(&g->cursor, &g->screen);
    uint64_t first = g->cursor.at;
    bool see_through = false;
    if (!survey(container, g, &see_through, error) ||
        !tp_size_check(g->screen.width, g->screen.height, error))
        return false;
    g->cursor.at = first;
    g->layout = (tp_layout){g->screen.width, g->screen.height, 3 + see_through, TP_DEPTH_U8, 0};
    container->serial = container->frames > 1;
    return true;
}

static void close_container(void *own)
{
    gif *g = own;
    free(g->canvas);
    free(g->saved);
    free(g);
}

static bool open_decoder(tp_decoder *decoder, tp_error *error)
{
    gif *g = decoder->container->state->own;
    g->wanted = decoder->container->state->passed + 1;
    decoder->layout = g->layout;
    uint64_t bytes =
        g->most_bytes + tp_image_bytes(&g->layout) * (decoder->container->serial ? 2 : 1);
    return tp_decoder_may_hold(decoder, bytes, "read by stb_image", error) &&
           (g->most_bytes < INT32_MAX - 64 * TP_KIB ||
            tp_fail(error, "an image is over the limit of 2 GiB for gif; use PNG or TIFF"));
}

/* From another canvas, or else zeros. */
static void fill(const gif *g, tp_rect rect, uint8_t *to, const uint8_t *from)
{
    size_t pixel = tp_pixel_bytes(&g->layout), size = pixel * (size_t)rect.width;
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        size_t at = tp_row_bytes(&g->layout) * (size_t)y + pixel * (size_t)rect.x;
        if (from)
            memcpy(to + at, from + at, size);
        else
            memset(to + at, 0, size);
    }
}

static bool paint(gif *g, const tp_gif_image *image, tp_rect rect, tp_error *error)
{
    uint8_t *indices = tp_gif_unpack(g->cursor.input, image, error);
    if (!indices)
        return false;
    size_t pixel = tp_pixel_bytes(&g->layout);
    for (int y = 0; y < rect.height; y++) {
        const uint8_t *from = indices + (size_t)y * (size_t)image->rect.width;
        uint8_t *to =
            g->canvas + tp_row_bytes(&g->layout) * (size_t)(rect.y + y) + pixel * (size_t)rect.x;
        for (int x = 0; x < rect.width; x++, to += pixel) {
            if (from[x] != image->transparent) {
                to[pixel - 1] = UINT8_MAX; /* alpha, or else blue, which is set next */
                memcpy(to, image->palette[from[x]], 3);
            }
        }
    }
    stbi_image_free(indices);
    return true;
}

static bool draw_next(gif *g, tp_error *error)
{
    tp_gif_image *image = &g->last;
    if (image->disposal == TP_GIF_CLEAR || image->disposal == TP_GIF_RESTORE)
        fill(g, on_screen(g, image->rect), g->canvas,
             image->disposal == TP_GIF_RESTORE ? g->saved : NULL);
    bool ended;
    if (!tp_gif_read_image(&g->cursor, &g->screen, image, &ended, error))
        return false;
    if (ended || 9 * tp_rect_pixels(image->rect) + image->end - image->data > g->most_bytes)
        return tp_fail(error, "the file has changed since it was opened");
    tp_rect rect = on_screen(g, image->rect);
    if (image->disposal == TP_GIF_RESTORE) {
        g->saved = g->saved ? g->saved : tp_alloc(tp_image_bytes(&g->layout), 1, error);
        if (!g->saved)
            return false;
        fill(g, rect, g->saved, g->canvas);
    }
    return rect.height == 0 || paint(g, image, rect, error);
}

static bool read_rows(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    gif *g = decoder->container->state->own;
    if (g->drawn < 0)
        return tp_fail(error, "it builds on a frame that could not be read");
    g->canvas = g->canvas ? g->canvas : tp_alloc(tp_image_bytes(&g->layout), 1, error);
    if (!g->canvas)
        return false;
    for (; g->drawn < g->wanted; g->drawn++) {
        if (decoder->input->stopped ? !tp_fail(error, "stopped") : !draw_next(g, error)) {
            g->drawn = -1;
            return false;
        }
    }
    memcpy(region->pixels, g->canvas + tp_row_bytes(&g->layout) * (size_t)region->rect.y,
           tp_row_bytes(&g->layout) * (size_t)region->rect.height);
    return true;
}

static bool recognise(const uint8_t *start, size_t size)
{
    return size >= 6 && (memcmp(start, "GIF87a", 6) == 0 || memcmp(start, "GIF89a", 6) == 0);
}

const tp_format tp_gif_format = {
    .name = "gif",
    .extensions = {"gif"},
    .container = &(const tp_container_format){.open = open_container, .close = close_container},
    .recognise = recognise,
    .open_decoder = open_decoder,
    .decode = read_rows,
};
