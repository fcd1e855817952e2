/* The passes over a run's files that only count: for the stages that measure all frames, and for
 * the result that the caller wants measured. */
#ifndef TP_PIPELINE_PASSES_H
#define TP_PIPELINE_PASSES_H

#include "pipeline/files/job.h"

/* Makes all of them, if there are any. `listing` is that of the output, for IN named `input`. */
bool tp_measure_first(tp_run *run, tp_aux_inputs *aux, const tp_listing *listing, const char *input,
                      tp_error *error);

#endif
