/* Decoding a large JPEG on several threads. One finds where each strip's data starts, the others
 * decode strips ahead of the caller, and the caller copies their rows. */
#ifndef TP_FORMATS_JPEG_JPEG_STRIPS_H
#define TP_FORMATS_JPEG_JPEG_STRIPS_H

#include "formats/jpeg/jpeg_rows.h"

typedef struct tp_jpeg_strips tp_jpeg_strips;

/* The window is theirs until they are stopped. NULL where threads do not pay, or cannot be had
 * within the decoder's limits; then the window is untouched. */
tp_jpeg_strips *tp_jpeg_strips_start(const tp_jpeg_planes *planes, tp_scan_window *window);

/* As tp_jpeg_rows_decode. Each call goes on where the one before has ended. */
bool tp_jpeg_strips_take(tp_jpeg_strips *strips, int y, int end, uint8_t *pixels);

/* Frees them. Accepts NULL. */
void tp_jpeg_strips_stop(tp_jpeg_strips *strips);

#endif
