/* GIF's structure. */
#include "formats/gif/gif.h"

#include <inttypes.h>
#include <stb_image.h>
#include <stdlib.h>
#include <string.h>

enum {
    HAS_PALETTE = 128,
    INTERLACED = 64,
    GRAPHIC_CONTROL = 0xf9
};

/* Little-endian, with 0 for bytes beyond the end. */
static int take(tp_gif_cursor *cursor, int bytes)
{
    int value = 0;
    for (int i = 0; i < bytes; i++, cursor->at++) {
        if (cursor->at - cursor->start >= cursor->size) {
            cursor->start = cursor->at;
            cursor->size =
                tp_input_read_at(cursor->input, cursor->at, cursor->buffer, sizeof cursor->buffer);
        }
        cursor->ran_out |= cursor->size == 0;
        value |= cursor->size ? cursor->buffer[cursor->at - cursor->start] << 8 * i : 0;
    }
    return value;
}

static void read_palette(tp_gif_cursor *cursor, int flags, uint8_t palette[256][3])
{
    for (int i = 0; flags & HAS_PALETTE && i < 3 * 256; i++)
        palette[i / 3][i % 3] = i / 3 < 2 << (flags & 7) ? (uint8_t)take(cursor, 1) : 0;
}

static void pass_blocks(tp_gif_cursor *cursor)
{
    for (int size; (size = take(cursor, 1));)
        cursor->at += (uint64_t)size;
}

void tp_gif_read_screen(tp_gif_cursor *cursor, tp_gif_screen *screen)
{
    cursor->at = strlen("GIF89a");
    screen->width = take(cursor, 2);
    screen->height = take(cursor, 2);
    int flags = take(cursor, 1);
    cursor->at += 2;              /* a background and an aspect, which no viewer heeds */
    for (int i = 0; i < 256; i++) /* where the file has no palette at all */
        memset(screen->palette[i], i == 1 ? 255 : i, 3);
    read_palette(cursor, flags, screen->palette);
}

static void read_extension(tp_gif_cursor *cursor, tp_gif_image *image)
{
    if (take(cursor, 1) == GRAPHIC_CONTROL) {
        uint64_t blocks = cursor->at;
        if (take(cursor, 1) >= 4) {
            int flags = take(cursor, 1);
            image->disposal = flags >> 2 & 7;
            image->delay = take(cursor, 2);
            image->transparent = flags & 1 ? take(cursor, 1) : -1;
        }
        cursor->at = blocks;
    }
    pass_blocks(cursor);
}

bool tp_gif_read_image(tp_gif_cursor *cursor, const tp_gif_screen *screen, tp_gif_image *image,
                       bool *ended, tp_error *error)
{
    *image = (tp_gif_image){.transparent = -1};
    int kind;
    while ((kind = take(cursor, 1)) == '!')
        read_extension(cursor, image);
    *ended = kind == ';';
    if (kind == ',') {
        image->rect.x = take(cursor, 2);
        image->rect.y = take(cursor, 2);
        image->rect.width = take(cursor, 2);
        image->rect.height = take(cursor, 2);
        int flags = take(cursor, 1);
        image->interlaced = flags & INTERLACED;
        memcpy(image->palette, screen->palette, sizeof image->palette);
        read_palette(cursor, flags, image->palette);
        image->data = cursor->at++;
        pass_blocks(cursor);
        image->end = cursor->at;
    }
    if (cursor->ran_out)
        return tp_fail(error, "the GIF is cut short");
    return kind == ',' || *ended ||
           tp_fail(error, "damaged GIF: byte %" PRIu64 " starts no known block", cursor->at - 1);
}

/* stb_image would hold all of an animation at once. So it is given each image as a file of its
 * own, with a palette whose red is the index. What the data does not reach stays transparent. */
uint8_t *tp_gif_unpack(const tp_input *input, const tp_gif_image *image, tp_error *error)
{
    uint8_t header[23 + 3 * 256] = "GIF89a";
    for (int at = 6; at <= 18; at += 12) { /* the sizes of the screen and the image */
        tp_put(header + at, 2, true, (uint64_t)image->rect.width);
        tp_put(header + at + 2, 2, true, (uint64_t)image->rect.height);
    }
    header[13] = ',';
    header[22] = HAS_PALETTE | 7 | (image->interlaced ? INTERLACED : 0);
    for (int i = 0; i < 256; i++)
        header[23 + 3 * i] = (uint8_t)i;
    size_t packed = image->end - image->data, count = tp_rect_pixels(image->rect);
    uint8_t *file = tp_alloc(sizeof header + packed, 1, error);
    if (!file)
        return NULL;
    memcpy(file, header, sizeof header);
    tp_input_read_at(input, image->data, file + sizeof header, packed);
    int width, height, channels;
    uint8_t *pixels =
        stbi_load_from_memory(file, (int)(sizeof header + packed), &width, &height, &channels, 4);
    free(file);
    if (!pixels) {
        const char *why = stbi_failure_reason();
        if (why && strcmp(why, "outofmem") == 0)
            tp_no_memory(error);
        else
            tp_fail(error, "damaged GIF: %s", why ? why : "its codes are wrong");
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (!pixels[4 * i + 3]) {
            stbi_image_free(pixels);
            tp_fail(error, "damaged GIF: an image has too few pixels");
            return NULL;
        }
        pixels[i] = pixels[4 * i];
    }
    return pixels;
}
