/* Strips and tiles in JPEG 2000, which libtiff does not decode. OpenJPEG is loaded on first use. */
#ifndef TP_FORMATS_TIFF_TIFF_J2K_H
#define TP_FORMATS_TIFF_TIFF_J2K_H

#include "base/common.h"

/* Aperio's two, that of libvips and Bio-Formats, and the registered one. */
enum {
    TP_COMPRESSION_J2K_YCBCR = 33003,
    TP_COMPRESSION_J2K_LOSSY = 33004,
    TP_COMPRESSION_J2K_RGB = 33005,
    TP_COMPRESSION_J2K = 34712
};

static inline bool tp_tiff_is_j2k(int compression)
{
    return (compression >= TP_COMPRESSION_J2K_YCBCR && compression <= TP_COMPRESSION_J2K_RGB) ||
           compression == TP_COMPRESSION_J2K;
}

/* What the directory says of each chunk. */
typedef struct tp_j2k_chunks {
    int width, rows, samples, bits;
    /* What three samples are, unless a stream names its colour space or is subsampled. */
    enum {
        TP_J2K_RGB,
        TP_J2K_YCBCR,
        TP_J2K_YCBCR_UNLESS_TRANSFORMED /* by JPEG 2000's own colour transform, which is for RGB */
    } colours;
} tp_j2k_chunks;

/* Any number of threads may decode with one. Free it with free(). */
typedef struct tp_tiff_j2k tp_tiff_j2k;
tp_tiff_j2k *tp_tiff_j2k_create(const tp_j2k_chunks *chunks, tp_error *error);

/* Gives a chunk's first `rows` rows of `width` pixels as libtiff would, with YCbCr as RGB. The rows
 * lie as far apart as those of a whole chunk. */
bool tp_tiff_j2k_decode(const tp_tiff_j2k *j2k, const uint8_t *packed, size_t size, int width,
                        int rows, uint8_t *to, tp_error *error);

#endif
