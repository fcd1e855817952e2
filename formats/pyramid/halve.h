/* Making a level of a pyramid from the one before it.
 *
 * Pixel (x, y) stands for those of the four from (2x, 2y) that exist, so odd sides round up and no
 * pixel is lost. A rectangle that starts at even coordinates halves as it does in the whole image.
 *
 * The mean of a sample leaves out masked pixels, nodata and NaN, and weights colours by straight
 * alpha. Integers round to the nearest, and halves upwards. A mean that would equal nodata is the
 * value beside it. The nearest is the first of the four pixels, by rows, that has any data. */
#ifndef TP_FORMATS_PYRAMID_HALVE_H
#define TP_FORMATS_PYRAMID_HALVE_H

#include "formats/common/format.h"

/* What halving must know of an image's samples. */
typedef struct tp_halver {
    tp_pyramid method; /* the mean or the nearest */
    tp_depth depth;
    int samples;    /* of a pixel, with the mask */
    int alpha;      /* the sample that weights those before it, or 0 if none does */
    bool has_mask;  /* in the last sample */
    bool signed_ab; /* the second and third samples are signed, as in TIFF's CIELab */
    bool has_nodata;
    uint64_t nodata; /* a sample's bits */
} tp_halver;

tp_halver tp_halver_for(const tp_layout *layout, const tp_metadata *metadata, tp_pyramid method);

/* True if no pixel is left out or weighted, so that integers have the mean (sum + n / 2) / n and
 * the nearest is the top left. */
bool tp_halver_is_plain(const tp_halver *halver);

/* A side of the image at a level, where 0 is the full size. */
static inline int tp_level_side(int side, int level)
{
    return ((side - 1) >> level) + 1;
}

/* With the full size, and down to the first level that fits into one tile. */
int tp_level_count(int width, int height, int tile_width, int tile_rows);

/* Writes the region's next level at `to`. Any number of threads may call it. */
void tp_halve(const tp_halver *halver, const tp_region *from, uint8_t *to, size_t to_stride);

#endif
