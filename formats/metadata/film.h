/* What DPX and OpenEXR say about an image, beyond the items that they keep as they are. */
#ifndef TP_FORMATS_METADATA_FILM_H
#define TP_FORMATS_METADATA_FILM_H

#include "base/layout.h"

/* Zero is an image of another format. */
typedef struct tp_film {
    int dpx_bits;
    uint8_t dpx_transfer, dpx_colorimetry; /* the header's codes */

    int fps[2]; /* of the sequence that it belongs to; 0 if not stated */
    bool has_timecode;
    uint32_t timecode; /* SMPTE's word: two decimal digits a byte, from the hours, with flags */

    bool is_linear;      /* the samples are linear light, as OpenEXR's are */
    double points[8];    /* x and y of its white, red, green and blue; 0 for those of BT.709 */
    int exr_compression; /* the file's code, if `is_linear` */
    bool is_half;        /* the file's type, whatever the decoder gives */

    /* OpenEXR places the image's first pixel at `origin`, in a plane of which `display` is shown.
     */
    int origin[2];
    tp_rect display;
    int sides[2];     /* the image's width and height */
    bool has_windows; /* the two differ */

    /* Whether the job has moved pixels, and how. The fields above still describe the input. */
    bool moved;
    tp_transform transform;
} tp_film;

#endif
