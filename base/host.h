/* What this process may use of the machine. */
#ifndef TP_BASE_HOST_H
#define TP_BASE_HOST_H

#include "base/common.h"

/* Both respect the limits of a container or a batch job. */
int tp_host_cores(void);
uint64_t tp_host_memory(void);

/* As malloc, but on huge pages where it is large enough and the system has them: a fault on every
 * 4 KiB costs more than filling them, and holds up a driver that is starting. */
void *tp_alloc_pages(size_t bytes, tp_error *error);

/* The same with the pages in place, so that a busier thread does not wait for them. */
void *tp_alloc_touched(size_t bytes, tp_error *error);

/* Seconds on a clock that never steps. */
double tp_now(void);

/* OpenCL drivers call setenv as they start, and PoCL crashes if two threads start it at once. So
 * one lock, the library's only global, is held to find devices and to read the environment. */
void tp_lock_environment(void);
void tp_unlock_environment(void);

#endif
