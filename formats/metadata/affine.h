/* Where an image's pixels lie on a map, and the world files that say so. */
#ifndef TP_FORMATS_METADATA_AFFINE_H
#define TP_FORMATS_METADATA_AFFINE_H

#include "formats/metadata/metadata.h"

/* Where the output lies in the image as its file stores it, before any turn upright. The output's
 * point (u, v) lies at start[a] + step[a][0] u + step[a][1] v along the stored axis a. Coordinates
 * count from the first pixel's corner. */
typedef struct tp_pixel_map {
    double start[2], step[2][2];
} tp_pixel_map;

tp_pixel_map tp_pixel_map_of(const tp_change *change);

/* The same map for coordinates that count from the first pixel's centre. */
tp_pixel_map tp_pixel_map_from_centre(tp_pixel_map map);

/* Turns a stored position into the output's. */
void tp_pixel_map_point(const tp_pixel_map *map, double point[2]);

/* False if the output's axes run as the stored ones do. */
static inline bool tp_pixel_map_turns(const tp_pixel_map *map)
{
    return map->step[0][0] <= 0 || map->step[1][1] <= 0 || map->step[0][1] != 0 ||
           map->step[1][0] != 0;
}

/* Turns pixels a unit, across and down the upright input, into the output's. 0 is not stated. If an
 * oblique turn makes the pixels slanted, as when they were not square, it zeroes both and fails. */
bool tp_resolution_follow(double resolution[2], const tp_transform *transform);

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
