#include "formats/jpeg/jpeg.h"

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
