#include "formats/png.h"

#include <string.h>

/* Three letters are enough to claim a file, and libpng then says how a signature was damaged. */
static bool recognise(const uint8_t *start, size_t size)
{
    return size >= 4 && memcmp(start + 1, "PNG", 3) == 0;
}

const tp_format tp_png_format = {
    .name = "png",
    .extensions = {"png"},
    .depths = 1 << TP_DEPTH_U8 | 1 << TP_DEPTH_U16,
    .channels = TP_ANY_CHANNELS,
    .holds = TP_HOLDS_COMMON | 1 << TP_ITEM_PNG_CHUNK,
    .recognise = recognise,
    .open_reader = tp_png_open_reader,
    .read = tp_png_read,
    .close_reader = tp_png_close_reader,
    .open_writer = tp_png_open_writer,
    .create_encoder = tp_png_create_encoder,
    .encode = tp_png_encode,
    .append = tp_png_append,
    .destroy_encoder = tp_png_destroy_encoder,
    .finish = tp_png_finish,
};
