/* What the reader and the writer both need in order to call libjxl. */
#ifndef TP_FORMATS_JXL_JXL_LIBRARY_H
#define TP_FORMATS_JXL_JXL_LIBRARY_H

#include "formats/whole/whole.h"

#include <jxl/parallel_runner.h>
#include <jxl/types.h>

/* As tp_library_load, for the release that the headers are of. */
bool tp_jxl_load(const char *names, void *functions, tp_error *error);

JxlPixelFormat tp_jxl_pixel_format(const tp_layout *layout);

typedef struct tp_jxl_threads {
    tp_thread_pool *pool;
    int count;
} tp_jxl_threads;

/* A JxlParallelRunner on the threads of a pool. `threads` is a tp_jxl_threads. */
JxlParallelRetCode tp_jxl_run(void *threads, void *task, JxlParallelRunInit prepare,
                              JxlParallelRunFunction work, uint32_t first, uint32_t end);

#endif
