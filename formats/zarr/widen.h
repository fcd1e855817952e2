/* Turning an array's samples into those that a job computes on, by the rules that TIFF's follow. */
#ifndef TP_FORMATS_ZARR_WIDEN_H
#define TP_FORMATS_ZARR_WIDEN_H

#include "base/samples.h"

/* From bool to 8 bits, or from an extended depth to its basic one. */
typedef struct tp_widening {
    tp_depth from;
    double gain;
    bool has_nodata;
    double nodata; /* as it is stored; no other value gets the same result */
} tp_widening;

/* What a stored value becomes. */
double tp_widened(const tp_widening *widening, double value);

/* The results lie `step` samples apart. */
void tp_widen(const tp_widening *widening, const uint8_t *from, size_t count, uint8_t *to,
              size_t step);

#endif
