/* Runs a chain on a small level of a pyramid, so that it looks as the full result does from afar.
 */
#ifndef TP_VIEWER_CHAIN_LEVELS_H
#define TP_VIEWER_CHAIN_LEVELS_H

#include "viewer/chain/stages.h"

enum {
    VIEW_MAX_LEVELS = 32
};

/* Zero has none to use. */
typedef struct view_levels {
    int count;
    int sides[VIEW_MAX_LEVELS][2]; /* from the full size on */
} view_levels;

/* Zero is the full size. */
typedef struct view_reduction {
    int level;
    int factors[2];  /* how many full pixels lie across one of the level, and one of its result */
    int sides[2][2]; /* of those two images */
    int full[2];     /* the input's width and height */
} view_reduction;

/* Chooses the smallest level that gives a pixel for each `step` of the result's, or with a step of
 * 0 enough of them to fill a window. Returns the chain for that level, whose positions, lengths and
 * radii are scaled to it. Returns NULL, and zeroes `reduction`, if only the full size will do. */
tp_chain *view_reduce_chain(const tp_chain *chain, const view_levels *levels, int step,
                            view_reduction *reduction);

#endif
