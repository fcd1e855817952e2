/* JPEG, through libjpeg-turbo. */
#ifndef TP_FORMATS_JPEG_H
#define TP_FORMATS_JPEG_H

#include "formats/format.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

extern const tp_format tp_jpeg_format;

/* What the segments that hold metadata start with. The zero that ends each is part of it. */
#define TP_JPEG_EXIF "Exif\0"
#define TP_JPEG_XMP "http://ns.adobe.com/xap/1.0/"
#define TP_JPEG_PHOTOSHOP "Photoshop 3.0"
#define TP_JPEG_PROFILE "ICC_PROFILE"

/* Where libjpeg's failures land. */
typedef struct tp_jpeg_trap {
    struct jpeg_error_mgr manager;
    jmp_buf jump;
    tp_error *error; /* of the call in progress */
} tp_jpeg_trap;

struct jpeg_error_mgr *tp_jpeg_trap_init(tp_jpeg_trap *trap);

bool tp_jpeg_open_reader(tp_reader *reader, tp_error *error);
bool tp_jpeg_read(tp_reader *reader, const tp_piece *piece, tp_error *error);
void tp_jpeg_close_reader(tp_reader *reader);

bool tp_jpeg_open_writer(tp_writer *writer, const tp_metadata *metadata, tp_error *error);
void *tp_jpeg_create_encoder(const tp_writer *writer, tp_error *error);
bool tp_jpeg_encode(const tp_writer *writer, void *state, const tp_band *band, tp_error *error);
bool tp_jpeg_append(tp_writer *writer, void *state, const tp_band *band, tp_error *error);
void tp_jpeg_destroy_encoder(void *state);

#endif
