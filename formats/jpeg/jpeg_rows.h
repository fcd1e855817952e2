/* Decoding consecutive rows of an ordinary JPEG on one thread, from any row of MCUs. */
#ifndef TP_FORMATS_JPEG_JPEG_ROWS_H
#define TP_FORMATS_JPEG_JPEG_ROWS_H

#include "formats/jpeg/jpeg_huffman.h"
#include "formats/jpeg/jpeg_pixels.h"

typedef struct tp_jpeg_rows {
    const tp_scan_codes *codes;
    tp_jpeg_planes planes;
    tp_scan_cursor cursor; /* to start elsewhere, set it to the first row of MCUs that is needed */
    tp_block_batch batches[TP_MOST_MCU_BLOCKS];
    uint8_t memory[];
} tp_jpeg_rows;

/* To be freed. NULL if memory lacks. */
tp_jpeg_rows *tp_jpeg_rows_create(const tp_scan_codes *codes, const tp_jpeg_planes *planes);

/* Decodes the rows from `y` up to `end`, without padding. False if the data is unusual or damaged.
 * Otherwise they are libjpeg's pixels, or libjpeg refuses the file and a later call is false. */
bool tp_jpeg_rows_decode(tp_jpeg_rows *rows, tp_scan_window *window, int y, int end,
                         uint8_t *pixels);

#endif
