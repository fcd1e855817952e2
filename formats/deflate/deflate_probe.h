/* Judges from samples whether data is worth a search for matches, which is slow. */
#ifndef TP_FORMATS_DEFLATE_DEFLATE_PROBE_H
#define TP_FORMATS_DEFLATE_DEFLATE_PROBE_H

#include "base/common.h"

/* True if matches of 8 bytes or more would make the data clearly smaller than tp_pack does. */
bool tp_repeats_itself(const uint8_t *in, size_t size);

/* True if the pixels have few colours, and neighbours differ so much that a match for each single
 * pixel costs less than its difference from the one before. `step` is the bytes of a pixel. */
bool tp_is_speckled(const uint8_t *pixels, size_t width, size_t rows, size_t stride, size_t step);

#endif
