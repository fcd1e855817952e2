/* The curve between OpenEXR's linear light and the integers of other formats. */
#ifndef TP_PIPELINE_FILES_LINEAR_LIGHT_H
#define TP_PIPELINE_FILES_LINEAR_LIGHT_H

#include "pipeline/core/run.h"

/* Gives the output that curve or its inverse after the last stage, if the job calls for it and the
 * output has no conversion yet. `input` and `metadata` describe the input. */
bool tp_choose_curve(tp_run *run, const tp_image_desc *input, const tp_metadata *metadata,
                     const tp_format *format, tp_image_desc *output, tp_error *error);

/* For a format of linear light, after the input was converted to the run's profile: takes that
 * profile's curve off again, and states its primaries. */
bool tp_return_to_light(tp_run *run, tp_metadata *metadata, tp_image_desc *output, tp_error *error);

#endif
