/* Writing a TIFF's strips and tiles as JPEG. Each is a whole stream with the standard Huffman
 * tables, whose bytes are the same whether the host or a device has coded it. */
#ifndef TP_FORMATS_TIFF_TIFF_JPEG_H
#define TP_FORMATS_TIFF_TIFF_JPEG_H

#include "formats/tiff/tiff.h"

/* One thread's coder. It serves every image whose chunks have the same sides and settings. */
typedef struct tp_tiff_jpeg tp_tiff_jpeg;

tp_tiff_jpeg *tp_tiff_jpeg_create(const tp_tiff_chunks *chunks, tp_error *error);
void tp_tiff_jpeg_destroy(tp_tiff_jpeg *jpeg); /* accepts NULL */

/* Replaces the content of `stream` with the chunk that holds the region. JPEG would spread a step
 * to black into the image, so a tile's overhang repeats the edge. */
bool tp_tiff_jpeg_encode(tp_tiff_jpeg *jpeg, const tp_region *region, tp_text *stream,
                         tp_error *error);

/* The same for a region that a device has packed. */
bool tp_tiff_jpeg_adopt(tp_tiff_jpeg *jpeg, const tp_region *region, const tp_packed *packed,
                        tp_text *stream, tp_error *error);

/* Fills in all of `packing`, without halving. False if the host must code such chunks. */
bool tp_tiff_jpeg_describe_packing(const tp_tiff_chunks *chunks, tp_packing *packing);

#endif
