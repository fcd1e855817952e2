/* Coding rectangles of pixels as JPEG scans with the standard Huffman tables, for any container.
 * A device's packer gives the same bytes. */
#ifndef TP_FORMATS_JPEG_JPEG_CODER_H
#define TP_FORMATS_JPEG_JPEG_CODER_H

#include "formats/jpeg/jpeg.h"

typedef struct tp_jpeg_settings {
    int width, channels, quality;
    int sampling[2]; /* luma samples for each of chroma, across and down */
    bool is_progressive;
} tp_jpeg_settings;

/* The segments from the tables to the start of the scan. */
typedef struct tp_jpeg_header {
    size_t size;
    uint8_t bytes[640];
} tp_jpeg_header;

/* For an image that has a restart marker after each `interval_rows`, or with 0 has none. */
bool tp_jpeg_make_header(const tp_jpeg_settings *settings, int height, int interval_rows,
                         tp_jpeg_header *header, tp_error *error);

/* Fills in the kind and JPEG's own fields. False if a device cannot code with those settings. */
bool tp_jpeg_describe_coding(const tp_jpeg_settings *settings, tp_packing *packing);

/* One thread's working memory. Set the first two fields, and leave the rest zero. */
typedef struct tp_jpeg_coder {
    tp_jpeg_settings settings;
    int usual_rows; /* of a scan */

    struct jpeg_compress_struct codec;
    tp_jpeg_trap trap;
    uint8_t *buffer, *file; /* libjpeg replaces the second if it outgrows the first */
    unsigned long capacity, size;
} tp_jpeg_coder;

/* Codes so many rows of the settings' width. Where the region is smaller, its last column and row
 * repeat. The bytes last until the next call; those of a progressive image include its header. */
bool tp_jpeg_code(tp_jpeg_coder *coder, const tp_region *region, int rows, tp_packed *scan,
                  tp_error *error);

void tp_jpeg_coder_close(tp_jpeg_coder *coder);

#endif
