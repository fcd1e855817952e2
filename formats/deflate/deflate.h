/* Deflating, and the checksums, for which ISA-L is used where the build has it. */
#ifndef TP_FORMATS_DEFLATE_DEFLATE_H
#define TP_FORMATS_DEFLATE_DEFLATE_H

#include "base/common.h"

#include <zlib.h>

/* What a zlib stream starts with: deflate, with a window of 32 KiB. */
#define TP_ZLIB_HEADER_BYTES 2
extern const uint8_t tp_zlib_header[TP_ZLIB_HEADER_BYTES];

/* Start a CRC from 0 and an Adler-32 from 1. */
uint32_t tp_crc32(uint32_t crc, const uint8_t *data, size_t size);
uint32_t tp_adler32(uint32_t adler, const uint8_t *data, size_t size);
uint32_t tp_adler32_join(uint32_t first, uint32_t second, size_t second_size);

/* Compresses pieces into raw deflate data that can be joined: each ends on a byte and refers to no
 * other. Start it zeroed but for `compression`. */
typedef struct tp_deflater {
    int compression; /* as in tp_options */
    z_stream zlib;   /* its state is large, so it is set up only once some data needs it */
} tp_deflater;

void tp_deflater_close(tp_deflater *deflater);

/* The room that `out` needs. */
size_t tp_deflate_bound(size_t size);

/* Whether the pixels, of `step` bytes, have few colours and differ so much from their neighbours
 * that a match for each single pixel beats prediction. It judges by samples. */
bool tp_is_speckled(const uint8_t *pixels, size_t width, size_t rows, size_t stride, size_t step);

enum {
    TP_DEFLATE_LAST = 1, /* this data ends the stream */
    TP_DEFLATE_MATCH = 2 /* search for matches even if samples of the data show no long ones */
};

/* Returns the compressed size, or 0 on failure. */
size_t tp_deflate(tp_deflater *deflater, uint8_t *in, size_t size, uint8_t *out, unsigned flags,
                  tp_error *error);

#endif
