/* Reading a TIFF's JPEG tiles for a decoder other than libjpeg's.
 *
 * None of this judges damage. A tile is ordinary only if libtiff would decode it without a word, as
 * far as its header tells. Any other is left to tp_decode, which gives the outcome that it always
 * does. */
#ifndef TP_FORMATS_TIFF_TIFF_JPEG_TILES_H
#define TP_FORMATS_TIFF_TIFF_JPEG_TILES_H

#include "base/jpeg_scan.h"
#include "formats/common/format.h"

typedef struct tp_jpeg_tile {
    tp_rect rect;    /* a block of the decoder */
    uint64_t offset; /* in the file */
    size_t size;     /* 0 if it is not ordinary */
    tp_jpeg_scan scan;
    tp_scan_data data; /* of which only the `restarts` are its own, to be freed */
} tp_jpeg_tile;

/* For any open decoder that has decoded nothing. False unless its pixels are those of a TIFF's JPEG
 * tiles, and the first that the middle row of `region` has is ordinary. `usual` is that tile's
 * scan. */
bool tp_tiff_describe_jpeg_tiles(const tp_decoder *decoder, tp_rect region, tp_jpeg_scan *usual);

/* Finds where that block is. `thread` is as in tp_region. */
void tp_tiff_find_jpeg_tile(const tp_decoder *decoder, int thread, tp_rect rect,
                            tp_jpeg_tile *tile);

/* Gives each of the tiles its scan and its data, or a size of 0. The data lies in `bytes`, which
 * has room for the sum of their sizes. */
void tp_tiff_load_jpeg_tiles(const tp_decoder *decoder, int thread, const tp_jpeg_scan *usual,
                             tp_jpeg_tile *tiles, int count, uint8_t *bytes);

#endif
