/* What follows from a format that holds physical values, as FITS does, and not shares of white. */
#ifndef TP_PIPELINE_FILES_PHYSICAL_H
#define TP_PIPELINE_FILES_PHYSICAL_H

#include "pipeline/core/encoding.h"

/* True if a stage turns values of any unit into the range from 0 to 1. */
bool tp_chain_stretches(const tp_chain *chain);

/* Before tp_fit_output: a result that is computed from physical values gets floats by default.
 * True if such values end up as floats, where NaN marks what is missing. */
bool tp_fit_physical_depth(const tp_run *run, const tp_image_desc *input, const tp_format *format,
                           tp_options *options);

/* Once the spec's output is chosen: says whether that is scaled, and makes NaN its nodata if it has
 * floats. It warns if integers may not hold the values. `encoding` is NULL if there is no file. */
bool tp_fit_physical_output(tp_run *run, const tp_image_desc *input, const tp_encoding *encoding,
                            tp_graph_spec *spec, tp_error *error);

#endif
