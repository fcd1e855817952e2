#include "formats/png/png.h"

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
    .open_decoder = tp_png_open_decoder,
    .decode = tp_png_read,
    .close_decoder = tp_png_close_decoder,
    .open_encoder = tp_png_open_encoder,
    .create_scratch = tp_png_create_scratch,
    .encode = tp_png_encode,
    .append = tp_png_append,
    .destroy_scratch = tp_png_destroy_scratch,
    .finish = tp_png_finish,
};
