/* What the output is, where the options leave it open: the input, or the nearest that fits. */
#ifndef TP_PIPELINE_FILES_FIT_H
#define TP_PIPELINE_FILES_FIT_H

#include "formats/common/format.h"
#include "kernels/spec.h"

/* Fills in the depth, channels and nodata of `options`, and warns of what that loses. What was
 * asked for and does not fit is wrong usage. */
bool tp_fit_output(const tp_image_desc *input, const tp_format *format, const char *name,
                   tp_observer *observer, tp_options *options, tp_error *error);

#endif
