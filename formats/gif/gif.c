#include "formats/gif/gif.h"

#include <stdlib.h>

/* giflib asks for at most 255 bytes, which is too few for a system call. Where the file ends
 * instead of an image's last, empty block, the image is still whole, so that block is made up. */
static int on_read(GifFileType *file, GifByteType *data, int size)
{
    tp_gif *g = file->UserData;
    if (g->at < g->buffer_at || g->at + (size_t)size > g->buffer_at + g->buffered) {
        g->buffer_at = g->at;
        g->buffered = tp_input_read_at(g->input, g->at, g->buffer, sizeof g->buffer);
    }
    size_t got = TP_MIN((size_t)size, g->buffer_at + g->buffered - g->at);
    *data = 0;
    memcpy(data, g->buffer + (g->at - g->buffer_at), got);
    g->at += got;
    g->cut_short |= got < (size_t)size;
    return size == 1 ? 1 : (int)got;
}

bool tp_gif_fail(const tp_gif *g, tp_error *error)
{
    if (g->cut_short)
        return tp_fail(error, "the GIF is cut short");
    if (!g->file || g->file->Error == D_GIF_ERR_NOT_ENOUGH_MEM)
        return tp_no_memory(error);
    return tp_fail(error, "damaged GIF: its codes are wrong");
}

bool tp_gif_skip_blocks(tp_gif *g)
{
    for (GifByteType *block; DGifGetExtensionNext(g->file, &block);) {
        if (!block)
            return true;
    }
    return false;
}

/* Some encoders put zeros between blocks. Any other byte that starts none ends the file. */
static GifRecordType next_block(tp_gif *g)
{
    uint8_t byte = 0;
    while (byte == 0 && !g->cut_short)
        on_read(g->file, &byte, 1);
    return byte == ','   ? IMAGE_DESC_RECORD_TYPE
           : byte == '!' ? EXTENSION_RECORD_TYPE
           : byte == ';' ? TERMINATE_RECORD_TYPE
                         : UNDEFINED_RECORD_TYPE;
}

/* Returns the extension's code, or -1. Its blocks are joined in `data`, unless that is NULL. */
static int read_extension(tp_gif *g, tp_text *data)
{
    int code;
    GifByteType *block;
    if (!DGifGetExtension(g->file, &code, &block))
        return -1;
    if (block && code == GRAPHICS_EXT_FUNC_CODE && block[0] >= 4) {
        DGifExtensionToGCB(4, block + 1, &g->control);
        if (g->control.DisposalMode == 4) /* an early draft's number, which browsers still take */
            g->control.DisposalMode = DISPOSE_PREVIOUS;
    }
    while (block) {
        if (data && data->length <= TP_METADATA_LIMIT)
            tp_text_append(data, (const char *)block + 1, block[0]);
        if (!DGifGetExtensionNext(g->file, &block))
            return -1;
    }
    return g->cut_short ? -1 : code;
}

bool tp_gif_find_image(tp_gif *g)
{
    g->control = (GraphicsControlBlock){.TransparentColor = NO_TRANSPARENT_COLOR};
    g->cut_short = false;
    GifRecordType type = next_block(g);
    while (type == EXTENSION_RECORD_TYPE && read_extension(g, NULL) >= 0)
        type = next_block(g);
    return type == IMAGE_DESC_RECORD_TYPE;
}

bool tp_gif_read_descriptor(tp_gif *g)
{
    GifFreeSavedImages(g->file); /* giflib would keep a palette for each image of the file */
    g->file->ImageCount = 0;
    if (!DGifGetImageDesc(g->file) || g->cut_short)
        return false;
    const GifImageDesc *image = &g->file->Image;
    int width = TP_CLAMP(g->layout.width - image->Left, 0, image->Width);
    int height = width ? TP_CLAMP(g->layout.height - image->Top, 0, image->Height) : 0;
    g->visible = (tp_rect){image->Left, image->Top, width, height};
    return true;
}

/* What the first pass keeps from one image to the next. */
typedef struct scan {
    tp_container *container;
    int64_t time; /* hundredths of a second */
    tp_rect bare; /* the part of the canvas that is background before the next image */
} scan;

static void warn(const scan *s, const char *cause)
{
    const tp_decoder *settings = &s->container->state->settings;
    tp_warn(settings->observer, "%s: %s", settings->name, cause);
}

static bool keep_extension(const scan *s, tp_gif *g, int code, const tp_text *data, tp_error *error)
{
    const size_t name_bytes = 11; /* of the application */
    bool is_application = code == APPLICATION_EXT_FUNC_CODE && data->length > name_bytes;
    if (data->failed)
        return tp_no_memory(error);
    if (code == COMMENT_EXT_FUNC_CODE && data->length &&
        !tp_metadata_find(&g->metadata, TP_ITEM_TEXT, NULL))
        return tp_metadata_add_text(&g->metadata, "Comment", data->data, data->length, error);
    if (is_application && tp_starts_with(data->data, data->length, "ICCRGBG1012") &&
        !tp_metadata_find(&g->metadata, TP_ITEM_PROFILE, NULL))
        return tp_metadata_add_block(&g->metadata, TP_ITEM_PROFILE, data->data + name_bytes,
                                     data->length - name_bytes, error);
    if (data->length >= name_bytes + 3 && is_application &&
        tp_starts_with(data->data, data->length, "NETSCAPE2.0\1")) {
        int repeats = (int)tp_get((const uint8_t *)data->data + name_bytes + 1, 2, true);
        s->container->plays = repeats ? repeats + 1 : 0;
    }
    if (is_application && tp_starts_with(data->data, data->length, "XMP DataXMP"))
        warn(s, "its XMP is not read");
    return true;
}

