/* giflib parses the file and decodes each image to palette indices. This draws them on a canvas,
 * so that each frame is what a browser shows after that image. */
#include "formats/gif/gif.h"

#include "formats/common/container.h"

#include <gif_lib.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct gif {
    GifFileType *file;
    const tp_input *input;
    uint64_t at; /* the offset that giflib reads next */
    bool cut_short;
    uint64_t buffer_at;
    size_t buffered;
    uint8_t buffer[16 * TP_KIB];

    tp_layout layout;
    bool restores;                /* some image is disposed of by restoring what it covered */
    int64_t drawn;                /* images so far, or -1 after a failure */
    GraphicsControlBlock control; /* of the image that was read last */
    tp_rect visible;              /* the part of that image that lies on the canvas */
    uint8_t *canvas, *saved;
    GifPixelType indices[UINT16_MAX]; /* of one row */
} gif;

/* giflib asks for at most 255 bytes, which is too few for a system call. */
static int on_read(GifFileType *file, GifByteType *data, int size)
{
    gif *g = file->UserData;
    if (g->at < g->buffer_at || g->at + (size_t)size > g->buffer_at + g->buffered) {
        g->buffer_at = g->at;
        g->buffered = tp_input_read_at(g->input, g->at, g->buffer, sizeof g->buffer);
    }
    size_t got = TP_MIN((size_t)size, g->buffer_at + g->buffered - g->at);
    memcpy(data, g->buffer + (g->at - g->buffer_at), got);
    g->at += got;
    g->cut_short |= got < (size_t)size;
    return (int)got;
}

/* Explains why a call of giflib failed, and returns false. */
static bool fail(const gif *g, tp_error *error)
{
    if (g->cut_short)
        return tp_fail(error, "the GIF is cut short");
    if (!g->file || g->file->Error == D_GIF_ERR_NOT_ENOUGH_MEM)
        return tp_no_memory(error);
    if (g->file->Error == D_GIF_ERR_WRONG_RECORD)
        return tp_fail(error, "damaged GIF: byte %" PRIu64 " starts no known block", g->at - 1);
    return tp_fail(error, "damaged GIF: its codes are wrong");
}

/* Skips the data blocks of an image or an extension, which have the same form. */
static bool skip_blocks(gif *g)
{
    for (GifByteType *block; DGifGetExtensionNext(g->file, &block);) {
        if (!block)
            return true;
    }
    return false;
}

/* Reads extensions up to the next image or the trailer, and says in `type` which it found. */
static bool find_image(gif *g, GifRecordType *type)
{
    g->control = (GraphicsControlBlock){.TransparentColor = NO_TRANSPARENT_COLOR};
    while (DGifGetRecordType(g->file, type)) {
        int code;
        GifByteType *block;
        if (*type != EXTENSION_RECORD_TYPE)
            return true;
        if (!DGifGetExtension(g->file, &code, &block))
            return false;
        if (block && code == GRAPHICS_EXT_FUNC_CODE && block[0] >= 4)
            DGifExtensionToGCB(4, block + 1, &g->control);
        if (block && !skip_blocks(g))
            return false;
    }
    return false;
}

static bool read_descriptor(gif *g)
{
    GifFreeSavedImages(g->file); /* giflib would keep a palette for each image of the file */
    g->file->ImageCount = 0;
    if (!DGifGetImageDesc(g->file))
        return false;
    const GifImageDesc *image = &g->file->Image;
    int width = TP_CLAMP(g->file->SWidth - image->Left, 0, image->Width);
    int height = width ? TP_CLAMP(g->file->SHeight - image->Top, 0, image->Height) : 0;
    g->visible = (tp_rect){image->Left, image->Top, width, height};
    return true;
}

/* Counts and times the frames, and gives them alpha if the background can show in any. */
static bool scan_images(tp_container *container, gif *g, tp_error *error)
{
    const int usual_delay = 10; /* hundredths of a second: what browsers make of 0 and 1 */
    int64_t time = 0;
    bool bare = true; /* part of the canvas may be background before the next image */
    for (container->frames = 0; g->at < g->input->size || !container->frames; container->frames++) {
        GifRecordType type;
        if (!find_image(g, &type))
            return fail(g, error);
        if (type == TERMINATE_RECORD_TYPE)
            break;
        if (!read_descriptor(g) || !skip_blocks(g))
            return fail(g, error);
        if ((int64_t)g->file->Image.Width * g->file->Image.Height > INT32_MAX / 4)
            return tp_fail(error, "an image is over the limit of 2 GiB for gif; use PNG or TIFF");
        if (!tp_container_add_time(container, (double)time / 100, error))
            return false;
        if (g->at == g->input->size)
            tp_warn(container->state->settings.observer,
                    "%s: it has no trailer, so frames may be missing",
                    container->state->settings.name);
        time += g->control.DelayTime > 1 ? g->control.DelayTime : usual_delay;
        if (bare && (g->control.TransparentColor >= 0 ||
                     tp_rect_pixels(g->visible) < tp_image_pixels(&g->layout)))
            g->layout.channels = 4;
        bool restores = g->control.DisposalMode == DISPOSE_PREVIOUS;
        bare = g->control.DisposalMode == DISPOSE_BACKGROUND || (bare && restores);
        g->restores |= restores;
    }
    if (!tp_container_add_time(container, (double)time / 100, error)) /* the end */
        return false;
    memcpy(container->state->timing.base, (int[]){1, 100}, sizeof container->state->timing.base);
    if (container->frames > 1)
        tp_nearest_fraction(100 * (double)container->frames / (double)time, container->fps);
    return container->frames > 0 || tp_fail(error, "the GIF has no image");
}

