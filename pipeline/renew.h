/* For a process that keeps one context for jobs that have nothing to do with each other. */
#ifndef TP_PIPELINE_RENEW_H
#define TP_PIPELINE_RENEW_H

#include "tilepipe.h"

/* Between runs. The next run then behaves and warns as in a new context, but finds the devices open
 * and their programs built. False if a device has failed, as its driver may never recover. */
bool tp_context_renew(tp_context *context);

/* Between runs: frees the tiles' buffers and ends the idle threads. */
void tp_context_trim(tp_context *context);

/* True once OpenCL has been started, also while a renewed context does not show it. */
bool tp_context_is_warm(const tp_context *context);

#endif
