/* PNG's five row filters, in both directions, with AVX2 where the processor has it. */
#ifndef TP_FORMATS_PNG_PNG_FILTER_H
#define TP_FORMATS_PNG_PNG_FILTER_H

#include "base/common.h"

typedef enum tp_png_filter {
    TP_PNG_NONE,
    TP_PNG_SUB,
    TP_PNG_UP,
    TP_PNG_AVERAGE,
    TP_PNG_PAETH,
    TP_PNG_FILTERS
} tp_png_filter;

/* One row of `size` bytes, in pixels of `step` bytes (1 to 8). `above` is the unfiltered row
 * before it, zeros at the top. The three do not overlap. */
typedef void tp_png_row_function(tp_png_filter filter, uint8_t *restrict to,
                                 const uint8_t *restrict from, const uint8_t *restrict above,
                                 size_t size, size_t step);

tp_png_row_function tp_png_filter_row, tp_png_unfilter_row;

/* The plain C version, for processors without AVX2. */
tp_png_row_function tp_png_filter_row_plain, tp_png_unfilter_row_plain;

/* The bytes from `first` to before `end`, in whole pixels, of a row that is done up to there. */
void tp_png_unfilter_part(tp_png_filter filter, uint8_t *restrict to, const uint8_t *restrict from,
                          const uint8_t *restrict above, size_t first, size_t end, size_t step);

#define TP_PNG_WAVE_ROWS 8

/* Unfilters up to TP_PNG_WAVE_ROWS consecutive rows, from `lines` that each start with a valid
 * filter byte. It gives what tp_png_unfilter_row does for one after the other. */
void tp_png_unfilter_rows(uint8_t *to, const uint8_t *lines, const uint8_t *above, int rows,
                          size_t size, size_t step);

/* The filter that is likely to compress the row best. */
tp_png_filter tp_png_choose_filter(const uint8_t *row, const uint8_t *above, size_t size,
                                   size_t step);

/* Converts 16-bit samples between the host's byte order and PNG's. */
void tp_png_swap(uint8_t *restrict to, const uint8_t *restrict from, size_t size);

#endif
