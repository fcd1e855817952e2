/* JPEG XL, through libjxl. */
#ifndef TP_FORMATS_JXL_JXL_H
#define TP_FORMATS_JXL_JXL_H

#include "formats/whole/whole.h"

extern const tp_format tp_jxl_format;

bool tp_jxl_open(tp_container *container, tp_error *error);
bool tp_jxl_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_jxl_close(void *priv);

#endif
