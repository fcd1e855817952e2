/* Our own decoder of ordinary JPEGs, on one thread or several. It gives libjpeg-turbo's pixels bit
 * for bit, and reports nothing: wherever it stops, libjpeg takes over and judges the file. */
#ifndef TP_FORMATS_JPEG_JPEG_FAST_H
#define TP_FORMATS_JPEG_JPEG_FAST_H

#include "formats/common/format.h"

typedef struct tp_jpeg_fast tp_jpeg_fast;

/* For a decoder that has decoded nothing. NULL if the file is libjpeg's from the start. */
tp_jpeg_fast *tp_jpeg_fast_open(const tp_decoder *decoder);

/* Decodes the next rows. After false it can only be closed. */
bool tp_jpeg_fast_decode(tp_jpeg_fast *fast, const tp_region *region);

/* After the last row: returns the offset in the file that follows the end marker. */
uint64_t tp_jpeg_fast_end(const tp_jpeg_fast *fast);

/* Accepts NULL. */
void tp_jpeg_fast_close(tp_jpeg_fast *fast);

#endif
