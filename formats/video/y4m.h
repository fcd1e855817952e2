/* YUV4MPEG2: a line of tags, then for each frame a line and its planes. */
#ifndef TP_FORMATS_VIDEO_Y4M_H
#define TP_FORMATS_VIDEO_Y4M_H

#include "formats/video/video.h"

extern const tp_format tp_y4m_format;

#define TP_Y4M_MAGIC "YUV4MPEG2 "

#endif
