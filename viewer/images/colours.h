/* The way from an image's colour space to the screen's, which is taken to be sRGB. */
#ifndef TP_VIEWER_IMAGES_COLOURS_H
#define TP_VIEWER_IMAGES_COLOURS_H

#include "base/conversion.h"

/* A shared copy of a conversion. NULL stands for an image that is sRGB already. */
typedef struct view_colours view_colours;

/* Returns it with one reference. */
view_colours *view_colours_create(const tp_conversion *conversion, tp_error *error);

/* Both accept NULL. */
view_colours *view_colours_retain(view_colours *colours);
void view_colours_release(view_colours *colours);

/* Converts one pixel in place, from 0..1 to 0..1. It is the twin of kernels/lib/conversion.cl: only
 * the pixels on the screen need it, which is less work than a trip to the device. */
void view_convert_colour(const view_colours *colours, float rgb[3]);

#endif
