/* The part of a scan's data that is in memory. Positions count from the start of all its data,
 * without stuffed bytes and markers. */
#ifndef TP_FORMATS_JPEG_JPEG_WINDOW_H
#define TP_FORMATS_JPEG_JPEG_WINDOW_H

#include "formats/jpeg/jpeg_scan.h"

enum {
    /* The most that is read for an MCU: 31 bits a coefficient, and a word of lookahead. */
    TP_MCU_BYTES = TP_MOST_MCU_BLOCKS * TP_BLOCK_SAMPLES * 31 / 8 + 16
};

/* Set the first two fields, and leave the rest zero. */
typedef struct tp_scan_window {
    const tp_jpeg_scan *scan;
    const tp_decoder *decoder; /* NULL for a copy, which cannot read on */
    tp_scan_data data;         /* once there is no more to read, TP_MCU_BYTES of zeros follow it */
    uint64_t origin;           /* the byte that it starts with */
} tp_scan_window;

static inline uint64_t tp_window_end(const tp_scan_window *window)
{
    return window->origin + window->data.size;
}

/* Makes it hold the bytes from `first` up to `end`, or as many as the scan has, and may drop those
 * before. False as tp_jpeg_read_scan is. */
bool tp_window_cover(tp_scan_window *window, uint64_t first, uint64_t end);

/* Finds the byte at which that restart interval starts; the first after a marker is 1. False if the
 * window does not have that marker. */
bool tp_window_interval(const tp_scan_window *window, int64_t interval, uint64_t *start);

/* Makes `copy`, whose memory is reused, hold those bytes of the window. False if memory lacks. */
bool tp_window_copy(tp_scan_window *copy, const tp_scan_window *window, uint64_t first,
                    uint64_t end);

#endif
