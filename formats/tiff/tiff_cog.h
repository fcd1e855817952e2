/* The order of a Cloud Optimized GeoTIFF, which lets a client read any tile with few requests:
 *
 *   the header, and GDAL's note of what follows
 *   the directories: the full size and its mask, the levels, and their masks
 *   their lists of tiles
 *   the tiles, from the smallest level to the full size, each followed by its mask's
 *
 * Tiles are made in nearly the opposite order. So the full size is written at the file's start and
 * moved up at the end, while the levels wait in a second file beside it. */
#ifndef TP_FORMATS_TIFF_TIFF_COG_H
#define TP_FORMATS_TIFF_TIFF_COG_H

#include "formats/tiff/tiff_page.h"

/* Before the page's first chunk, and once it is flushed after its last. */
bool tp_cog_begin(tp_tiff_page *page, const tp_container_writer *container, tp_error *error);
bool tp_cog_end(tp_tiff_page *page, tp_error *error);

#endif
