/* Where an image's pixels lie on a map, and the world files that say so. */
#ifndef TP_FORMATS_METADATA_AFFINE_H
#define TP_FORMATS_METADATA_AFFINE_H

#include "formats/metadata/metadata.h"

/* Where the output lies in the image as its file stores it, before any turn upright. Along the
 * stored axis a, the coordinate is start[a] + step[a] times the output's along a, or along its
 * other axis if the map `swaps`. Coordinates count from the first pixel's corner. */
typedef struct tp_pixel_map {
    bool swaps;
    double start[2], step[2];
} tp_pixel_map;

tp_pixel_map tp_pixel_map_of(const tp_change *change);

/* The same map for coordinates that count from the first pixel's centre. */
tp_pixel_map tp_pixel_map_from_centre(tp_pixel_map map);

/* Turns a stored position into the output's. */
void tp_pixel_map_point(const tp_pixel_map *map, double point[2]);

/* False if every pixel keeps its coordinates. */
bool tp_moves_pixels(const tp_change *change);

/* A pixel's corner at (u, v) lies at terms[0] + terms[1] u + terms[2] v, one row for the map's x
 * and one for its y. This is the order of GDAL's GeoTransform. */
typedef struct tp_affine {
    double terms[2][3];
} tp_affine;

void tp_affine_follow(tp_affine *affine, const tp_pixel_map *map);

/* Reads so many finite numbers, and ignores what follows them. White space parts them, with or
 * without a comma before it. A comma inside a number is its decimal point, unless the text has
 * commas alone between its numbers. */
bool tp_read_numbers(const char *text, double *numbers, int count);

/* Appends a number that reads back exactly, and has no exponent if it is whole. */
void tp_write_number(tp_text *text, double number);

/* A world file has six numbers, of which the last two place the first pixel's centre. */
bool tp_world_read(const char *text, tp_affine *affine, tp_error *error);
void tp_world_write(const tp_affine *affine, tp_text *text);

#endif
