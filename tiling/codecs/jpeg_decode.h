/* Decoding JPEG on a device. Many pieces share each launch, whatever their sizes and tables. */
#ifndef TP_TILING_CODECS_JPEG_DECODE_H
#define TP_TILING_CODECS_JPEG_DECODE_H

#include "base/jpeg_scan.h"
#include "tiling/codecs/slot.h"

extern const tp_codec_program tp_jpeg_decoding_program;

/* Where a piece's decoding starts. Zero is the scan's start. */
typedef struct tp_scan_position {
    uint32_t bit; /* in the data */
    uint32_t dc[3];
} tp_scan_position;

/* A strip of an image, or all of it. */
typedef struct tp_jpeg_piece {
    const tp_jpeg_scan *scan;
    const tp_scan_data *data;
    int top, rows;   /* each strip but the last has whole MCUs */
    int orientation; /* as in TIFF; a strip that is not the whole image has 1 */
    /* Under 8 bits into the data. Once the piece is decoded, it is that of the next strip. */
    tp_scan_position position;
    cl_mem pixels; /* gets the upright rows, and up to 9 bytes after them */

    /* For a whole upright image that is a tile of a larger one, and whose width is a multiple of 4.
     * The tiles of a batch have the same `pixels`, of under 2 GiB, and nothing else is written
     * there. */
    struct tp_tile_place {
        size_t offset, stride; /* in bytes; the second is 0 unless it is a tile */
        int width, rows;       /* that lie within the larger image */
    } place;

    enum {
        TP_PIECE_DECODED,
        TP_PIECE_NEEDS_DATA, /* more of the scan than it was given */
        TP_PIECE_UNUSUAL     /* or damaged, or too slow to synchronise */
    } outcome;
} tp_jpeg_piece;

/* Adds to the sizes of a slot's buffers what a piece with so much data needs. `shares` says whether
 * it may share the launches with others. */
void tp_jpeg_add_needs(const tp_jpeg_scan *scan, int rows, size_t data_bytes, bool shares,
                       size_t bytes[TP_CODEC_BUFFERS]);

/* False only if the device or its memory has failed. Each of up to `most_rounds` launches takes a
 * stream that does not synchronise itself another 16 KiB on. */
bool tp_jpeg_decode_pieces(tp_codec_slot *slot, tp_jpeg_piece *pieces, int count, int most_rounds,
                           tp_error *error);

#endif
