/* giflib parses the file and decodes each image to palette indices.
 *
 *   gif.c       the file's blocks, and a first pass that counts its frames
 *   gif_draw.c  the canvas, which after each image is the frame that a browser shows
 */
#ifndef TP_FORMATS_GIF_GIF_H
#define TP_FORMATS_GIF_GIF_H

#include "formats/common/container.h"

#include <gif_lib.h>

extern const tp_format tp_gif_format;

typedef struct tp_gif {
    GifFileType *file;
    const tp_input *input;
    uint64_t at; /* the offset that giflib reads next */
    bool cut_short;
    uint64_t buffer_at;
    size_t buffered;
    uint8_t buffer[16 * TP_KIB];

    tp_layout layout;
    tp_metadata metadata;         /* of every frame */
    bool restores;                /* some image is disposed of by restoring what it covered */
    int64_t drawn;                /* images so far, or -1 after a failure */
    GraphicsControlBlock control; /* of the image that was read last */
    tp_rect visible;              /* the part of that image that lies on the canvas */
    uint8_t *canvas, *saved;
    GifPixelType indices[UINT16_MAX]; /* of one row */
} tp_gif;

/* Moves on to the next image, and sets `control`. Then reads its descriptor, and sets `visible`. */
bool tp_gif_find_image(tp_gif *g);
bool tp_gif_read_descriptor(tp_gif *g);

/* Skips the data blocks of an image or an extension, which have the same form. */
bool tp_gif_skip_blocks(tp_gif *g);

/* Explains why one of those or a call of giflib failed, and returns false. */
bool tp_gif_fail(const tp_gif *g, tp_error *error);

bool tp_gif_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);

#endif
