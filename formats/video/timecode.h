/* SMPTE timecodes, as FFmpeg writes them: 01:02:03:04, or 01:02:03;04 for drop-frame counting. */
#ifndef TP_FORMATS_VIDEO_TIMECODE_H
#define TP_FORMATS_VIDEO_TIMECODE_H

#include "base/text.h"

/* The timecode `frames` after `start`, where a second counts `rate` frames, as 30 at 29.97. It
 * wraps at 24 hours. Empty if `start` is no timecode at that rate. */
tp_short_text tp_timecode_after(const char *start, int rate, int64_t frames);

/* From the word that DPX and OpenEXR store. */
tp_short_text tp_timecode_of_word(uint32_t word);

#endif
