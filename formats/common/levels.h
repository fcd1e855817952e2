/* The levels of a pyramid: one image at several sizes. */
#ifndef TP_FORMATS_COMMON_LEVELS_H
#define TP_FORMATS_COMMON_LEVELS_H

#include "base/common.h"

enum {
    TP_MAX_LEVELS = 32 /* further ones are not read */
};

typedef struct tp_levels {
    int count;                   /* 1 for an image that has only its full size */
    int sides[TP_MAX_LEVELS][2]; /* the width and height of each; may be 0 if there is only one */
} tp_levels;

/* Fails, with a list of the levels that exist, unless `level` is one of them. */
bool tp_levels_check(const tp_levels *levels, int level, tp_error *error);

#endif
