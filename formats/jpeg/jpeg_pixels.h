/* From a scan's components to pixels, with the results of libjpeg-turbo's default upsampling and
 * colour conversion. */
#ifndef TP_FORMATS_JPEG_JPEG_PIXELS_H
#define TP_FORMATS_JPEG_JPEG_PIXELS_H

#include "base/jpeg_scan.h"

/* The samples of one component, in the two latest rows of MCUs. */
typedef struct tp_jpeg_plane {
    int side;          /* of a block, as it is decoded */
    int size[2];       /* of the whole component, in samples */
    int spacing[2];    /* pixels for each sample */
    bool interpolates; /* otherwise samples are repeated */
    int mcu_rows;      /* of samples, in an MCU */
    size_t stride;
    uint8_t *samples;
    uint8_t *upsampled; /* one row */
} tp_jpeg_plane;

typedef struct tp_jpeg_planes {
    const tp_jpeg_scan *scan;
    int width, height, mcu_rows; /* in pixels, as they are decoded */
    int context;                 /* 1 if a row of pixels depends on the MCUs of its neighbours */
    tp_jpeg_plane each[3];
    size_t bytes; /* of memory that they need */
} tp_jpeg_planes;

/* For an image whose sides are divided by `factor`: 1, 2, 4 or 8. They have no memory yet. */
tp_jpeg_planes tp_jpeg_planes_of(const tp_jpeg_scan *scan, int factor);
void tp_jpeg_planes_place(tp_jpeg_planes *planes, uint8_t *memory);

static inline uint8_t *tp_jpeg_plane_row(const tp_jpeg_plane *plane, int y)
{
    return plane->samples + plane->stride * (size_t)(y % (2 * plane->mcu_rows));
}

/* The first and the last row of MCUs that row `y` of pixels is made from. */
static inline int tp_first_mcu_row(const tp_jpeg_planes *planes, int y)
{
    return TP_MAX(y - planes->context, 0) / planes->mcu_rows;
}

static inline int tp_last_mcu_row(const tp_jpeg_planes *planes, int y)
{
    return TP_MIN(y + planes->context, planes->height - 1) / planes->mcu_rows;
}

void tp_jpeg_make_pixels(const tp_jpeg_planes *planes, int y, uint8_t *pixels);

#endif
