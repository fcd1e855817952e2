/* Packing blocks of images on a device (see base/packing.h). Many blocks share each launch,
 * whatever images they are of. */
#ifndef TP_TILING_CODECS_PACK_H
#define TP_TILING_CODECS_PACK_H

#include "base/packing.h"
#include "tiling/codecs/slot.h"

/* A packer reads the pixels from this buffer of the slot, unless it is given another. */
enum {
    TP_PACK_PIXELS = 0
};

typedef struct tp_pack_block {
    const tp_packing *packing;
    tp_rect rect; /* in its image */
    /* Of its first pixel in the buffer, which is under 2 GiB and has 16 bytes to spare at its end.
     * Rows are as far apart as in the whole image, and in PNG the row above the block is there too.
     */
    size_t offset;
    tp_packed packed; /* the result, whose bytes last as long as the slot's host memory is unused */
} tp_pack_block;

typedef struct tp_packer {
    const tp_codec_program *program;

    /* Adds what the block needs to the sizes of the slot's buffers, other than TP_PACK_PIXELS. */
    void (*add_needs)(const tp_packing *packing, tp_rect rect, size_t bytes[TP_CODEC_BUFFERS]);

    /* The slot has the program, and buffers of the summed sizes, each under 2 GiB. Copies within
     * the device into `pixels` may be pending. On return no command is, even after a failure. */
    bool (*pack)(tp_codec_slot *slot, cl_mem pixels, tp_pack_block *blocks, int count,
                 tp_error *error);
} tp_packer;

extern const tp_packer tp_jpeg_packer;
extern const tp_packer tp_deflate_packer; /* for PNG and TIFF */

#endif
