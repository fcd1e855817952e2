/* TGA, HDR and the writing of BMP, through stb_image and stb_image_write, which hold an image
 * whole.
 *
 * stb_image is not hardened, and pads a short file with zeros. So each file is checked first, and
 * only one whose structure is complete reaches it. */
#ifndef TP_FORMATS_STB_STB_H
#define TP_FORMATS_STB_STB_H

#include "formats/common/format.h"

extern const tp_format tp_bmp_format, tp_tga_format, tp_hdr_format;

/* Each sets the decoder's layout from the start of the file. */
bool tp_tga_read_header(tp_decoder *decoder, const tp_text *file, tp_error *error);
bool tp_hdr_read_header(tp_decoder *decoder, const tp_text *file, tp_error *error);

/* Each checks that the whole file has all its pixels.  */
bool tp_tga_check(const tp_decoder *decoder, const tp_text *file, tp_error *error);
bool tp_hdr_check(const tp_decoder *decoder, const tp_text *file, tp_error *error);

/* Sets the layout, if an image of that size may be held whole. */
bool tp_stb_set_layout(tp_decoder *decoder, int64_t width, int64_t height, int channels,
                       tp_depth depth, tp_error *error);

#endif
