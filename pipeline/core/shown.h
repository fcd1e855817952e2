/* An image as callbacks and statistics show it: RGB or grey with straight alpha and no mask, in a
 * basic depth or one that the caller has named. */
#ifndef TP_PIPELINE_CORE_SHOWN_H
#define TP_PIPELINE_CORE_SHOWN_H

#include "pipeline/core/run.h"

/* `image` is the frame's input or its output. */
tp_layout tp_shown_layout(const tp_frame *frame, const tp_image_desc *image);
bool tp_is_shown_as_stored(const tp_frame *frame, const tp_image_desc *image);

/* Converts the stored rows at `from` to fill `to`, which has the shown depth and channels. */
void tp_show_rows(const tp_frame *frame, const tp_image_desc *image, const uint8_t *from,
                  size_t stride, const tp_image *to);

#endif
