/* The primary image of a HEIF file, through libheif. */
#ifndef TP_FORMATS_HEIC_HEIC_H
#define TP_FORMATS_HEIC_HEIC_H

#include "formats/whole/whole.h"

#define TP_HEIC_FILE "libheif.so.1"
#define TP_HEIC_PACKAGE "libheif1"

extern const tp_format tp_heic_format;

bool tp_heic_open(tp_container *container, tp_error *error);
bool tp_heic_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_heic_close(void *priv);

#endif
