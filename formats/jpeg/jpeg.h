/* JPEG, through libjpeg-turbo. */
#ifndef TP_FORMATS_JPEG_JPEG_H
#define TP_FORMATS_JPEG_JPEG_H

#include "formats/common/format.h"
#include "formats/common/series.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

extern const tp_format tp_jpeg_format;

/* What the segments that hold metadata start with. The zero that ends each is part of it. */
#define TP_JPEG_EXIF "Exif\0"
#define TP_JPEG_XMP "http://ns.adobe.com/xap/1.0/"
#define TP_JPEG_PHOTOSHOP "Photoshop 3.0"
#define TP_JPEG_PROFILE "ICC_PROFILE"

/* Turns libjpeg's fatal errors into a tp_error and a longjmp. */
typedef struct tp_jpeg_trap {
    struct jpeg_error_mgr manager;
    jmp_buf jump;
    tp_error *error; /* of the call in progress */
} tp_jpeg_trap;

struct jpeg_error_mgr *tp_jpeg_trap_init(tp_jpeg_trap *trap);

bool tp_jpeg_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_jpeg_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_jpeg_close_decoder(tp_decoder *decoder);

#endif
