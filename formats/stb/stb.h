/* BMP, TGA and HDR, through stb_image and stb_image_write, which hold an image whole.
 *
 * stb_image is not hardened, and pads a short file with zeros. So each file is vetted first, and
 * only one whose structure is complete reaches it. */
#ifndef TP_FORMATS_STB_STB_H
#define TP_FORMATS_STB_STB_H

#include "formats/common/format.h"

extern const tp_format tp_bmp_format, tp_tga_format, tp_hdr_format;

/* Each checks a whole file and sets the decoder's layout. Vetting a BMP may rewrite the file. */
bool tp_vet_bmp(tp_decoder *decoder, tp_text *file, tp_error *error);
bool tp_vet_tga(tp_decoder *decoder, tp_text *file, tp_error *error);
bool tp_vet_hdr(tp_decoder *decoder, tp_text *file, tp_error *error);

/* Sets the layout, if an image of that size may be held whole. */
bool tp_stb_set_layout(tp_decoder *decoder, int64_t width, int64_t height, int channels,
                       tp_depth depth, tp_error *error);

/* A little-endian number, with 0 for bytes beyond the end. */
static inline uint32_t tp_stb_number(const tp_text *file, size_t at, int bytes)
{
    return at + (size_t)bytes <= file->length
               ? (uint32_t)tp_get((const uint8_t *)file->data + at, bytes, true)
               : 0;
}

#endif