static bool open_container(tp_container *container, tp_error *error)
{
    gif *g = container->state->priv = tp_alloc(1, sizeof *g, error);
    if (!g || !tp_input_make_seekable(container->state->input, error))
        return false;
    g->input = container->state->input;
    g->file = DGifOpen(g, on_read, &(int){0});
    if (!g->file)
        return fail(g, error);
    uint64_t first = g->at;
    g->layout = (tp_layout){g->file->SWidth, g->file->SHeight, 3, TP_DEPTH_U8, 0};
    if (!scan_images(container, g, error))
        return false;
    g->at = first;
    g->control.DisposalMode = DISPOSAL_UNSPECIFIED;
    container->serial = container->frames > 1;
    return tp_size_check(g->layout.width, g->layout.height, error);
}

static void close_container(void *priv)
{
    gif *g = priv;
    if (g->file)
        DGifCloseFile(g->file, &(int){0});
    free(g->canvas);
    free(g->saved);
    free(g);
}

static bool open_decoder(tp_decoder *decoder, tp_error *error)
{
    const gif *g = decoder->container->state->priv;
    decoder->layout = g->layout;
    return tp_decoder_may_hold(decoder, tp_image_bytes(&g->layout) * (1 + g->restores), "a GIF",
                               error);
}

/* Copies the last image's rectangle from another canvas, or clears it if `from` is NULL. */
static void fill(const gif *g, uint8_t *to, const uint8_t *from)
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

/* giflib makes up pixels for a code that is not in its table yet, so the codes are checked first.
 * Each but the first after a clear code adds an entry to the table, and may refer to that entry. */
static bool codes_are_valid(gif *g)
{
    uint8_t bits = 0; /* the minimum code size, which ends the descriptor */
    tp_input_read_at(g->input, g->at - 1, &bits, 1);
    int clear = 1 << bits % 16;
    for (int code, highest = clear + 1; DGifGetLZCodes(g->file, &code) && code >= 0;) {
        if (code > highest)
            return false;
        highest = code == clear ? clear + 1 : TP_MIN(highest + 1, UINT16_MAX);
    }
    return true;
}

/* An index beyond the palette is black. A file without any palette is grey, with 1 for white. */
static void draw_row(gif *g, int y)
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

static bool draw_rows(gif *g, tp_error *error)
{
    static const struct {
        int first, step;
    } passes[] = {
        {0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}}; /* a plain image's one, then interlacing's four */
    const GifImageDesc *image = &g->file->Image;
    for (int pass = image->Interlace; pass < (image->Interlace ? TP_COUNT(passes) : 1); pass++) {
        for (int y = passes[pass].first; y < image->Height; y += passes[pass].step) {
            if (!DGifGetLine(g->file, g->indices, image->Width))
                return tp_fail(error, "damaged GIF: an image has too few pixels");
            if (y < g->visible.height)
                draw_row(g, g->visible.y + y);
        }
    }
    return true;
}

/* Disposes of the last image and draws the next. */
static bool draw_image(gif *g, tp_error *error)
{
    int disposal = g->control.DisposalMode;
    if (disposal == DISPOSE_BACKGROUND || disposal == DISPOSE_PREVIOUS)
        fill(g, g->canvas, disposal == DISPOSE_PREVIOUS ? g->saved : NULL);
    GifRecordType type;
    if (!find_image(g, &type))
        return fail(g, error);
    uint64_t descriptor = g->at;
    if (!read_descriptor(g))
        return fail(g, error);
    if (g->visible.height == 0)
        return skip_blocks(g) || fail(g, error);
    if (!codes_are_valid(g))
        return tp_fail(error, "damaged GIF: its codes are wrong");
    g->at = descriptor;
    if (g->control.DisposalMode == DISPOSE_PREVIOUS) {
        if (!g->saved && !(g->saved = tp_alloc(tp_image_bytes(&g->layout), 1, error)))
            return false;
        fill(g, g->saved, g->canvas);
    }
    return (read_descriptor(g) || fail(g, error)) && draw_rows(g, error);
}

static bool decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    gif *g = decoder->container->state->priv;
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

const tp_format tp_gif_format = {
    .name = "gif",
    .extensions = {"gif"},
    .container = &(const tp_container_format){.open = open_container, .close = close_container},
    .signatures = {"GIF87a", "GIF89a"},
    .open_decoder = open_decoder,
    .decode = decode,
};
