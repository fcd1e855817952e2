/* The size that an AV1 stream states for its own frames. */
#ifndef TP_FORMATS_AVIF_AV1_SIZE_H
#define TP_FORMATS_AVIF_AV1_SIZE_H

#include "base/common.h"

/* The most pixels of a frame, or 0 unless the stream starts with a usual sequence header. */
uint64_t tp_av1_frame_pixels(const uint8_t *data, size_t size);

#endif
