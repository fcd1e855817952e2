/* Whether an output gets levels, and by which method. */
#ifndef TP_FORMATS_COMMON_PYRAMIDS_H
#define TP_FORMATS_COMMON_PYRAMIDS_H

#include "formats/common/format.h"

/* The mean, the nearest or none, with the default resolved. The encoder need not be open, but must
 * have its container. `metadata` is the output's. */
tp_pyramid tp_pyramid_method(const tp_encoder *encoder, const tp_metadata *metadata);

/* For a file's first frame: warns if it gets no levels though the input has some, or not those
 * that were asked for. */
void tp_warn_of_pyramid(const tp_encoder *encoder, const tp_metadata *metadata);

#endif
