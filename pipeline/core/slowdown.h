/* The warning that a memory limit costs much time. */
#ifndef TP_PIPELINE_CORE_SLOWDOWN_H
#define TP_PIPELINE_CORE_SLOWDOWN_H

#include "pipeline/core/run.h"

/* Returns whether it has warned. */
bool tp_warn_if_slowed(tp_run *run, const tp_plan *plan);

#endif
