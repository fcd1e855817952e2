/* Enough of FFmpeg's own container, NUT, to hand it plain frames with their times. */
#ifndef TP_FORMATS_VIDEO_NUT_H
#define TP_FORMATS_VIDEO_NUT_H

#include "formats/video/video.h"

/* Times count ticks of `base` seconds. */
void tp_nut_add_header(tp_text *out, const tp_video *video, const int base[2], const int fps[2]);

/* What comes before a frame's samples. */
void tp_nut_add_frame(tp_text *out, uint64_t tick, size_t bytes);

#endif
