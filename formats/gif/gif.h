/* GIF, still or animated, which is only read. */
#ifndef TP_FORMATS_GIF_GIF_H
#define TP_FORMATS_GIF_GIF_H

#include "formats/common/format.h"

extern const tp_format tp_gif_format;

#endif
