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

/* How each block is also halved, for the next level of a pyramid. */
typedef enum tp_packing_halving {
    TP_HALVING_NONE,
    TP_HALVING_MEAN,   /* of the 1, 2 or 4 pixels that exist, with halves rounded up */
    TP_HALVING_NEAREST /* the top left pixel */
} tp_packing_halving;

typedef struct tp_packing {
    tp_packing_kind kind;
    tp_layout layout;
    int block_width, block_rows; /* as the open encoder will have them */
    /* A block that overhangs the image is filled up: in JPEG by repeating its last column and row,
     * and in TIFF with zeros, before predicting. */
    bool pads;

    /* Of JPEG. */
    tp_packing_halving halving;
    bool subsamples;       /* the colour, by 2 each way */
    uint16_t steps[2][64]; /* of quantisation, for luma and for chroma, row by row */

    /* Of TIFF. */
    bool predicts; /* each byte is stored less that of the pixel to its left */
} tp_packing;

typedef struct tp_packed {
    const uint8_t *bytes; /* NULL if the device has left the block to the host */
    size_t size;
    uint32_t adler; /* of what was deflated */
    /* With halving, beside `bytes`: its pixels at half the sides, rounded up. The rows touch. */
    const uint8_t *halved;
} tp_packed;

static inline size_t tp_halved_bytes(const tp_packing *packing, tp_rect block)
{
    size_t pixels = (size_t)TP_DIV_UP(block.width, 2) * (size_t)TP_DIV_UP(block.height, 2);
    return packing->halving ? pixels * tp_pixel_bytes(&packing->layout) : 0;
}

#endif
