/* Packing is the part of encoding that a device can do: it turns each block of an image (a strip or
 * a tile) into bytes that depend on no other block's. The format puts those into its file. */
#ifndef TP_BASE_PACKING_H
#define TP_BASE_PACKING_H

#include "base/layout.h"

typedef enum tp_packing_kind {
    TP_PACK_NOTHING,
    TP_PACK_JPEG, /* a restart interval with the standard Huffman tables, stuffed, and no marker */
    TP_PACK_PNG,  /* filtered rows, as raw deflate data that only the image's last block ends */
    TP_PACK_TIFF  /* rows of `block_width` pixels, as raw deflate data that each block ends */
} tp_packing_kind;

typedef struct tp_packing {
    tp_packing_kind kind;
    tp_layout layout;
    int block_width, block_rows; /* as the open encoder will have them */

    /* Of JPEG. */
    bool subsamples;       /* the colour, by 2 each way */
    uint16_t steps[2][64]; /* of quantisation, for luma and for chroma, row by row */

    /* Of TIFF. */
    bool predicts; /* each byte is stored less that of the pixel to its left */
    bool pads;     /* a block that overhangs the image is filled with zeros, before predicting */
} tp_packing;

typedef struct tp_packed {
    const uint8_t *bytes; /* NULL if the device has left the block to the host */
    size_t size;
    uint32_t adler; /* of what was deflated */
} tp_packed;

#endif
