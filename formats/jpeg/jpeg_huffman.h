/* Reading the Huffman codes of a scan: for their coefficients, or only to get past them. */
#ifndef TP_FORMATS_JPEG_JPEG_HUFFMAN_H
#define TP_FORMATS_JPEG_JPEG_HUFFMAN_H

#include "formats/jpeg/jpeg_idct.h"
#include "formats/jpeg/jpeg_window.h"

/* Where an MCU starts. Zero is the start of the scan. */
typedef struct tp_scan_cursor {
    uint64_t bit;
    int64_t mcu;
    uint16_t dc[3]; /* each component's last, modulo 2^16 as in libjpeg */
} tp_scan_cursor;

/* A scan's lookup tables, to be freed. NULL if memory lacks. The scan must outlive them. */
typedef struct tp_scan_codes tp_scan_codes;
tp_scan_codes *tp_scan_codes_create(const tp_jpeg_scan *scan);

/* Reads up to TP_BATCH MCUs, for which the window must have TP_MCU_BYTES each or no more to read.
 * There is a zeroed batch for each block of an MCU. A component's blocks fill its batches from left
 * to right, and each further row of them starts a new batch.
 *
 * False for a code that no table has, and if a restart interval or the scan does not end just where
 * its last MCU does. */
bool tp_scan_read(const tp_scan_codes *codes, const tp_scan_window *window, tp_scan_cursor *cursor,
                  int count, tp_block_batch *batches);

/* Moves over whole MCUs until the cursor has reached `bit` or `mcu`. The window must have
 * TP_MCU_BYTES after that bit, or no more to read. It knows nothing of restarts. False for a code
 * that no table has, and past the end of the data. */
bool tp_scan_skim(const tp_scan_codes *codes, const tp_scan_window *window, tp_scan_cursor *cursor,
                  uint64_t bit, int64_t mcu);

#endif