/* As tp_gif_find_image, but it keeps what the extensions say, and tells what ended them. */
static bool scan_extensions(const scan *s, tp_gif *g, GifRecordType *type, tp_error *error)
{
    g->control = (GraphicsControlBlock){.TransparentColor = NO_TRANSPARENT_COLOR};
    bool ok = true;
    while (ok && (*type = next_block(g)) == EXTENSION_RECORD_TYPE) {
        tp_text data = {0};
        ok = keep_extension(s, g, read_extension(g, &data), &data, error);
        tp_text_free(&data);
    }
    return ok;
}

/* Browsers enlarge the canvas to hold the first image, and cut later ones off at its edge. */
static void fit_first_image(tp_gif *g)
{
    const GifImageDesc *image = &g->file->Image;
    g->layout.width = TP_MAX(g->layout.width, image->Left + image->Width);
    g->layout.height = TP_MAX(g->layout.height, image->Top + image->Height);
    g->visible = (tp_rect){image->Left, image->Top, image->Width, image->Height};
}

static bool hides(const tp_gif *g, tp_rect part)
{
    tp_rect image = g->visible;
    return g->control.TransparentColor < 0 && image.x <= part.x && image.y <= part.y &&
           image.x + image.width >= part.x + part.width &&
           image.y + image.height >= part.y + part.height;
}

/* Times a frame, and gives the frames alpha if the background can show in it. An image that is cut
 * short counts too, and fails when it is drawn. */
static bool scan_image(scan *s, tp_gif *g, tp_error *error)
{
    const int usual_delay = 10; /* what browsers make of 0 and 1 */
    bool is_first = s->container->frames++ == 0;
    if (!tp_container_add_time(s->container, (double)s->time / 100, error))
        return false;
    s->time += g->control.DelayTime > 1 ? g->control.DelayTime : usual_delay;
    if (!tp_gif_read_descriptor(g))
        return (g->cut_short && !is_first) || tp_gif_fail(g, error);
    if ((int64_t)g->file->Image.Width * g->file->Image.Height > INT32_MAX / 4)
        return tp_fail(error, "an image is over the limit of 2 GiB for gif; use PNG or TIFF");
    if (is_first) {
        fit_first_image(g);
        s->bare = tp_whole_rect(&g->layout);
    }
    if (tp_rect_pixels(s->bare) > 0 && !hides(g, s->bare))
        g->layout.channels = 4;
    bool restores = g->control.DisposalMode == DISPOSE_PREVIOUS;
    if (!restores)
        s->bare = g->control.DisposalMode == DISPOSE_BACKGROUND ? g->visible : (tp_rect){0};
    g->restores |= restores;
    return tp_gif_skip_blocks(g) || !is_first || tp_gif_fail(g, error);
}

static bool scan_file(tp_container *container, tp_gif *g, tp_error *error)
{
    scan s = {.container = container};
    container->plays = 1;
    GifRecordType type = IMAGE_DESC_RECORD_TYPE;
    for (container->frames = 0; type == IMAGE_DESC_RECORD_TYPE;) {
        if (!scan_extensions(&s, g, &type, error) ||
            (type == IMAGE_DESC_RECORD_TYPE && !scan_image(&s, g, error)))
            return false;
    }
    if (container->frames == 0)
        return g->cut_short ? tp_gif_fail(g, error)
                            : tp_fail(error, "%sit has no image",
                                      type == TERMINATE_RECORD_TYPE ? "" : "damaged GIF: ");
    if (type != TERMINATE_RECORD_TYPE)
        warn(&s, "it has no trailer, so frames may be missing");
    else if (g->at < g->input->size)
        warn(&s, "the data after its trailer is not read");
    memcpy(container->state->timing.base, (int[]){1, 100}, sizeof container->state->timing.base);
    if (container->frames > 1)
        tp_nearest_fraction(100 * (double)container->frames / (double)s.time, container->fps);
    return tp_container_add_time(container, (double)s.time / 100, error); /* the last frame's end */
}

static bool open_container(tp_container *container, tp_error *error)
{
    tp_gif *g = container->state->priv = tp_alloc(1, sizeof *g, error);
    if (!g || !tp_input_make_seekable(container->state->input, error))
        return false;
    g->input = container->state->input;
    g->file = DGifOpen(g, on_read, &(int){0});
    if (!g->file)
        return tp_gif_fail(g, error);
    uint64_t first = g->at;
    g->layout = (tp_layout){g->file->SWidth, g->file->SHeight, 3, TP_DEPTH_U8, 0};
    if (!scan_file(container, g, error))
        return false;
    g->at = first;
    g->control.DisposalMode = DISPOSAL_UNSPECIFIED;
    container->serial = container->frames > 1;
    return tp_size_check(g->layout.width, g->layout.height, error);
}

static void close_container(void *priv)
{
    tp_gif *g = priv;
    if (g->file)
        DGifCloseFile(g->file, &(int){0});
    tp_metadata_free(&g->metadata);
    free(g->canvas);
    free(g->saved);
    free(g);
}

static bool open_decoder(tp_decoder *decoder, tp_error *error)
{
    const tp_gif *g = decoder->container->state->priv;
    decoder->layout = g->layout;
    return tp_metadata_copy(&decoder->metadata, &g->metadata, error) &&
           tp_decoder_may_hold(decoder, tp_image_bytes(&g->layout) * (1 + g->restores), "a GIF",
                               error);
}

const tp_format tp_gif_format = {
    .name = "gif",
    .extensions = {"gif"},
    .container = &(const tp_container_format){.open = open_container, .close = close_container},
    .signatures = {"GIF87a", "GIF89a"},
    .open_decoder = open_decoder,
    .decode = tp_gif_decode,
};
