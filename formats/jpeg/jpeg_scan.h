/* Reading an ordinary JPEG's scan for a decoder other than libjpeg's.
 *
 * None of this moves libjpeg on, until the scan is ended. So whatever is unusual or damaged can be
 * left to tp_decode at any point, which then gives the outcome that it always does. */
#ifndef TP_FORMATS_JPEG_JPEG_SCAN_H
#define TP_FORMATS_JPEG_JPEG_SCAN_H

#include "base/jpeg_scan.h"
#include "formats/common/format.h"

/* For any open decoder that has decoded nothing. False unless it reads a JPEG in a file of its own,
 * with one Huffman-coded scan of one or three components and all its tables, and is not reduced. */
bool tp_jpeg_describe_scan(const tp_decoder *decoder, tp_jpeg_scan *scan);

/* The same, but it accepts a reduced decoder. The scan has the file's own size. */
bool tp_jpeg_describe_full_scan(const tp_decoder *decoder, tp_jpeg_scan *scan);

/* Reads on until the data has `size` bytes, at most 256 MiB, or is complete. False if memory lacks,
 * or the file has anything but data, restart markers in their order and the end marker. */
bool tp_jpeg_read_scan(const tp_decoder *decoder, const tp_jpeg_scan *scan, tp_scan_data *data,
                       size_t size);

/* Drops the first bytes, and the restarts before and just after them. */
void tp_scan_data_drop(tp_scan_data *data, size_t size);
void tp_scan_data_free(tp_scan_data *data);

/* Once complete data has given every block and has no more: does what tp_decode does after the last
 * row. */
bool tp_jpeg_end_scan(const tp_decoder *decoder, const tp_jpeg_scan *scan, const tp_scan_data *data,
                      tp_error *error);

/* ---- A stream in memory, such as a tile of a TIFF ---- */

typedef struct tp_jpeg_stream {
    const uint8_t *bytes;
    size_t size;
} tp_jpeg_stream;

/* `tables` is a stream of tables alone that comes before it, or is empty. False for what
 * tp_jpeg_describe_scan refuses, for grey that states a sampling, and if libjpeg warns. */
bool tp_jpeg_describe_stream(tp_jpeg_stream tables, tp_jpeg_stream stream, tp_jpeg_scan *scan);

/* Makes complete data of the stream's scan, in place. Free only its `restarts`, even on failure. */
bool tp_jpeg_take_scan(const tp_jpeg_scan *scan, uint8_t *stream, tp_scan_data *data);

#endif
