/* WebP, still and animated, through libwebp. */
#ifndef TP_FORMATS_WEBP_WEBP_H
#define TP_FORMATS_WEBP_WEBP_H

#include "formats/whole/whole.h"

extern const tp_format tp_webp_format;

bool tp_webp_open(tp_container *container, tp_error *error);
bool tp_webp_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_webp_close(void *priv);

#endif
