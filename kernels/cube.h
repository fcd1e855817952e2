/* Colour tables in the .cube format, as Adobe defines it and as DaVinci Resolve extends it. */
#ifndef TP_KERNELS_CUBE_H
#define TP_KERNELS_CUBE_H

#include "base/common.h"

/* Returns floats, to be freed: a head for the 1D table and one for the 3D table, then the first's
 * RGB entries and the second's, red changing fastest. A head is the size (0 if the file has no such
 * table), a spare, the domain's start for R, G and B, and the entries to a unit for each. */
float *tp_read_cube(const char *path, size_t *count, tp_error *error);

#endif
