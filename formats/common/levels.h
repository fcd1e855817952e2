/* The levels of a pyramid: one image at several sizes. */
#ifndef TP_FORMATS_COMMON_LEVELS_H
#define TP_FORMATS_COMMON_LEVELS_H

#include "formats/metadata/metadata.h"

enum {
    TP_MAX_LEVELS = 32 /* further ones are not read */
};

typedef struct tp_levels {
    int count;                   /* 1 for an image that has only its full size */
    int sides[TP_MAX_LEVELS][2]; /* the width and height of each; may be 0 if there is only one */
    /* Each covers the full image exactly, as GDAL's do. Otherwise a level's pixel is a whole number
     * of full ones wherever the sides allow that, and the last ones are partial or left out. */
    bool are_stretched;
} tp_levels;

/* Fails, with a list of the levels that exist, unless `level` is one of them. */
bool tp_levels_check(const tp_levels *levels, int level, tp_error *error);

/* The whole number by which the sides of level `from`, rounded either way, divide to give those of
 * the smaller level `to`; 0 if there is none. */
int tp_levels_factor(const tp_levels *levels, int from, int to);

tp_level_place tp_levels_place(const tp_levels *levels, int level);

#endif
