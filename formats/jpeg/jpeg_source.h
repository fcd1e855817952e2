/* Gives libjpeg the bytes of a tp_input, and reads what lies between the last scan and the end. */
#ifndef TP_FORMATS_JPEG_JPEG_SOURCE_H
#define TP_FORMATS_JPEG_JPEG_SOURCE_H

#include "formats/jpeg/jpeg.h"

#define TP_JPEG_LATE_SEGMENT "metadata that follows image data is dropped"

typedef struct tp_jpeg_source {
    struct jpeg_source_mgr manager;
    tp_decoder *decoder;
    bool ran_out; /* the input has ended, and libjpeg was given an end marker in its place */
    bool warned_of_padding;

    /* The TP_JPEG_HISTORY bytes that came before, and then `filled` new ones. */
    size_t filled;
    uint8_t buffer[TP_JPEG_HISTORY + sizeof(((tp_input *)NULL)->buffer)];
} tp_jpeg_source;

/* The functions that take a codec fail through its tp_jpeg_trap. */
void tp_jpeg_source_attach(tp_jpeg_source *source, j_decompress_ptr codec, tp_decoder *decoder);

/* Warns of `count` bytes that were skipped up to the reading position. After a scan they may show
 * that it is corrupt, which fails. */
void tp_jpeg_source_judge_skipped(j_decompress_ptr codec, size_t count, bool after_scan);

/* Call it once libjpeg has all the pixels. A pipe is left just after the end marker, where another
 * image may start. What a regular file has there is a trailer, which gets a warning. */
void tp_jpeg_source_finish(j_decompress_ptr codec, bool after_scan);

#endif
