/* Makes the tiles of every level from those of the full size, in one pass and on many threads.
 *
 * All levels have tiles of the same even sides. A tile is halved into a piece, which waits until
 * the up to four pieces of a tile of the next level are there. If tiles come roughly by rows, the
 * pieces that wait are half a row of tiles of the full size. Those beyond a limit wait in a file.
 */
#ifndef TP_FORMATS_PYRAMID_CASCADE_H
#define TP_FORMATS_PYRAMID_CASCADE_H

#include "formats/pyramid/halve.h"

typedef struct tp_cascade_spec {
    tp_halver halver;
    int width, height; /* of the full size */
    int tile_width, tile_rows;
    int levels;      /* with the full size */
    uint64_t memory; /* for the pieces that wait */
} tp_cascade_spec;

typedef struct tp_cascade tp_cascade;

tp_cascade *tp_cascade_create(const tp_cascade_spec *spec, tp_error *error);
void tp_cascade_destroy(tp_cascade *cascade); /* accepts NULL */

/* The working memory that each thread needs. */
size_t tp_cascade_scratch_bytes(const tp_cascade *cascade);

/* Takes a tile of any level but the last, once. `halved` may be its piece, with rows that touch,
 * and the tile then needs no pixels. If that completes a tile of the next level, *tile becomes that
 * one, in `scratch`, and is to be added in its turn. Otherwise its pixels become NULL. */
bool tp_cascade_add(tp_cascade *cascade, int level, tp_region *tile, const uint8_t *halved,
                    uint8_t *scratch, tp_error *error);

#endif
