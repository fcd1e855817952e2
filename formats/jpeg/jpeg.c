#include "formats/jpeg/jpeg.h"

#include <string.h>

static void on_error(j_common_ptr codec)
{
    tp_jpeg_trap *trap = (tp_jpeg_trap *)codec->err;
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    tp_fail(trap->error, "JPEG: %s", message);
    longjmp(trap->jump, 1);
}

static void on_output(j_common_ptr codec)
{
    (void)codec; /* libjpeg's own would print */
}

struct jpeg_error_mgr *tp_jpeg_trap_init(tp_jpeg_trap *trap)
{
    jpeg_std_error(&trap->manager);
    trap->manager.error_exit = on_error;
    trap->manager.output_message = on_output;
    return &trap->manager;
}

static bool recognise(const uint8_t *start, size_t size)
{
    return size >= 3 && memcmp(start, "\xff\xd8\xff", 3) == 0;
}

const tp_format tp_jpeg_format = {
    .name = "jpeg",
    .extensions = {"jpeg", "jpg", "jpe", "jfif"},
    .depths = 1 << TP_DEPTH_U8,
    .channels = 1 << 1 | 1 << 3,
    .holds = TP_HOLDS_COMMON | 1 << TP_ITEM_PHOTOSHOP | 1 << TP_ITEM_JPEG_SEGMENT,
    .recognise = recognise,
    .open_decoder = tp_jpeg_open_decoder,
    .decode = tp_jpeg_read,
    .close_decoder = tp_jpeg_close_decoder,
    .open_encoder = tp_jpeg_open_encoder,
    .create_scratch = tp_jpeg_create_scratch,
    .encode = tp_jpeg_encode,
    .append = tp_jpeg_append,
    .destroy_scratch = tp_jpeg_destroy_scratch,
};
