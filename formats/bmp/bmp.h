/* Reading BMP, in the variants of Windows and OS/2. stb_image_write writes it.
 *
 * Plain rows are read a strip at a time. A run-length image is unpacked whole. */
#ifndef TP_FORMATS_BMP_BMP_H
#define TP_FORMATS_BMP_BMP_H

#include "formats/common/format.h"

typedef struct tp_bmp {
    int width, height, bits;
    bool top_down, has_runs;
    bool alpha_is_optional; /* it has a mask but no bit fields, so all zeros mean opaque */
    bool has_spare_byte;    /* the fourth of each pixel, which some programs fill with alpha */
    uint64_t profile_end;   /* in the file; it may follow the pixels */
    uint64_t start;         /* of the pixels in the file */
    uint32_t masks[4];      /* of red, green, blue and alpha, above 8 bits */
    uint8_t palette[256][3];
} tp_bmp;

/* Fills in the decoder's layout and metadata too. */
bool tp_bmp_read_header(tp_bmp *bmp, tp_decoder *decoder, tp_error *error);

/* Fills rows of a byte for each index, or three for each colour, in the file's order. */
bool tp_bmp_unpack_runs(const tp_bmp *bmp, const tp_decoder *decoder, uint8_t *rows,
                        tp_error *error);

bool tp_bmp_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_bmp_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_bmp_close_decoder(tp_decoder *decoder);

#endif
