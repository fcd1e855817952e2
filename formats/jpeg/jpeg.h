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

/* Adds the metadata of a header that libjpeg has read to the decoder's. */
bool tp_jpeg_read_segments(j_decompress_ptr codec, tp_decoder *decoder, tp_error *error);

enum {
    TP_JPEG_LOOKBACK = 8192, /* bytes */
    TP_JPEG_LONGEST_MARKER =
        64, /* with its fill bytes; what is before a longer one is not judged */
    TP_JPEG_HISTORY = TP_JPEG_LOOKBACK + TP_JPEG_LONGEST_MARKER
};

/* Whether the `count` bytes before `end`, which the current scan left unread, are harmless. The
 * TP_JPEG_LOOKBACK bytes before `end` must be readable. */
bool tp_jpeg_is_padding(j_decompress_ptr codec, const uint8_t *end, size_t count);

/* Whether the scan's last blocks were decoded from a run of zeros that goes on after them, as in a
 * file whose copy was broken off. Zeros are valid codes, so libjpeg does not notice. */
bool tp_jpeg_is_zero_filled(const uint8_t *first_unread);

/* The decoder's state starts with its jpeg_decompress_struct. */
bool tp_jpeg_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_jpeg_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);

/* In place of decoding: goes on from that offset, which follows the end marker. */
bool tp_jpeg_skip_to_end(const tp_decoder *decoder, uint64_t offset, tp_error *error);

void tp_jpeg_close_decoder(tp_decoder *decoder);

#endif
