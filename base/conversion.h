/* A conversion between two colour spaces, as plain numbers. formats/colour makes them, and
 * kernels/lib/conversion.cl runs them. A pixel passes through, in this order:
 *
 *     [steps] -> decoding curves -> [HDR gains] -> a matrix -> encoding curves -> [steps]
 *
 * A curve is a table with an entry for every float from 2^-32 to 2^16 whose low bits are zero, so
 * that it is as exact near black as near white. Steps are those of a profile's table. */
#ifndef TP_BASE_CONVERSION_H
#define TP_BASE_CONVERSION_H

#include "base/common.h"

enum {
    TP_CURVE_LEAST_EXPONENT = -32,
    TP_CURVE_STEPS = 256, /* for each doubling */
    TP_CURVE_ENTRIES = 48 * TP_CURVE_STEPS + 1
};

/* The kinds of steps, and their terms. */
enum {
    TP_STEP_END,
    TP_STEP_CURVES,      /* the index of each channel's, then the least input of each */
    TP_STEP_MATRIX,      /* three rows, then three offsets */
    TP_STEP_TETRAHEDRAL, /* a cube's index, then its sides; the last channel varies fastest */
    TP_STEP_TRILINEAR    /* likewise */
};

typedef struct tp_conversion_step {
    float kind, terms[12];
} tp_conversion_step;

/* What the numbers start with. The first ten are indices among them, or 0 for a part left out. */
typedef struct tp_conversion_head {
    float first_steps, last_steps;
    float decoding[3], encoding[3];
    float scene_gain; /* a curve of luminance: HLG's system gamma */
    float tone_gain;  /* a curve of the greatest channel */
    float luminance[3];
    float matrix[3][3];
    float untagged; /* 1 if the input only counts as sRGB, so that its floats may be linear light */
} tp_conversion_head;

typedef struct tp_conversion {
    float *numbers;
    size_t count;
    bool makes_grey;
    /* For a stack of mixed colour spaces. The numbers then start with an index for each layer, at
     * which that layer's own numbers are; or 0 if it needs no conversion. */
    bool by_layer;
} tp_conversion;

#endif
