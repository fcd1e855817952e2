#include "formats/gif/gif.h"

/* Copies the last image's rectangle from another canvas, or clears it if `from` is NULL. */
static void fill(const tp_gif *g, uint8_t *to, const uint8_t *from)
{
    size_t pixel = tp_pixel_bytes(&g->layout), size = pixel * (size_t)g->visible.width;
    for (int y = g->visible.y; y < g->visible.y + g->visible.height; y++) {
        size_t at = tp_row_bytes(&g->layout) * (size_t)y + pixel * (size_t)g->visible.x;
        if (from)
            memcpy(to + at, from + at, size);
        else
            memset(to + at, 0, size);
    }
}

/* giflib makes up pixels for a code that is not in its table yet, so the codes are checked first,
 * as far as the image's last pixel. Each but the first after a clear code adds an entry to the
 * table, one pixel longer than the code before, and may refer to that entry. */
static bool codes_are_valid(tp_gif *g)
{
    uint8_t bits = 0; /* the minimum code size, which ends the descriptor */
    tp_input_read_at(g->input, g->at - 1, &bits, 1);
    int clear = 1 << bits % 16, highest = clear + 1;
    uint16_t lengths[1 << 12] = {0}, length = 0;
    int64_t left = (int64_t)g->file->Image.Width * g->file->Image.Height;
    for (int code; left > 0 && DGifGetLZCodes(g->file, &code) && code >= 0; left -= length) {
        if (code > highest)
            return false;
        if (highest < TP_COUNT(lengths))
            lengths[highest] = (uint16_t)(length + 1);
        length = code == clear ? 0 : code < clear ? 1 : lengths[code];
        highest = code == clear ? clear + 1 : TP_MIN(highest + 1, UINT16_MAX);
    }
    return true;
}

/* An index beyond the palette is black. A file without any palette is grey, with 1 for white. */
static void draw_row(tp_gif *g, int y)
{
    const ColorMapObject *map =
        g->file->Image.ColorMap ? g->file->Image.ColorMap : g->file->SColorMap;
    size_t pixel = tp_pixel_bytes(&g->layout);
    uint8_t *to = g->canvas + tp_row_bytes(&g->layout) * (size_t)y + pixel * (size_t)g->visible.x;
    for (int x = 0; x < g->visible.width; x++, to += pixel) {
        uint8_t index = g->indices[x], grey = map ? 0 : index == 1 ? UINT8_MAX : index;
        if (index == g->control.TransparentColor)
            continue;
        to[pixel - 1] = UINT8_MAX; /* alpha, or else blue, which is set next */
        if (map && index < map->ColorCount)
            memcpy(to, &map->Colors[index], 3);
        else
            memset(to, grey, 3);
    }
}

static bool draw_rows(tp_gif *g, tp_error *error)
{
    static const struct {
        int first, step;
    } passes[] = {
        {0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}}; /* a plain image's one, then interlacing's four */
    const GifImageDesc *image = &g->file->Image;
    for (int pass = image->Interlace; pass < (image->Interlace ? TP_COUNT(passes) : 1); pass++) {
        for (int y = passes[pass].first; y < image->Height; y += passes[pass].step) {
            if (!DGifGetLine(g->file, g->indices, image->Width))
                return g->cut_short ? tp_gif_fail(g, error)
                                    : tp_fail(error, "damaged GIF: an image has too few pixels");
            if (y < g->visible.height)
                draw_row(g, g->visible.y + y);
        }
    }
    return true;
}

/* Disposes of the last image and draws the next. */
static bool draw_image(tp_gif *g, tp_error *error)
{
    int disposal = g->control.DisposalMode;
    if (disposal == DISPOSE_BACKGROUND || disposal == DISPOSE_PREVIOUS)
        fill(g, g->canvas, disposal == DISPOSE_PREVIOUS ? g->saved : NULL);
    if (!tp_gif_find_image(g))
        return tp_gif_fail(g, error);
    uint64_t descriptor = g->at;
    if (!tp_gif_read_descriptor(g))
        return tp_gif_fail(g, error);
    if (g->visible.height == 0)
        return tp_gif_skip_blocks(g) || tp_gif_fail(g, error);
    if (!codes_are_valid(g))
        return tp_fail(error, "damaged GIF: its codes are wrong");
    g->at = descriptor;
    g->cut_short = false;
    if (g->control.DisposalMode == DISPOSE_PREVIOUS) {
        if (!g->saved && !(g->saved = tp_alloc(tp_image_bytes(&g->layout), 1, error)))
            return false;
        fill(g, g->saved, g->canvas);
    }
    return (tp_gif_read_descriptor(g) || tp_gif_fail(g, error)) && draw_rows(g, error);
}

bool tp_gif_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    tp_gif *g = decoder->container->state->priv;
    if (g->drawn < 0)
        return tp_fail(error, "it builds on a frame that could not be read");
    if (!g->canvas && !(g->canvas = tp_alloc(tp_image_bytes(&g->layout), 1, error)))
        return false;
    for (; g->drawn <= decoder->index; g->drawn++) {
        if (decoder->input->stopped ? !tp_fail(error, "stopped") : !draw_image(g, error)) {
            g->drawn = -1;
            return false;
        }
    }
    memcpy(region->pixels, g->canvas + tp_row_bytes(&g->layout) * (size_t)region->rect.y,
           tp_row_bytes(&g->layout) * (size_t)region->rect.height);
    return true;
}
