/* The inverse DCT, with the results of libjpeg-turbo's default one at each of its vectorised sizes.
 */
#ifndef TP_FORMATS_JPEG_JPEG_IDCT_H
#define TP_FORMATS_JPEG_JPEG_IDCT_H

#include "base/jpeg_scan.h"

enum {
    TP_BATCH = 16
};

/* Blocks that lie side by side. Each is a lane of the vectors, so nothing has to be transposed. */
typedef struct tp_block_batch {
    int16_t coefficients[TP_BLOCK_SAMPLES][TP_BATCH]; /* in zigzag order */
} tp_block_batch;

/* Makes `side` rows of TP_BATCH times `side` samples; `side` is 1, 2, 4 or 8, and no step is over
 * 255. False for values far beyond any picture's, which overflow in libjpeg in ways that depend on
 * the processor. */
bool tp_jpeg_idct(const tp_block_batch *batch, const uint16_t steps[TP_BLOCK_SAMPLES], int side,
                  uint8_t *samples, size_t stride);

/* The same without AVX2. */
bool tp_jpeg_idct_plain(const tp_block_batch *batch, const uint16_t steps[TP_BLOCK_SAMPLES],
                        int side, uint8_t *samples, size_t stride);

#endif
